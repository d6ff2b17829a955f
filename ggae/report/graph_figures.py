"""Figures of single test graphs, from what graph-level runs keep in `details.json`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.graph import simple_graph
from ggae.graphs.pictures import gallery
from ggae.report.collect import Sweep
from ggae.report.figures import Styles, Titled, finish, panel_grid
from ggae.report.tables import groups
from ggae.runs.folder import read_json

MAX_GALLERIES = 14
SIZE_BINS = 8


def graph_figures(sweep: Sweep, styles: Styles) -> Iterator[Titled]:
    paths = {name: sweep.folder / name / "details.json" for name in sweep.ok["folder"]}
    details = {name: read_json(path) for name, path in paths.items() if path.exists()}
    if not details:
        return
    runs = sweep.ok[sweep.ok["folder"].isin(details)]
    keys = [key for key in sweep.factors if key != "dataset"] or ["model"]
    figure, panels = panel_grid(runs)
    for axes, part in panels:
        for names, line in groups(part, keys):
            graphs = pd.concat(_scores(details[name]) for name in line["folder"])
            bins = np.ceil(graphs["size"].rank(pct=True) * SIZE_BINS)
            means = graphs.groupby(bins.to_numpy()).mean()
            axes.plot(means["size"], means["f1"], markersize=4, **styles.of(keys, names))
        axes.set_ylim(0, 1.03)
    finish(figure, "nodes in the test graph", "F1")
    yield "F1 by graph size", figure
    for names, part in list(groups(runs, ["dataset", *keys]))[:MAX_GALLERIES]:
        stored = details[part["folder"].iloc[0]]["gallery"]
        if pairs := [tuple(simple_graph(g["nodes"], g["edges"]) for g in pair) for pair in stored]:
            yield f"Reconstructions: {', '.join(names)}", gallery(pairs)  # type: ignore[arg-type]


def _scores(details: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"size": details["test_sizes"], "f1": details["test_f1"]})
