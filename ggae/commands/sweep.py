"""`train.py -m`: check every job, launch those that are not done, and sum up."""

import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ggae.commands.terminal import command_on, resume_note, say, show_files, show_table
from ggae.errors import InputError
from ggae.metrics import notes_on
from ggae.report.answer import answers, headline, main_table
from ggae.report.collect import collect
from ggae.report.dashboard import publish
from ggae.runs import fit
from ggae.runs.build import build_data, build_trainer, is_distributed
from ggae.runs.checks import check_all, check_gpus
from ggae.runs.folder import warn_of_changed_code
from ggae.runs.identity import DataKey
from ggae.runs.job import Job
from ggae.runs.launch import is_slurm, launch, waits
from ggae.runs.logs import set_up_logging
from ggae.runs.signals import Interrupted
from ggae.runs.slurm import in_queue, with_a_device_a_task
from ggae.runs.slurm_queue import SlurmError
from ggae.runs.state import states
from ggae.runs.sweep import register
from ggae.runs.tracking import send_unsent, wait_for_uploads
from ggae.runs.wandb_files import Outage

log = logging.getLogger(__name__)


def run_sweep(folder: Path, wanted: Sequence[Job], launcher: Any) -> None:
    """`launcher` is one of Hydra's."""
    set_up_logging()
    if any(job.config["prepare"] for job in wanted):
        check_all([job.config for job in wanted])
        for job in {_key(job, "dataset", "model", "split", "seed"): job for job in wanted}.values():
            fit.prepare(job)
        log.info("The data is ready.")
        return
    Outage(folder).forget()
    jobs = run_jobs(folder, wanted, launcher)
    if waits(launcher) or not in_queue(folder, jobs):
        sum_up(folder, jobs)
    else:
        say(f"To see how far it has got: {command_on(folder)}")


def run_jobs(folder: Path, wanted: Sequence[Job], launcher: Any) -> list[Job]:
    """Check, register and launch. Returns the sweep's job for each of `wanted`, failed or not."""
    set_up_logging()
    wanted = check_jobs(wanted, launcher)
    sources = {_source(job): job for job in wanted}
    keys = {source: DataKey.of(build_data(job.config)) for source, job in sources.items()}
    jobs = register(folder, [(job, keys[_source(job)]) for job in wanted])
    warn_of_changed_code(_distinct(jobs))
    try:
        launch(folder, _distinct(jobs), launcher)
    except (Interrupted, OSError, SlurmError) as stop:
        if isinstance(stop, Interrupted) and is_slurm(launcher):
            stop.add_note("What is in SLURM's queue goes on, and is not submitted again.")
        stop.add_note(resume_note("hydra.sweep.dir", folder))
        raise
    finally:
        wait_for_uploads()
    return jobs


def check_jobs(wanted: Sequence[Job], launcher: Any) -> list[Job]:
    """The same jobs; those of `trainer=ddp` with the devices that SLURM will give them."""
    check_all([job.config for job in wanted])
    if is_slurm(launcher):  # this machine's devices say nothing of a node's
        return [
            with_a_device_a_task(job, launcher.params) if is_distributed(job.config) else job
            for job in wanted
        ]
    if any(is_distributed(job.config) for job in wanted):
        raise InputError(
            "trainer=ddp is for single runs and SLURM's launchers, because here each process "
            "would repeat the sweep. With trainer=gpu a sweep spreads its jobs over the GPUs."
        )
    for job in {_key(job, "trainer", "callbacks"): job for job in wanted}.values():
        build_trainer(job.config)
    check_gpus(wanted)
    return list(wanted)


def sum_up(folder: Path, jobs: Sequence[Job]) -> None:
    """Show and publish the sweep's table. Exits with an error if one of `jobs` is not done."""
    jobs, sweep = _distinct(jobs), collect(folder)
    send_unsent(jobs)
    publish(sweep, jobs[0].config["logger"])
    show_table(main_table(sweep))
    say(*answers(sweep), *filter(None, [notes_on(headline(sweep)).strip()]))
    if cause := Outage(folder).cause():
        log.warning("%s Runs were recorded offline.", cause)
        Outage(folder).forget()
    show_files(folder)
    failed = [
        f"  {job.name}: {state.cause or 'It did not end.'}"
        for job, state in zip(jobs, states(folder, jobs), strict=True)
        if state.name != "done"
    ]
    if failed:
        say(f"{len(failed)} of {len(jobs)} jobs failed:", *failed)
        sys.exit(resume_note("hydra.sweep.dir", folder))


def _distinct(jobs: Sequence[Job]) -> list[Job]:
    return list({job.folder: job for job in jobs}.values())


def _source(job: Job) -> str:
    """Equal for jobs that have the same data. A split from files is part of the data."""
    from_files = job.config.get("split", {}).get("name") == "files"
    return _key(job, "dataset", "model", "split", *(["seed"] if from_files else []))


def _key(job: Job, *parts: str) -> str:
    return json.dumps([job.config.get(part) for part in parts])
