"""A model's vectors in two dimensions, coloured by what is known of each node or graph."""

from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from ggae.data.graph import Graph
from ggae.errors import InputError

MAX_POINTS = 3000
PERPLEXITY = 30
_GREY = "#bbbbbb"
_COLOURS = [c for c in matplotlib.color_sequences["tab10"] if len(set(c)) > 1]  # all but its grey


class Colouring(NamedTuple):
    name: str
    values: np.ndarray  # floats go on a scale; whole numbers are classes, negative if unknown
    class_names: Any = None
    is_count: bool = False  # then the scale is logarithmic


def vector_map(model: Any, data: Any, method: Literal["t-SNE", "PCA"]) -> Figure | None:
    """None for a model without vectors. t-SNE takes seconds, and PCA no time."""
    try:
        z, colouring, total = (_of_nodes if data.level == "node" else _of_graphs)(model, data)
    except InputError:
        return None
    figure = Figure(figsize=(5.4, 4.3), layout="constrained")
    axes = figure.subplots()
    x, y = _flattened(z.astype(np.float64), method).T
    style: dict[str, Any] = {"s": float(np.clip(12_000 / len(z), 5, 36)), "linewidths": 0}
    if colouring.values.dtype.kind == "f":
        colours = matplotlib.colormaps["viridis"].with_extremes(bad=_GREY)
        norm = "log" if colouring.is_count and np.ptp(colouring.values) > 30 else None
        dots = axes.scatter(
            x, y, c=colouring.values, cmap=colours, norm=norm, plotnonfinite=True, **style
        )
        figure.colorbar(dots, label=colouring.name, shrink=0.7, format="%g")
    else:
        for name, members, colour in _classes(colouring):
            order = 0 if colour == _GREY else 1
            axes.scatter(x[members], y[members], color=colour, label=name, zorder=order, **style)
        legend = figure.legend(
            title=colouring.name, loc="outside right center", frameon=False, fontsize=8
        )
        for handle, text in zip(legend.legend_handles, legend.texts, strict=True):
            handle.set_sizes([30])  # type: ignore[union-attr]
            text.set_parse_math(False)
    shown = f"{len(z):,}" if len(z) == total else f"{len(z):,} of {total:,}"
    axes.set_title(f"{method} of {shown} {data.level}s", fontsize=10)
    axes.set_axis_off()
    return figure


def map_pictures(model: Any, data: Any) -> dict[str, Figure]:
    """For W&B. By PCA, since t-SNE can take longer than the run."""
    return {} if (figure := vector_map(model, data, "PCA")) is None else {"map": figure}


def _of_nodes(model: Any, data: Any) -> tuple[np.ndarray, Colouring, int]:
    graph: Graph = data.graph
    z = model.embed(graph).cpu().numpy()
    if graph.node_labels is not None:
        colouring = Colouring("Label", graph.node_labels, graph.label_names)
    elif graph.node_kinds is not None:
        colouring = Colouring("Kind", graph.node_kinds, graph.kind_names)
    else:
        colouring = Colouring("Degree", graph.degrees().clip(1).astype(float), is_count=True)
    shown = np.random.RandomState(0).permutation(len(z))[:MAX_POINTS]
    return z[shown], colouring._replace(values=colouring.values[shown]), len(z)


def _of_graphs(model: Any, data: Any) -> tuple[np.ndarray, Colouring, int]:
    """Held-out graphs come first. Each part is in a random order already."""
    samples: list[Any] = []
    graphs: list[Graph] = []
    for part in ("test", "val", "train"):
        if room := MAX_POINTS - len(graphs):
            samples += model.samples(data, part)[:room]
            graphs += data.part(part)[:room]
    return model.latents(samples).cpu().numpy(), _by_target(graphs), len(data.graphs)


def _by_target(graphs: list[Graph]) -> Colouring:
    """By the first of several targets, and without any by size."""
    known = [graph.target[0] for graph in graphs if graph.target is not None]
    if not known:
        return Colouring("Nodes", np.array([g.num_nodes for g in graphs], float), is_count=True)
    targets = np.array([np.nan if g.target is None else g.target[0] for g in graphs], float)
    if isinstance(known[0], np.floating):
        return Colouring("Target", targets)
    codes, classes = pd.factorize(targets, sort=True)
    return Colouring("Class", codes, [f"{value:g}" for value in classes])


def _flattened(z: np.ndarray, method: str) -> np.ndarray:
    if z.shape[1] <= 2 or not np.ptp(z, axis=0).any():
        return np.pad(z, [(0, 0), (0, 1)])[:, :2]
    if method == "PCA":
        return PCA(2, random_state=0).fit_transform(z)
    perplexity = min(PERPLEXITY, (len(z) - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(z)


def _classes(colouring: Colouring) -> list[tuple[str, np.ndarray, Any]]:
    """Each class's name, members and colour. Those beyond the largest few share a grey."""
    values, names = colouring.values, colouring.class_names
    classes, sizes = np.unique(values[values >= 0], return_counts=True)
    largest = np.sort(classes[np.argsort(-sizes, kind="stable")[: len(_COLOURS)]])
    found = [
        (f" {names[value] if names else value}"[:24], values == value, colour)
        for value, colour in zip(largest, _COLOURS, strict=False)
    ]
    if (is_other := ~np.isin(values, largest)).any():
        found.append((" others" if len(classes) > len(largest) else " unknown", is_other, _GREY))
    return found
