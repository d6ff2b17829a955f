"""A labelled graph as a sequence of tokens, node by node in a depth-first order.

In such an order, a node's earlier neighbours all lie on the *path* from the root to it. So edges
are written by their place on that path, and a ring of six is the same token wherever it stands.

    NODE(label, edge)   a new node, joined to the path's end; without an edge, a new component
    POP(k)              shorten the path by k, to start a branch
    RING(k, edge)       join the new node to the one k further up the path than its last neighbour
    SKIP                look MAX_RING further up
    COPY                join the new node to all earlier neighbours of its parent, as in a clique
    STOP
"""

from collections.abc import Sequence

import numpy as np

from ggae.data.graph import Graph
from ggae.graphs.canonical import canonical_order

STOP, NODE, POP, RING, SKIP, COPY = range(6)
MAX_POP, MAX_RING = 6, 10
NO_EDGE = -1


class Vocabulary:
    """Labels are numbered in sorted order. Where there are labels, one more stands for the unseen.

    `table` is (V, 3): each token's kind, its label or its k, and its edge label.
    """

    def __init__(self, node_labels: Sequence[int], edge_labels: Sequence[int]) -> None:
        self.node_index = {label: k for k, label in enumerate(node_labels)}
        self.edge_index = {label: k for k, label in enumerate(edge_labels)}
        nodes, edges = range(len(node_labels) + 1), range(len(edge_labels) + 1)
        rows = [(STOP, 0, NO_EDGE), (SKIP, 0, NO_EDGE)]
        rows += [(NODE, label, edge) for label in nodes for edge in (NO_EDGE, *edges)]
        rows += [(POP, k, NO_EDGE) for k in range(1, MAX_POP + 1)]
        rows += [(RING, k, edge) for k in range(1, MAX_RING + 1) for edge in edges]
        rows += [] if edge_labels else [(COPY, 0, NO_EDGE)]
        self.table, self.index = np.array(rows), {row: token for token, row in enumerate(rows)}

    def __len__(self) -> int:
        return len(self.table)

    def tokens(self, graph: Graph) -> np.ndarray:
        """(T,) for a graph that is in a depth-first order."""
        labels = _numbered(graph.node_labels, self.node_index, graph.num_nodes)
        earlier: list[dict[int, int]] = [{} for _ in labels]  # neighbours, with the edges' labels
        edge_labels = _numbered(graph.edge_labels, self.edge_index, len(graph.edges))
        for (first, second), label in zip(graph.edges.tolist(), edge_labels, strict=True):
            earlier[second][first] = label
        rows, path = [], list[int]()
        for node, neighbours in enumerate(earlier):
            if not neighbours:
                rows.append((NODE, labels[node], NO_EDGE))
                path = [node]
                continue
            place = path.index(parent := max(neighbours))
            whole, rest = divmod(len(path) - 1 - place, MAX_POP)
            rows += [(POP, k, NO_EDGE) for k in [MAX_POP] * whole + [rest] if k]
            rows.append((NODE, labels[node], neighbours[parent]))
            path[place + 1 :] = [node]
            others = neighbours.keys() - {parent}
            if (
                not self.edge_index
                and len(earlier[parent]) > 1
                and earlier[parent].keys() <= others
            ):
                rows.append((COPY, 0, NO_EDGE))
                others -= earlier[parent].keys()
            for other in sorted(others, reverse=True):
                skips, k = divmod(place - path.index(other) - 1, MAX_RING)
                place = path.index(other)
                rows += [(SKIP, 0, NO_EDGE)] * skips + [(RING, k + 1, neighbours[other])]
        return np.array([self.index[row] for row in (*rows, (STOP, 0, NO_EDGE))])


def _numbered(labels: np.ndarray | None, index: dict[int, int], count: int) -> list[int]:
    return [0] * count if labels is None else [index.get(k, len(index)) for k in labels.tolist()]


def depth_first(graph: Graph) -> Graph:
    """Renumbered so that isomorphic graphs come out equal.

    The search prefers a low degree and then a low label, so similar graphs get similar sequences.
    """
    graph = graph.reordered(canonical_order(graph))
    labels = np.zeros(graph.num_nodes) if graph.node_labels is None else graph.node_labels
    graph = graph.reordered(np.lexsort([labels, graph.degrees()]))
    neighbours: list[list[int]] = [[] for _ in range(graph.num_nodes)]
    for a, b in graph.edges.tolist():  # sorted, and so is each list
        neighbours[a].append(b)
        neighbours[b].append(a)
    visited: dict[int, None] = {}
    stack = sorted(range(graph.num_nodes), key=lambda node: (not neighbours[node], node))[::-1]
    while stack:
        if (node := stack.pop()) not in visited:
            visited[node] = None
            stack += neighbours[node][::-1]
    return graph.reordered(np.array(list(visited)))
