"""Figures of single test graphs, from what graph-level runs keep in `details.json`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ggae.data.graph import simple_graph
from ggae.graphs.pictures import gallery
from ggae.report.page import Picture
from ggae.report.panels import Styles, data_set_panels, finish
from ggae.report.sweep import DATA, METHOD, Sweep, varying
from ggae.report.tables import groups
from ggae.runs.folder import read_json

MAX_GALLERIES = 14
SIZE_BINS = 8

Details = dict[str, Any]


def read_details(folder: Path) -> Details | None:
    """None for a node-level run, and for a model that keeps details of its own."""
    details = read_json(path) if (path := folder / "details.json").exists() else {}
    return details if {"test_sizes", "gallery"} <= details.keys() else None


def graph_figures(sweep: Sweep, runs: pd.DataFrame, styles: Styles) -> Iterator[Picture]:
    """F1 by size for the methods of `runs`, and then a gallery for each."""
    finished = runs["folder"][runs["status"] == "ok"]
    details = {name: found for name in finished if (found := read_details(sweep.folder / name))}
    if not details:
        return
    runs = runs[runs["folder"].isin(details)]
    unmatched = runs[["test_f1" in details[name] for name in runs["folder"]]]
    keys = varying(runs, [METHOD])
    if any(min(details[name]["test_f1"]) < 1 for name in unmatched["folder"]):
        figure, panels = data_set_panels(unmatched)
        for axes, part in panels:
            for names, line in groups(part, keys):
                f1_by_size(axes, [details[name] for name in line["folder"]], styles.of(keys, names))
        finish(figure, "Nodes in the test graph", "F1")
        yield Picture("F1 by graph size", figure)
    for (data, method), part in list(groups(runs, [DATA, METHOD]))[:MAX_GALLERIES]:
        yield from reconstructions(details[part["folder"].iloc[0]], f"{method} on {data}")


def f1_by_size(axes: Axes, seeds: Sequence[Details], style: dict[str, Any]) -> None:
    graphs = pd.concat(pd.DataFrame({"size": d["test_sizes"], "f1": d["test_f1"]}) for d in seeds)
    bins = np.ceil(graphs["size"].rank(pct=True) * SIZE_BINS)
    means = graphs.groupby(bins.to_numpy()).mean()
    axes.plot(means["size"], means["f1"], markersize=4, **style)
    axes.set_ylim(0, 1.03)


def reconstructions(details: Details, whose: str) -> Iterator[Picture]:
    pairs: Any = [
        tuple(simple_graph(graph["nodes"], graph["edges"]) for graph in pair)
        for pair in details["gallery"]
    ]
    if pairs:
        how = "" if "test_f1" in details else ", from z alone and not matched to the input"
        yield Picture(f"Test graphs and their reconstructions{how}: {whose}", gallery(pairs))
