"""One graph, split for link prediction."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ggae.data.graph import as_graphs, pair_codes
from ggae.data.module import DataModule, Loader
from ggae.errors import InputError
from ggae.nodes.split import draw_non_edges, split_edges


class GraphDataModule(DataModule):
    """A PyG or NetworkX graph with its edges split 85/5/10."""

    level = "node"

    def __init__(
        self, graph: Any, seed: int = 0, split: Mapping[str, np.ndarray] | None = None
    ) -> None:
        if len(graphs := as_graphs(graph)) != 1:
            raise InputError(f"A node-level model takes one graph, and there are {len(graphs):,}.")
        self.graph = graphs[0]
        super().__init__(graphs, split or split_edges(self.graph, seed))
        self.training_graph = replace(
            self.graph,
            edges=self.split["train_edges"],
            edge_values=None,
            edge_labels=None,
            edge_times=None,
        )

    def fresh_non_edges(self, count: int, random: np.random.RandomState) -> np.ndarray:
        """New training non-edges: never an edge, and never a held-out non-edge."""
        return draw_non_edges(count, self.graph.num_nodes, self._taken, random)

    @cached_property
    def _taken(self) -> np.ndarray:
        taken = [self.graph.edges, self.split["val_non_edges"], self.split["test_non_edges"]]
        return np.sort(pair_codes(np.concatenate(taken), self.graph.num_nodes))

    def train_dataloader(self) -> Loader:
        model = self.model
        return self.loader(lambda step: model.train_batch(self, step), model.num_batches(self))

    def val_dataloader(self) -> Loader:
        """One batch: what the encoder sees of the training graph."""
        model = self.model
        return self.loader(lambda _: model.training_inputs(self), 1, is_fixed=True)
