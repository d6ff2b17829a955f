"""Finds balls that overlap exactly where a graph has edges.

A row of `x` is a centre followed by a reach; two nodes are joined when their reaches add up to
more than their distance. L-BFGS minimises a squared hinge that asks each pair for a margin on
its right side. It uses only arithmetic that IEEE 754 fixes, so machines agree on the result.
"""

import numba
import numpy as np

from ggae.geogae.layout import hop_layout

HOP = 2.0
MARGIN = 0.6  # beside the temperature of 0.4
MIN_REACH = 0.3
SAFE = 0.01  # a margin that rounding to float32 cannot undo
WATCHED = 2.0  # non-edges within this distance of their margin take part in a round
ROUNDS, STEPS, MEMORY = 80, 40, 8
PATIENCE = 4  # rounds before wrong pairs start to weigh more, which frees a stuck cloud


@numba.njit(cache=True, nogil=True)
def solve(size: int, edges: np.ndarray, dim: int, attempts: int) -> np.ndarray:
    """The (size, dim) rows with the fewest wrong pairs that any attempt reached."""
    layout = HOP * hop_layout(size, edges, dim - 1)
    best, fewest = np.zeros((size, dim)), size * size
    for attempt in range(attempts):
        x = _start(layout, edges, attempt)
        weights = np.full((size, size), -1, np.int16)  # positive for an edge
        for a, b in edges:
            weights[a, b] = 1
        pairs, wrong, least = _survey(x, weights, False)
        for turn in range(ROUNDS):
            _descend(x, pairs)
            pairs, wrong, least = _survey(x, weights, turn >= PATIENCE)
            if wrong <= fewest:
                best, fewest = x.copy(), wrong
            is_hopeless = turn >= 2 * PATIENCE and wrong > (ROUNDS - turn) * max(size // 20, 1)
            if least > MARGIN / 2 or (not wrong and turn >= 2 * PATIENCE) or is_hopeless:
                break
        if fewest == 0:
            break
    return best


@numba.njit(cache=True, nogil=True)
def _start(layout: np.ndarray, edges: np.ndarray, attempt: int) -> np.ndarray:
    """The layout with a jitter that parts coinciding nodes, and is wider after a failure."""
    size, axes = layout.shape
    x = np.full((size, axes + 1), (HOP + MARGIN) / 2)
    degrees = np.bincount(edges.ravel(), minlength=size)
    crowd = np.zeros(size)  # a hub's leaves all start in one place, and need room
    for a, b in edges:
        crowd[a] = max(crowd[a], degrees[b] / degrees[a])
        crowd[b] = max(crowd[b], degrees[a] / degrees[b])
    state = 12345 + attempt
    for node in range(size):
        width = (
            0.1 + (1 + attempt % 4 if attempt else 0) + np.sqrt(np.sqrt(max(crowd[node] - 8, 0)))
        )
        for axis in range(axes):
            state = state * 48271 % 2147483647
            x[node, axis] = layout[node, axis] + width * (2 * state / 2147483647 - 1)
    return x


@numba.njit(cache=True, nogil=True, inline="always")
def _distance(x: np.ndarray, a: int, b: int) -> float:
    total = 1e-18
    for axis in range(x.shape[1] - 1):
        total += (x[a, axis] - x[b, axis]) * (x[a, axis] - x[b, axis])
    return np.sqrt(total)


@numba.njit(cache=True, nogil=True)
def _survey(x: np.ndarray, weights: np.ndarray, insist: bool) -> tuple[np.ndarray, int, float]:
    """The pairs worth watching as rows (a, b, weight), how many are wrong, and the least margin."""
    size = len(x)
    pairs = np.empty((size * (size - 1) // 2, 3), np.int16)
    count, wrong, least = 0, 0, np.inf
    for node in range(size):
        x[node, -1] = max(x[node, -1], MIN_REACH / 3)
    for a in range(size):
        for b in range(a + 1, size):
            side = 1 if weights[a, b] > 0 else -1
            margin = side * (x[a, -1] + x[b, -1] - _distance(x, a, b))
            least = min(least, margin)
            wrong += margin < SAFE
            if insist and margin < SAFE and abs(weights[a, b]) < 10_000:
                weights[a, b] += side * (1 + abs(weights[a, b]) // 3)
            if side == 1 or margin < MARGIN + WATCHED:
                pairs[count, 0], pairs[count, 1], pairs[count, 2] = a, b, weights[a, b]
                count += 1
    return pairs[:count], wrong, least


@numba.njit(cache=True, nogil=True)
def _hinge(x: np.ndarray, pairs: np.ndarray, slope: np.ndarray) -> float:
    """Half the sum of squared shortfalls. Writes its gradient into `slope`."""
    last = x.shape[1] - 1
    slope[:] = 0
    loss = 0.0
    for k in range(len(pairs)):
        a, b, weight = pairs[k, 0], pairs[k, 1], pairs[k, 2]
        side = 1 if weight > 0 else -1
        distance = _distance(x, a, b)
        short = MARGIN - side * (x[a, last] + x[b, last] - distance)
        if short > 0:
            loss += side * weight * short * short / 2
            slope[a, last] -= weight * short
            slope[b, last] -= weight * short
            for axis in range(last):
                pull = weight * short / distance * (x[a, axis] - x[b, axis])
                slope[a, axis] += pull
                slope[b, axis] -= pull
    for node in range(len(x)):
        short = max(MIN_REACH - x[node, last], 0.0)
        loss += 5 * short * short
        slope[node, last] -= 10 * short
    return loss


@numba.njit(cache=True, nogil=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            total += a[i, j] * b[i, j]
    return total


@numba.njit(cache=True, nogil=True)
def _add(target: np.ndarray, factor: float, other: np.ndarray) -> None:
    for i in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[i, j] += factor * other[i, j]


@numba.njit(cache=True, nogil=True)
def _descend(x: np.ndarray, pairs: np.ndarray) -> None:
    """Some steps of L-BFGS with backtracking, in place."""
    shape = (MEMORY, x.shape[0], x.shape[1])
    moves, changes = np.empty(shape), np.empty(shape)
    curvatures, shares = np.empty(MEMORY), np.empty(MEMORY)
    slope, new_slope = np.empty_like(x), np.empty_like(x)
    loss, scale, stored = _hinge(x, pairs, slope), 0.1, 0
    for _ in range(STEPS):
        if loss < 1e-4:
            break
        move = -slope
        for k in range(stored - 1, max(stored - MEMORY, 0) - 1, -1):
            i = k % MEMORY
            shares[i] = _dot(moves[i], move) / curvatures[i]
            _add(move, -shares[i], changes[i])
        move *= scale
        for k in range(max(stored - MEMORY, 0), stored):
            i = k % MEMORY
            _add(move, shares[i] - _dot(changes[i], move) / curvatures[i], moves[i])
        new_loss, cuts = _hinge(x + move, pairs, new_slope), 0
        while new_loss > loss + 1e-4 * _dot(move, slope):
            if cuts == 20:
                return
            move *= 0.4
            new_loss, cuts = _hinge(x + move, pairs, new_slope), cuts + 1
        change = new_slope - slope
        curvature = _dot(move, change)
        if curvature > 1e-12:
            i = stored % MEMORY
            moves[i], changes[i], curvatures[i] = move, change, curvature
            scale = curvature / _dot(change, change)
            stored += 1
        x += move
        loss, slope, new_slope = new_loss, new_slope, slope
