"""From Hydra's config objects to plain configs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ggae.errors import InputError
from ggae.runs.catalogue import CONF
from ggae.runs.job import Config
from ggae.runs.shape import check_job_shape


def resolve(config: DictConfig, overrides: Sequence[str]) -> Config:
    keys = {override.partition("=")[0].lstrip("+") for override in overrides}
    if "arm" in config and keys & {"divergence", "q"}:
        raise InputError("An arm sets the divergence and q. Give either arm, or those two.")
    try:
        plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise InputError(f"This needs {error.full_key}=….") from error
    return plain


def resolve_job(config: DictConfig, overrides: Sequence[str]) -> Config:
    plain = resolve(config, overrides)
    check_job_shape(plain)
    return plain


def compose_config(overrides: Sequence[str]) -> Config:
    """The config of `train.py` with these words. A calling Hydra program keeps its state."""
    shared = GlobalHydra.instance()
    outer, shared.hydra = shared.hydra, None
    try:
        with hydras_errors(), initialize_config_dir(str(CONF), version_base="1.3"):
            return resolve_job(compose("train", list(overrides)), overrides)
    finally:
        GlobalHydra.instance().hydra = outer


def quoted(text: str) -> str:
    """`text` as the value of an override, whatever it holds."""
    literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # no interpolation
    return QuotedString(literal, Quote.single).with_quotes()


def override(key: str, text: str) -> str:
    """`key=text`, in quotes unless Hydra would read it as this very text."""
    is_plain = re.fullmatch(r"[\w/.-]+", text, re.ASCII) and (
        OverridesParser.create().parse_override(f"{key}={text}").value() == text
    )
    return f"{key}={text if is_plain else quoted(text)}"


@contextmanager
def hydras_errors() -> Iterator[None]:
    """As an `InputError`."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_hydra_message(error)) from error
    except ValueError as error:
        if not str(error).startswith("Config group override must be"):
            raise
        raise InputError(
            "A group, such as model or trainer, takes the name of a choice, and no number or null. "
            "--help lists them."
        ) from error


def _hydra_message(error: Exception) -> str:
    message = str(error).partition("Config search path:")[0].strip()
    if unknown := re.search(r"To append to your config use \+([^=\s]+)=(.*)", message):
        key, value = unknown.groups()
        return (
            f"There is no setting {key}. Check its spelling.\n"
            "A setting of your own encoder, decoder, divergence or model takes a plus, as in "
            f"encoder=custom +encoder.dropout=0.5.\nIf only some of the swept models or data sets "
            f"have it, write ++{key}={value}."
        )
    if message.startswith(("Error parsing override", "LexerNoViableAlt", "mismatched input")):
        return f"{message}\nText with brackets or commas needs inner quotes: \"key='Mass (g)'\"."
    return message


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
        configs.append(resolve_job(composed[shape], job))
    return configs
