"""Splits of one graph's edges. They divide unordered pairs, so no direction of an edge can leak.

A split is `<part>_edges` and `<part>_non_edges` for each part, each (k, 2).
"""

import numpy as np

from ggae.data.graph import Graph, pair_codes
from ggae.data.splitting import PARTS, Splitting
from ggae.errors import InputError
from ggae.nodes.negatives import count_pairs, draw_non_edges

Split = dict[str, np.ndarray]


def split_edges(graph: Graph, splitting: Splitting) -> Split:
    """At random, or with the latest edges held out."""
    cuts = splitting.cuts(len(graph.edges), "edges")
    random = np.random.RandomState(splitting.seed)  # NumPy never changes this generator's stream
    if splitting.name == "temporal":
        order, cuts = _by_time(graph, cuts)
    else:
        order = random.permutation(len(graph.edges))
    parts = np.split(graph.edges[order], cuts)
    return with_non_edges(
        graph, {f"{p}_edges": e for p, e in zip(PARTS, parts, strict=True)}, random
    )


def with_non_edges(graph: Graph, split: Split, random: np.random.RandomState) -> Split:
    """Each part that has no non-edges gets as many as it has edges. None is in `split` already."""
    lacking = [part for part in PARTS if f"{part}_non_edges" not in split]
    counts = [len(split[f"{part}_edges"]) for part in lacking]
    taken = pair_codes(graph.edges, graph.num_nodes)
    if given := [split[f"{part}_non_edges"] for part in PARTS if part not in lacking]:
        taken = np.union1d(taken, pair_codes(np.concatenate(given), graph.num_nodes))
    if (free := count_pairs(graph) - len(taken)) < sum(counts):
        raise InputError(
            f"The graph is too dense to split: its {len(graph.edges):,} edges need as many "
            f"non-edges, and it has {free:,}."
        )
    drawn = np.split(draw_non_edges(graph, sum(counts), taken, random), np.cumsum(counts)[:-1])
    return split | {f"{part}_non_edges": pairs for part, pairs in zip(lacking, drawn, strict=False)}


def _by_time(graph: Graph, cuts: list[int]) -> tuple[np.ndarray, list[int]]:
    """Edges of one time stay together: each cut moves to the nearest change of time."""
    if graph.edge_times is None:
        raise InputError("split=temporal needs edge times. Name their column with dataset.time.")
    order = np.argsort(graph.edge_times, kind="stable")
    changes = np.flatnonzero(np.diff(graph.edge_times[order])) + 1
    if len(changes) < 2:
        raise InputError("split=temporal needs edges of at least three different times.")
    second = 1 + int(np.abs(changes[1:] - cuts[1]).argmin())
    first = int(np.abs(changes[:second] - cuts[0]).argmin())
    return order, [int(changes[first]), int(changes[second])]
