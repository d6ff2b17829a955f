"""Node-level metrics: link ranking, and the state of the posterior."""

import math

import torch
from torch import Tensor

from ggae.divergences import Penalty, kl


def auc(edges: Tensor, non_edges: Tensor) -> Tensor:
    """ROC AUC along the last axis of raw logits; a tie counts half. NaN unless all are finite.

    torchmetrics would squash the logits through a sigmoid, which makes large ones tie.
    """
    ranked, edges = non_edges.sort().values, edges.contiguous()
    twice_beaten = torch.searchsorted(ranked, edges) + torch.searchsorted(ranked, edges, right=True)
    area = twice_beaten.sum(-1).cpu().double() / (2 * edges.shape[-1] * non_edges.shape[-1])
    is_finite = edges.isfinite().all(-1) & non_edges.isfinite().all(-1)
    return area.where(is_finite.cpu(), math.nan)


def average_precision(edges: Tensor, non_edges: Tensor) -> Tensor:
    """The mean, over edges, of the precision among pairs that score at least as high."""
    edges = edges.sort().values
    hits = edges.shape[-1] - torch.searchsorted(edges, edges).cpu().double()
    misses = non_edges.shape[-1] - torch.searchsorted(non_edges.sort().values, edges).cpu()
    return (hits / (hits + misses)).mean(-1)


def posterior_metrics(mu: Tensor, log_sigma: Tensor | None, penalty: Penalty) -> dict[str, float]:
    """From (N, d) tensors."""
    covariance = torch.atleast_2d(torch.cov(mu.cpu().double().T))
    metrics = {
        "active_units": (covariance.diagonal() > 0.01).double().mean(),
        "effective_rank": covariance.trace() ** 2 / covariance.square().sum(),
    }
    if log_sigma is not None and penalty.variational:
        metrics |= {"kl": kl(mu, log_sigma).mean(), "sigma": log_sigma.exp().mean()}
        if penalty.bound < math.inf:
            metrics["saturation"] = penalty(mu, log_sigma).mean() / penalty.bound
    return {name: float(value) for name, value in metrics.items()}
