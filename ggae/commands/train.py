"""`train.py` for one job: a single run, or a job that one of Hydra's launchers started."""

import sys

from ggae.commands.terminal import resume_note, say, show_files, show_table
from ggae.report.tables import metric_table
from ggae.runs import fit
from ggae.runs.catalogue import outside_modules
from ggae.runs.folder import RECORD, read_json
from ggae.runs.job import Job, title
from ggae.runs.logs import set_up_logging
from ggae.runs.run import Run
from ggae.runs.signals import Interrupted
from ggae.runs.sweep import MANIFEST, jobs_in
from ggae.runs.verdict import verdict


def train_one(job: Job, launcher: str | None) -> None:
    """`launcher` names the one that started this job, if it is part of a multirun."""
    set_up_logging()
    folder = job.folder
    if launcher and (folder.parent / MANIFEST).exists():
        is_sweeps_process = launcher == "basic"
        fit.run_in_sweep(jobs_in(folder.parent, [folder.name]), wait=not is_sweeps_process)
        return
    try:
        fit.run_alone(job)
    except (Interrupted, OSError) as stop:
        if isinstance(stop, Interrupted) or (folder / RECORD).exists():
            stop.add_note(resume_note("hydra.run.dir", folder))
        raise
    if not job.config["prepare"] and not fit.rank(job):
        result = read_json(folder / "result.json")
        if result["error"]:
            sys.exit(f"The run failed. {result['error']}\nIts log is {folder / 'train.log'}")
        show_table(metric_table(title(job, []), result["metrics"]))
        if job.config["dataset"]["level"] == "node":
            say(*verdict(Run(folder, trust=outside_modules(job.config))))
        show_files(folder)
