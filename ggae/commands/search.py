"""`hydra/sweeper=search`: rounds of trials, each a job for each seed, and then the best command."""

import logging
import shlex
from collections.abc import Sequence
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING

from filelock import FileLock
from hydra.core.override_parser.types import Override
from pydantic import PositiveInt

from ggae.commands.sweep import check_jobs, run_sweep, sum_up
from ggae.commands.terminal import command, say
from ggae.errors import InputError
from ggae.metrics import merit, title, validation_metric
from ggae.report.choice import arguments, choose
from ggae.report.collect import collect
from ggae.runs.build import build_data
from ggae.runs.checks import check
from ggae.runs.compose import hydras_errors
from ggae.runs.folder import read_result
from ggae.runs.job import Job, setting
from ggae.runs.launch import waits
from ggae.runs.logs import set_up_logging
from ggae.runs.settings import valid
from ggae.runs.state import states
from ggae.runs.wandb_files import Outage
from ggae.search.space import Point, Space, words
from ggae.search.study import Study, Trial, load_studies, save_studies

if TYPE_CHECKING:
    from hydra_plugins.ggae_plugins.search import SearchSweeper

log = logging.getLogger(__name__)

Round = list[tuple[Study, Trial]]


def run_search(sweeper: "SearchSweeper", overrides: Sequence[Override]) -> None:
    set_up_logging()
    wanted = valid("hydra.sweeper.trials", sweeper.trials, PositiveInt)
    parallel = valid("hydra.sweeper.parallel", sweeper.parallel, PositiveInt)
    if not waits(sweeper.launcher):
        raise InputError("A search proposes trials from earlier results, so it needs wait=true.")
    space, folder = Space.of(overrides), sweeper.folder
    edges = [
        sweeper.jobs([job for point in space.edges() for job in space.jobs(problem, point)])
        for problem in space.problems()
    ]
    every_edge = [job for jobs in edges for job in jobs]
    if any(job.config["prepare"] for job in every_edge):
        return run_sweep(folder, every_edge, sweeper.launcher)
    check_jobs(every_edge, sweeper.launcher)
    for jobs in edges:
        if all(map(_refusal, jobs)):  # so the fault is in the data, or in a fixed setting
            raise InputError(_refusal(jobs[0]))

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".search.lock"):  # a second copy of the command waits here
        Outage(folder).forget()
        studies = load_studies(folder, space)
        defaults = [_defaults(sweeper, study) for study in studies]
        # What is known runs first: that reads its scores, and ends or retries what is not done.
        _run(sweeper, [(study, trial) for study in studies for trial in study.trials])
        while new := [
            (study, trial)
            for study, start in zip(studies, defaults, strict=True)
            for trial in study.propose(min(parallel, wanted - len(study.trials)), start)
        ]:
            save_studies(folder, studies)
            _run(sweeper, new)
            for study in studies:
                _show_progress(study, wanted, is_named=len(studies) > 1)
    _finish(sweeper, studies, wanted)


def _defaults(sweeper: "SearchSweeper", study: Study) -> Point:
    """The values that the searched keys have when they are left out, if the space holds them."""
    try:
        with hydras_errors():
            (job,) = sweeper.jobs(study.space.jobs(study.problem, {})[:1])
    except InputError:  # without them the config is not complete
        return {}
    return study.space.nearest({key: setting(job, key) for key in study.space.keys})


def _refusal(job: Job) -> str | None:
    """Why a job cannot even start. Settings that are right one by one may clash."""
    try:
        check(job.config)
        build_data(job.config)
    except InputError as error:
        return str(error)
    return None


def _run(sweeper: "SearchSweeper", trials: Round) -> None:
    """Give each trial its jobs, and its merit or its failure."""
    grids = [study.space.jobs(study.problem, trial.point) for study, trial in trials]
    composed = iter(sweeper.jobs([job for grid in grids for job in grid]))
    accepted = []
    for (_, trial), grid in zip(trials, grids, strict=True):
        trial.jobs = list(islice(composed, len(grid)))
        trial.failure = _refusal(trial.jobs[0])
        if trial.failure:
            trial.jobs = []
        else:
            accepted.append(trial)
    if accepted:
        ended = iter(sweeper.run([job for trial in accepted for job in trial.jobs]))
        for trial in accepted:
            trial.jobs = list(islice(ended, len(trial.jobs)))
            _score(trial)


def _score(trial: Trial) -> None:
    """The only place where a search reads a result. One failed seed fails the trial."""
    metric = validation_metric(trial.jobs[0].config)
    results = [read_result(job.folder) or {"metrics": {}} for job in trial.jobs]
    scores = [result["metrics"].get(metric) for result in results]
    if None not in scores:
        trial.merit = merit(metric, fmean(scores))
        return
    job = trial.jobs[scores.index(None)]
    (state,) = states(job.folder.parent, [job])
    lacks = f"It has no {metric}." if state.name == "done" else "It did not end."
    trial.failure = state.cause or lacks


def _show_progress(study: Study, wanted: int, is_named: bool) -> None:
    line = f"{f'{study.name}: ' * is_named}{len(study.trials)} of {wanted} trials."
    if not (best := max(study.trials, key=lambda trial: trial.merit)).failure:
        metric = validation_metric(best.jobs[0].config)
        line += f" {title(metric)} {merit(metric, best.merit):.4f} with {_name(best)}"
    log.info("%s", line)


def _finish(sweeper: "SearchSweeper", studies: Sequence[Study], wanted: int) -> None:
    trials = [trial for study in studies for trial in study.trials]
    if scored := [job for trial in trials if not trial.failure for job in trial.jobs]:
        sum_up(sweeper.folder, scored)
    if failed := [f"  {_name(trial)}: {trial.failure}" for trial in trials if trial.failure]:
        say(f"{len(failed)} of {len(trials)} trials failed:", *failed)
    if any(len(study.trials) < wanted for study in studies):
        say(f"The search has tried all {len(studies[0].trials)} settings that it was given.")
    if scored:
        sweep = collect(sweeper.folder)
        lines = (f"  {command('train')} {shlex.join(arguments(c, sweep))}" for c in choose(sweep))
        say("To run the best settings:", *lines)
    for study in studies:
        if all(trial.failure for trial in study.trials):
            raise InputError(f"Every trial failed{f' for {study.name}' * (len(studies) > 1)}.")


def _name(trial: Trial) -> str:
    return " ".join(words(trial.point)) or "the given settings"
