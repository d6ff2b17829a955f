"""Submit groups of jobs to SLURM as job arrays, and wait for them.

A task imports this module before it can take SLURM's signals, so torch is imported later.
"""

import io
import logging
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import submitit
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf

from ggae.errors import InputError
from ggae.progress import progress_bar
from ggae.runs.job import Job
from ggae.runs.process import tune_process
from ggae.runs.signals import postponing_stops
from ggae.runs.slurm_queue import SlurmError, Task, ask_slurm, remember, tasks_of

log = logging.getLogger(__name__)

FIRST_POLL_SECONDS, LAST_POLL_SECONDS = 1, 30


class StackTask(submitit.helpers.Checkpointable):
    """Runs on a node. After a time-out it is queued again, and its jobs resume."""

    def __call__(self, sweep: Path, folders: list[str]) -> None:
        tune_process()
        from ggae.runs.fit import run_in_sweep
        from ggae.runs.sweep import jobs_in

        run_in_sweep(jobs_in(sweep, folders))


def with_a_device_a_task(job: Job, settings: Mapping[str, Any]) -> Job:
    """A `trainer=ddp` job on the tasks that the launcher asks for: SLURM starts its processes."""
    tasks, nodes, trainer = settings["tasks_per_node"], settings["nodes"], job.config["trainer"]
    devices = tasks if trainer["devices"] in ("auto", -1) else trainer["devices"]
    count = len(devices) if isinstance(devices, list) else devices
    num_nodes = trainer.get("num_nodes", nodes)
    if (count, num_nodes) != (tasks, nodes):
        raise InputError(
            "Under SLURM each device needs a task of its own. This trainer takes "
            f"hydra.launcher.tasks_per_node={count} hydra.launcher.nodes={num_nodes}."
        )
    if tasks * nodes == 1:
        raise InputError(
            "For trainer=ddp, set hydra.launcher.tasks_per_node to the devices of one node, "
            "and hydra.launcher.nodes to the number of nodes."
        )
    placed = trainer | {"devices": devices, "num_nodes": nodes}
    return replace(job, config=job.config | {"trainer": placed})


def submit(
    sweep: Path,
    settings: Mapping[str, Any],
    function: Callable[..., Any],
    calls: Sequence[tuple[Sequence[Job], tuple[Any, ...]]],
) -> None:
    """A task for each of `calls`: the jobs that it runs, and the arguments of `function`."""
    if not all(map(shutil.which, ("sbatch", "srun", "squeue", "scontrol"))):
        raise InputError("This launcher needs SLURM's commands, such as sbatch, and finds none.")
    executor, size = _executor(settings), _max_array_size()
    for start in range(0, len(calls), size):
        groups, arguments = zip(*calls[start : start + size], strict=True)
        with postponing_stops():  # a task that is not remembered would be submitted again
            try:
                with redirect_stderr(io.StringIO()):  # submitit prints the message, and raises it
                    submitted = executor.map_array(function, *zip(*arguments, strict=True))
            except submitit.core.utils.FailedJobError as error:
                earlier = f"\n{start} of {len(calls)} tasks are in the queue." if start else ""
                raise SlurmError(f"SLURM refused the submission.\n{error}{earlier}") from error
            tasks = [Task(task.job_id, str(task.paths.stderr)) for task in submitted]
            pairs = zip(groups, tasks, strict=True)
            remember(sweep, {job.folder.name: task for jobs, task in pairs for job in jobs})


def wait_for(sweep: Path, jobs: Sequence[Job]) -> None:
    """Until no task of these jobs is in the queue, however each of them ends."""
    pause, has_warned = float(FIRST_POLL_SECONDS), False
    with progress_bar("Jobs", len(jobs)) as update:
        while True:
            try:
                left = in_queue(sweep, jobs)
            except SlurmError as error:
                if not has_warned:
                    log.warning("%s\nStill waiting.", error)
                has_warned = True
            else:
                if not left:
                    return
                update(len(jobs) - len(left))
            time.sleep(pause)
            pause = min(pause * 1.05, LAST_POLL_SECONDS)


def in_queue(sweep: Path, jobs: Sequence[Job]) -> list[Job]:
    active = {name for name, task in tasks_of(sweep).items() if task.is_active}
    return [job for job in jobs if job.folder.name in active]


def _executor(settings: Mapping[str, Any]) -> submitit.AutoExecutor:
    """From the keys of Hydra's launcher. submitit wants SLURM's own with a prefix."""
    given = {key: value for key, value in settings.items() if key != "wait"}
    executor = submitit.AutoExecutor(
        given.pop("submitit_folder"), "slurm", slurm_max_num_timeout=given.pop("max_num_timeout")
    )
    # A node cannot reach this process's W&B service, and no process of a job can go on alone.
    given["setup"] = ["unset WANDB_SERVICE", *(given["setup"] or [])]
    given["srun_args"] = ["--kill-on-bad-exit=1", *given.get("srun_args", [])]
    common = {field.name for field in fields(BaseQueueConf)}
    try:
        executor.update_parameters(
            **{key if key in common else f"slurm_{key}": value for key, value in given.items()}
        )
    except (NameError, ValueError) as error:  # submitit's errors for a key that it does not know
        raise InputError(f"hydra.launcher: {error}") from error
    return executor


def _max_array_size() -> int:
    """A limit of 0 means no arrays, and submitit sends a single task as a plain job."""
    config = ask_slurm("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks) *= *(\d+)", config)
    return max(min(map(int, limits), default=1), 1)
