"""Each CPU kernel against the torch path that other devices take."""

import numpy as np
import pytest
import torch

from ggae import kernels
from ggae.divergences import renyi, tsallis
from ggae.ggva.module import _ScaledNoise
from ggae.ggva.sparse import Pairs


@pytest.fixture
def both_ways(monkeypatch):
    """The value and the gradients of `function`, from the kernels and from torch."""

    def once(function, inputs):
        inputs = [tensor.clone().requires_grad_() for tensor in inputs]
        value = function(*inputs)
        weights = torch.linspace(1, 2, value.numel()).view_as(value)
        return [value, *torch.autograd.grad(value, inputs, weights)]

    def both(function, *inputs):
        assert kernels.apply_to(*inputs)
        fused = once(function, inputs)
        with monkeypatch.context() as patch:
            patch.setattr(kernels, "apply_to", lambda *_: False)
            return zip(fused, once(function, inputs), strict=True)

    torch.manual_seed(0)
    return both


@pytest.mark.parametrize("q", [0.05, 0.5, 0.95, 1, 1.5])
@pytest.mark.parametrize("divergence", [renyi, tsallis])
@pytest.mark.parametrize(
    ("scale", "shift"),
    [(1e-6, 0), (1e-3, 0), (0.1, 0), (0.5, -1.5), (1, -6), (1, 5)],
    ids=["at the prior", "near it", "across the series' reach", "usual", "saturated", "wide"],
)
def test_divergences(both_ways, divergence, q, scale, shift):
    mu, log_sigma = scale * torch.randn(2, 3, 50, 7)
    for fused, plain in both_ways(lambda *both: divergence(*both, q), mu, log_sigma + shift):
        floor = 1e-6 * float(plain.detach().nan_to_num(0, 0, 0).abs().max())
        torch.testing.assert_close(fused, plain, rtol=5e-5, atol=floor, equal_nan=True)


@pytest.mark.parametrize("q", [0.5, 1, 1.5])
@pytest.mark.parametrize("bad", [torch.nan, torch.inf, -torch.inf, 60])
def test_what_is_not_finite_stays_so(q, bad):
    assert not renyi(torch.zeros(9), torch.tensor([0.0] * 8 + [bad]), q).isfinite()


def test_scaled_noise(both_ways):
    log_sigma, noise = torch.linspace(-80, 80, 3000).view(3, 100, 10), torch.randn(100, 10)
    for fused, plain in both_ways(lambda own: _ScaledNoise.apply(own, noise), log_sigma):
        torch.testing.assert_close(fused, plain, rtol=1e-6, atol=0)


@pytest.mark.parametrize("width", [1, 16, 37])
def test_pair_dots(both_ways, width):
    edges, non_edges = np.random.RandomState(0).randint(30, size=(2, 100, 2), dtype=np.int32)
    pairs = Pairs(edges, non_edges, 30, torch.device("cpu"))
    for fused, plain in both_ways(pairs.dots, torch.randn(3, 30, width)):
        torch.testing.assert_close(fused, plain)
    with pytest.raises(IndexError):
        pairs.dots(torch.randn(3, 29, width))
