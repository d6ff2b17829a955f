"""The 85/5/10 edge split. It divides unordered pairs, so no direction of an edge can leak."""

import numpy as np

from ggae.data.graph import Graph, code_pairs, pair_codes
from ggae.errors import InputError

PARTS = ("train", "val", "test")
MIN_EDGES = 20  # 5% of them is the one validation edge


def split_edges(graph: Graph, seed: int) -> dict[str, np.ndarray]:
    """`<part>_edges` and as many `<part>_non_edges`, each (k, 2). No pair appears twice."""
    count, size = len(graph.edges), graph.num_nodes
    free = size * (size - 1) // 2 - count
    if count < MIN_EDGES:
        raise InputError(
            f"The graph is too small to split: it has {count} edges and needs {MIN_EDGES}."
        )
    if free < count:
        raise InputError(
            f"The graph is too dense to split: its {count:,} edges need as many non-edges, "
            f"and it has {free:,}."
        )
    random = np.random.RandomState(seed)  # NumPy never changes this generator's stream
    edges = graph.edges[random.permutation(count)]
    non_edges = draw_non_edges(count, size, pair_codes(graph.edges, size), random)
    val, test = count // 20, count // 10
    cuts = [count - val - test, count - test]
    return {
        f"{part}_{kind}": chunk
        for kind, pairs in (("edges", edges), ("non_edges", non_edges))
        for part, chunk in zip(PARTS, np.split(pairs, cuts), strict=True)
    }


def draw_non_edges(
    count: int, num_nodes: int, taken: np.ndarray, random: np.random.RandomState
) -> np.ndarray:
    """`count` distinct pairs, uniform over those whose code is not in the sorted array `taken`."""
    total = num_nodes * (num_nodes - 1) // 2
    codes = np.empty(0, np.int64)
    while (missing := count - len(codes)) > 0:
        tries = int(1.1 * missing * total / (total - len(taken) - len(codes))) + 16
        pairs = random.randint(num_nodes, size=(tries, 2), dtype=np.int64)
        drawn = pair_codes(pairs[pairs[:, 0] != pairs[:, 1]], num_nodes)
        drawn = np.sort(np.concatenate([codes, drawn]))
        is_new = np.diff(drawn, prepend=-1) > 0
        codes = drawn[is_new & (taken.take(taken.searchsorted(drawn), mode="clip") != drawn)]
    return code_pairs(random.permutation(codes)[:count], num_nodes)
