"""How close two nodes are in a graph, by counting paths.

With adjacency A, degrees D and S = D^(−½) A D^(−½):

    cn  A²        aa  A (log D)⁻¹ A        ra  A D⁻¹ A        l3  A S A        walk<k>  ((S + I)/2)ᵏ

References: Adamic and Adar 2003; Zhou, Lü and Zhang 2009; Kovács et al. 2019.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch.nn.functional import embedding_bag

from ggae.data.graph import Graph

MAX_EXACT_VOLUME = 600_000  # nodes + twice the edges; on a larger graph, walks are cut short
PUSH_BUDGET = 20_000  # about as many edges as such a walk follows in a step
DENSE_ENTRIES = 2**21  # up to this size, a sparse block is quicker to fill than to sort
WALK_STEPS = {"walk2": 2, "walk4": 4, "walk8": 8, "walk16": 16}

Columns = Any  # (N, S) scores of every node with each of S sources: an array, or sparse CSC


class Proximity:
    def __init__(self, graph: Graph) -> None:
        self.adjacency, self.degrees = graph.adjacency(), graph.degrees()
        self.is_exact = graph.num_nodes + self.adjacency.nnz <= MAX_EXACT_VOLUME
        self.block_size = 64 if self.is_exact else 256  # sources at a time
        self._roots = np.sqrt(np.maximum(self.degrees, 1), dtype=np.float32)

    def columns(self, sources: np.ndarray, names: Collection[str]) -> dict[str, Columns]:
        neighbours = self.adjacency[sources]  # (S, N)
        found = {}
        for name in {"cn", "aa", "ra"}.intersection(names):
            # Summed in float64, so that equal sums tie in float32 whatever their order.
            weighted = neighbours.astype(np.float64)
            weighted.data = self._neighbour_weights(name, self.degrees[neighbours.indices])
            found[name] = (weighted @ self._adjacency64).astype(np.float32).T
        if "l3" in names:
            two_hops = neighbours @ self._normalised
            if self.is_exact:
                found["l3"] = multiply(self.adjacency, two_hops.T.toarray(order="C"))
            else:  # as a walk from the source would weigh them
                scale = self._roots[sources] ** 2
                found["l3"] = (self._heavy(two_hops, scale, self._roots**2) @ self.adjacency).T
        wanted = {steps: name for name, steps in WALK_STEPS.items() if name in names}
        for steps, state in zip(
            range(1, max(wanted, default=0) + 1), self._walk(sources), strict=False
        ):
            if steps in wanted:
                found[wanted[steps]] = state
        return found

    def blocks(self, sources: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(sources), self.block_size):
            yield sources[start : start + self.block_size]

    def pair_blocks(self, pairs: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each block of first nodes: those, its rows of `pairs`, and each row's source."""
        sources, source_of = np.unique(pairs[:, 0], return_inverse=True)
        order = np.argsort(source_of, kind="stable")
        starts = np.arange(0, len(sources), self.block_size)
        parts = np.split(order, source_of[order].searchsorted(starts[1:]))
        for start, rows in zip(starts, parts, strict=False):
            yield sources[start : start + self.block_size], rows, source_of[rows] - start

    def _walk(self, sources: np.ndarray) -> Iterator[Columns]:
        """The lazy walk after 1, 2, … steps. Two steps are sparse and exact on any graph."""
        yield (state := self._lazy[sources]).T
        yield (state := state @ self._lazy).T
        if self.is_exact:
            dense = state.T.toarray(order="C")
            while True:
                yield (dense := multiply(self._lazy, dense))
        while True:
            moving = self._heavy(state, self._roots[sources], self._roots)
            yield (state := (state + moving @ self._normalised) * np.float32(0.5)).T

    def _heavy(self, state: Any, of_source: np.ndarray, of_node: np.ndarray) -> Any:
        """The entries of (S, N) that hold enough mass for each of their node's edges."""
        floors = of_source.repeat(np.diff(state.indptr)) * of_node[state.indices] / PUSH_BUDGET
        heavy = state.copy()
        heavy.data[heavy.data < floors] = 0
        heavy.eliminate_zeros()
        return heavy

    @staticmethod
    def _neighbour_weights(name: str, degrees: np.ndarray) -> np.ndarray:
        if name == "aa":  # a node of degree 1 lies between no two others
            return 1 / np.log(np.maximum(degrees, 2))
        return 1 / degrees if name == "ra" else np.ones(len(degrees))

    @cached_property
    def _adjacency64(self) -> Any:
        return self.adjacency.astype(np.float64)

    @cached_property
    def _normalised(self) -> Any:
        scale = scipy.sparse.diags_array(1 / self._roots)
        return (scale @ self.adjacency @ scale).tocsr()

    @cached_property
    def _lazy(self) -> Any:
        identity = scipy.sparse.eye_array(len(self.degrees), dtype=np.float32)
        return ((self._normalised + identity) * np.float32(0.5)).tocsr()


def entries(columns: Columns, nodes: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """(P,): `columns[nodes, sources]`."""
    if scipy.sparse.issparse(columns):
        if columns.shape[0] * columns.shape[1] < DENSE_ENTRIES:
            return columns.toarray()[nodes, sources]
        columns.sort_indices()  # or each look-up reads a whole column
    return np.asarray(columns[nodes, sources])


def rows_at(columns: Columns, nodes: np.ndarray) -> np.ndarray:
    """(T, S): `columns[nodes]`, dense."""
    return columns[nodes].toarray(order="C") if scipy.sparse.issparse(columns) else columns[nodes]


def multiply(matrix: Any, dense: np.ndarray) -> np.ndarray:
    """CSR times dense. Torch's kernel is several times as fast as SciPy's, and uses every core."""
    indices, starts, values, table = map(
        torch.from_numpy, (matrix.indices, matrix.indptr[:-1], matrix.data, dense)
    )
    return embedding_bag(indices, table, starts, mode="sum", per_sample_weights=values).numpy()
