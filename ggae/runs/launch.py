"""Hand a sweep's jobs to one of Hydra's launchers: those that are neither done nor in a queue."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.core.singleton import Singleton

from ggae.errors import InputError
from ggae.runs import slurm
from ggae.runs.folder import LOCK, is_finished
from ggae.runs.job import Job
from ggae.runs.repair import is_whole, warn_of_damage
from ggae.runs.settings import valid
from ggae.runs.slurm_queue import remember
from ggae.runs.stacks import make_stacks

log = logging.getLogger(__name__)


def is_slurm(launcher: Any) -> bool:
    """Not by its class, because Hydra executes a plugin's module more than once."""
    return getattr(launcher, "_EXECUTOR", None) == "slurm"


def waits(launcher: Any) -> bool:
    if not is_slurm(launcher):
        return True
    return valid("hydra.launcher.wait", launcher.params.get("wait", True), bool)


def launch(sweep: Path, jobs: Sequence[Job], launcher: Any) -> None:
    with FileLock(sweep / LOCK):  # or two commands at once would both submit
        queued = {job.folder for job in slurm.in_queue(sweep, jobs)}
        to_do = [job for job in jobs if job.folder not in queued and not is_whole(job)]
        finished = len(jobs) - len(to_do) - len(queued)
        also = f", {len(queued)} in SLURM's queue" if queued else ""
        log.info("%d jobs to run, %d finished already%s, in %s", len(to_do), finished, also, sweep)
        for job in to_do:
            if is_finished(job.folder):
                warn_of_damage(job)
            else:  # an earlier failure is not this try's
                (job.folder / "result.json").unlink(missing_ok=True)
        remember(sweep, dict.fromkeys(job.folder.name for job in to_do))
        if to_do and is_slurm(launcher):
            _submit(sweep, to_do, launcher)
    if to_do and not is_slurm(launcher):
        _run_here(to_do, launcher)
    if waits(launcher) and (queued or is_slurm(launcher)):
        slurm.wait_for(sweep, jobs)


def _run_here(jobs: Sequence[Job], launcher: Any) -> None:
    try:
        for returned in launcher.launch([_words(job) for job in jobs], 0):
            if isinstance(error := returned._return_value, Exception):
                raise error
    except (OSError, InputError):
        raise
    except Exception as error:  # each launcher has its own errors for a process that died
        left = sum(not is_finished(job.folder) for job in jobs)
        log.warning("The launcher stopped with %d jobs to go: %s", left, error)


def _submit(sweep: Path, jobs: Sequence[Job], launcher: Any) -> None:
    """In the place of the launcher's own `launch`, which gives up at the first task that fails."""
    if mode := launcher.config.hydra.sweep.get("mode"):
        sweep.chmod(int(str(mode), 8))
    if getattr(launcher, "runs_stacks", False):
        stacks = [stack.jobs for stack in make_stacks(jobs)]
        calls = [(stack, (sweep, [job.folder.name for job in stack])) for stack in stacks]
        slurm.submit(sweep, launcher.params, slurm.StackTask(), calls)
    else:
        hydra_state = Singleton.get_state()
        single = [
            ([job], (_words(job), "hydra.sweep.dir", number, "", hydra_state))
            for number, job in enumerate(jobs)
        ]
        slurm.submit(sweep, launcher.params, launcher, single)


def _words(job: Job) -> list[str]:
    return [*job.overrides, f"hydra.sweep.subdir='{job.folder.name}'"]
