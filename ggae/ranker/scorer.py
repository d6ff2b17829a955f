"""The ranker's scores on one graph. A large graph is searched among candidates."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from ggae.data.graph import Graph
from ggae.nodes.negatives import sides, with_partners
from ggae.nodes.ranking import MAX_CANDIDATES
from ggae.nodes.scorers import Scorer, TopPairs, in_order_of
from ggae.ranker.candidates import is_open, shortlist
from ggae.ranker.inputs import Description

DEPTH, HUBS = 300, 100  # the candidates: each proposer's best, and the nodes of highest degree


class RankerScorer(Scorer):
    def __init__(self, description: Description, network: Callable[[Tensor], Tensor]) -> None:
        self.description, self.network = description, network
        self.is_exhaustive = description.graph.num_nodes <= MAX_CANDIDATES

    def pairs(self, pairs: np.ndarray) -> Tensor:
        parts = np.array_split(pairs, len(pairs) // 2**20 + 1)
        return torch.cat([self.network(self.description.of_pairs(part)) for part in parts])

    def rows(self, sources: np.ndarray, targets: np.ndarray) -> Tensor:
        description, rows = self.description, []
        for block in description.proximity.blocks(sources):
            parts = description.grid(block, description.paths(block), targets)
            rows.append(torch.cat(list(map(self.network, parts))).T)
        return torch.cat(rows).contiguous()

    def best_for(self, graph: Graph, sources: np.ndarray, k: int) -> np.ndarray:
        if self.is_exhaustive:
            return super().best_for(graph, sources, k)
        found = []
        for block, candidates, scores in self._candidate_scores(sources, k):
            values, columns = scores.topk(min(k, scores.shape[1]))
            best = np.take_along_axis(candidates, columns.numpy(), 1)
            pairs = np.stack(np.broadcast_arrays(block[:, None], best), -1)
            found.append(pairs[values.isfinite().numpy()])
        return in_order_of(sources, np.concatenate(found))

    def best_overall(self, graph: Graph, k: int) -> TopPairs:
        if self.is_exhaustive:
            return super().best_overall(graph, k)
        best = TopPairs(2 * k)  # a pair may be found from both of its ends
        for block, candidates, scores in self._candidate_scores(sides(graph)[0], 0):
            best.update(block, candidates, scores)
        first = np.sort(np.unique(np.sort(best.pairs), axis=0, return_index=True)[1])[:k]
        best.pairs, best.scores = best.pairs[first], best.scores[first]
        return best

    def _candidate_scores(
        self, sources: np.ndarray, k: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Tensor]]:
        """Blocks of sources (S,), their candidates (S, M), and scores that are −∞ for padding."""
        description = self.description
        for own, partners in with_partners(description.graph, sources):
            hubs = partners[np.argsort(-description.proximity.degrees[partners])[: HUBS + k]]
            others = np.setdiff1d(partners, hubs)
            for block in description.proximity.blocks(own):
                paths = description.paths(block)
                listed = shortlist(description, block, paths, others, DEPTH + k)
                popular = np.tile(hubs, (len(block), 1))
                popular[~is_open(description, block, popular)] = -1
                candidates = np.hstack([listed, popular])
                rows, columns = np.nonzero(candidates >= 0)
                inputs = description.listed(block, paths, rows, candidates[rows, columns])
                scores = torch.full(candidates.shape, -torch.inf)
                scores[rows, columns] = self.network(inputs)
                yield block, candidates, scores
