"""The tokens of `geogae_plus`: an order of its own, and twin classes where they pay."""

from dataclasses import dataclass

import numba
import numpy as np

from ggae.data.graph import Graph, simple_graph
from ggae.geogae.cloud import MAX_NODES, fit_balls
from ggae.geogae.layout import neighbour_lists
from ggae.graphs.canonical import canonical_order, quotient, twins

MAX_TOKENS = 400  # later nodes count only towards the size
EFFORT = 2000  # a few wrong pairs cost less here than the search for an exact cloud
STARTS = 64  # first nodes that the depth-first search tries
ISOLATED_START_COST = 1e6  # more than any order can gain
MAX_EDITS = 4
MIN_TWIN_DEGREE = 5


@dataclass(frozen=True)
class PathRecipe:
    """A ball for each node, in a depth-first order that makes most neighbours in it adjacent.

    Only the first `max_tokens` nodes get a token. Returns the order (n,), the tokens (T, dim), and
    whether they give back the graph exactly.
    """

    dim: int
    max_tokens: int

    def __call__(self, graph: Graph) -> tuple[np.ndarray, np.ndarray, bool]:
        order = canonical_order(graph)
        order = order[_walk(graph.num_nodes, graph.topology().reordered(order).edges)]
        return order, *_balls(graph.topology().reordered(order), self.dim, self.max_tokens)


@dataclass(frozen=True)
class TwinRecipe:
    """A ball and a signed count for each class of twins, those with the most edges first.

    The nodes' order is one of each class, then the other members class by class, so that a wrong
    count cannot displace a hub. Tokens are (T, dim + 1). A class of m nodes has the count
    ±2 (√m − 1), positive if its members are joined: the root keeps a large class on a ball's scale.
    """

    dim: int
    max_tokens: int

    def __call__(self, graph: Graph) -> tuple[np.ndarray, np.ndarray, bool]:
        canonical = canonical_order(graph)
        graph = graph.topology().reordered(canonical)
        classes = twins(graph)
        ranking = np.argsort(-np.bincount(classes.of_node, graph.degrees()), kind="stable")
        balls, exact = _balls(
            quotient(graph, classes).reordered(ranking), self.dim, self.max_tokens
        )
        counts = (2 * np.sqrt(classes.sizes) - 2) * np.where(classes.is_clique, 1, -1)
        tokens = np.column_stack([balls, counts[ranking][: len(balls)]]).astype(np.float32)
        is_copy = np.ones(graph.num_nodes, bool)
        is_copy[np.unique(classes.of_node, return_index=True)[1]] = False
        rank = np.argsort(ranking)[classes.of_node]
        return canonical[np.lexsort([rank, is_copy | (rank >= len(tokens))])], tokens, exact


def expanded(joined: np.ndarray, counts: np.ndarray, size: int) -> Graph:
    """The graph of `size` nodes whose classes have this (T, T) adjacency and (T,) signed counts."""
    copies = np.rint((np.minimum(np.abs(counts), MAX_NODES) / 2 + 1) ** 2).astype(int) - 1
    copies = np.diff(np.minimum(copies.cumsum(), size - len(counts)), prepend=0)
    owners = np.concatenate([np.arange(len(counts)), np.arange(len(counts)).repeat(copies)])
    joined = joined | joined.T | np.diag(counts > 0)
    return Graph(
        size, np.argwhere(np.triu(joined[owners][:, owners], 1)).astype(np.int32, order="C")
    )


