"""`hydra/launcher=stacked`: jobs that differ only in their penalty train as one model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

OTHER_SWEEPER = "With another sweeper, use hydra/launcher=basic, joblib or submitit_slurm."


def stacks_of(config: DictConfig, job_overrides: Sequence[Sequence[str]]) -> list[Any]:
    """The sweeper has listed the jobs already, and ends each one's overrides with its folder."""
    from ggae.errors import InputError
    from ggae.runs.stacks import count_workers, make_stacks
    from ggae.runs.sweep import jobs_in

    if not all(job and job[-1].startswith("hydra.sweep.subdir='") for job in job_overrides):
        raise InputError(OTHER_SWEEPER)
    folders = [job[-1].split("'")[1] for job in job_overrides]
    jobs = jobs_in(Path(str(config.hydra.sweep.dir)).absolute(), folders)
    return make_stacks(jobs, count_workers(jobs))


class StackedLauncher(Launcher):
    def __init__(self) -> None:
        self.config = DictConfig({})

    def setup(self, *, hydra_context: Any, task_function: Any, config: DictConfig) -> None:
        self.config = config

    def warm_up(self) -> None:
        from ggae.runs.workers import warm_up

        warm_up()

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[Any]:
        from ggae.runs.workers import run_stacks

        run_stacks(stacks_of(self.config, job_overrides))
        return []  # results are read from the run folders
