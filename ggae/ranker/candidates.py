"""Which partners of a source are worth scoring, and a small sample that stands for all of them."""

import numpy as np
import scipy.sparse
import torch

from ggae.nodes.proximity import Columns
from ggae.ranker.inputs import Description

PROPOSERS = ("ra", "l3", "walk8")


def shortlist(
    description: Description,
    sources: np.ndarray,
    paths: dict[str, Columns],
    partners: np.ndarray,
    depth: int,
) -> np.ndarray:
    """(S, M) nodes, the likeliest first, padded with −1.

    The path scores and the encoder each propose their best `depth`, and take turns.
    """
    proposals = [paths[name] for name in PROPOSERS]
    if "mu" in description.products:
        proposals.append(description.products["mu"].grid(sources, slice(None)))
    turns = np.stack([_best(columns, depth) for columns in proposals], -1).reshape(len(sources), -1)
    by_node = np.argsort(turns, axis=1, kind="stable")
    is_repeat = np.empty(turns.shape, bool)
    repeats = np.diff(np.take_along_axis(turns, by_node, 1), prepend=-1) == 0
    np.put_along_axis(is_repeat, by_node, repeats, 1)
    is_kept = ~is_repeat & np.isin(turns, partners, kind="table")
    is_kept &= is_open(description, sources, np.maximum(turns, 0))
    kept_first = np.argsort(~is_kept, axis=1, kind="stable")
    return np.take_along_axis(np.where(is_kept, turns, -1), kept_first, 1)


def is_open(description: Description, sources: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """(S, M): whether each of a source's `nodes` is neither itself nor a neighbour."""
    return ~joined(description.proximity.adjacency, sources, nodes) & (nodes != sources[:, None])


def joined(adjacency: scipy.sparse.csr_array, sources: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """(S, M): whether there is an edge between each source and each of its `nodes`."""
    rows = np.arange(len(sources)).repeat(nodes.shape[1])
    return adjacency[sources][rows, nodes.ravel()].reshape(nodes.shape) > 0


def stratified_sample(
    listed: np.ndarray, partners: np.ndarray, hard: int, easy: int, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """(S, hard + easy) nodes and weights, such that a weighted sum estimates that over `partners`.

    The shortlist is cut into `hard` strata that widen down the list, and gives one node of each.
    The `easy` nodes are uniform over the partners, and stand for those that are not listed.
    """
    count, length = listed.shape
    hard = min(hard, length)
    bounds = np.arange(hard + 1) + (np.geomspace(1, length - hard + 1, hard + 1) - 0.5).astype(int)
    widths = np.diff(bounds)
    positions = bounds[:-1] + (random.random_sample((count, hard)) * widths).astype(int)
    chosen = np.take_along_axis(listed, positions, 1)
    uniform = random.choice(partners, (count, easy))
    is_unlisted = np.array([~np.isin(*row) for row in zip(uniform, listed, strict=True)])
    weights = np.hstack([widths * (chosen >= 0), is_unlisted * len(partners) / easy])
    return np.hstack([np.maximum(chosen, 0), uniform]), weights.astype(np.float32)


def _best(columns: Columns, depth: int) -> np.ndarray:
    """(S, depth): each source's best nodes among those with a positive score, padded with −1."""
    if scipy.sparse.issparse(columns):  # each source's entries, side by side
        lengths = np.diff(columns.indptr)
        is_filled = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        scores, nodes = np.zeros(is_filled.shape, np.float32), np.zeros(is_filled.shape, int)
        scores[is_filled], nodes[is_filled] = columns.data, columns.indices
    else:
        scores = np.ascontiguousarray(columns.T)
        nodes = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    values, places = torch.from_numpy(scores).topk(min(depth, scores.shape[1]))
    best = np.where(values.numpy() > 0, np.take_along_axis(nodes, places.numpy(), 1), -1)
    return np.pad(best, ((0, 0), (0, depth - best.shape[1])), constant_values=-1)
