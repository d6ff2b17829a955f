"""What an encoder sees of a graph: its features and its normalised adjacency matrix."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from ggae.data.graph import Graph
from ggae.ggva.sparse import Sparse

Features = Literal["given", "identity", "degree"]


class Inputs(NamedTuple):
    features: Sparse | Tensor
    adjacency: Sparse


def feature_kind(graph: Graph, max_identity: int) -> Features:
    if graph.node_values is not None:
        return "given"
    return "identity" if graph.num_nodes <= max_identity else "degree"


def feature_matrix(graph: Graph, kind: Features) -> Any:
    """The graph's own features, the identity, or [l, l², 1] with l = log(1 + degree) / log N."""
    if kind == "given":
        return graph.node_values
    if kind == "identity":
        return scipy.sparse.eye_array(graph.num_nodes, dtype=np.float32, format="csr")
    level = np.log1p(graph.degrees()) / math.log(max(graph.num_nodes, 2))
    return np.stack([level, level**2, np.ones_like(level)], axis=1).astype(np.float32)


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
