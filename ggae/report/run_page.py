"""The report of one run: how good it is, what it found, what it read and how it trained."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ggae.metrics import HEADLINE, describe, title, validation_metric
from ggae.report.graph_figures import f1_by_size, read_details, reconstructions
from ggae.report.names import data_set_name, flattened, model_name
from ggae.report.page import Figures, Part, Picture, Section, drawing, write_page
from ggae.report.panels import BLUE, RED, finish, grid, scale_to, tidy
from ggae.report.reading import what_was_read
from ggae.report.tables import Table, metric_table, number
from ggae.runs.folder import read_json
from ggae.runs.run import Run
from ggae.runs.verdict import verdict
from ggae.vector_map import vector_map

LINKS = 10
MAX_OVERALL_NODES = 50_000  # the search over all pairs takes quadratic time
HUBS = 5
_ALSO_LEADING = ("best/test_hits10", "best/test_precision100")
_CONFIG_GROUPS = ("seed", "model.", "divergence.", "dataset.", "split.", "trainer.", "callbacks.")


def write_run_report(run: Run, out: Path) -> None:
    config = read_json(run.folder / "result.json")["config"]
    name = f"{model_name(config['model'])} on {data_set_name(config['dataset'])}"
    metrics = run.metrics
    if "best/test_f1" in metrics and "best/test_f1_swapped" not in metrics:  # a run of format 1
        metrics = run.score() | metrics
    leading = {title(m): number(metrics[m]) for m in (*HEADLINE, *_ALSO_LEADING) if m in metrics}
    sentences = verdict(run) if run.level == "node" else _graph_verdict(run, metrics)
    with drawing():
        figures = [*_map(run), *_learning_curves(run, config)]
        found = _links(run) if run.level == "node" else _reconstructions(run, name)
        every = [metric_table("", metrics)]
        sections = [
            Section("Verdict", [Figures(leading), *sentences, *figures]),
            found,
            Section("What was read", what_was_read(run.data, config)),
            Section("Every metric", every, [_settings(config)], "The settings"),
        ]
        subtitle = f"The run {run.folder.resolve().name}, with seed {config['seed']}."
        write_page(out, name, subtitle, sections)


def _graph_verdict(run: Run, metrics: Mapping[str, float]) -> list[str]:
    """Each figure beside what could be had without the vector."""
    sentences = []
    if {"best/test_f1", "best/test_f1_swapped"} <= metrics.keys():
        own, other = metrics["best/test_f1"], metrics["best/test_f1_swapped"]
        sentences.append(
            f"Test graphs come back from their vectors with F1 {own:.3f}. Another graph's vector "
            f"gives {other:.3f}, so that much is earned by the node order and the size alone."
        )
    if {"best/test_f1_matched", "best/test_f1_matched_swapped"} <= metrics.keys():
        own, other = metrics["best/test_f1_matched"], metrics["best/test_f1_matched_swapped"]
        sentences.append(
            f"Given their true size and matched to the input, test graphs come back with F1 "
            f"{own:.3f}. Another graph's vector gives {other:.3f}, so that much is earned by the "
            "matching alone."
        )
    if (share := metrics.get("best/test_isomorphic")) is not None:
        sentences.append(f"From the vector alone, {share:.1%} of them come back isomorphic.")
    if "best/val_likelihood" in metrics:
        sentences.append(
            "This model returns small graphs exactly even untrained. What it has learnt shows in "
            "the likelihood of a token, and in its samples."
        )
    if (probe := metrics.get("best/probe_score")) is not None:
        train, test = (
            np.array([graph.target[0] for graph in run.data.part(part) if graph.target is not None])
            for part in ("train", "test")
        )
        if train.dtype.kind == "f":
            beside = f"R² {probe:.3f}. The mean of the targets would get about 0"
        else:
            share = (test == pd.Series(train).mode()[0]).mean()
            beside = f"accuracy {probe:.3f}. The commonest class would get {share:.3f}"
        sentences.append(f"A linear probe predicts the target from the vectors with {beside}.")
    return sentences


def _map(run: Run) -> Iterator[Picture]:
    if figure := vector_map(run.model, run.data, "t-SNE"):
        yield Picture("Map of the vectors", figure)


def _learning_curves(run: Run, config: Mapping[str, Any]) -> Iterator[Picture]:
    """The loss and the validation metric, and the epoch whose weights are scored."""
    history, selected = pd.read_csv(run.folder / "metrics.csv"), validation_metric(config)
    select = selected.removeprefix("best/")
    columns = [name for name in ("loss", select, "kl") if name in history]
    if len(history) < 2 or not columns:
        return
    figure = Figure(figsize=(5.4, 4.1), layout="constrained")
    panels = figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, columns, strict=True):
        curve = history.set_index("epoch")[name].dropna()
        axes.plot(curve, color=BLUE, linewidth=1.3, marker="o" if len(curve) < 3 else "")
        tidy(axes)
        axes.set_ylabel("Training loss" if name == "loss" else describe(name).title, fontsize=9)
        if name == select and len(curve):
            kept = curve[np.isclose(curve, run.metrics.get(selected, np.nan), atol=1e-6)].iloc[:1]
            axes.plot(kept, "o", color=RED, label="the weights that are scored" * len(kept))
        else:
            scale_to(axes, "y", curve)
    panels[-1].xaxis.set_major_locator(MaxNLocator(6, integer=True))
    figure.align_ylabels()
    finish(figure, "Epoch", "")
    yield Picture("Learning curves", figure)


def _links(run: Run) -> Section:
    graph = run.data.graph
    if graph.num_nodes <= MAX_OVERALL_NODES:
        links, which = run.links(LINKS), "of the whole graph"
    else:
        kind = graph.kind_names[0] if graph.kind_names else None
        degrees = graph.degrees() * (1 if graph.node_kinds is None else graph.node_kinds == 0)
        hubs = graph.id_array[np.argsort(-degrees, kind="stable")[:HUBS]]
        links = run.links(LINKS // HUBS, hubs)
        which = f"for the {HUBS} {f'{kind} ' if kind else ''}nodes with the most edges"
    rows = links.assign(score=links["score"].map(number)).astype(str).to_numpy().tolist()
    header = [name.replace("_", " ").capitalize() for name in links]
    note = f"The best {which}. A score ranks pairs, and is no probability. task=links gives more."
    tables = [Table("", header, rows, 2, note, "links")] if rows else []
    return Section("The likeliest missing links", tables)


def _reconstructions(run: Run, name: str) -> Section:
    parts: list[Part] = []
    if details := read_details(run.folder):
        parts += reconstructions(details, name)
        if min(details.get("test_f1", [1])) < 1 and len(set(details["test_sizes"])) > 1:
            figure, (axes,) = grid(1)
            f1_by_size(axes, [details], {"color": BLUE, "marker": "o"})
            finish(figure, "Nodes in the test graph", "F1")
            parts.append(Picture("F1 by graph size", figure))
    return Section("Reconstructions", parts)


def _settings(config: Mapping[str, Any]) -> Table:
    shown = {k: v for k, v in flattened(config).items() if k.startswith(_CONFIG_GROUPS)}
    return Table("", ["Key", "Value"], [[k, str(v)] for k, v in shown.items() if v is not None], 2)
