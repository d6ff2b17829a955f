"""Between a collection's graphs and the labelled graphs that the model writes.

This is the one place that knows of molecules: theirs is the skeleton, in the order of the SMILES.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ggae.data import chemistry
from ggae.data.graph import Graph, simple_graph
from ggae.graphs.labels import with_labels
from ggae.progress import progress_bar
from ggae.seqgae.builder import Drafts, Rules
from ggae.seqgae.tokens import NO_EDGE, depth_first

log = logging.getLogger(__name__)

UNLIMITED = 10**6


class Ordered(NamedTuple):
    graph: Graph  # with the labels that the model reads, in its order
    written: Graph  # the same nodes and edges, as they are written


def in_order(graphs: Sequence[Graph], fields: Sequence[str]) -> list[Ordered]:
    found = []
    with progress_bar("Sequences", len(graphs)) as update:
        for graph in with_labels(graphs, fields):
            if chemistry.is_molecule(graph):
                graph = chemistry.in_smiles_order(graph)
                found.append(Ordered(graph, chemistry.to_skeleton(graph)))
            else:
                found.append(Ordered(graph := depth_first(graph), graph))
            update(len(found))
    return found


@dataclass(frozen=True)
class Alphabet:
    """What the training graphs show, as plain values that a checkpoint can hold."""

    fields: list[str]
    node_labels: list[int]
    capacities: list[int]  # the most that the edges of a node with each label weigh
    edge_labels: list[int]
    has_components: bool
    is_aromatic: bool

    @classmethod
    def of(cls, train: Sequence[Ordered], fields: Sequence[str]) -> "Alphabet":
        graphs = [ordered.written for ordered in train]
        nodes, edges = (
            np.concatenate([getattr(g, name) for g in graphs])
            if name in fields
            else np.empty(0, int)
            for name in ("node_labels", "edge_labels")
        )
        starts = np.cumsum([0, *(graph.num_nodes for graph in graphs)])
        ends = np.concatenate([g.edges + start for g, start in zip(graphs, starts, strict=False)])
        node_labels, codes = np.unique(nodes, return_inverse=True)
        edge_labels, edge_codes = np.unique(edges, return_inverse=True)
        # In a depth-first order, only the first node of a component has no earlier neighbour.
        has_components = starts[-1] - len(np.unique(ends[:, 1])) > len(graphs)
        bonds = (ordered.graph.fields(["edge_labels"]).get("edge_labels", ()) for ordered in train)
        is_aromatic = "node_charges" in fields and any(chemistry.AROMATIC in own for own in bonds)
        alphabet = cls(
            list(fields),
            node_labels.tolist(),
            [],
            edge_labels.tolist(),
            bool(has_components),
            is_aromatic,
        )
        capacities = np.zeros(len(node_labels), int)
        if len(nodes):
            weights = alphabet._weights()[edge_codes].repeat(2) if len(edges) else None
            np.maximum.at(
                capacities, codes, np.bincount(ends.ravel(), weights, len(nodes)).astype(int)
            )
        return replace(alphabet, capacities=capacities.tolist())

    @property
    def is_chemical(self) -> bool:
        return "node_charges" in self.fields

    def rules(self, is_strict: bool) -> Rules:
        """Strict rules keep to what training showed. Loose ones can write any graph."""
        weights = self._weights()
        if not is_strict:
            capacities = np.full(len(self.node_labels) + 1, UNLIMITED)
            return Rules(capacities, np.ones_like(weights), True)
        capacities = np.array([*self.capacities, -1 if self.node_labels else UNLIMITED])
        return Rules(capacities, weights, self.has_components)

    def graph(self, drafts: Drafts, index: int) -> Graph:
        """A label that training did not show comes back as −1, or in a molecule as `*`."""
        size, unknown = int(drafts.size[index]), 0 if self.is_chemical else -1
        matrix = drafts.edges[index, :size, :size]
        pairs, fields = np.argwhere(matrix != NO_EDGE), {}
        if "node_labels" in self.fields:
            fields["node_labels"] = np.array([*self.node_labels, unknown])[
                drafts.labels[index, :size]
            ]
        if "edge_labels" in self.fields:
            fields["edge_labels"] = np.array([*self.edge_labels, unknown])[matrix[tuple(pairs.T)]]
        written = simple_graph(size, pairs, **fields)
        return chemistry.from_skeleton(written, self.is_aromatic) if self.is_chemical else written

    def warn_of_unseen(self, graphs: Sequence[Ordered]) -> None:
        if "node_labels" not in self.fields:
            return
        known = set(self.node_labels)
        unseen = [set(ordered.written.node_labels.tolist()) - known for ordered in graphs]  # type: ignore[union-attr]
        if labels := sorted(set().union(*unseen)):
            names = map(chemistry.skeleton_label_name if self.is_chemical else str, labels)
            log.warning(
                "%d of %d graphs have a label that no training graph has: %s. It decodes as %s, "
                "and a prediction cannot allow for it.",
                *(sum(map(bool, unseen)), len(graphs), ", ".join(names)),
                "*" if self.is_chemical else -1,
            )

    def _weights(self) -> np.ndarray:
        """Of each edge label, and last of the unseen one, which no capacity has room for."""
        weights = [chemistry.bond_order(k) if self.is_chemical else 1 for k in self.edge_labels]
        return np.array([*weights, 2 * UNLIMITED if self.edge_labels else 1])
