"""One graph, split for link prediction."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ggae.data.graph import Graph, as_graph, pair_codes
from ggae.data.module import DataModule
from ggae.ggva.inputs import Features, Inputs, feature_matrix, on_device, propagation
from ggae.ggva.sparse import Pairs
from ggae.ggva.split import PARTS, draw_non_edges, split_edges


class GraphDataModule(DataModule):
    """A PyG or NetworkX graph with its edges split 85/5/10. An epoch is one batch."""

    level = "node"

    def __init__(
        self, graph: Any, seed: int = 0, split: Mapping[str, np.ndarray] | None = None
    ) -> None:
        self.graph = as_graph(graph[0] if isinstance(graph, list) else graph)
        super().__init__([self.graph], split or split_edges(self.graph, seed))
        self.training_graph = replace(
            self.graph, edges=self.split["train_edges"], edge_values=None, edge_labels=None
        )
        self._batches: dict[tuple[Features, torch.device], Batch] = {}

    def batch(self, features: Features, device: torch.device) -> "Batch":
        if (features, device) not in self._batches:
            self._batches[features, device] = Batch(self, features, device)
        return self._batches[features, device]

    def train_dataloader(self) -> range:
        """One step. The model asks for `batch`, which depends on its kind of features."""
        return range(1)


class Batch:
    """The whole graph on a device. Messages pass along training edges only."""

    def __init__(self, data: GraphDataModule, features: Features, device: torch.device) -> None:
        self.graph: Graph = data.training_graph
        self.device = device
        self.inputs = Inputs(
            on_device(feature_matrix(self.graph, features), device), propagation(self.graph, device)
        )
        size, split = self.graph.num_nodes, data.split
        self.train, self.val, self.test = (
            Pairs(split[f"{part}_edges"], split[f"{part}_non_edges"], size, device)
            for part in PARTS
        )
        taken = [data.graph.edges, split["val_non_edges"], split["test_non_edges"]]
        self._taken = np.sort(pair_codes(np.concatenate(taken), size))

    def fresh_non_edges(self, count: int, random: np.random.RandomState) -> np.ndarray:
        """New training non-edges: never an edge, and never a held-out non-edge."""
        return draw_non_edges(count, self.graph.num_nodes, self._taken, random)
