"""The W&B run that sums up a sweep: its results table, and curves against what was swept."""

import uuid
from collections.abc import Mapping
from typing import Any

from ggae.report.collect import Sweep
from ggae.report.tables import groups, main_table
from ggae.runs.tracking import Tracker

_CURVES = ("best/test_auc", "final/kl", "best/test_f1", "best/test_size_error")


def publish(sweep: Sweep, logger: Mapping[str, Any]) -> None:
    name = sweep.folder.name
    # One id for each state of the sweep, because W&B appends to a run and never rewrites it.
    state = f"{sweep.folder} {sweep.runs.to_json()}"
    details = {"id": uuid.uuid5(uuid.NAMESPACE_URL, state).hex[:12], "job_type": "summary"}
    tracker = Tracker(logger, sweep.folder, name=f"summary of {name}", group=name, **details)
    tracker.send(lambda wandb: _panels(wandb, sweep))
    tracker.finish(sweep.runs["status"].value_counts().add_prefix("jobs/").to_dict())


def _panels(wandb: Any, sweep: Sweep) -> dict[str, Any]:
    table = main_table(sweep)
    panels = {"results": wandb.Table(columns=table.header, data=table.rows)}
    for metric in filter(sweep.has, _CURVES):
        for x, others in sweep.axes():
            runs = sweep.ok.dropna(subset=[x, metric])
            lines = {
                " ".join(names) or metric: part.groupby(x)[metric].mean()
                for names, part in groups(runs, others)
            }
            panels[f"{metric} against {x}"] = wandb.plot.line_series(
                xs=[line.index.tolist() for line in lines.values()],
                ys=[line.tolist() for line in lines.values()],
                keys=list(lines),
                title=f"{metric} against {x}",
                xname=x,
            )
    return panels
