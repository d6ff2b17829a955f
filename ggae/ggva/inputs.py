"""What a stacked model sees of a graph: features, the normalised adjacency matrix, and pairs."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from ggae.data.graph import Graph
from ggae.ggva.sparse import Pairs, Sparse
from ggae.nodes.datamodule import GraphDataModule


class Inputs(NamedTuple):
    features: Sparse | Tensor
    adjacency: Sparse


class Batch:
    """The whole training graph on a device, with the pairs to train and to validate on."""

    def __init__(self, data: GraphDataModule, inputs: Inputs, device: torch.device) -> None:
        self.graph, self.inputs, self.device = data.training_graph, inputs, device
        self.fresh_non_edges = data.fresh_non_edges
        self.train, self.val = (
            self.pairs(data.split[f"{part}_edges"], data.split[f"{part}_non_edges"])
            for part in ("train", "val")
        )

    def pairs(self, edges: np.ndarray, non_edges: np.ndarray) -> Pairs:
        return Pairs(edges, non_edges, self.graph.num_nodes, self.device)


def on_device(features: Any, device: torch.device) -> Sparse | Tensor:
    if scipy.sparse.issparse(features) or np.count_nonzero(features) < features.size / 4:
        return Sparse(features, device)
    return torch.tensor(features, device=device)


def propagation(graph: Graph, device: torch.device) -> Sparse:
    """D^(−½) (A + I) D^(−½), with degrees that count the added loop (Kipf and Welling 2017)."""
    loops = np.arange(graph.num_nodes, dtype=np.int32).repeat(2).reshape(-1, 2)
    rows, columns = np.concatenate([graph.edges, graph.edges[:, ::-1], loops]).T
    scale = (graph.degrees() + 1) ** -0.5
    return Sparse(scipy.sparse.coo_array((scale[rows] * scale[columns], (rows, columns))), device)
