"""Validation pairs, described once and scored in every epoch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ggae.nodes.metrics import auc
from ggae.nodes.ranking import Ranking
from ggae.ranker.candidates import joined, shortlist, stratified_sample
from ggae.ranker.inputs import Description

MAX_PAIRS = 1_500_000  # that are kept; past this, each rank is estimated from a stratified sample
DEPTH = 512


class Validation:
    def __init__(
        self, description: Description, ranking: Ranking, edges: np.ndarray, non_edges: np.ndarray
    ) -> None:
        self.num_edges = len(edges)
        self.pairs = description.of_pairs(np.concatenate([edges, non_edges]))  # (F, P)
        # For a block of sources: the inputs (F, S, M) and weights (S, M) of their rivals, and the
        # inputs (F, Q) and rows (Q,) of their validation edges.
        self.blocks: list[tuple[Tensor, Tensor, Tensor, np.ndarray]] = []
        random, known = np.random.RandomState(0), ranking.known.adjacency()
        width = MAX_PAIRS // sum(len(sources) for sources, _ in ranking.groups)
        for own, candidates in ranking.groups:
            for sources in description.proximity.blocks(own):
                paths = description.paths(sources)
                if len(candidates) <= width:
                    nodes = np.tile(candidates, (len(sources), 1))
                    weights = np.ones(nodes.shape, np.float32)
                    rivals = torch.cat(list(description.grid(sources, paths, candidates)), 1).mT
                else:
                    listed = shortlist(description, sources, paths, candidates, DEPTH)
                    hard, easy = 3 * width // 4, width // 4
                    nodes, weights = stratified_sample(listed, candidates, hard, easy, random)
                    rows = np.arange(len(sources)).repeat(nodes.shape[1])
                    rivals = description.listed(sources, paths, rows, nodes.ravel())
                    rivals = rivals.unflatten(1, nodes.shape)
                weights *= ~joined(known, sources, nodes) & (nodes != sources[:, None])
                queries = ranking.queries[np.isin(ranking.queries[:, 0], sources)]
                rows = np.searchsorted(sources, queries[:, 0])
                ends = description.listed(sources, paths, rows, queries[:, 1])
                self.blocks.append((rivals.contiguous(), torch.from_numpy(weights), ends, rows))

    def scores(self, network: Callable[[Tensor], Tensor]) -> dict[str, list[float]]:
        """`network` takes inputs (F, ...) to scores (...) on the CPU."""
        ranks = []
        for rivals, weights, ends, rows in self.blocks:
            others, own = network(rivals)[rows], network(ends)[:, None]
            ranks.append(1 + (weights[rows] * (1 + (others - own).sign())).sum(1) / 2)
        area = auc(*network(self.pairs).tensor_split([self.num_edges]))
        return {"val_auc": [float(area)], "val_mrr": [float((1 / torch.cat(ranks)).mean())]}
