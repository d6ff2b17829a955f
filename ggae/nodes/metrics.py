"""Node-level metrics: link ranking, the state of the posterior, and probes of the labels."""

import math
import warnings

import numpy as np
import sklearn
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, normalized_mutual_info_score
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


def probe_metrics(mu: np.ndarray, labels: np.ndarray | None, seed: int) -> dict[str, float]:
    """Macro-F1 of a logistic regression fitted on half the labelled nodes, and NMI of k-means."""
    if labels is None:
        return {}
    mu, labels = mu[labels >= 0], labels[labels >= 0]
    classes, members = np.unique(labels, return_counts=True)
    if np.count_nonzero(members > 1) < 2:
        return {}
    # Alternating within each class stratifies the halves, and allows a class of one.
    shuffled = np.random.RandomState(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    fit, held = by_class[::2], by_class[1::2]
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        guess = LogisticRegression(max_iter=1000).fit(mu[fit], labels[fit]).predict(mu[held])
        clusters = KMeans(len(classes), n_init=3, random_state=seed).fit_predict(mu)
        return {
            "probe_f1": float(f1_score(labels[held], guess, average="macro", zero_division=0)),
            "probe_nmi": float(normalized_mutual_info_score(labels, clusters)),
        }