def edited(graph: Graph, random: np.random.RandomState) -> Graph:
    """`graph` after one to four small changes, each near a node or an edge that it has."""
    nodes, edges = list(range(graph.num_nodes)), graph.edges
    sources = np.arange(len(edges))  # the edge from which each takes its attributes
    for _ in range(random.randint(1, MAX_EDITS + 1)):
        if len(edges) < 2:
            break
        new, k, change = len(nodes), random.randint(len(edges)), random.randint(6)
        a, b = edges[k][:: random.choice([1, -1])]
        if change == 0:  # hang a leaf
            edges, sources = np.vstack([edges, [a, new]]), np.append(sources, sources[k])
        elif change == 1:  # divide the edge
            edges, sources = np.vstack([edges, [new, b]]), np.append(sources, sources[k])
            edges[k] = a, new
        elif change == 2 and (around := (edges == b).any(1)).sum() >= MIN_TWIN_DEGREE:  # add a twin
            edges = np.vstack([edges, np.where(edges[around] == b, new, edges[around]), [b, new]])
            sources = np.concatenate([sources, sources[around], sources[k : k + 1]])
        else:  # let a neighbour absorb the less connected of a few nodes
            ends = edges[random.randint(len(edges), size=2)].ravel()
            k = int(np.argmin(np.bincount(edges.ravel())[ends]))
            edges = np.where(edges == ends[k], ends[k ^ 1], edges)
            proper = edges[:, 0] != edges[:, 1]
            edges, sources, nodes[ends[k]] = edges[proper], sources[proper], -1
            continue
        nodes.append(nodes[b])
    origins = np.array(nodes)
    kept = origins >= 0
    fields = {k: v[origins[kept]] for k, v in graph.fields(["node_values", "node_labels"]).items()}
    fields |= {k: v[sources] for k, v in graph.fields(["edge_values", "edge_labels"]).items()}
    return simple_graph(int(kept.sum()), (kept.cumsum() - 1)[edges], **fields)


def _balls(graph: Graph, dim: int, max_tokens: int) -> tuple[np.ndarray, bool]:
    """(T, dim) balls, turned so that axis k follows the k-th cosine along the order. That makes
    the clouds of similar graphs alike, which a linear map needs."""
    size = min(graph.num_nodes, max_tokens)
    balls, exact = fit_balls(Graph(size, graph.edges[graph.edges[:, 1] < size]), dim, EFFORT)
    waves = np.cos(np.pi * np.outer(np.arange(size) + 0.5, np.arange(1, dim)) / size)
    axes, triangle = np.linalg.qr(balls[:, :-1].T @ waves)
    balls[:, :-1] = balls[:, :-1] @ (axes * np.where(triangle.diagonal() < 0, -1, 1))
    return balls, exact and size == graph.num_nodes


@numba.njit(cache=True, nogil=True)
def _walk(size: int, edges: np.ndarray) -> np.ndarray:
    """Of depth-first searches that always step to the neighbour with the fewest ways on
    (Warnsdorff's rule), the one whose edges span the least of its order."""
    starts, others = neighbour_lists(size, edges)
    best, least = np.zeros(size, np.int64), np.inf
    for first in range(0, size, size // STARTS + 1):
        # `ways` counts a node's unvisited neighbours; `trail` is the search's stack.
        place, ways = np.full(size, -1), starts[1:] - starts[:-1]
        order, trail, depth = np.zeros(size, np.int64), np.zeros(size, np.int64), 0
        for step in range(size):
            node = -1 if step else first
            while node < 0 and depth:
                for other in others[starts[trail[depth - 1]] : starts[trail[depth - 1] + 1]]:
                    if place[other] < 0 and (node < 0 or ways[other] < ways[node]):
                        node = other
                depth -= node < 0
            if node < 0:  # another component; the modulus puts isolated nodes last
                for other in range(size):
                    if place[other] < 0 and (
                        node < 0 or (ways[other] - 1) % size < (ways[node] - 1) % size
                    ):
                        node = other
            place[node], order[step], trail[depth] = step, node, node
            depth += 1
            for other in others[starts[node] : starts[node + 1]]:
                ways[other] -= 1
        cost = ISOLATED_START_COST * (starts[first] == starts[first + 1])
        for a, b in edges:
            cost -= 1 / abs(place[a] - place[b])
        if cost < least - 1e-9:
            best, least = order, cost
    return best
