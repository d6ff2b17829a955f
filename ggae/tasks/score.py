"""`task=score`: `Run.score`, on the terminal or as JSON."""

import math

from ggae.report.tables import metric_table
from ggae.runs.folder import write_json
from ggae.tasks.request import Outcome, Request


def score(request: Request) -> Outcome:
    out = request.out and request.output("", ".json")
    metrics = request.run.score()
    if out:
        write_json(out, {"metrics": {name: v for name, v in metrics.items() if math.isfinite(v)}})
    return Outcome(f"Wrote {out}" if out else "", metric_table(str(request.folder), metrics))
