"""Scores of the pairs of one graph, and the search for the best. No N × N matrix is ever held."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ggae.data.graph import Graph
from ggae.nodes.negatives import sides, with_partners

BLOCK = 2**22  # scores held at a time
MAX_HEIGHT = 256  # sources in a block of the search over all pairs, which skips more the sooner
PAIRS_AT_ONCE = 2**16


class Scorer:
    """A subclass gives `pairs`, and `rows` if it has a faster way. Scores are on the CPU."""

    def pairs(self, pairs: np.ndarray) -> Tensor:
        """(P, 2) nodes to (P,) scores. A pair's order does not matter."""
        raise NotImplementedError

    def rows(self, sources: np.ndarray, targets: np.ndarray) -> Tensor:
        """(S,) and (T,) nodes to (S, T) scores."""
        pairs = np.stack(np.broadcast_arrays(sources[:, None], targets), -1).reshape(-1, 2)
        return self.pairs(pairs).view(len(sources), len(targets))

    def reported(self, scores: Tensor) -> Tensor:
        """Scores as a user gets them. Keeps their order."""
        return scores

    def best_for(self, graph: Graph, sources: np.ndarray, k: int) -> np.ndarray:
        """(P, 2): each source with its k best partners among the nodes that it is not joined to."""
        adjacency, found = graph.adjacency(), []
        for own, targets in with_partners(graph, sources):
            height = max(BLOCK // len(targets), 1)
            for part in (own[start : start + height] for start in range(0, len(own), height)):
                scores = self._open_rows(adjacency, part, targets)
                scores[torch.from_numpy(part[:, None] == targets)] = -torch.inf
                values, columns = scores.topk(min(k, len(targets)))
                pairs = np.stack(np.broadcast_arrays(part[:, None], targets[columns.numpy()]), -1)
                found.append(pairs[values.isfinite().numpy()])
        return in_order_of(sources, np.concatenate(found))

    def best_overall(self, graph: Graph, k: int) -> "TopPairs":
        """The k best pairs that are no edges."""
        adjacency, best = graph.adjacency(), TopPairs(k)
        left, right = map(self._promising_first, sides(graph))
        height = min(max(BLOCK // len(right), 1), MAX_HEIGHT)
        for start in range(0, len(left), height):
            sources = left[start : start + height]
            targets = right[start:] if graph.node_kinds is None else right
            if not len(targets := self._within_reach(sources[0], targets, best.floor)):
                break
            scores = self._open_rows(adjacency, sources, targets)
            if graph.node_kinds is None:  # each pair once, and no loop
                square = scores[:, :height]
                square.masked_fill_(torch.ones_like(square, dtype=torch.bool).tril(), -torch.inf)
            best.update(sources, targets, scores)
        return best

    def _promising_first(self, nodes: np.ndarray) -> np.ndarray:
        return nodes

    def _within_reach(self, source: int, targets: np.ndarray, floor: float) -> np.ndarray:
        """The first targets, less any that cannot reach `floor` with this source or a later one."""
        return targets

    def _open_rows(self, adjacency: Any, sources: np.ndarray, targets: np.ndarray) -> Tensor:
        """(S, T), with −∞ at the edges."""
        scores = self.rows(sources, targets)
        scores.numpy()[adjacency[sources][:, targets].nonzero()] = -np.inf
        return scores


class TopPairs:
    """The k best pairs of the blocks seen so far, the best first."""

    def __init__(self, k: int) -> None:
        self.k, self.scores, self.pairs = k, torch.empty(0), np.empty((0, 2), np.int64)
        self.floor = -math.inf  # the k-th best score
        self.ties = 0  # how many pairs have had exactly that score

    def update(self, sources: np.ndarray, targets: np.ndarray, scores: Tensor) -> None:
        """From (S,) sources, their (S, T) scores, and targets of shape (T,) or (S, T)."""
        values = scores.numpy()
        peaks = values.max(1)
        # The k-th highest peak of a row bounds the k-th best score from below.
        bound = np.sort(peaks)[-self.k] if len(peaks) >= self.k else -np.inf
        live = np.flatnonzero(peaks >= max(bound, self.floor))
        values = values[live]
        rows, columns = np.nonzero((values > self.floor) & (values >= bound))
        partners = np.broadcast_to(targets, scores.shape)[live[rows], columns]
        earlier, merged = self.scores, torch.cat([self.scores, torch.tensor(values[rows, columns])])
        self.scores, kept = merged.topk(min(self.k, len(merged)))
        found = np.column_stack([sources[live[rows]], partners])
        self.pairs = np.concatenate([self.pairs, found])[kept.numpy()]
        if len(self.scores) == self.k:
            if (floor := float(self.scores[-1])) > self.floor:
                self.floor, self.ties = floor, int((earlier == floor).sum())
            self.ties += int(np.count_nonzero(values == self.floor))


def in_order_of(sources: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """`pairs` grouped by their first node, as `sources` lists those."""
    return pairs[np.argsort(pd.Index(sources).get_indexer(pairs[:, 0]), kind="stable")]


class DecoderScorer(Scorer):
    """`decoder(z, edge_index)` on (N, d) vectors, with the smaller node of each pair first."""

    def __init__(self, z: Tensor, decoder: Callable[[Tensor, Tensor], Tensor]) -> None:
        self.z, self.decoder = z, decoder

    def pairs(self, pairs: np.ndarray) -> Tensor:
        first, second = torch.as_tensor(pairs, dtype=torch.long, device=self.z.device).T
        edge_index = torch.stack([first.minimum(second), first.maximum(second)])
        parts = edge_index.split(PAIRS_AT_ONCE, dim=1)
        return torch.cat([self.decoder(self.z, part) for part in parts]).float().cpu()


def inner_products(z: Tensor, edge_index: Tensor) -> Tensor:
    return (z.index_select(0, edge_index[0]) * z.index_select(0, edge_index[1])).sum(-1)


class DotScorer(DecoderScorer):
    """Inner products. `logits` is an increasing map, applied only to what is reported."""

    def __init__(self, z: Tensor, logits: Callable[[Tensor], Tensor] = lambda dots: dots) -> None:
        super().__init__(z, inner_products)
        self.logits = logits

    def rows(self, sources: np.ndarray, targets: np.ndarray) -> Tensor:
        return (self.z[sources] @ self.z[targets].T).cpu()

    def reported(self, scores: Tensor) -> Tensor:
        return self.logits(scores.to(self.z.device)).cpu()

    def _promising_first(self, nodes: np.ndarray) -> np.ndarray:
        return nodes[np.argsort(-self._norms[nodes], kind="stable")]

    def _within_reach(self, source: int, targets: np.ndarray, floor: float) -> np.ndarray:
        """No pair can score above the product of its norms."""
        return targets[self._norms[targets] * self._norms[source] * 1.0001 >= floor]

    @cached_property
    def _norms(self) -> np.ndarray:
        return self.z.norm(dim=1).cpu().numpy()
