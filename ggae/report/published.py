"""Our figures beside the papers', which lie in `conf/experiment/*.published.csv`.

A row has a metric's value, and the model and the settings that it holds for. Whatever else a job
could set must be as we ship it, which follows the paper. `a+b` is a mean over data sets.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import pandas as pd

from ggae.metrics import CONTROLS, title
from ggae.report.names import flattened
from ggae.report.sweep import DATA, MODEL, Sweep, varying
from ggae.report.tables import ABSENT, Table, estimate, groups, number, shortfall
from ggae.runs.catalogue import CONF
from ggae.runs.compose import compose_config
from ggae.runs.identity import is_plain
from ggae.runs.job import Job, setting

_NOT_SETTINGS = ["dataset", "metric", "value", "sd", "source"]
_PROTOCOL = ("model.", "dataset.", "split.", "trainer.max_")


def beside_published(sweep: Sweep) -> Iterator[Table]:
    figures = pd.concat(map(pd.read_csv, sorted(CONF.glob("experiment/*.published.csv"))))
    keys = [key for key in figures if key not in _NOT_SETTINGS]
    published = figures.assign(dataset=figures["dataset"].str.split("+")).explode("dataset")
    covered = set(zip(published["model"], published["dataset"], strict=True))
    runs = sweep.runs[
        [pair in covered for pair in zip(sweep.runs["model"], sweep.runs["dataset"], strict=True)]
    ]
    if runs.empty:
        return
    jobs = [sweep.jobs[index] for index in runs.index]
    runs = runs.assign(
        **{key: [setting(job, key) for job in jobs] for key in keys if key not in runs}
    )
    departures = pd.Series(map(_departures, jobs), runs.index)
    matches = defaultdict(list)
    for figure in figures.to_dict("records"):
        names, stated = figure["dataset"].split("+"), {k for k in keys if pd.notna(figure[k])}
        is_alike = runs["dataset"].isin(names) & departures.map(stated.issuperset)
        for key in stated:
            is_alike &= runs[key] == figure[key]
        part = runs[is_alike]
        if sweep.has(figure["metric"]) and part["dataset"].nunique() == len(names):
            matches[figure["source"]].append((figure, part))
    for source, found in matches.items():
        yield _table(source, found, sweep)


def _table(source: str, found: list[tuple[dict[str, Any], pd.DataFrame]], sweep: Sweep) -> Table:
    shown = pd.concat(part for _, part in found).sort_index()
    keys = [
        *varying(shown, [MODEL]),
        *varying(sweep.runs[sweep.runs[MODEL].isin(shown[MODEL])], sweep.settings),
    ]
    order = [names for names, _ in groups(shown, keys)]  # as in the other tables
    rows = []
    for figure, runs in found:
        metric = figure["metric"]
        sd = f" (sd {number(figure['sd'])})" if pd.notna(figure["sd"]) else ""
        for names, part in groups(runs, keys):
            data = part[DATA].unique()
            where = data[0] if len(data) == 1 else f"mean of {', '.join(data)}"
            by_seed = part.groupby("seed")[metric].agg(lambda values: values.mean(skipna=False))
            ours = ", ".join([estimate(by_seed), *shortfall(part)])
            rows.append([title(metric), where, *names, ours, f"{figure['value']:g}{sd}"])
            if sweep.has(control := CONTROLS.get(metric, "")):
                rows.append([title(control), where, *names, estimate(part[control]), ABSENT])
    rows.sort(key=lambda row: (row[:2], order.index(row[2:-2])))
    header = ["Metric", DATA, *("Divergence" if key == "arm" else key for key in keys)]
    note = "Ours are jobs of the paper's model, at ggae's defaults for that paper."
    return Table(
        source, [*header, "Ours", "Published"], rows, len(header), note, f"beside {source}"
    )


def _departures(job: Job) -> set[str]:
    """The keys in which a job is not what we ship for its model and data set, the penalty aside.

    A key that a run of an older format lacks was then what it is now by default.
    """
    config = job.config
    shipped = _shipped(config["model"]["name"], config["dataset"]["name"])
    protocol = {k: v for k, v in flattened(config).items() if k.startswith(_PROTOCOL)}
    keys = {key for key, value in protocol.items() if value != shipped.get(key)} - {"split.seed"}
    return keys if is_plain(config) else keys | {"trainer"}


@cache
def _shipped(model: str, dataset: str) -> dict[str, Any]:
    return flattened(compose_config([f"model={model}", f"dataset={dataset}"]))
