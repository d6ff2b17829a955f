"""`task=score`: a run's metrics, computed again from its checkpoints."""

from ggae.report.tables import metric_table
from ggae.runs.folder import write_json
from ggae.runs.restore import load
from ggae.tasks.request import Outcome, Request


def score(request: Request) -> Outcome:
    out = request.out and request.output("", ".json")
    metrics = {
        f"{name}/{what}": value
        for name in request.model.scored
        for what, value in load(request.run, name).score(request.data).items()
    }
    table = metric_table(str(request.run), metrics)
    if out:
        write_json(out, {"metrics": {name: v for name, v in metrics.items() if v == v}})
    return Outcome(f"Wrote {out}" if out else "", table)
