"""Our figures beside the papers', which lie in `conf/experiment/*.published.csv`.

A row has a metric's value and the settings that it holds for. `a+b` is a mean over data sets.
"""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from ggae.report.collect import Sweep
from ggae.report.tables import Table, estimate, groups, number, shortfall
from ggae.runs.catalogue import CONF
from ggae.runs.job import setting

_NOT_SETTINGS = ["dataset", "metric", "value", "sd", "source"]


def beside_published(sweep: Sweep) -> Iterator[Table]:
    figures = pd.concat(map(pd.read_csv, sorted(CONF.glob("experiment/*.published.csv"))))
    keys = [key for key in figures if key not in _NOT_SETTINGS]
    extra = {
        key: [setting(job, key) for job in sweep.jobs] for key in keys if key not in sweep.runs
    }
    runs = sweep.runs.assign(**extra)
    labels = [key for key in sweep.factors if key != "dataset"] or ["model"]
    tables, shown = defaultdict(list), set()
    # A run stands beside the figure that names most of its settings.
    for figure in sorted(
        figures.to_dict("records"), key=lambda f: -sum(pd.notna(f[k]) for k in keys)
    ):
        metric, names = figure["metric"], figure["dataset"].split("+")
        if not sweep.has(metric):
            continue
        matching = runs["dataset"].isin(names)
        for key in keys:
            matching &= pd.isna(figure[key]) or runs[key] == figure[key]
        for values, part in groups(runs[matching], labels):
            if (
                part["dataset"].nunique() < len(names)
                or (place := (metric, *names, *values)) in shown
            ):
                continue
            shown.add(place)
            by_seed = part.groupby("seed")[metric].agg(lambda v: v.mean(skipna=False))
            theirs = f"{figure['value']:g}" + (
                f" (sd {number(figure['sd'])})" if pd.notna(figure["sd"]) else ""
            )
            ours = ", ".join([estimate(by_seed), *shortfall(part)])
            where = names[0] if len(names) == 1 else f"mean of {', '.join(names)}"
            tables[figure["source"]].append([metric, where, *values, ours, theirs])
    order = [list(values) for values, _ in groups(runs, labels)]  # as in the other tables
    for source, rows in tables.items():
        rows.sort(key=lambda row: (row[:2], order.index(row[2:-2])))
        header = ["metric", "dataset", *labels, "ours", "published"]
        note = "The published figure is for the published model, with its own settings and budget."
        yield Table(f"Beside the paper: {source}", header, rows, 2 + len(labels), note)
