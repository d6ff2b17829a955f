"""`task=report`: the page, tables and figures of a sweep or of one run."""

from ggae.report.answer import answers, main_table
from ggae.report.collect import collect
from ggae.report.page import PAGE
from ggae.report.run_page import write_run_report
from ggae.report.sweep_page import write_sweep_report
from ggae.tasks.request import Outcome, Request


def report(request: Request) -> Outcome:
    if any((request.folder / file).exists() for file in ("result.json", "last.ckpt")):
        run = request.run
        out = request.output("report", "")
        write_run_report(run, out)
        return Outcome(f"Wrote {out / PAGE}")
    sweep = collect(request.folder)
    out = request.output("report", "")
    write_sweep_report(sweep, out)
    return Outcome("\n".join([*answers(sweep), f"Wrote {out / PAGE}"]), main_table(sweep))
