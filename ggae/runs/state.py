"""How far a job has got, by its folder and by SLURM's queue."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ggae.errors import InputError
from ggae.runs.compose import override
from ggae.runs.folder import LOCK, RECORD, RUN_FILES, read_result
from ggae.runs.job import Job
from ggae.runs.slurm_queue import Task, tasks_of
from ggae.runs.sweep import MANIFEST

NAMES = ("queued", "running", "done", "failed", "interrupted", "not started")


class State(NamedTuple):
    name: str
    cause: str = ""  # of a failure


def states(sweep: Path, jobs: Sequence[Job]) -> list[State]:
    tasks = tasks_of(sweep)  # first, because a task writes its results before it leaves the queue
    return [state(job.folder, tasks.get(job.folder.name)) for job in jobs]


def state(folder: Path, task: Task | None = None) -> State:
    result = read_result(folder)
    if result and result["status"] == "ok":
        return State("done")
    if task and task.is_active:
        return State("running" if task.state == "RUNNING" else "queued")
    if result:
        return State("failed", result["error"])
    if _is_locked(folder):
        return State("running")
    if task:
        ending = f"ended as {task.state}" if task.state else "left the queue"
        where = f"Its log is {task.log}" if Path(task.log).exists() else "It wrote no log."
        return State("failed", f"SLURM task {task.id} {ending}. {where}")
    has_begun = any((folder / name).exists() for name in ("train.log", *RUN_FILES))
    return State("interrupted" if has_begun else "not started")


def check_finished(folder: Path) -> None:
    """Refuse a run that has no result to show, and say how to get one."""
    if not any((folder / name).exists() for name in (RECORD, "result.json", "last.ckpt")):
        is_sweep = (folder / MANIFEST).exists()
        what = "a sweep; choose one of its folders" if is_sweep else "no run"
        raise InputError(f"{folder} is {what}.")
    if state(folder).name == "done":
        return
    found = state(folder, tasks_of(folder.absolute().parent).get(folder.absolute().name))
    if found.name in ("queued", "running"):
        raise InputError(f"{folder} is still {found.name}. Try again when it has finished.")
    if found.name == "failed":
        raise InputError(f"{folder} failed: {found.cause}\nTo try again, {how_to_repeat(folder)}")
    if (folder / "result.json").exists():
        raise InputError(f"{folder / 'result.json'} is damaged. {how_to_repair(folder)}")
    what = "was interrupted" if found.name == "interrupted" else "has not started"
    raise InputError(f"{folder} {what}. To go on, {how_to_repeat(folder)}")


def how_to_repair(folder: Path) -> str:
    return f"To repair it, {how_to_repeat(folder)}"


def how_to_repeat(folder: Path) -> str:
    parent = folder.absolute().parent
    if (parent / MANIFEST).exists():
        return f"repeat its sweep's command with {_word('hydra.sweep.dir', parent)}"
    return f"repeat its command with {_word('hydra.run.dir', folder)} (out= in ggae.fit)."


def _word(key: str, folder: Path) -> str:
    return shlex.quote(override(key, str(folder)))


def _is_locked(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with FileLock(folder / LOCK, timeout=0):
            return False
    except OSError as error:  # a folder that we may only read does not tell
        return isinstance(error, Timeout)
