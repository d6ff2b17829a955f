"""The W&B run that sums up a sweep: its tables, and each metric against what was swept."""

import uuid
from collections.abc import Mapping
from typing import Any

from ggae.metrics import title
from ggae.report.answer import best_table, main_table, scores
from ggae.report.choice import choose
from ggae.report.sweep import DATA, MODEL, Sweep, is_number
from ggae.report.tables import groups
from ggae.runs.tracking import Tracker


def publish(sweep: Sweep, logger: Mapping[str, Any]) -> None:
    name = sweep.folder.name
    # One id for each state of the sweep, because W&B appends to a run and never rewrites it.
    state = f"{sweep.folder} {sweep.runs.to_json()}"
    details = {"id": uuid.uuid5(uuid.NAMESPACE_URL, state).hex[:12], "job_type": "summary"}
    tracker = Tracker(logger, sweep.folder, name=f"summary of {name}", group=name, **details)
    tracker.send(lambda wandb: _panels(wandb, sweep))
    tracker.finish(sweep.runs["status"].value_counts().add_prefix("jobs/").to_dict())


def _panels(wandb: Any, sweep: Sweep) -> dict[str, Any]:
    tables = {"results": main_table(sweep)}
    if choices := choose(sweep):
        tables["best settings"] = best_table(sweep, choices)
    panels = {key: wandb.Table(columns=t.header, data=t.rows) for key, t in tables.items()}
    return panels | (_scatters if sweep.is_search else _curves)(wandb, sweep)


def _curves(wandb: Any, sweep: Sweep) -> dict[str, Any]:
    panels = {}
    metrics = [*sweep.validation_metrics, *scores(sweep), "final/kl", "best/test_size_error"]
    for metric in filter(sweep.has, metrics):
        for x, others in sweep.swept_numbers().items():
            runs = sweep.ok.dropna(subset=[x, metric])
            lines = {
                " ".join(names) or title(metric): part.groupby(x)[metric].mean()
                for names, part in groups(runs, [*sweep.varying(DATA), *others])
            }
            panels[f"{metric} against {x}"] = wandb.plot.line_series(
                xs=[line.index.tolist() for line in lines.values()],
                ys=[line.tolist() for line in lines.values()],
                keys=list(lines),
                title=f"{title(metric)} against {x}",
                xname=x,
            )
    return panels


def _scatters(wandb: Any, sweep: Sweep) -> dict[str, Any]:
    """A point a trial."""
    panels, keys = {}, [DATA, MODEL, *sweep.settings]
    for metric in sweep.validation_metrics:
        trials = sweep.ok.groupby(keys, dropna=False)[metric].mean().reset_index()
        for x in (key for key in sweep.settings if is_number(trials[key])):
            points = trials[[DATA, MODEL, x, metric]].dropna().to_numpy().tolist()
            # W&B would read a dot in a column's name as a path.
            columns = [DATA, MODEL, x.replace(".", " "), title(metric)]
            panels[f"{metric} against {x}"] = wandb.plot.scatter(
                wandb.Table(columns, points), *columns[2:], title=f"{title(metric)} against {x}"
            )
    return panels
