"""`train.py -m`: check every job, launch those that are not done, and sum up."""

import json
import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ggae.commands.terminal import resume_note, say, show_files, show_table
from ggae.errors import InputError
from ggae.report.answer import answers, main_table
from ggae.report.collect import collect
from ggae.report.dashboard import publish
from ggae.runs import fit
from ggae.runs.build import build_data, build_trainer, is_distributed
from ggae.runs.checks import check_all
from ggae.runs.folder import is_finished, read_result, warn_of_changed_code
from ggae.runs.identity import DataKey
from ggae.runs.job import Job
from ggae.runs.logs import set_up_logging
from ggae.runs.signals import Interrupted
from ggae.runs.sweep import register

log = logging.getLogger(__name__)


def run_sweep(
    folder: Path, wanted: Sequence[Job], launch: Callable[[list[Job]], None], is_local: bool
) -> None:
    set_up_logging()
    check_all([job.config for job in wanted])
    for job in wanted:
        if is_distributed(job.config):
            raise InputError(
                "trainer=ddp is for single runs, because each process would repeat the sweep. "
                "With trainer=gpu a sweep spreads its jobs over the GPUs."
            )
    if wanted[0].config["prepare"]:
        for job in {_key(job, "dataset", "model", "seed"): job for job in wanted}.values():
            fit.prepare(job)
        log.info("The data is ready.")
        return
    if is_local:
        for job in {_key(job, "trainer", "callbacks"): job for job in wanted}.values():
            build_trainer(job.config)
    sources = {_key(job, "dataset", "model"): job for job in wanted}
    keys = {source: DataKey.of(build_data(job.config)) for source, job in sources.items()}
    jobs = register(folder, [(job, keys[_key(job, "dataset", "model")]) for job in wanted])
    warn_of_changed_code(jobs)
    to_do = [job for job in jobs if not is_finished(job.folder)]
    log.info(
        "%d jobs to run, %d finished already, in %s", len(to_do), len(jobs) - len(to_do), folder
    )
    try:
        if to_do:
            launch(to_do)
    except Interrupted as stop:
        stop.add_note(resume_note("hydra.sweep.dir", folder))
        raise
    except InputError:
        raise
    except Exception as error:  # each launcher has its own errors for a job that died
        log.warning("The launcher stopped: %s", error)
    _sum_up(folder, jobs)


def _sum_up(folder: Path, jobs: Sequence[Job]) -> None:
    sweep = collect(folder)
    table = main_table(sweep)
    show_table(table)
    say(*answers(sweep))
    publish(sweep, jobs[0].config["logger"])
    show_files(folder)
    results = [(job, read_result(job.folder) or {"error": "It did not end."}) for job in jobs]
    if failed := [f"  {job.name}: {result['error']}" for job, result in results if result["error"]]:
        say(f"{len(failed)} of {len(jobs)} jobs failed:", *failed)
        sys.exit(resume_note("hydra.sweep.dir", folder))


def _key(job: Job, *parts: str) -> str:
    return json.dumps([job.config[part] for part in parts])
