"""The figures of a grid: curves against each swept number, and methods side by side."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ggae.metrics import CONTROLS, title
from ggae.report.choice import choose, chosen_runs
from ggae.report.page import Picture
from ggae.report.panels import RED, Styles, data_set_panels, finish, scale_to, setting_axis
from ggae.report.statistics import Friedman, interval
from ggae.report.sweep import DATA, METHOD, MODEL, SELECT, Sweep
from ggae.report.tables import groups

MAX_LINES = 24


def curve(sweep: Sweep, styles: Styles, metric: str, x: str) -> Iterator[Picture]:
    """A panel a data set. Nothing if the metric is constant, or the lines too many to read."""
    keys, runs = sweep.swept_numbers()[x], sweep.ok.dropna(subset=[x, metric])
    if metric in sweep.validation_metrics:
        runs = runs[runs[SELECT] == metric]
    if min(runs[x].nunique(), runs[metric].nunique()) < 2:
        return
    if sum(1 for _ in groups(runs, keys)) > MAX_LINES:
        return
    chosen = chosen_runs([choice for choice in choose(sweep) if choice.among > 1], sweep)
    chosen = chosen[chosen[SELECT] == metric].dropna(subset=x)
    figure, panels = data_set_panels(runs)
    for axes, part in panels:
        for names, line in groups(part, keys):
            points = line.groupby(x)[metric].apply(interval)
            mean, half = np.array(points.tolist()).T
            style = styles.of(keys, names)
            axes.plot(points.index, mean, markersize=4, **style)
            low = np.maximum(mean - half, mean / 3 if metric == "final/kl" else -np.inf)
            axes.fill_between(points.index, low, mean + half, color=style["color"], alpha=0.1, lw=0)
        name = part[DATA].iloc[0]
        for _, best in groups(chosen[chosen[DATA] == name], [MODEL]):
            mark_best(axes, best[x].iloc[0], best[metric].mean())
        if x == "q":
            _mark_orders(axes, sweep.ok[sweep.ok[DATA] == name], metric, sweep)
        setting_axis(axes, runs[x])
        if metric == "final/kl":
            scale_to(axes, "y", part[metric], ratio=10)
        else:
            _frame(axes, part.groupby([x, *keys], dropna=False)[metric].mean())
    finish(figure, x, title(metric))
    yield Picture(f"{title(metric)} against {x}", figure)


def mark_best(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "o", markersize=11, mfc="none", mec=RED, mew=1.5, label="chosen", zorder=5)


def dots(runs: pd.DataFrame, styles: Styles, metrics: Sequence[str]) -> Iterator[Picture]:
    """A row a method and a panel a data set."""
    for metric in metrics:
        scored = runs.dropna(subset=metric)
        methods = list(scored[METHOD].unique())
        if not 1 < len(methods) <= MAX_LINES or scored[metric].nunique() < 2:
            continue
        has_control = CONTROLS.get(metric) in scored
        figure, panels = data_set_panels(scored, 0.9 + 0.26 * len(methods), sharey=True)
        for axes, part in panels:
            for (method,), own in groups(part, [METHOD]):
                mean, half = interval(own[metric])
                style = styles.of([METHOD], [method])
                style.update(label=None, linestyle="")
                axes.errorbar(mean, methods.index(method), xerr=np.nan_to_num(half), **style)
                if has_control:
                    hollow: dict[str, Any] = style | {"markerfacecolor": "none"}
                    axes.plot(own[CONTROLS[metric]].mean(), methods.index(method), **hollow)
            axes.set_yticks(range(len(methods)), methods)
            axes.set_ylim(len(methods) - 0.5, -0.5)
            axes.locator_params(axis="x", nbins=4)
        figure.set_figwidth(figure.get_figwidth() + 0.04 * max(map(len, methods)))
        finish(figure, title(metric) + " (hollow: from another graph's z)" * has_control, "")
        yield Picture(f"{title(metric)} by method", figure)


def critical_difference(where: str, test: Friedman, styles: Styles) -> Picture:
    """Methods that a bar joins do not differ significantly."""
    ranks, gap = test.ranks.sort_values(), test.critical_difference
    reach = {
        int((ranks < rank + gap).sum()) - 1: start
        for start, rank in reversed(list(enumerate(ranks)))
    }
    bars = [(start, end) for end, start in sorted(reach.items()) if end > start]
    figure = Figure(figsize=(5.7, 1.3 + 0.27 * (len(ranks) + len(bars))), layout="constrained")
    axes = figure.subplots()
    for row, (name, rank) in enumerate(ranks.items()):
        axes.plot([rank, rank], [row, -len(bars) - 1], color=styles.colours[name], linewidth=0.8)
        axes.plot(rank, row, color=styles.colours[name], marker=styles.markers[name])
    for row, (start, end) in enumerate(bars):
        axes.plot(ranks.iloc[[start, end]], [-row - 1] * 2, color="#555555", linewidth=4)
    axes.set_yticks(range(len(ranks)), [f"{name} ({rank:.2f})" for name, rank in ranks.items()])
    axes.set(xlim=(0.9, len(ranks) + 0.1), ylim=(len(ranks) - 0.5, -len(bars) - 1))
    axes.tick_params(labelsize=8)
    axes.set_title(f"p = {test.p:.3f}, critical difference {gap:.3f}", fontsize=10)
    figure.supxlabel("Mean rank; a bar joins methods within the critical difference", fontsize=10)
    return Picture(f"Ranks by {where}", figure)


def _frame(axes: Axes, means: pd.Series) -> None:
    """With few seeds the bands are so wide that the curves would lie flat. They are cut off."""
    if span := means.max() - means.min():
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, means.min() - span), min(high, means.max() + span))


def _mark_orders(axes: Axes, runs: pd.DataFrame, metric: str, sweep: Sweep) -> None:
    if (least := runs["q"].min()) < 1:
        axes.axvspan(least, min(runs["q"].max(), 1), color="k", alpha=0.05, lw=0, label="q < 1")
    vgae = runs[(runs["divergence"] == "kl") | (runs["q"] == 1)][metric].dropna()
    if len(vgae) and set(sweep.factors) <= {DATA, "arm"}:
        axes.axhline(vgae.mean(), color="#000000", linestyle="--", linewidth=1, label="KL (q = 1)")
