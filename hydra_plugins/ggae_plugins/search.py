"""`hydra/sweeper=search`: Optuna proposes the settings, and the jobs run as a grid's do."""

from importlib.util import find_spec
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser

from hydra_plugins.ggae_plugins.sweeper import ResumableSweeper


class SearchSweeper(ResumableSweeper):
    def __init__(self, trials: int, parallel: int, params: dict[str, str] | None = None) -> None:
        super().__init__(params)
        self.trials, self.parallel = trials, parallel

    def sweep(self, arguments: list[str]) -> Any:
        from ggae.errors import InputError

        if not find_spec("optuna"):
            raise InputError('The search needs Optuna. In ggae\'s folder: pip install ".[search]"')
        self.warm_up()
        from ggae.commands.search import run_search

        assert self.hydra_context
        parser = OverridesParser.create(self.hydra_context.config_loader)
        run_search(self, parser.parse_overrides(self._parse_config() + arguments))
