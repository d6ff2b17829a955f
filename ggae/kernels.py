"""Fused loops for float32 on a CPU, where a step's time goes into passes over memory.

Each stands behind an autograd function, whose torch code is its reference and serves other devices.
"""

import math
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

f32 = np.float32

# Infinities and NaN must survive, because they tell a run that it has diverged.
_OPTIONS: Any = {"cache": True, "nogil": True, "error_model": "numpy"}
_exact = numba.njit(**_OPTIONS, fastmath={"contract"})
_summing = numba.njit(**_OPTIONS, fastmath={"contract", "reassoc"})

_LOG_2_HIGH, _LOG_2_LOW = f32(0.693359375), f32(math.log(2) - 0.693359375)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_ROOT_HALF_BITS = int(f32(0.5**0.5).view(np.int32))
_EXP_SERIES = tuple(f32(1 / math.factorial(n)) for n in range(7, 0, -1))
_ATANH_SERIES = tuple(f32(2 / n) for n in range(9, 0, -2))
_MIN_EXPONENT, _MAX_EXPONENT = f32(-87), f32(88)


def apply_to(*tensors: Tensor) -> bool:
    return all(t.device == torch.device("cpu") and t.dtype == torch.float32 for t in tensors)


def array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()


# The C library's exp and log take one number at a time. These two vectorise.


@_exact
def _polynomial(coefficients: tuple[f32, ...], x: f32) -> f32:
    value = f32(0)
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@_exact
def _exp_parts(x: f32) -> tuple[f32, f32]:
    """2ᵏ and eʳ − 1, where x = k log 2 + r and |r| ≤ log 2 / 2."""
    bounded = _MIN_EXPONENT if x < _MIN_EXPONENT else _MAX_EXPONENT if x > _MAX_EXPONENT else x
    k = np.floor(bounded * f32(1 / math.log(2)) + f32(0.5))
    r = bounded - k * _LOG_2_HIGH - k * _LOG_2_LOW
    power = np.int32((np.int32(k) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(f32)
    return power, f32(np.inf) if x > _MAX_EXPONENT else r * _polynomial(_EXP_SERIES, r)


@_exact
def _expm1(x: f32) -> f32:
    power, excess = _exp_parts(x)
    return power * excess + (power - f32(1))


@_exact
def _log1p(x: f32) -> f32:
    """For x > −1. From 1 + x = 2ᵏ m, with √½ ≤ m < √2 and log m = 2 atanh((m − 1) / (m + 1))."""
    bits = f32(f32(1) + x).view(np.int32)
    k = np.int32(bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    excess = x if k == 0 else np.int32(bits - (k << _MANTISSA_BITS)).view(f32) - f32(1)
    ratio = excess / (excess + f32(2))
    return f32(np.int32(k)) * f32(math.log(2)) + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)


@_exact
def renyi_terms(
    mu: np.ndarray, log_sigma: np.ndarray, q: f32, gap: f32, series: tuple[f32, ...], reach: f32
) -> np.ndarray:
    """The divergence of each dimension, for flat arrays. `gap` is 1 − q. Where |log σ²| < `reach`,
    `series` has the part that depends on σ alone, over (log σ²)²."""
    terms = np.empty_like(mu)
    if not gap:  # the KL has a loop of its own, which needs no logarithm and no division
        for k in range(len(mu)):
            t = f32(2) * log_sigma[k]
            spread = _polynomial(series, t) * t * t if abs(t) < reach else _expm1(t) - t
            terms[k] = f32(0.5) * (spread + mu[k] * mu[k])
        return terms
    for k in range(len(mu)):
        t = f32(2) * log_sigma[k]
        excess = _expm1(t)
        s = f32(1) + gap * excess
        closed_form = _log1p(gap * excess) / gap - t
        spread = _polynomial(series, t) * t * t if abs(t) < reach else closed_form
        term = f32(0.5) * (spread + q * mu[k] * (mu[k] / s))
        terms[k] = f32(np.inf) if s <= 0 or s == np.inf else term
    return terms


@_exact
def renyi_gradients(
    mu: np.ndarray, log_sigma: np.ndarray, q: f32, gap: f32, grad: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By μ and by log σ, for flat arrays of as many rows as `grad` has numbers."""
    by_mu, by_sigma = np.empty_like(mu), np.empty_like(mu)
    width = len(mu) // max(len(grad), 1)
    for row in range(len(grad)):
        by_mu[row * width : (row + 1) * width] = q * grad[row]
    for k in range(len(mu)):
        excess, weight = _expm1(f32(2) * log_sigma[k]), by_mu[k]
        s = f32(1) + gap * excess
        inverse = f32(0) if s <= 0 else f32(1) / s  # an infinite value has no slope
        slope = mu[k] * inverse
        by_mu[k] = weight * slope
        by_sigma[k] = weight * (excess * inverse - gap * slope * slope * (excess + f32(1)))
    return by_mu, by_sigma


@_exact
def scaled_noise(log_sigma: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """σ ε, for (arms, M) and (M,)."""
    found = np.empty_like(log_sigma)
    for arm in range(len(log_sigma)):
        for k in range(len(noise)):
            power, excess = _exp_parts(log_sigma[arm, k])
            found[arm, k] = power * (f32(1) + excess) * noise[k]
    return found


@_summing
def pair_dots(z: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(arms, N, d) to (arms, pairs)."""
    dots = np.empty((len(z), len(first)), f32)
    for arm in range(len(z)):
        for pair in range(len(first)):
            a, b, total = np.uint64(first[pair]), np.uint64(second[pair]), f32(0)
            for k in range(z.shape[2]):
                total += z[arm, a, k] * z[arm, b, k]
            dots[arm, pair] = total
    return dots
