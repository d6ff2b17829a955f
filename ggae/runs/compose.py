"""From Hydra's config objects to plain configs."""

from collections.abc import Sequence
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue

from ggae.errors import InputError
from ggae.runs.job import Config


def resolve(config: DictConfig, overrides: Sequence[str]) -> Config:
    keys = {override.partition("=")[0].lstrip("+") for override in overrides}
    if "arm" in config and keys & {"divergence", "q"}:
        raise InputError("An arm sets the divergence and q. Give either arm, or those two.")
    try:
        plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"This needs {error.full_key}=….") from error
    return plain


def compose_jobs(
    loader: ConfigLoader, sweep: DictConfig, jobs: Sequence[Sequence[str]]
) -> list[Config]:
    """The config of each list of overrides.

    Composing takes a tenth of a second, so jobs that differ only in plain values share one.
    """
    parser = OverridesParser.create(config_loader=loader)
    values = {}
    for text in {text for job in jobs for text in job}:
        override = parser.parse_override(text)
        key, value = override.key_or_group, override.value()
        is_plain = text.startswith(f"{key}=") and not isinstance(value, dict | list)
        if is_plain and not loader.get_group_options(key):
            values[text] = key, value
    composed: dict[tuple[str, ...], DictConfig] = {}
    configs = []
    for job in jobs:
        shape = tuple(values[text][0] if text in values else text for text in job)
        if shape not in composed:
            composed[shape] = loader.load_sweep_config(sweep, list(job))
            with open_dict(composed[shape]):
                del composed[shape]["hydra"]
        for text in job:
            if text in values:
                OmegaConf.update(composed[shape], *values[text])
        configs.append(resolve(composed[shape], job))
    return configs
