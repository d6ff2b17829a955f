"""Graphs as padded matrices, for the models that keep a state for each pair of nodes."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor

from ggae.data.graph import Graph

SINUSOID_BASE = 10_000


def hop_distances(graph: Graph, unreachable: int) -> np.ndarray:
    """(n, n) lengths of the shortest paths."""
    found = shortest_path(graph.adjacency(), directed=False, unweighted=True)
    return np.nan_to_num(found, posinf=unreachable).astype(np.int16)


def stacked(arrays: Sequence[np.ndarray]) -> Tensor:
    """Along a new first axis, with zeros up to the longest on each of the others."""
    shape = np.max([array.shape for array in arrays], axis=0)
    found = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(found, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(found)


def pair_mask(mask: Tensor) -> Tensor:
    """(B, n) real nodes to (B, n, n) real pairs."""
    return mask[:, :, None] & mask[:, None]


def with_ends(pairs: Tensor, nodes: Tensor) -> Tensor:
    """(B, n, n, a) and (B, n, b) to (B, n, n, a + 2b): each pair with its two ends."""
    first, second = torch.broadcast_tensors(nodes[:, :, None], nodes[:, None])
    return torch.cat([pairs, first, second], -1)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(...) to (..., width), as in Vaswani et al. 2017."""
    frequencies = SINUSOID_BASE ** -(torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[..., None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)
