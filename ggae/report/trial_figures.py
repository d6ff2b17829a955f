"""Figures with a point for each setting tried, on validation data alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ggae.metrics import merit, title
from ggae.report.choice import Choice
from ggae.report.figures import mark_best
from ggae.report.page import Picture
from ggae.report.panels import BLUE, finish, grid, setting_axis
from ggae.report.sweep import DATA, MODEL, SELECT, Sweep, is_number, label, varying
from ggae.report.tables import groups


def trials_of(sweep: Sweep, choice: Choice) -> pd.DataFrame:
    """The rivals of a choice in their order, a row each: the settings, `score` and `is_best`.

    The score is the mean over seeds, or NaN where one of them failed or is missing.
    """
    runs = sweep.runs[(sweep.runs[DATA] == choice[DATA]) & (sweep.runs[MODEL] == choice[MODEL])]
    keys = varying(runs, sweep.settings)
    parts = [part for _, part in groups(runs, keys)]
    trials = runs.loc[[part.index[0] for part in parts], keys]
    trials["score"] = [part[choice[SELECT]].mean(skipna=False) for part in parts]
    trials["is_best"] = trials.index == choice.runs.index[0]
    return trials.reset_index(drop=True)


def progress(sweep: Sweep, choices: list[Choice]) -> Iterator[Picture]:
    """Each trial's score and the best so far, with a panel for each model and data set."""
    if not choices:
        return
    figure, panels = grid(len(choices))
    for axes, choice in zip(panels, choices, strict=True):
        trials, sign = trials_of(sweep, choice), merit(choice[SELECT], 1)
        numbers = np.arange(1, len(trials) + 1)
        so_far = sign * (sign * trials["score"]).cummax().ffill()
        axes.step(numbers, so_far, where="post", color="#555555", lw=1, label="best so far")
        _points(axes, numbers, trials)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set_title(f"{choice[MODEL]} on {choice[DATA]}", fontsize=10, wrap=True)
        axes.set_ylabel(title(choice[SELECT]), fontsize=10)
    finish(figure, "Trial", "")
    yield Picture("The course of the search", figure)


def by_setting(sweep: Sweep, choice: Choice) -> Picture:
    """Each trial's score, with a panel for each setting."""
    trials = trials_of(sweep, choice)
    keys = [key for key in trials if key in sweep.settings]
    figure, panels = grid(len(keys), sharey=True)
    for axes, key in zip(panels, keys, strict=True):
        if is_number(trials[key]):
            _points(axes, trials[key].to_numpy(), trials)
            setting_axis(axes, trials[key].dropna())
        else:
            places, names = pd.factorize(trials[key].map(label), sort=True)
            _points(axes, places, trials)
            axes.set_xticks(range(len(names)), names, rotation=30 * (len("".join(names)) > 24))
            axes.set_xlim(-0.5, len(names) - 0.5)
        axes.set_xlabel(key, fontsize=10)
    finish(figure, "", title(choice[SELECT]))
    return Picture(f"{title(choice[SELECT])} by setting: {choice[MODEL]} on {choice[DATA]}", figure)


def _points(axes: Axes, x: np.ndarray, trials: pd.DataFrame) -> None:
    axes.plot(x, trials["score"], "o", color=BLUE, markersize=4, alpha=0.8)
    if (is_amiss := trials["score"].isna().to_numpy()).any():
        floor, along_x = np.full(is_amiss.sum(), 0.03), axes.get_xaxis_transform()
        axes.plot(x[is_amiss], floor, "x", color="#777777", label="no score", transform=along_x)
    best = int(trials["is_best"].idxmax())
    mark_best(axes, x[best], trials["score"][best])
