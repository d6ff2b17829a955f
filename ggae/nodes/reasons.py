"""Why a pair might be an edge: the nodes that lie between its ends."""

from itertools import pairwise

import numpy as np
import scipy.sparse

from ggae.data.graph import Graph

SHOWN = 3
PAIRS_AT_ONCE = 1024


def reasons(graph: Graph, pairs: np.ndarray) -> dict[str, list[int] | list[str]]:
    """For (P, 2) nodes: the number of common neighbours, and the ids of the most telling few.

    Two kinds of node have no common neighbour. There, those neighbours of the source count that
    share a neighbour with the target: for a user and a film, their films that are seen with it.
    """
    adjacency, ids = graph.adjacency(), graph.id_array
    rarity = scipy.sparse.diags_array(np.maximum(graph.degrees(), 1) ** -0.5)
    counts, names = [], []
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        of_source, of_target = (adjacency[ends] for ends in pairs[start : start + PAIRS_AT_ONCE].T)
        if graph.node_kinds is not None:
            of_target = of_target @ adjacency
        between = (of_source * of_target) @ rarity
        between.sort_indices()
        for first, last in pairwise(between.indptr):
            best = np.argsort(-between.data[first:last], kind="stable")[:SHOWN]
            counts.append(int(last - first))
            names.append("; ".join(map(str, ids[between.indices[first + best]])))
    return {"common_neighbours": counts, "via": names}
