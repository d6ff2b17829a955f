"""What the ranker knows of single nodes from the graph alone."""

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from ggae.nodes.proximity import Proximity, multiply

RANK = 64
OVERSAMPLING, POWER_STEPS = 16, 8  # of the randomised eigensolver


def spectral_vectors(proximity: Proximity) -> tuple[np.ndarray, np.ndarray]:
    """U √|λ|, (N, RANK), and the signs of λ, for the largest eigenvalues of D^(−¼) A D^(−¼).

    By subspace iteration (Halko, Martinsson and Tropp 2011). A small graph is padded with zeros.
    """
    size = len(proximity.degrees)
    scale = scipy.sparse.diags_array(np.maximum(proximity.degrees, 1).astype(np.float32) ** -0.25)
    matrix = (scale @ proximity.adjacency @ scale).tocsr()
    basis = np.random.default_rng(0).standard_normal((size, RANK + OVERSAMPLING), np.float32)
    for _ in range(POWER_STEPS // 2):
        basis = _orthonormal(multiply(matrix, multiply(matrix, basis)))
    values, rotation = np.linalg.eigh(basis.T @ multiply(matrix, basis))
    kept = np.argsort(-np.abs(values), kind="stable")[:RANK]
    vectors, signs = np.zeros((size, RANK), np.float32), np.zeros(RANK, np.float32)
    vectors[:, : len(kept)] = basis @ (rotation[:, kept] * np.sqrt(np.abs(values[kept])))
    signs[: len(kept)] = np.sign(values[kept])
    return vectors, signs


def _orthonormal(basis: np.ndarray) -> np.ndarray:
    """The same span, through the Gram matrix, which is much faster than QR on a tall basis."""
    wide = basis.astype(np.float64)
    values, vectors = scipy.linalg.eigh(wide.T @ wide)
    kept = values > 1e-10 * values[-1]
    return (wide @ (vectors[:, kept] / np.sqrt(values[kept]))).astype(np.float32)


def node_statistics(proximity: Proximity, clustering: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's component (N,), and (N, 6) numbers.

    They are its log degree, whether it is isolated, its neighbours' mean log degree and mean
    inverse degree, its clustering, and the log size of its component.
    """
    adjacency, degrees = proximity.adjacency, proximity.degrees
    component = connected_components(adjacency, directed=False)[1]
    log_degrees, at_least_one = np.log1p(degrees), np.maximum(degrees, 1)
    columns = [
        log_degrees,
        degrees == 0,
        adjacency @ log_degrees / at_least_one,
        adjacency @ (1 / at_least_one) / at_least_one,
        clustering,
        np.log(np.bincount(component))[component],
    ]
    return component, np.column_stack(columns).astype(np.float32)
