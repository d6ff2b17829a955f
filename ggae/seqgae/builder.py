"""Graphs under construction, a token at a time, with the tokens that may come next."""

from typing import NamedTuple

import numba
import numpy as np

from ggae.seqgae.tokens import COPY, MAX_POP, MAX_RING, NO_EDGE, NODE, POP, RING, SKIP, STOP


class Rules(NamedTuple):
    """What a graph must keep to. A node's edges may weigh as much as its label's capacity."""

    capacities: np.ndarray  # (node labels,); negative for a label that may not be used
    weights: np.ndarray  # (edge labels,)
    has_components: bool  # whether a graph may have several


class Drafts(NamedTuple):
    """B graphs of up to N nodes."""

    size: np.ndarray  # (B,)
    labels: np.ndarray  # (B, N)
    edges: np.ndarray  # (B, N, N): [later, earlier] is the edge's label, or NO_EDGE
    spare: np.ndarray  # (B, N): the capacity that is left
    path: np.ndarray  # (B, N)
    depth: np.ndarray  # (B,): the length of the path
    cursor: np.ndarray  # (B,): the place on the path of the newest node's last neighbour
    last: np.ndarray  # (B, 2): the kind and the k of the last token

    @classmethod
    def empty(cls, count: int, max_nodes: int) -> "Drafts":
        numbers, rows = np.zeros((3, count), np.int64), np.zeros((3, count, max_nodes), np.int64)
        edges = np.full((count, max_nodes, max_nodes), NO_EDGE, np.int16)
        last = np.full((count, 2), NODE)
        return cls(numbers[0], rows[0], edges, rows[1], rows[2], numbers[1], numbers[2], last)


@numba.njit(cache=True)
def allowed(drafts: Drafts, active: np.ndarray, table: np.ndarray, rules: Rules) -> np.ndarray:
    """(A, V) for the drafts `active`. A draft with no other way on may stop."""
    found = np.zeros((len(active), len(table)), np.bool_)
    for row, b in enumerate(active):
        size, depth, cursor = drafts.size[b], drafts.depth[b], drafts.cursor[b]
        path, spare, edges = drafts.path[b], drafts.spare[b], drafts.edges[b]
        last, last_k = drafts.last[b]
        has_room, end = size < len(path), path[max(depth - 1, 0)]
        for token, (kind, k, edge) in enumerate(table):
            weight = rules.weights[edge]
            if kind == STOP:
                ok = size > 0 and last not in (POP, SKIP)
            elif kind == NODE and edge == NO_EDGE:
                ok = has_room and last not in (POP, SKIP) and rules.capacities[k] >= 0
                ok = ok and (size == 0 or rules.has_components)
            elif kind == NODE:
                ok = has_room and size > 0 and last != SKIP
                ok = ok and min(spare[end], rules.capacities[k]) >= weight
            elif kind == POP:
                ok = has_room and k < depth and last != SKIP and (last != POP or last_k == MAX_POP)
                ok = ok and (k == MAX_POP or spare[path[depth - 1 - k]] > 0)
            elif kind == RING:
                ok = last != POP and k <= cursor and edges[end, path[cursor - k]] == NO_EDGE
                ok = ok and min(spare[end], spare[path[cursor - k]]) >= weight
            elif kind == SKIP:
                ok = last != POP and cursor > MAX_RING and spare[end] > 0
            else:
                ok = last == NODE and depth > 1 and (edges[path[depth - 2]] != NO_EDGE).sum() > 1
            found[row, token] = ok
        found[row, STOP] |= not found[row].any()
    return found


@numba.njit(cache=True)
def write(drafts: Drafts, active: np.ndarray, rows: np.ndarray, rules: Rules) -> None:
    """Add a token, given by its row of the table, to each of the drafts `active`."""
    for b, (kind, k, edge) in zip(active, rows):  # noqa: B905  (Numba has no `strict`)
        path, spare, edges = drafts.path[b], drafts.spare[b], drafts.edges[b]
        if kind == NODE:
            node, depth = drafts.size[b], 0 if edge == NO_EDGE else drafts.depth[b]
            drafts.labels[b, node], spare[node], path[depth] = k, rules.capacities[k], node
            drafts.size[b], drafts.depth[b], drafts.cursor[b] = node + 1, depth + 1, depth - 1
        elif kind == POP:
            drafts.depth[b] -= k
        elif kind in (RING, SKIP):
            drafts.cursor[b] -= k if kind == RING else MAX_RING
        node = drafts.size[b] - 1
        if kind == COPY:
            edges[node] = np.maximum(edges[node], edges[path[drafts.cursor[b]]])
        elif edge != NO_EDGE:
            other = path[drafts.cursor[b]]
            edges[node, other] = edge
            spare[node] -= rules.weights[edge]
            spare[other] -= rules.weights[edge]
        drafts.last[b] = kind, k
