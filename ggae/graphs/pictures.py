"""Drawings of graphs."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ggae.data.graph import Graph
from ggae.graphs.metrics import edge_f1, shared_edges

MAX_DRAWN_EDGES = 3000
_STYLES: dict[str, dict[str, Any]] = {
    "right": {"color": "#555555", "linestyle": "-"},
    "missed": {"color": "#0072B2", "linestyle": ":"},
    "added": {"color": "#D55E00", "linestyle": "--"},
}


def gallery(pairs: Sequence[tuple[Graph, Graph]]) -> Figure:
    """True graphs above their reconstructions, in which wrong edges are marked."""
    figure = Figure(figsize=(max(2.1 * len(pairs), 4), 4.8), layout="constrained")
    columns = figure.subplots(2, len(pairs), squeeze=False).T
    for (truth, guess), (above, below) in zip(pairs, columns, strict=True):
        places = _places(truth, max(truth.num_nodes, guess.num_nodes))
        in_truth, in_guess = shared_edges(truth, guess)
        _draw(above, places[: truth.num_nodes], places, {"right": truth.edges})
        marked = {
            "added": np.delete(guess.edges, in_guess, 0),
            "missed": np.delete(truth.edges, in_truth, 0),
            "right": truth.edges[in_truth],
        }
        _draw(below, places[: guess.num_nodes], places, marked)
        above.set_title(f"true: {truth.num_nodes} nodes", fontsize=9)
        below.set_title(f"decoded: {guess.num_nodes}, F1 {edge_f1(truth, guess):.2f}", fontsize=9)
    handles = [Line2D([], [], label=f"{name} edge", **style) for name, style in _STYLES.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def strip(graphs: Sequence[Graph], titles: Sequence[str]) -> Figure:
    columns = min(len(graphs), 8)
    rows = -(-len(graphs) // columns)
    figure = Figure(figsize=(2 * columns, 2.2 * rows), layout="constrained")
    for index, (graph, title) in enumerate(zip(graphs, titles, strict=True)):
        axes = figure.add_subplot(rows, columns, index + 1)
        places = _places(graph, graph.num_nodes)
        _draw(axes, places, places, {"right": graph.edges})
        axes.set_title(title, fontsize=9)
    return figure


def _places(graph: Graph, count: int) -> np.ndarray:
    """A layout of `graph`, and a row below it for nodes that it does not have."""
    network = graph.topology().to_networkx()
    is_easy = graph.num_nodes <= 150 and nx.is_connected(network)
    layout = nx.kamada_kawai_layout(network) if is_easy else nx.spring_layout(network, seed=0)
    extra = np.linspace([-1, -1.25], [1, -1.25], count - graph.num_nodes)
    return np.concatenate([[layout[node] for node in network], extra])


def _draw(axes: Any, nodes: np.ndarray, places: np.ndarray, edges: dict[str, np.ndarray]) -> None:
    for name, pairs in edges.items():
        width = 1.2 if len(places) < 40 else 0.5
        lines = list(places[pairs[:MAX_DRAWN_EDGES]])
        axes.add_collection(LineCollection(lines, linewidth=width, **_STYLES[name]))
    axes.scatter(*nodes.T, s=12 if len(places) < 40 else 3, color="black", zorder=3)
    axes.set(xlim=(-1.15, 1.15), ylim=(-1.35, 1.15), aspect="equal")
    axes.set_axis_off()
