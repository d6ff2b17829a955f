"""The ranker's inputs for a pair of nodes. None depends on the pair's order or on a node's id."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import igraph
import numpy as np
import scipy.sparse
import torch
from sklearn.preprocessing import normalize
from torch import Tensor

from ggae.data.graph import Graph
from ggae.nodes.proximity import Columns, Proximity, entries, rows_at
from ggae.ranker.nodes import node_statistics, spectral_vectors

# What is added to each path score before its logarithm is taken.
PATH_FLOORS = {"cn": 0.3, "aa": 0.1, "ra": 3e-3, "l3": 3e-3}
PATH_FLOORS |= {"walk2": 1e-4, "walk4": 1e-6, "walk8": 1e-8, "walk16": 1e-10}
LOW_RANK = 16
TARGETS_AT_ONCE = 128  # with a block of sources, their inputs stay in the processor's cache
MAX_OWN_COLUMNS = 8  # so few features also go in one by one
NUM_STATISTICS = 6


def num_inputs(num_features: int) -> int:
    per_node = NUM_STATISTICS + (num_features if num_features <= MAX_OWN_COLUMNS else 0)
    products = 6 if num_features else 3
    return len(PATH_FLOORS) + 3 + products + 2 * per_node  # 3: cn over each degree, one component


class Product(NamedTuple):
    """The score `left[u] · right[v]`, for (N, d) arrays or CSR matrices."""

    left: Any
    right: Any

    def grid(self, sources: np.ndarray, targets: np.ndarray | slice) -> np.ndarray:
        """(T, S)."""
        left = self.left[sources]
        return self.right[targets] @ (left.toarray() if scipy.sparse.issparse(left) else left).T

    def listed(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(P,)."""
        if scipy.sparse.issparse(self.left):
            return (self.left[first] * self.right[second]).sum(1)
        return np.einsum("pd,pd->p", self.left[first], self.right[second])


class Description:
    """One graph, ready to describe pairs. `x` are its scaled features, and `mu` their encoding."""

    def __init__(self, graph: Graph, x: Any = None, mu: np.ndarray | None = None) -> None:
        self.graph, self.proximity, self.mu = graph, Proximity(graph), mu
        self.width = num_inputs(0 if x is None else x.shape[1])
        self.spectral, signs = spectral_vectors(self.proximity)
        unit, low = normalize(self.spectral), np.ascontiguousarray(self.spectral[:, :LOW_RANK])
        self.products = {
            "low_rank": Product(low * signs[:LOW_RANK], low),
            "rank": Product(self.spectral * signs, self.spectral),
            "spectral_cosine": Product(unit * signs, unit),
        }
        network = igraph.Graph(graph.num_nodes, graph.edges)
        clustering = np.array(network.transitivity_local_undirected(mode="zero"))
        self.component, statistics = node_statistics(self.proximity, clustering)
        if mu is not None:
            unit_mu, unit_x = normalize(mu), normalize(x)
            self.products |= {
                "mu": Product(mu, mu),
                "mu_cosine": Product(unit_mu, unit_mu),
                "x_cosine": Product(unit_x, unit_x),
            }
            if x.shape[1] <= MAX_OWN_COLUMNS:
                statistics = np.hstack([statistics, x.toarray()])
        self._statistics = torch.from_numpy(np.ascontiguousarray(statistics.T))  # (K, N)
        self._degrees = torch.from_numpy(np.maximum(self.proximity.degrees, 1).astype(np.float32))
        # Of a pair, the node that is lower in this order comes first: by kind, then by degree.
        kinds = np.zeros(graph.num_nodes) if graph.node_kinds is None else graph.node_kinds
        self._order = np.argsort(np.lexsort([*statistics.T[::-1], kinds]))

    def paths(self, sources: np.ndarray) -> dict[str, Columns]:
        return self.proximity.columns(sources, PATH_FLOORS)

    def grid(
        self, sources: np.ndarray, paths: dict[str, Columns], targets: np.ndarray
    ) -> Iterator[Tensor]:
        """The inputs of every target with every source, (F, T, S), a few targets at a time."""
        scores = {name: rows_at(columns, targets) for name, columns in paths.items()}
        scores |= {name: product.grid(sources, targets) for name, product in self.products.items()}
        for start in range(0, len(targets), TARGETS_AT_ONCE):
            part = slice(start, start + TARGETS_AT_ONCE)
            own = {name: values[part] for name, values in scores.items()}
            yield self._inputs(sources[None], targets[part, None], own)

    def listed(
        self, sources: np.ndarray, paths: dict[str, Columns], rows: np.ndarray, targets: np.ndarray
    ) -> Tensor:
        """(F, P): the inputs of the pairs `sources[rows]`, `targets`."""
        first = sources[rows]
        scores = {name: entries(columns, targets, rows) for name, columns in paths.items()}
        scores |= {name: product.listed(first, targets) for name, product in self.products.items()}
        return self._inputs(first, targets, scores)

    def of_pairs(self, pairs: np.ndarray) -> Tensor:
        """(F, P) from (P, 2)."""
        inputs = torch.empty(self.width, len(pairs))
        for sources, chosen, rows in self.proximity.pair_blocks(pairs):
            inputs[:, chosen] = self.listed(sources, self.paths(sources), rows, pairs[chosen, 1])
        return inputs

    def _inputs(self, u: np.ndarray, v: np.ndarray, scores: dict[str, np.ndarray]) -> Tensor:
        """(F, ...) for nodes `u` and `v` that broadcast to the shape of each score."""
        found = {name: torch.from_numpy(values) for name, values in scores.items()}
        inputs = torch.empty(self.width, *found["cn"].shape)
        rows = iter(inputs)  # filled in place: this is most of the time of a search
        for name, floor in PATH_FLOORS.items():
            torch.add(found[name], floor, out=next(rows)).log_()
        degrees_u, degrees_v = self._degrees[u], self._degrees[v]
        torch.div(found["cn"], degrees_u.minimum(degrees_v), out=next(rows))
        torch.div(found["cn"], degrees_u.maximum(degrees_v), out=next(rows))
        next(rows).copy_(torch.from_numpy(self.component[u] == self.component[v]))
        for name in self.products:
            next(rows).copy_(_soft_log(found[name]) if name.endswith("rank") else found[name])
        is_u_first = torch.from_numpy(self._order[u] < self._order[v]).float()
        of_u, of_v = self._statistics[:, u], self._statistics[:, v]
        first, second = inputs[-2 * len(of_u) :].chunk(2)
        torch.lerp(of_v, of_u, is_u_first, out=first)
        torch.lerp(of_u, of_v, is_u_first, out=second)
        return inputs


def _soft_log(values: Tensor) -> Tensor:
    """A reconstruction of the adjacency matrix is tiny for most pairs, and of either sign."""
    return (values.abs() * 1000 + 1).log_().copysign_(values)
