import json
import math

import mpmath
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ggae import InputError
from ggae.divergences import Penalty, kl, renyi, tsallis


def all_three(mu, log_sigma, q):
    return {
        "kl": kl(mu, log_sigma),
        "renyi": renyi(mu, log_sigma, q),
        "tsallis": tsallis(mu, log_sigma, q),
    }


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-12)])
def test_reference_cases(oracles, dtype, tolerance):
    cases = json.loads((oracles / "divergences.json").read_text())
    assert len(cases) == 58
    for case in cases:
        mu, log_sigma = (torch.tensor(case[key], dtype=dtype) for key in ("mu", "log_sigma"))
        for name, value in all_three(mu, log_sigma, case["q"]).items():
            expected = float(case[name])
            expected = math.inf if expected > torch.finfo(dtype).max else expected
            assert float(value) == pytest.approx(expected, rel=tolerance, abs=0), (
                case["tag"],
                name,
            )


@pytest.mark.parametrize("q", [0.1, 0.5, 0.999, 1.5])
@pytest.mark.parametrize(("mu", "log_sigma"), [(0.7, -0.5), (-2.0, 0.3), (1e-4, -2e-4)])
def test_against_quadrature(mu, log_sigma, q):
    with mpmath.workdps(35):
        order, line = mpmath.mpf(q), [-80, -8, -2, 0, 2, 8, 80]

        def ratio(x):
            return mpmath.npdf(x, mu, mpmath.exp(log_sigma)) / mpmath.npdf(x)

        overlap = mpmath.quad(lambda x: ratio(x) ** order * mpmath.npdf(x), line)
        expected = {
            "kl": mpmath.quad(lambda x: ratio(x) * mpmath.log(ratio(x)) * mpmath.npdf(x), line),
            "renyi": mpmath.log(overlap) / (order - 1),
            "tsallis": (overlap - 1) / (order - 1),
        }
    for dtype, tolerance in ((torch.float32, 1e-5), (torch.float64, 1e-12)):
        found = all_three(
            torch.tensor([mu], dtype=dtype), torch.tensor([log_sigma], dtype=dtype), q
        )
        for name, value in found.items():
            assert float(value) == pytest.approx(float(expected[name]), rel=tolerance, abs=0)


@pytest.mark.parametrize("divergence", [renyi, tsallis])
@pytest.mark.parametrize("q", [0.3, 1.0, 1.4])
@pytest.mark.parametrize("size", [1e-3, 0.2])
def test_gradients(divergence, q, size):
    values = torch.randn(2, 3, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    inputs = [(size * part).requires_grad_() for part in values]
    assert torch.autograd.gradcheck(lambda m, s: divergence(m, s, q), inputs)


@given(st.floats(-30, 30), st.floats(-8, 8), st.floats(0.01, 0.99))
def test_order_and_bound_below_one(mu, log_sigma, q):
    found = all_three(torch.tensor([mu]).double(), torch.tensor([log_sigma]).double(), q)
    assert 0 <= found["tsallis"] <= found["renyi"] * (1 + 1e-9) <= found["kl"] * (1 + 1e-8) + 1e-300
    assert found["tsallis"] <= 1 / (1 - q) * (1 + 1e-12)


def test_past_the_pole_is_infinite_unless_capped():
    assert renyi(torch.zeros(1), torch.ones(1), 1.5) == math.inf
    penalty = Penalty("renyi", q=1.5, cap_sigma=True)
    assert penalty(torch.zeros(1), torch.tensor([penalty.max_log_sigma])).isfinite()


def test_half_precision_is_computed_in_float32():
    with torch.autocast("cpu"):
        assert (
            tsallis(torch.ones(2).bfloat16(), torch.zeros(2).bfloat16(), 0.5).dtype == torch.float32
        )


def test_order_must_be_positive():
    with pytest.raises(InputError, match="q must be"):
        renyi(torch.zeros(1), torch.zeros(1), 0)
