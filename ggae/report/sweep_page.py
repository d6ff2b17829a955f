"""The report of a sweep: the answer first, then how the methods compare, then everything."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ggae.report import comparisons
from ggae.report.answer import (
    best_table,
    cautions,
    further_metrics,
    headline,
    main_table,
    scores,
    varies_penalty,
)
from ggae.report.choice import Choice, arguments, choose, chosen_runs
from ggae.report.figures import critical_difference, curve, dots
from ggae.report.graph_figures import graph_figures
from ggae.report.page import Commands, Part, Picture, Section, drawing, write_page
from ggae.report.panels import Styles
from ggae.report.published import beside_published
from ggae.report.statistics import Friedman
from ggae.report.sweep import DATA, METHOD, MODEL, SELECT, Sweep
from ggae.report.tables import Table, shortfall
from ggae.report.trial_figures import by_setting, progress
from ggae.spreadsheet import write_csv

LEADING_FIGURES = 2
OPEN_COMMANDS = 2  # more are folded away
_OF_THE_PAPERS = ("best/test_auc", "best/test_f1")  # these get a diagram at every setting
_OF_THE_PENALTY = (
    *("final/kl", "final/saturation", "final/effective_rank"),
    *("final/probe_f1", "final/probe_nmi"),
)


def write_sweep_report(sweep: Sweep, out: Path) -> None:
    choices = choose(sweep)
    _write_results(sweep, choices, out / "results.csv")
    methods = chosen_runs(choose(sweep, of=METHOD), sweep)
    with drawing():
        styles = Styles(sweep)
        of_validation = list(_validation_figures(sweep, choices, styles))
        of_methods = list(dots(methods, styles, scores(sweep)))
        leading = [*of_validation[: LEADING_FIGURES - bool(of_methods)], *of_methods[:1]]
        of_graphs = list(graph_figures(sweep, methods, styles))
        sections = [
            _answer(sweep, choices, leading),
            _troubles(sweep),
            _methods(sweep, methods, styles, of_methods[1:]),
            _every_setting(sweep, styles, [p for p in of_validation if p not in leading]),
            Section("Beside the paper", list(beside_published(sweep))),
            Section("Reconstructions", of_graphs[:2], of_graphs[2:], "More galleries"),
        ]
        write_page(out, sweep.folder.resolve().name, _subtitle(sweep), sections)


def _write_results(sweep: Sweep, choices: list[Choice], path: Path) -> None:
    runs = sweep.runs.drop(columns=[DATA, MODEL, METHOD, SELECT])
    is_chosen = runs.index.isin(chosen_runs(choices, sweep).index)
    runs = runs.assign(problem=sweep.runs[DATA], chosen=is_chosen)
    cells = runs.astype(object).where(runs.notna(), "")
    write_csv(path, list(cells), cells.to_numpy().tolist())


def _subtitle(sweep: Sweep) -> str:
    words = {DATA: "the data", MODEL: "the model", "arm": "the divergence"}
    varied = " and ".join(", ".join(words.get(key, key) for key in sweep.factors).rsplit(", ", 1))
    kind = "A search" if sweep.is_search else "A sweep"
    seeds, jobs = sweep.runs["seed"].nunique(), len(sweep.runs)
    counts = [f"{jobs:,} job{'s' * (jobs > 1)}", *shortfall(sweep.runs)]
    over = f" over {varied}" if varied else ""
    return f"{kind}{over}, with {seeds} seed{'s' * (seeds > 1)}: {', '.join(counts)}."


def _validation_figures(sweep: Sweep, choices: list[Choice], styles: Styles) -> Iterator[Picture]:
    contested = [choice for choice in choices if choice.among > 1]
    curves: list[Picture] = []
    if sweep.is_search:
        yield from progress(sweep, contested)
    else:
        for x in sweep.swept_numbers():
            for metric in sweep.validation_metrics:
                curves += curve(sweep, styles, metric, x)
    yield from curves
    if not curves and sweep.tuned:
        yield from (by_setting(sweep, choice) for choice in contested)


def _answer(sweep: Sweep, choices: list[Choice], figures: list[Picture]) -> Section:
    if not choices:
        return Section("Results", ["No job has a validation score yet."])
    lines = [f"python train.py {shlex.join(arguments(c, sweep))}" for c in choices if c.among > 1]
    parts: list[Part] = [*cautions(sweep), best_table(sweep, choices), *figures]
    if not lines:
        return Section("Results", parts)
    commands = Commands("To run the best settings", lines)
    if len(lines) <= OPEN_COMMANDS:
        return Section("Best on validation data", [*parts, commands])
    return Section("Best on validation data", parts, [commands], "The commands")


def _troubles(sweep: Sweep) -> Section:
    amiss = sweep.runs[sweep.runs["status"] != "ok"]
    rows = amiss[["folder", "status", "error"]].fillna("It has not ended.").to_numpy().tolist()
    tables = [Table("", ["Folder", "Status", "Cause"], rows, 3)] if rows else []
    return Section("Failed and missing jobs", tables)


def _methods(sweep: Sweep, runs: pd.DataFrame, styles: Styles, figures: list[Picture]) -> Section:
    """Each method at its best settings."""
    if runs.empty:
        return Section("Methods compared", [])
    tables = list(comparisons.method_tables(sweep, runs, headline(sweep)))
    more = list(comparisons.method_tables(sweep, runs, further_metrics(sweep)))
    if runs[METHOD].nunique() == 1:  # nothing to compare, and the answer has the headline figures
        if runs[DATA].nunique() > 1:
            return Section("By data set", [], [*tables, *more], "A table for each metric")
        return Section("Further metrics", more if sweep.is_search or not sweep.settings else [])
    differences = [t for m in scores(sweep) for t in comparisons.paired_differences(runs, m)]
    ranks = _ranks(sweep, runs, styles, at=[])
    return Section("Methods compared", [*tables, *ranks], [*differences, *figures, *more])


def _every_setting(sweep: Sweep, styles: Styles, figures: list[Picture]) -> Section:
    if not sweep.settings:  # its rows would be those of the answer
        return Section("Every setting", [])
    table = main_table(sweep, in_full=True)
    if sweep.is_search:
        return Section("Every trial", [*figures, table])
    metrics = [*scores(sweep), "best/test_size_error"]
    metrics += _OF_THE_PENALTY if varies_penalty(sweep) else ()
    more: list[Part] = [
        picture
        for x in sweep.swept_numbers()
        for metric in filter(sweep.has, metrics)
        for picture in curve(sweep, styles, metric, x)
    ]
    if sweep.tuned and sweep.varying(DATA):
        more += comparisons.setting_tables(sweep, [*headline(sweep), *further_metrics(sweep)])
    if sweep.tuned:
        for metric in scores(sweep):
            more += comparisons.paired_differences(sweep.runs, metric, at=sweep.tuned)
        more += _ranks(sweep, sweep.runs, styles, at=sweep.tuned)
    return Section("Every setting", [table, *figures], more)


def _ranks(sweep: Sweep, runs: pd.DataFrame, styles: Styles, at: list[str]) -> list[Part]:
    tests: dict[str, Friedman] = {}
    diagrams = []
    for metric in scores(sweep):
        tests |= (found := comparisons.rank_tests(runs, metric, at))
        if not at or metric in _OF_THE_PAPERS:
            diagrams += [critical_difference(*entry, styles) for entry in found.items()]
    return [*comparisons.rank_table(tests, "all_ranks" if at else "ranks"), *diagrams]
