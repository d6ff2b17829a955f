"""The default sweeper: Hydra's grid, checked first, and run only where it is not done."""

from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher


class ResumableSweeper(BasicSweeper):
    def __init__(self, params: dict[str, str] | None = None) -> None:
        super().__init__(max_batch_size=None, params=params)

    def sweep(self, arguments: list[str]) -> Any:
        from ggae.commands.sweep import run_sweep
        from ggae.runs.compose import compose_jobs
        from ggae.runs.job import Job

        assert self.config and self.launcher and self.hydra_context
        loader, launcher = self.hydra_context.config_loader, self.launcher
        overrides = OverridesParser.create(loader).parse_overrides(self._parse_config() + arguments)
        (grid,) = self.split_arguments(overrides, None)
        folder = Path(self.config.hydra.sweep.dir).absolute()
        configs = compose_jobs(loader, self.config, grid)

        def launch(jobs: list[Job]) -> None:
            launcher.launch(
                [[*j.overrides, f"hydra.sweep.subdir='{j.folder.name}'"] for j in jobs], 0
            )

        wanted = [Job(config, folder, job) for config, job in zip(configs, grid, strict=True)]
        run_sweep(folder, wanted, launch, is_local=not isinstance(launcher, SlurmLauncher))
