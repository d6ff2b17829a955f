"""What all figures share: a panel a data set, one legend, and a method's lasting colour."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from ggae.report.comparisons import baseline
from ggae.report.sweep import DATA, METHOD, MODEL, Sweep

OKABE_ITO = ("#000000", "#D55E00", "#E69F00", "#009E73", "#CC79A7", "#0072B2", "#56B4E9", "#999999")
BLUE, RED = OKABE_ITO[5], OKABE_ITO[1]
MAX_COLUMNS = 4
MAX_TICKS = 5
_MARKERS, _DASHES = "osD^vP<X", ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))


class Styles:
    """Colour and marker follow the method; dashes follow whatever else tells lines apart."""

    def __init__(self, sweep: Sweep) -> None:
        names = list(dict.fromkeys([baseline(sweep.runs), *sweep.runs[METHOD]]))
        many = matplotlib.colormaps["turbo"](np.linspace(0, 1, len(names)))
        colours = OKABE_ITO if len(names) <= len(OKABE_ITO) else list(map(tuple, many))
        self.colours = dict(zip(names, colours if len(names) > 1 else [BLUE], strict=False))
        self.markers = dict(zip(names, cycle(_MARKERS)))
        self._seen: dict[tuple[str, ...], list[tuple[str, ...]]] = {}

    def of(self, keys: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
        named = dict(zip(keys, names, strict=True))
        text = ", ".join(
            v if k in (METHOD, MODEL, "divergence") else f"{k}={v}" for k, v in named.items()
        )
        method = named.pop(METHOD, None)
        seen = self._seen.setdefault(tuple(named), [])
        seen += [] if (rest := tuple(named.values())) in seen else [rest]
        index = seen.index(rest)
        return {
            "color": self.colours[method] if method else OKABE_ITO[(5 + index) % len(OKABE_ITO)],
            "marker": self.markers[method] if method else "o",
            "linestyle": _DASHES[index % len(_DASHES)],
            "label": text,
        }


def grid(count: int, height: float = 2.6, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    rows = -(-count // MAX_COLUMNS)
    columns = -(-count // rows)
    figure = Figure(figsize=(max(2.8 * columns, 4.6), height * rows + 0.4), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).ravel())
    for axes in panels[count:]:
        axes.remove()
    for axes in panels[:count]:
        tidy(axes)
    return figure, panels[:count]


def tidy(axes: Axes) -> None:
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def data_set_panels(
    runs: pd.DataFrame, height: float = 2.6, sharey: bool = False
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    parts = list(runs.groupby(DATA, sort=False))
    figure, panels = grid(len(parts), height, sharey)
    for axes, (name, _) in zip(panels, parts, strict=True):
        axes.set_title(str(name), fontsize=10, wrap=True)
    return figure, [(axes, part) for axes, (_, part) in zip(panels, parts, strict=True)]


def finish(figure: Figure, x: str, y: str) -> None:
    """Name the axes that the panels share, and gather their legends above them."""
    if x:
        figure.supxlabel(x, fontsize=10)
    if y:
        figure.supylabel(y, fontsize=10)
    entries = {
        t: h for a in figure.axes for h, t in zip(*a.get_legend_handles_labels(), strict=True)
    }
    if entries:
        widest = 0.7 + 0.07 * max(map(len, entries))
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


def scale_to(axes: Axes, axis: str, values: pd.Series, ratio: float = 20) -> None:
    """Make axis x or y logarithmic if its largest value is over `ratio` times its smallest."""
    if values.max() > ratio * values.min() > 0:
        axes.set(**{f"{axis}scale": "log"})
        ticks = axes.xaxis if axis == "x" else axes.yaxis
        ticks.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ticks.set_minor_formatter(NullFormatter())


def setting_axis(axes: Axes, values: pd.Series) -> None:
    """Fit the x axis to a setting, with a tick at each of its values if they are few."""
    scale_to(axes, "x", values, ratio=9)
    if values.nunique() <= MAX_TICKS:
        axes.set_xticks(values.unique(), [f"{value:g}" for value in values.unique()])
        axes.xaxis.minorticks_off()
