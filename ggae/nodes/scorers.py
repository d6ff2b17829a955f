"""Scores of the pairs of one graph, and the search for the best. No N × N matrix is ever held."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from ggae.data.graph import Graph

BLOCK = 2**22  # scores held at a time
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
        found = []
        for part, targets, scores in self._open_rows(graph, sources):
            values, columns = scores.topk(min(k, len(targets)))
            pairs = np.stack(np.broadcast_arrays(part[:, None], targets[columns.numpy()]), -1)
            found.append(pairs[values.isfinite().numpy()])
        return np.concatenate(found)

    def best_overall(self, graph: Graph, k: int) -> np.ndarray:
        """(k, 2): the best pairs that are no edges, the best first."""
        best = TopPairs(k)
        for part, targets, scores in self._open_rows(graph, np.arange(graph.num_nodes)):
            scores[torch.from_numpy(part[:, None] > targets)] = -torch.inf  # each pair once
            best.update(part, targets, scores)
        return best.pairs

    def _open_rows(
        self, graph: Graph, sources: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Tensor]]:
        """Blocks of sources, their targets, and scores that are −∞ for edges and loops."""
        adjacency, targets = graph.adjacency(), np.arange(graph.num_nodes)
        height = max(BLOCK // len(targets), 1)
        for start in range(0, len(sources), height):
            part = sources[start : start + height]
            scores = self.rows(part, targets)
            scores[adjacency[part].nonzero()] = -torch.inf
            scores[np.arange(len(part)), part] = -torch.inf
            yield part, targets, scores


class TopPairs:
    """The k best pairs of the blocks seen so far."""

    def __init__(self, k: int) -> None:
        self.k, self.scores, self.pairs = k, torch.empty(0), np.empty((0, 2), np.int64)

    @property
    def floor(self) -> float:
        """What a pair must beat to get in."""
        return float(self.scores[-1]) if len(self.scores) == self.k else -torch.inf

    def update(self, sources: np.ndarray, targets: np.ndarray, scores: Tensor) -> None:
        floor = self.floor
        if len(scores) > self.k:  # the best of k rows bound the k-th best from below
            floor = max(floor, float(scores.amax(1).topk(self.k + 1).values[-1].nextafter(_LOWEST)))
        rows, columns = (scores > floor).nonzero().T
        found = np.column_stack([sources[rows.numpy()], targets[columns.numpy()]])
        merged = torch.cat([self.scores, scores[rows, columns]])
        self.scores, kept = merged.topk(min(self.k, len(merged)))
        self.pairs = np.concatenate([self.pairs, found])[kept.numpy()]


_LOWEST = torch.tensor(-torch.inf)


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

    def best_overall(self, graph: Graph, k: int) -> np.ndarray:
        """Long vectors go first, since no pair can score above the product of its norms."""
        norms, order = self.z.cpu().norm(dim=1).sort(descending=True)
        nodes, best = order.numpy(), TopPairs(k)
        adjacency = graph.adjacency()[nodes][:, nodes]
        height = max(BLOCK // len(nodes), 1)
        for start in range(0, len(nodes), height):
            end = int((norms * norms[start] * 1.0001 >= best.floor).sum())
            if end <= start:
                break
            sources, targets = nodes[start : start + height], nodes[start:end]
            scores = self.rows(sources, targets)
            scores[adjacency[start : start + height, start:end].nonzero()] = -torch.inf
            square = scores[:, :height]
            square.masked_fill_(torch.ones_like(square, dtype=torch.bool).tril(), -torch.inf)
            best.update(sources, targets, scores)
        return best.pairs
