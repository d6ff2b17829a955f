"""Tables that compare methods: across data sets, against the baseline, and by rank."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ggae.metrics import CONTROLS, HEADLINE, HIGHER, NEITHER, describe, notes_on, title
from ggae.report.statistics import MIN_ARMS, MIN_DATA_SETS, Friedman, friedman
from ggae.report.sweep import DATA, METHOD, MODEL, Sweep
from ggae.report.tables import Table, estimate, groups, number, spread

_BASELINES = {
    "model": ("heuristic", "wl", "cloud_pca", "ggva"),
    "score": ("ra",),
    "model.score": ("ra",),
    "ablation": ("base",),
    "arm": ("KL", "Tsallis 1", "Rényi 1"),
}


def method_tables(sweep: Sweep, runs: pd.DataFrame, metrics: Sequence[str]) -> Iterator[Table]:
    """For a paper: methods down and data sets across, a table a metric, from the chosen `runs`.

    With one data set the metrics go across, in one table.
    """
    metrics = [metric for metric in metrics if runs[metric].notna().any()]
    model = f" of {runs[MODEL].iloc[0]}" if sweep.variants and runs[MODEL].nunique() == 1 else ""
    note = f"{spread(runs, [DATA, METHOD])}."
    if sweep.tuned:
        note += f" Chosen for each on validation data: {', '.join(sweep.tuned)}."
    if runs[DATA].nunique() > 1:
        for metric in (m for m in metrics if m not in CONTROLS.values()):
            table = _across_data_sets(runs, [METHOD], metric, describe(metric).direction)
            yield _titled(
                table, f"{title(metric)}{model}", file_name(metric), note + notes_on([metric])
            )
    elif metrics:
        methods = list(groups(runs, [METHOD]))
        columns = {title(m): [(part, m) for _, part in methods] for m in metrics}
        directions = [describe(metric).direction for metric in metrics]
        table = _table([METHOD], [names for names, _ in methods], columns, directions)
        name = "methods" if metrics[0] in HEADLINE else "methods_further"
        yield _titled(
            table, f"Results{model} on {runs[DATA].iloc[0]}", name, note + notes_on(metrics)
        )


def setting_tables(sweep: Sweep, metrics: Sequence[str]) -> Iterator[Table]:
    """Every setting down and data sets across. None is bold: that would choose on test data."""
    keys = [*sweep.tuned, *sweep.varying(METHOD)]
    ordered = pd.concat(part for _, part in groups(sweep.runs, sweep.tuned))
    note = f"{spread(ordered, [DATA, *keys])}."
    for metric in (m for m in metrics if m not in CONTROLS.values()):
        table = _across_data_sets(ordered, keys, metric, NEITHER)
        yield _titled(table, f"{title(metric)} at every setting", f"all_{file_name(metric)}", note)


def baseline(runs: pd.DataFrame) -> str:
    """The method that others are set against: a control or the plain variant, or else the first."""
    for key, usual in _BASELINES.items():
        if found := [value for value in usual if key in runs and (runs[key] == value).any()]:
            runs = runs[runs[key] == found[0]]
    return runs[METHOD].iloc[0]


def paired_differences(runs: pd.DataFrame, metric: str, at: Sequence[str] = ()) -> Iterator[Table]:
    """Runs of one seed share their split, so their difference is steadier than either.

    Two runs are a pair if they also agree on the keys `at`.
    """
    if not _has(runs, metric):
        return
    base, alike = baseline(runs.dropna(subset=metric)), [DATA, *at, "seed"]
    theirs = runs[runs[METHOD] == base].drop_duplicates(alike)[[*alike, metric]]
    pairs = runs[runs[METHOD] != base].merge(theirs, "inner", alike, suffixes=("", " base"))
    pairs["difference"] = pairs[metric] - pairs[f"{metric} base"]
    if pairs["difference"].notna().any():
        pairs = pd.concat(part for _, part in groups(pairs, at))
        table = _across_data_sets(pairs, [*at, METHOD], "difference", NEITHER)
        heading = (
            f"{title(metric)}: paired difference from {base}{', at equal settings' * bool(at)}"
        )
        name = f"{'all_' * bool(at)}paired_{file_name(metric)}"
        yield _titled(table, heading, name, f"{spread(pairs, [DATA, *at, METHOD])}.")


def rank_tests(runs: pd.DataFrame, metric: str, at: Sequence[str] = ()) -> dict[str, Friedman]:
    """Friedman's test for each setting of the keys `at`, on data sets where no job is amiss."""
    tests = {}
    for names, part in groups(runs, at):
        by_cell = part.groupby([DATA, METHOD], sort=False)[metric]
        means = by_cell.agg(lambda values: values.mean(skipna=False)).unstack()
        means = means.dropna(axis=1, how="all").dropna()
        if len(means) >= MIN_DATA_SETS and means.shape[1] >= MIN_ARMS:
            where = ", ".join([title(metric), *map("{}={}".format, at, names)])
            tests[where] = friedman(means if describe(metric).direction == HIGHER else -means)
    return tests


