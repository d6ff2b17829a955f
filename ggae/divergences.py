"""Divergences of a diagonal Gaussian N(μ, σ²) from the prior N(0, I).

Each takes `mu` and `log_sigma` of shape (..., d) and returns shape (...). They compute in float64
when given float64 and in float32 otherwise, and keep their relative accuracy next to the prior,
where collapse is measured.

Reference: da Costa, Modenesi, Menezes and Lopes, "Generalized Graph Variational Autoencoders".
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy import float32 as f32
from torch import Tensor

from ggae import kernels
from ggae.errors import InputError
from ggae.imports import imported, own_arguments

__all__ = ["Penalty", "kl", "renyi", "tsallis"]


def kl(mu: Tensor, log_sigma: Tensor) -> Tensor:
    """Kullback–Leibler divergence, ½ Σ (μ² + σ² − 1 − log σ²).

    >>> kl(torch.tensor([1.0, 1.0]), torch.zeros(2))
    tensor(1.)
    """
    return renyi(mu, log_sigma, 1.0)


def renyi(mu: Tensor, log_sigma: Tensor, q: float) -> Tensor:
    """Rényi divergence of order q > 0; the KL at q = 1.

    With s = (1 − q) σ² + q it is Σ (q μ² / 2s + log s / 2(1 − q) − log σ), and infinite where
    s ≤ 0, that is for q > 1 once σ² reaches q / (q − 1).

    >>> renyi(torch.tensor([1.0, 1.0]), torch.zeros(2), q=0.5)
    tensor(0.5000)
    """
    if not 0 < q < math.inf:
        raise InputError(f"q must be a positive number, not {q}.")
    dtype = torch.promote_types(torch.result_type(mu, log_sigma), torch.float32)
    mu, log_sigma = torch.broadcast_tensors(mu.to(dtype), log_sigma.to(dtype))
    return _Renyi.apply(mu, log_sigma, float(q))


def tsallis(mu: Tensor, log_sigma: Tensor, q: float) -> Tensor:
    """Tsallis divergence, (exp((q − 1) Rényi) − 1) / (q − 1). For q < 1 it stays below 1 / (1 − q).

    >>> tsallis(torch.tensor([100.0]), torch.zeros(1), q=0.5)
    tensor(2.)
    """
    value = renyi(mu, log_sigma, q)
    if q == 1:
        return value
    exponent = (q - 1) * value
    # The gradient of expm1 is taken from its result, which rounds to −1 near the bound.
    return torch.where(exponent < -1, exponent.exp() - 1, exponent.expm1()) / (q - 1)


class _Renyi(torch.autograd.Function):
    """The closed form with its own gradient, which needs no series and a third of the time."""

    @staticmethod
    def forward(ctx: Any, mu: Tensor, log_sigma: Tensor, q: float) -> Tensor:
        ctx.save_for_backward(mu, log_sigma)
        ctx.q = q
        if kernels.apply_to(mu):
            series, reach = _series(q, mu.dtype)
            constants = f32(q), f32(1 - q), tuple(map(f32, series)), f32(reach)
            terms = kernels.renyi_terms(*_flat(mu, log_sigma), *constants)
            return torch.from_numpy(terms).view(mu.shape).sum(-1)
        t = 2 * log_sigma
        excess = t.expm1()
        if q == 1:
            terms = _spread(t, excess.sub_(t), q).addcmul_(mu, mu)
            return terms.sum(-1) / 2
        u = excess.mul_(1 - q)
        terms = _spread(t, u.log1p().div_(1 - q).sub_(t), q)
        s = u.add_(1)
        value = terms.addcmul_(mu, mu / s, value=q).sum(-1) / 2
        return value.masked_fill(s.amin(-1) <= 0, math.inf) if q > 1 else value

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        mu, log_sigma = ctx.saved_tensors
        q = ctx.q
        if kernels.apply_to(mu) and not torch.is_grad_enabled():  # else for a second derivative
            arguments = *_flat(mu, log_sigma), f32(q), f32(1 - q), *_flat(grad)
            by_mu, by_sigma = map(torch.from_numpy, kernels.renyi_gradients(*arguments))
            return by_mu.view(mu.shape), by_sigma.view(mu.shape), None
        grad = q * grad.unsqueeze(-1)
        excess = (2 * log_sigma).expm1()
        if q == 1:
            return grad * mu, grad * excess, None
        s = 1 + (1 - q) * excess
        if q > 1:  # an infinite value has no slope
            s = s.masked_fill(s <= 0, math.inf)
        slope = mu / s
        by_sigma = torch.addcmul(excess / s, slope * slope, excess + 1, value=q - 1)
        return grad * slope, grad * by_sigma, None


def _flat(*tensors: Tensor) -> list[np.ndarray]:
    return [kernels.array(tensor).ravel() for tensor in tensors]


def _spread(t: Tensor, closed_form: Tensor, q: float) -> Tensor:
    """log(q + (1 − q) eᵗ) / (1 − q) − t, from its Taylor series where the closed form cancels."""
    (highest, *lower), reach = _series(q, t.dtype)
    series = highest * t
    for coefficient in lower:
        series.add_(coefficient).mul_(t)
    return torch.where(t.abs() < reach, series.mul_(t), closed_form)


def _series(q: float, dtype: torch.dtype) -> tuple[list[float], float]:
    """The coefficients of t⁶ down to t², and the |t| up to which they beat the closed form.

    They come from the cumulants of a Bernoulli variable with mean 1 − q, over 1 − q.
    """
    v, skew = q * (1 - q), 2 * q - 1
    cumulants = (1, skew, 1 - 6 * v, skew * (1 - 12 * v), 1 - 30 * v + 120 * v * v)
    coefficients = [q * k / math.factorial(n) for n, k in enumerate(cumulants, start=2)]
    return coefficients[::-1], 4 * torch.finfo(dtype).eps ** (1 / 6) / max(1, 3.5 * q - 2.5)


_DIVERGENCES: dict[str, Callable[[Tensor, Tensor, float], Tensor]] = {
    "none": lambda mu, log_sigma, q: mu.new_zeros(mu.shape[:-1]),
    "kl": lambda mu, log_sigma, q: kl(mu, log_sigma),
    "renyi": renyi,
    "tsallis": tsallis,
}


@dataclass(frozen=True)
class Penalty:
    """A divergence by name, with its order, its weight and the share of training for warm-up.

    The name `custom` stands for `function`: the `_target_` of f(mu, log_sigma, **own), and `own`.

    >>> Penalty("tsallis", q=0.5, c=100).bound
    2.0
    """

    name: str = "none"
    q: float = 1.0
    c: float = 0.0
    warmup: float = 0.0
    cap_sigma: bool = False  # for q > 1: keep σ where the divergence is finite
    function: dict[str, Any] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if self.name not in _DIVERGENCES and not self.function:
            raise InputError(f"divergence must be one of {', '.join(_DIVERGENCES)}, or custom.")
        if not 0 < self.q < math.inf:
            raise InputError(f"q must be a positive number, not {self.q}.")
        if not 0 <= self.c < math.inf:
            raise InputError(f"c must be zero or a positive number, not {self.c}.")
        if not 0 <= self.warmup <= 1:
            raise InputError(f"warmup is a share of training, from 0 to 1, not {self.warmup}.")

    def __call__(self, mu: Tensor, log_sigma: Tensor) -> Tensor:
        if self.function:
            own = own_arguments(self.function)
            return imported(self.function["_target_"])(mu, log_sigma, **own)
        return _DIVERGENCES[self.name](mu, log_sigma, self.q)

    @property
    def variational(self) -> bool:
        return self.name != "none"

    @property
    def bound(self) -> float:
        return 1 / (1 - self.q) if self.name == "tsallis" and self.q < 1 else math.inf

    @property
    def max_log_sigma(self) -> float:
        """With `cap_sigma`, σ² stops halfway from the prior's 1 to the pole at q / (q − 1)."""
        return math.log1p(0.5 / (self.q - 1)) / 2 if self.cap_sigma and self.q > 1 else 10.0

    def diagnose(self, mu: Tensor, log_sigma: Tensor | None) -> str:
        """Why a loss with this posterior is not finite."""
        log_sigma = torch.zeros_like(mu) if log_sigma is None else log_sigma
        if not (mu.isfinite().all() and log_sigma.isfinite().all()):
            return "the encoder's output is not finite; lower model.lr"
        if self.q > 1 and 2 * log_sigma.max() >= math.log(self.q / (self.q - 1)):
            return (
                f"σ² reached q/(q − 1) = {self.q / (self.q - 1):.4g}, where the {self.name} "
                "divergence is infinite; bring q closer to 1, or set divergence.cap_sigma=true"
            )
        if not self(mu, log_sigma).sum().isfinite():
            if self.function:
                return f"{self.function['_target_']} returned a value that is not finite"
            return f"the {self.name} divergence overflowed; lower q or model.lr"
        return "the loss overflowed; lower model.lr or c"
