"""`hydra/launcher=stacked_slurm`: one SLURM array task for each stack of jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra_plugins.hydra_submitit_launcher.config import SlurmQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher

from hydra_plugins.ggae_plugins.stacked import OTHER_SWEEPER


@dataclass
class StackedSlurmConf(SlurmQueueConf):
    _target_: str = "hydra_plugins.ggae_plugins.stacked_slurm.StackedSlurmLauncher"
    max_num_timeout: int = 20
    wait: bool = True  # false: submit and return


ConfigStore.instance().store("stacked_slurm", StackedSlurmConf, "hydra/launcher", provider="ggae")


class StackedSlurmLauncher(SlurmLauncher):
    """Holds the settings, with which `ggae.runs.launch` submits."""

    runs_stacks = True

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Any:
        from ggae.errors import InputError

        raise InputError(OTHER_SWEEPER)
