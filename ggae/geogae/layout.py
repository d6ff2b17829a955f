"""First positions for the solver: landmark MDS of hop distances (de Silva and Tenenbaum 2004)."""

import numba
import numpy as np

LANDMARKS = 24


@numba.njit(cache=True, nogil=True)
def neighbour_lists(size: int, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Node i's neighbours are `others[starts[i]:starts[i + 1]]`."""
    starts = np.zeros(size + 1, np.int64)
    for a, b in edges:
        starts[a + 1] += 1
        starts[b + 1] += 1
    starts = np.cumsum(starts)
    filled, others = starts.copy(), np.empty(2 * len(edges), np.int64)
    for a, b in edges:
        others[filled[a]], others[filled[b]] = b, a
        filled[a] += 1
        filled[b] += 1
    return starts, others


@numba.njit(cache=True, nogil=True)
def hop_layout(size: int, edges: np.ndarray, axes: int) -> np.ndarray:
    """(size, axes) positions with about one unit a hop."""
    starts, others = neighbour_lists(size, edges)
    count = min(size, LANDMARKS)
    hops, marks = np.empty((count, size)), np.empty(count, np.int64)
    nearest = np.full(size, np.inf)
    for k in range(count):
        marks[k] = np.argmax(nearest) if k else np.argmax(starts[1:] - starts[:-1])
        hops[k] = _hops(marks[k], starts, others)
        for node in range(size):
            # Isolated nodes would otherwise use up the landmarks.
            reach = min(hops[k, node], 0.5) if starts[node] == starts[node + 1] else hops[k, node]
            nearest[node] = min(nearest[node], reach)
    apart = (
        max(np.where(hops < np.inf, hops, 0.0).max() / 2, 1.0) + 2
    )  # for nodes of different components
    squares = np.where(hops < np.inf, hops, apart) ** 2
    means = np.array([squares[k][marks].mean() for k in range(count)])
    gram = np.empty((count, count))
    for k in range(count):
        gram[k] = (means[k] + means - means.mean() - squares[k][marks]) / 2
    values, vectors = eigen(gram)
    positions = np.zeros((size, axes))
    for axis in range(min(axes, count)):
        if values[axis] > 1e-6:
            for k in range(count):
                weight = vectors[k, axis] / (2 * np.sqrt(values[axis]))
                positions[:, axis] += weight * (means[k] - squares[k])
    return positions


@numba.njit(cache=True, nogil=True)
def eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, largest first, and eigenvectors in columns, by Jacobi rotations.

    Symmetric graphs have repeated eigenvalues, for which LAPACK's vectors differ between
    machines. A run must find the same clouds wherever it is loaded.
    """
    size = len(matrix)
    a, vectors = matrix.copy(), np.eye(size)
    small = 1e-7 * np.abs(a).max()
    for _ in range(30):
        turned = False
        for p in range(size):
            for q in range(p + 1, size):
                if abs(a[p, q]) > small:
                    turned = True
                    theta = (a[q, q] - a[p, p]) / (2 * a[p, q])
                    t = (1.0 if theta >= 0 else -1.0) / (abs(theta) + np.sqrt(theta * theta + 1))
                    cos = 1 / np.sqrt(t * t + 1)
                    sin = t * cos
                    for k in range(size):
                        a[p, k], a[q, k] = (
                            cos * a[p, k] - sin * a[q, k],
                            sin * a[p, k] + cos * a[q, k],
                        )
                    for k in range(size):
                        a[k, p], a[k, q] = (
                            cos * a[k, p] - sin * a[k, q],
                            sin * a[k, p] + cos * a[k, q],
                        )
                        x, y = vectors[p, k], vectors[q, k]
                        vectors[p, k], vectors[q, k] = cos * x - sin * y, sin * x + cos * y
        if not turned:
            break
    order = np.argsort(-np.diag(a), kind="mergesort")
    return np.diag(a)[order], vectors[order].T


@numba.njit(cache=True, nogil=True)
def _hops(source: int, starts: np.ndarray, others: np.ndarray) -> np.ndarray:
    hops = np.full(len(starts) - 1, np.inf)
    hops[source] = 0
    queue = [source]
    head = 0
    while head < len(queue):
        node = queue[head]
        head += 1
        for other in others[starts[node] : starts[node + 1]]:
            if hops[other] == np.inf:
                hops[other] = hops[node] + 1
                queue.append(other)
    return hops
