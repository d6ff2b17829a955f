"""A numbering of the nodes that depends only on the graph, through igraph's BLISS."""

from typing import NamedTuple

import igraph
import numba
import numpy as np

from ggae.data.graph import EDGE_FIELDS, NODE_FIELDS, Graph, simple_graph


class Twins(NamedTuple):
    """Classes of nodes with the same neighbours, numbered by their first node."""

    of_node: np.ndarray
    sizes: np.ndarray
    is_clique: np.ndarray  # its nodes are joined to each other; false for a class of one


def canonical_order(graph: Graph) -> np.ndarray:
    """An order after which isomorphic graphs are equal, attributes included.

    The edges then depend on the topology alone, so that attributes never change a cloud.
    """
    if not graph.fields([*NODE_FIELDS, *EDGE_FIELDS]):
        return _order_by_twins(graph, np.zeros(graph.num_nodes, np.int64))
    colours = _colours(graph, NODE_FIELDS, graph.num_nodes)
    if colours.max() + 1 == graph.num_nodes:
        order = np.argsort(colours)
    elif graph.fields(EDGE_FIELDS):
        order = _order_with_edge_colours(graph, colours)
    else:
        order = _order_by_twins(graph, colours)
    return order[canonical_order(graph.topology().reordered(order))]


def twins(graph: Graph, colours: np.ndarray | None = None, cliques_only: bool = False) -> Twins:
    colours = np.zeros(graph.num_nodes, np.int64) if colours is None else colours
    return Twins(*_twins(graph.num_nodes, graph.edges, colours, cliques_only))


def quotient(graph: Graph, classes: Twins) -> Graph:
    """One node a class."""
    if len(classes.sizes) == graph.num_nodes:
        return graph.topology()
    return simple_graph(len(classes.sizes), classes.of_node[graph.edges])


def _order_by_twins(graph: Graph, colours: np.ndarray) -> np.ndarray:
    """Twins are interchangeable, and merging them first spares BLISS most of its search."""
    classes = twins(graph, colours)
    kinds = np.empty(len(classes.sizes), np.int64)
    kinds[classes.of_node] = colours
    kinds = (kinds * (graph.num_nodes + 1) + classes.sizes) * 2 + classes.is_clique
    order = _bliss(quotient(graph, classes).edges, np.unique(kinds, return_inverse=True)[1])
    return np.argsort(np.argsort(order)[classes.of_node], kind="stable")


def _order_with_edge_colours(graph: Graph, colours: np.ndarray) -> np.ndarray:
    """Each edge becomes a coloured node between its ends."""
    size, count = graph.num_nodes, len(graph.edges)
    halves = np.column_stack([graph.edges.ravel(), size + np.arange(count).repeat(2)])
    edge_colours = colours.max() + 1 + _colours(graph, EDGE_FIELDS, count)
    order = _bliss(halves, np.concatenate([colours, edge_colours]))
    return order[order < size]


def _bliss(edges: np.ndarray, colours: np.ndarray) -> np.ndarray:
    graph = igraph.Graph(len(colours), edges.tolist())
    return np.array(graph.canonical_permutation(color=colours.tolist()))


def _colours(graph: Graph, names: dict[str, str], count: int) -> np.ndarray:
    """The rank of each row of attributes among the graph's distinct rows."""
    if not (fields := graph.fields(names)):
        return np.zeros(count, np.int64)
    table = np.column_stack(list(fields.values()))
    order = np.lexsort(table.T)
    colours = np.zeros(count, np.int64)
    colours[order[1:]] = np.cumsum((table[order[1:]] != table[order[:-1]]).any(1))
    return colours


@numba.njit(cache=True, nogil=True)
def _scramble(number: int) -> np.uint64:
    mixed = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * multiplier
    return mixed ^ (mixed >> np.uint64(32))


@numba.njit(cache=True, nogil=True)
def _twins(
    size: int, edges: np.ndarray, colours: np.ndarray, cliques_only: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Neighbourhoods are compared by a 64-bit sum of scrambled node numbers."""
    own = np.array([_scramble(node) for node in range(size)])
    around = np.array([_scramble(size + colour) for colour in colours])
    for a, b in edges:
        around[a] += own[b]
        around[b] += own[a]
    of_node, sizes = np.empty(size, np.int64), np.zeros(size, np.int64)
    is_clique = np.zeros(size, np.bool_)
    firsts = [0 for _ in range(0)]
    for node in range(size):
        of_node[node] = len(firsts)
        for index, first in enumerate(firsts):
            joined = around[node] + own[node] == around[first] + own[first]
            if joined or (around[node] == around[first] and not cliques_only):
                of_node[node], is_clique[index] = index, joined
                break
        if of_node[node] == len(firsts):
            firsts.append(node)
        sizes[of_node[node]] += 1
    return of_node, sizes[: len(firsts)], is_clique[: len(firsts)]
