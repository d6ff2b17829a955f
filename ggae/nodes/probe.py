"""How well node vectors tell the nodes' labels apart."""

import warnings

import numpy as np
import sklearn
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, normalized_mutual_info_score


def probe_metrics(mu: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, float]:
    """Macro-F1 of a logistic regression fitted on half the labelled nodes, and NMI of k-means."""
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
