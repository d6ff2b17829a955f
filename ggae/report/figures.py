"""The report's figures. An arm keeps one colour throughout."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from ggae.report.collect import Sweep
from ggae.report.statistics import Friedman, interval
from ggae.report.tables import groups, label

OKABE_ITO = ("#000000", "#D55E00", "#E69F00", "#009E73", "#CC79A7", "#0072B2", "#56B4E9", "#999999")
_MARKERS, _DASHES = "osD^vP<X", ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_CURVES = (
    *("best/test_auc", "final/kl", "final/saturation", "final/probe_f1", "final/probe_nmi"),
    *("final/effective_rank", "best/test_f1", "best/test_size_error"),
)
_DOTS = ("best/test_auc", "final/kl", "best/test_f1", "best/test_size_error")

Titled = tuple[str, Figure]


class Styles:
    """Colour and marker follow the compared factor; dashes follow the others."""

    def __init__(self, sweep: Sweep) -> None:
        self.key = sweep.compared
        values = [sweep.baseline, *sweep.runs[self.key]] if self.key else []
        names = list(dict.fromkeys(map(label, values)))
        many = matplotlib.colormaps["cividis"](np.linspace(0, 0.9, len(names)))
        colours = OKABE_ITO if len(names) <= len(OKABE_ITO) else list(map(tuple, many))
        self.colours = dict(zip(names, colours, strict=False))
        self.markers = dict(zip(names, cycle(_MARKERS)))
        self._seen: dict[tuple[str, ...], list[tuple[str, ...]]] = {}

    def of(self, keys: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
        named = dict(zip(keys, names, strict=True))
        text = ", ".join(
            v if k in ("arm", "model", "divergence") else f"{k}={v}" for k, v in named.items()
        )
        own = named.pop(self.key, None) if self.key else None
        seen = self._seen.setdefault(tuple(named), [])
        seen += [] if (rest := tuple(named.values())) in seen else [rest]
        index = seen.index(rest)
        colour = self.colours[own] if own else OKABE_ITO[(5 + index) % len(OKABE_ITO)]
        marker = self.markers[own] if own else "o"
        return {
            "color": colour,
            "marker": marker,
            "linestyle": _DASHES[index % len(_DASHES)],
            "label": text,
        }


def curves(sweep: Sweep, styles: Styles) -> Iterator[Titled]:
    """Each metric against each swept number, with a panel a data set."""
    for x, others in sweep.axes():
        keys = [key for key in others if key != "dataset"]
        for metric in filter(sweep.has, _CURVES):
            runs = sweep.ok.dropna(subset=[x, metric])
            if runs[x].nunique() < 2:
                continue
            figure, panels = panel_grid(runs)
            for axes, part in panels:
                for names, line in groups(part, keys):
                    points = line.groupby(x)[metric].apply(interval)
                    mean, half = np.array(points.tolist()).T
                    style = styles.of(keys, names)
                    axes.plot(points.index, mean, markersize=4, **style)
                    low = np.maximum(mean - half, mean / 3 if metric == "final/kl" else -np.inf)
                    axes.fill_between(
                        points.index, low, mean + half, color=style["color"], alpha=0.12, lw=0
                    )
                if x == "q":
                    _mark_orders(
                        axes,
                        sweep.ok[sweep.ok["dataset"] == part["dataset"].iloc[0]],
                        metric,
                        sweep,
                    )
                _scale(
                    axes.set_xscale,
                    axes.xaxis,
                    runs[x].min() > 0 and runs[x].max() > 20 * runs[x].min(),
                )
                _scale(
                    axes.set_yscale,
                    axes.yaxis,
                    metric == "final/kl" and part[metric].max() > 10 * part[metric].min() > 0,
                )
            finish(figure, x, metric)
            yield f"{metric} against {x}", figure


def dots(sweep: Sweep, styles: Styles) -> Iterator[Titled]:
    """A row a setting and a panel a data set, where the rows are few enough to read."""
    keys = [key for key in sweep.factors if key != "dataset"] or ["model"]
    settings = [names for names, _ in groups(sweep.ok, keys)]
    for metric in filter(sweep.has, _DOTS if len(settings) <= 16 else ()):
        figure, panels = panel_grid(
            sweep.ok.dropna(subset=metric), 0.9 + 0.26 * len(settings), sharey=True
        )
        labels = [styles.of(keys, names)["label"] for names in settings]
        for axes, part in panels:
            for names, runs in groups(part, keys):
                mean, half = interval(runs[metric])
                style = styles.of(keys, names) | {"label": None, "linestyle": ""}
                axes.errorbar(mean, settings.index(names), xerr=np.nan_to_num(half), **style)
            axes.set_yticks(range(len(settings)), labels)
            axes.set_ylim(len(settings) - 0.5, -0.5)
            axes.locator_params(axis="x", nbins=4)
        figure.set_figwidth(figure.get_figwidth() + 0.07 * max(map(len, labels)))
        finish(figure, metric, "")
        yield f"{metric} by data set", figure


def critical_difference(test: Friedman, styles: Styles) -> Figure:
    """Arms that a bar joins do not differ significantly."""
    ranks, gap = test.ranks.sort_values(), test.critical_difference
    reach = {
        int((ranks < rank + gap).sum()) - 1: start
        for start, rank in reversed(list(enumerate(ranks)))
    }
    bars = [(start, end) for end, start in sorted(reach.items()) if end > start]
    figure = Figure(figsize=(6.5, 1.3 + 0.27 * (len(ranks) + len(bars))), layout="constrained")
    axes = figure.subplots()
    for row, (name, rank) in enumerate(ranks.items()):
        colour = styles.colours[label(name)]
        axes.plot([rank, rank], [row, -len(bars) - 1], color=colour, linewidth=0.8)
        axes.plot(rank, row, color=colour, marker=styles.markers[label(name)])
    for row, (start, end) in enumerate(bars):
        axes.plot(ranks.iloc[[start, end]], [-row - 1] * 2, color="#555555", linewidth=4)
    axes.set_yticks(
        range(len(ranks)), [f"{label(name)} ({rank:.2f})" for name, rank in ranks.items()]
    )
    axes.set(xlim=(0.9, len(ranks) + 0.1), ylim=(len(ranks) - 0.5, -len(bars) - 1))
    axes.set_xlabel("mean rank; a bar joins arms within the critical difference")
    axes.set_title(f"p = {test.p:.3f}, critical difference {gap:.3f}", fontsize=10)
    return figure


def panel_grid(
    runs: pd.DataFrame, height: float = 2.5, sharey: bool = False
) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    parts = list(runs.groupby("dataset", sort=False))
    rows = -(-len(parts) // 5)
    columns = -(-len(parts) // rows)
    figure = Figure(figsize=(max(2.7 * columns, 4.5), height * rows + 0.5), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=sharey).ravel()
    for axes in grid[len(parts) :]:
        axes.remove()
    for axes, (name, _) in zip(grid, parts, strict=False):
        axes.set_title(str(name), fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, [(axes, part) for axes, (_, part) in zip(grid, parts, strict=False)]


def finish(figure: Figure, x: str, y: str) -> None:
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
    entries = {
        t: h for a in figure.axes for h, t in zip(*a.get_legend_handles_labels(), strict=True)
    }
    if entries:
        widest = 0.8 + 0.075 * max(map(len, entries))
        figure.set_figwidth(max(figure.get_figwidth(), widest))
        columns = max(int(figure.get_figwidth() / widest), 1)
        figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(entries) // columns))
        figure.legend(
            entries.values(),
            entries,
            loc="outside upper center",
            ncols=columns,
            frameon=False,
            fontsize=9,
        )


def _mark_orders(axes: Any, runs: pd.DataFrame, metric: str, sweep: Sweep) -> None:
    if (least := runs["q"].min()) < 1:
        axes.axvspan(least, 1, color="#000000", alpha=0.05, linewidth=0, label="q < 1")
    vgae = runs[(runs["divergence"] == "kl") | (runs["q"] == 1)][metric].dropna()
    if len(vgae) and set(sweep.factors) <= {"dataset", "arm"}:
        axes.axhline(vgae.mean(), color="#000000", linestyle="--", linewidth=1, label="KL (q = 1)")


def _scale(set_scale: Any, axis: Any, is_logarithmic: bool) -> None:
    if is_logarithmic:
        set_scale("log")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
