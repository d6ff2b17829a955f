"""One graph, split for link prediction."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ggae.data.graph import Graph, as_graphs, pair_codes
from ggae.data.module import DataModule, Loader
from ggae.data.splitting import Splitting
from ggae.errors import InputError
from ggae.nodes.negatives import draw_non_edges
from ggae.nodes.ranking import Ranking, with_only
from ggae.nodes.split import split_edges
from ggae.nodes.split_files import read_split


class GraphDataModule(DataModule):
    """A PyG or NetworkX graph with its edges split, by default 85/5/10 at random."""

    level = "node"

    def __init__(
        self,
        graph: Any,
        seed: int = 0,
        split: Mapping[str, np.ndarray] | None = None,
        splitting: Splitting = Splitting(),
    ) -> None:
        if len(graphs := as_graphs(graph)) != 1:
            raise InputError(f"A node-level model takes one graph, and there are {len(graphs):,}.")
        self.graph, splitting = graphs[0], splitting.completed(self.level, seed)
        if not split and splitting.name == "files":
            self.graph, split = read_split(self.graph, splitting)
        super().__init__([self.graph], split or split_edges(self.graph, splitting), splitting)
        self.training_graph = with_only(self.graph, self.split["train_edges"])

    def fresh_non_edges(self, count: int, random: np.random.RandomState) -> np.ndarray:
        """Pairs that are no training edge. If they avoided the held-out edges too, those would be
        the only pairs that training never pushes down, and a model could tell them by that."""
        return draw_non_edges(self.graph, count, self._training_codes, random)

    @cached_property
    def _training_codes(self) -> np.ndarray:
        return np.sort(pair_codes(self.split["train_edges"], self.graph.num_nodes))

    @cached_property
    def graph_before_test(self) -> Graph:
        return with_only(self.graph, self.split["train_edges"], self.split["val_edges"])

    @cached_property
    def val_ranking(self) -> Ranking:
        """Test edges are candidates like any other pair, so they cannot steer a choice."""
        return Ranking(self.graph_before_test, self.split["val_edges"])

    @cached_property
    def test_ranking(self) -> Ranking:
        return Ranking(self.graph, self.split["test_edges"])

    def train_dataloader(self) -> Loader:
        model = self.model
        return self.loader(lambda step: model.train_batch(self, step), model.num_batches(self))

    def val_dataloader(self) -> Loader:
        """One batch: what the encoder sees of the training graph."""
        model = self.model
        return self.loader(lambda _: model.training_inputs(self), 1, is_fixed=True)
