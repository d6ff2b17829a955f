"""The SLURM task that each job of a sweep was given to, and what has become of it."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ggae.errors import InputError
from ggae.runs.folder import read_json, write_json

_FILE = ".submitit/tasks.json"
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED")
_ENDED_BY_THE_CLUSTER = ("NODE_FAIL", "BOOT_FAIL", "DEADLINE", "REVOKED")


class Task(NamedTuple):
    id: str
    log: str
    state: str = ""  # SLURM's word; it forgets a task some minutes after its end

    @property
    def is_active(self) -> bool:
        return self.state not in ("", *_ENDED, *_ENDED_BY_THE_CLUSTER)


class SlurmError(InputError):
    """One of SLURM's commands failed, as they do while its controller is busy."""


def tasks_of(sweep: Path) -> dict[str, Task]:
    """By the name of a job's folder. It needs no accounting database, unlike `sacct`."""
    stored = _stored(sweep)
    if not stored or not shutil.which("squeue"):
        return {}
    users = ",".join({task["user"] for task in stored.values()})
    flags = ["--noheader", "--all", "--array", "--states=all", "--format=%i %T", f"--user={users}"]
    states = dict(line.split() for line in ask_slurm("squeue", *flags).splitlines())
    return {
        name: Task(task["id"], task["log"], states.get(task["id"], ""))
        for name, task in stored.items()
    }


def remember(sweep: Path, tasks: Mapping[str, Task | None]) -> None:
    """None stands for a job that is no task's any more. The caller holds the sweep's lock."""
    before = _stored(sweep)
    after = {name: task for name, task in before.items() if name not in tasks}
    for name, task in tasks.items():
        if task:
            after[name] = {"id": task.id, "log": task.log, "user": str(os.getuid())}
    if after != before:
        write_json(sweep / _FILE, {"sweep": str(sweep.resolve()), "tasks": after})


def ask_slurm(*command: str) -> str:
    unfiltered = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    answer = subprocess.run(command, env=unfiltered, capture_output=True, text=True)
    if answer.returncode:
        raise SlurmError(f"{command[0]} failed: {answer.stderr.strip()}")
    return answer.stdout


def _stored(sweep: Path) -> dict[str, Any]:
    """The tasks of a sweep that was copied work on the original."""
    if not (sweep / _FILE).exists():
        return {}
    stored = read_json(sweep / _FILE)
    return stored["tasks"] if stored["sweep"] == str(sweep.resolve()) else {}
