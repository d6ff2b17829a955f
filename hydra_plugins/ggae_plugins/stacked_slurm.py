"""`hydra/launcher=stacked_slurm`: one SLURM array task for each stack of jobs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher

from hydra_plugins.ggae_plugins.stacked import stacks_of


class StackedSlurmLauncher(SlurmLauncher):
    """Hands submitit a stack's folders in the place of one job's overrides."""

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Any:
        stacks = stacks_of(self.config, job_overrides)
        tasks = [[str(job.folder) for job in stack.jobs] for stack in stacks]
        return super().launch(tasks, initial_job_idx)

    def __call__(self, folders: list[str], *_: Any) -> None:
        from ggae.runs.fit import run_in_sweep
        from ggae.runs.process import tune_process
        from ggae.runs.sweep import jobs_in

        tune_process()
        run_in_sweep(jobs_in(Path(folders[0]).parent, [Path(folder).name for folder in folders]))
