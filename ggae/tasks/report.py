"""`task=report`: a sweep's tables, figures and page."""

from ggae.errors import InputError
from ggae.report.collect import collect
from ggae.report.tables import main_table
from ggae.report.write import write_report
from ggae.tasks.request import Outcome, Request


def report(request: Request) -> Outcome:
    if (request.folder / "result.json").exists():
        raise InputError(f"{request.folder} is one run. A report is made of a sweep's folder.")
    sweep = collect(request.folder)
    out = request.output("report", "")
    write_report(sweep, out)
    return Outcome(f"Wrote {out / 'report.html'}", main_table(sweep))