def rank_table(tests: dict[str, Friedman], name: str) -> Iterator[Table]:
    """A column a test: the methods' mean ranks, and below them its statistics."""
    if not tests:
        return
    ranks = pd.DataFrame({where: test.ranks for where, test in tests.items()})
    ranks = ranks.sort_values(next(iter(tests)))
    rows = [[method, *(number(r, like=10) for r in own)] for method, own in ranks.iterrows()]
    rows += [
        ["Data sets", *(str(test.data_sets) for test in tests.values())],
        ["χ²", *(number(test.chi_squared) for test in tests.values())],
        ["p", *(number(test.p) for test in tests.values())],
        ["Critical difference", *(number(test.critical_difference) for test in tests.values())],
    ]
    is_best = (ranks == ranks.min()).to_numpy()
    bold = frozenset((row, column + 1) for row, column in np.argwhere(is_best).tolist())
    note = "Rank 1 is best. The critical difference is Nemenyi's, at the 5% level."
    yield Table("Mean ranks and Friedman's test", [METHOD, *tests], rows, 1, note, name, bold)


def file_name(metric: str) -> str:
    return metric.removeprefix("best/")


def _across_data_sets(runs: pd.DataFrame, keys: list[str], metric: str, direction: int) -> Table:
    rows = [names for names, _ in groups(runs, keys)]
    columns, directions, control = {}, [], CONTROLS.get(metric)
    for (name,), of_data in groups(runs, [DATA]):
        if of_data[metric].notna().any():
            found = {tuple(names): part for names, part in groups(of_data, keys)}
            columns[name] = [(found.get(tuple(names), runs[:0]), metric) for names in rows]
            directions.append(direction)
            if control and control in runs and _has(of_data, control):
                columns[f"{name}, another's z"] = [(part, control) for part, _ in columns[name]]
                directions.append(NEITHER)
    return _table(keys, rows, columns, directions)


def _table(
    keys: list[str],
    labels: list[list[str]],
    columns: dict[str, list[tuple[pd.DataFrame, str]]],
    directions: Sequence[int],
) -> Table:
    """Each cell is a metric's estimate over some runs. Rows with no figure at all are left out."""
    kept = [k for k in range(len(labels)) if any(_has(*cells[k]) for cells in columns.values())]
    rows, bold = [list(labels[k]) for k in kept], set()
    for cells, direction in zip(columns.values(), directions, strict=True):
        shown = {}  # figures that look equal are equally bold
        for row, k in enumerate(kept):
            runs, metric = cells[k]
            is_short = _has(runs, metric) and (runs["status"] != "ok").any()
            rows[row].append(estimate(runs[metric]) + "†" * bool(is_short))
            if direction and _has(runs, metric):
                shown[row] = direction * float(number(runs[metric].mean()))
        if len(set(shown.values())) > 1:
            best = max(shown.values())
            bold |= {(row, len(rows[row]) - 1) for row, value in shown.items() if value == best}
    notes = ["The best of each column is in bold."] if bold else []
    if any(cell.endswith("†") for row in rows for cell in row[len(keys) :]):
        notes.append("† Some of its jobs failed or are missing.")
    return Table("", [*keys, *columns], rows, len(keys), " ".join(notes), bold=frozenset(bold))


def _has(runs: pd.DataFrame, metric: str) -> bool:
    return bool(runs[metric].notna().any())


def _titled(table: Table, heading: str, name: str, note: str) -> Table:
    return replace(table, title=heading, name=name, note=f"{note} {table.note}".strip())
