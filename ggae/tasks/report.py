"""`task=report`: the page, tables and figures of a sweep or of one run."""

from ggae.errors import InputError
from ggae.report.answer import answers, main_table
from ggae.report.collect import collect
from ggae.report.page import PAGE
from ggae.report.sweep_page import write_sweep_report
from ggae.tasks.request import Outcome, Request


def report(request: Request) -> Outcome:
    if (request.folder / "result.json").exists():
        raise InputError(f"{request.folder} is one run. A report is made of a sweep's folder.")
    sweep = collect(request.folder)
    out = request.output("report", "")
    write_sweep_report(sweep, out)
    return Outcome("\n".join([*answers(sweep), f"Wrote {out / PAGE}"]), main_table(sweep))
