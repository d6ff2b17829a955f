"""What a sweep found: the settings that are best on validation data, and the table of all."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ggae.metrics import HEADLINE, METRICS, describe, merit, notes_on, title
from ggae.report.choice import Choice, choose
from ggae.report.sweep import DATA, MODEL, SELECT, Sweep
from ggae.report.tables import ABSENT, Table, by_data_set, estimate, groups, seed_counts, spread

# The GGVA paper's figures of the posterior are from the last epoch.
OF_THE_POSTERIOR = ("final/kl", "kl_ratio", "final/effective_rank", "final/probe_nmi")
_PENALTY = {"arm", "divergence", "q", "c", "warmup"}


def headline(sweep: Sweep) -> list[str]:
    return list(filter(sweep.has, HEADLINE))


def further_metrics(sweep: Sweep) -> list[str]:
    """Those beyond the headline that are worth a column, a user's own too, but no constant."""
    metrics = [f"best/{what}" for what in METRICS if what.startswith("test_")]
    if "warmup" in sweep.settings:  # the best epoch may precede the penalty
        metrics.append("final/test_auc")
    metrics.append("final/probe_f1" if sweep.has("final/probe_f1") else "best/probe_f1")
    metrics += OF_THE_POSTERIOR if varies_penalty(sweep) else ()
    stored = [name.removeprefix("best/") for name in sweep.runs if name.startswith("best/")]
    metrics += [f"best/{what}" for what in stored if what not in METRICS]
    shown = {*HEADLINE, *sweep.validation_metrics}
    found = [metric for metric in metrics if sweep.has(metric) and metric not in shown]
    return [metric for metric in found if len(sweep.ok) == 1 or sweep.ok[metric].nunique() > 1]


def varies_penalty(sweep: Sweep) -> bool:
    return bool(_PENALTY.intersection(sweep.settings))


def answers(sweep: Sweep) -> list[str]:
    """A sentence for each model and data set that had settings to choose among, and cautions."""
    sentences = []
    for choice in choose(sweep):
        if choice.among > 1:
            metrics = [m for m in (choice[SELECT], *headline(sweep)) if choice.runs[m].count()]
            figures = "; ".join(f"{title(m)} {estimate(choice.runs[m])}" for m in metrics)
            sentences.append(
                f"{choice[MODEL]} on {choice[DATA]}: the best of {choice.among} on validation data "
                f"is {choice.words or 'the default'}. {figures}."
            )
    return sentences + cautions(sweep)


def cautions(sweep: Sweep) -> list[str]:
    return [
        f"The code of {target} changed between jobs, so these figures mix its versions. "
        "Run the sweep again in a new folder."
        for target in sweep.mixed_code
    ]


def best_table(sweep: Sweep, choices: Sequence[Choice]) -> Table:
    """A row for each model and data set: its best settings, and their figures."""
    header, rows = [DATA, MODEL], [[choice[DATA], choice[MODEL]] for choice in choices]
    note = f"{spread(pd.concat(choice.runs for choice in choices), [DATA, MODEL])}."
    has_settings = any(choice.settings for choice in choices)
    if has_settings:
        header += ["Best settings", "Tried"]
        for row, choice in zip(rows, choices, strict=True):
            row += [choice.words or ABSENT, str(choice.among)]
        note += (
            " Settings are chosen by the validation figure alone, so only that one is flattered."
        )
    table = Table(
        "The best settings" if has_settings else "Results", header, rows, 2 + has_settings
    )
    table = _with_figures(sweep, table, [choice.runs for choice in choices], headline(sweep))
    for row, choice in zip(table.rows, choices, strict=True):
        for metric in set(sweep.validation_metrics) - {choice[SELECT]}:  # another model's
            row[table.header.index(title(metric))] = ABSENT
    return replace(table, note=note + notes_on(headline(sweep)), name="best")


def main_table(sweep: Sweep, in_full: bool = False) -> Table:
    """A row for each setting. A search shows validation data only, its best trials first."""
    keys = sweep.factors or [DATA, MODEL]
    rows = []
    for _, runs in groups(by_data_set(sweep.runs), [DATA, MODEL]):
        own = list(groups(runs, keys))
        rows += sorted(own, key=lambda row: -_worth(row[1])) if sweep.is_search else own
    if sweep.is_search:
        metrics = []
    elif in_full:
        metrics = [*headline(sweep), *further_metrics(sweep)]
    else:
        kl = ["final/kl"] if varies_penalty(sweep) and sweep.has("final/kl") else []
        metrics = [*headline(sweep), *kl]
    how = spread(sweep.runs, keys)
    header = ["Divergence" if key == "arm" else key for key in keys]
    what = "Trials" if sweep.is_search else "Results"
    table = Table(f"{what} ({how[0].lower()}{how[1:]})", header, [n for n, _ in rows], len(keys))
    table = _with_figures(sweep, table, [part for _, part in rows], metrics)
    chosen = {c.runs.index[0]: title(c[SELECT]) for c in choose(sweep) if c.among > 1}
    bold = {
        (row, table.header.index(chosen[part.index[0]]))
        for row, (_, part) in enumerate(rows)
        if part.index[0] in chosen
    }
    note = "The best of each model and data set on validation data is in bold." if bold else ""
    return replace(table, note=note, name="results", bold=frozenset(bold))


def scores(sweep: Sweep) -> list[str]:
    """The headline metrics by which methods are ranked."""
    return [m for m in headline(sweep) if describe(m).direction]


def _with_figures(
    sweep: Sweep, table: Table, parts: Sequence[pd.DataFrame], metrics: Sequence[str]
) -> Table:
    """`table` with the validation metrics and `metrics` of the runs that each row stands for."""
    columns = {"Seeds": counts} if (counts := seed_counts(parts)) else {}
    for metric in (*sweep.validation_metrics, *metrics):
        columns[title(metric)] = [estimate(part[metric]) for part in parts]
    rows = [[*row, *(cells[k] for cells in columns.values())] for k, row in enumerate(table.rows)]
    return replace(table, header=[*table.header, *columns], rows=rows)


def _worth(trial: pd.DataFrame) -> float:
    metric = trial[SELECT].iloc[0]
    is_whole = metric in trial and trial[metric].notna().all()
    return merit(metric, trial[metric].mean()) if is_whole else -math.inf
