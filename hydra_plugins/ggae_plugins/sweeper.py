"""The default sweeper: Hydra's grid, checked first, and run only where it is not done."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser

if TYPE_CHECKING:
    from ggae.runs.job import Job


class ResumableSweeper(BasicSweeper):
    def __init__(self, params: dict[str, str] | None = None) -> None:
        super().__init__(max_batch_size=None, params=params)

    @property
    def folder(self) -> Path:
        assert self.config
        return Path(str(self.config.hydra.sweep.dir)).absolute()

    def sweep(self, arguments: list[str]) -> Any:
        assert self.hydra_context
        parser = OverridesParser.create(self.hydra_context.config_loader)
        (grid,) = self.split_arguments(
            parser.parse_overrides(self._parse_config() + arguments), None
        )
        jobs = self.jobs(grid)  # a bad config is refused here, before torch is imported
        self.warm_up()
        from ggae.commands.sweep import run_sweep

        run_sweep(self.folder, jobs, self.launcher)

    def warm_up(self) -> None:
        if start_early := getattr(self.launcher, "warm_up", None):
            start_early()

    def jobs(self, grid: Sequence[Sequence[str]]) -> list["Job"]:
        """A job, as yet without a folder of its own, for each list of overrides."""
        from ggae.runs.compose import compose_jobs
        from ggae.runs.job import Job

        assert self.config and self.hydra_context
        configs = compose_jobs(self.hydra_context.config_loader, self.config, grid)
        folder = self.folder
        return [Job(config, folder, list(job)) for config, job in zip(configs, grid, strict=True)]

    def run(self, wanted: Sequence["Job"]) -> list["Job"]:
        """Bring each to its result, and return it with its folder."""
        from ggae.commands.sweep import run_jobs

        return run_jobs(self.folder, wanted, self.launcher)
