"""Pairs that could be edges: any two nodes, or in a bipartite graph one of each kind."""

from collections.abc import Iterator

import numpy as np

from ggae.data.graph import Graph, code_pairs, pair_codes


def sides(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that may stand at each end of an edge."""
    if graph.node_kinds is None:
        return np.arange(graph.num_nodes), np.arange(graph.num_nodes)
    return np.flatnonzero(graph.node_kinds == 0), np.flatnonzero(graph.node_kinds == 1)


def with_partners(graph: Graph, sources: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sources of each kind, with the nodes that they could be joined to."""
    if graph.node_kinds is None:
        yield sources, np.arange(graph.num_nodes)
        return
    for kind, partners in zip((1, 0), sides(graph), strict=True):
        if len(own := sources[graph.node_kinds[sources] == kind]):
            yield own, partners


def count_pairs(graph: Graph) -> int:
    if graph.node_kinds is None:
        return graph.num_nodes * (graph.num_nodes - 1) // 2
    second_kind = int(np.count_nonzero(graph.node_kinds))
    return (graph.num_nodes - second_kind) * second_kind


def draw_non_edges(
    graph: Graph, count: int, taken: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    """(count, 2) distinct pairs, uniform over those whose code is not in the sorted `taken`."""
    size, total = graph.num_nodes, count_pairs(graph)
    codes = np.empty(0, np.int64)
    while (missing := count - len(codes)) > 0:
        tries = int(1.1 * missing * total / max(total - len(taken) - len(codes), 1)) + 16
        if graph.node_kinds is None:
            pairs = random.randint(size, size=(tries, 2), dtype=np.int64)
        else:
            pairs = np.column_stack([random.choice(side, tries) for side in sides(graph)])
        drawn = pair_codes(pairs[pairs[:, 0] != pairs[:, 1]], size)
        drawn = np.sort(np.concatenate([codes, drawn]))
        is_new = np.diff(drawn, prepend=-1) > 0
        codes = drawn[is_new & (taken.take(taken.searchsorted(drawn), mode="clip") != drawn)]
    return code_pairs(random.permutation(codes)[:count], size)
