"""The keys that every job needs, checked before anything reads them, and without torch."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ggae.errors import InputError
from ggae.runs.catalogue import is_shipped
from ggae.runs.job import Config
from ggae.runs.settings import valid

_REQUIRED: dict[str, Any] = {
    "q": PositiveFloat,
    "c": NonNegativeFloat,
    "warmup": float,
    "seed": NonNegativeInt,
    "prepare": bool,
    "dataset.name": str,
    "dataset._target_": str,
    "dataset.level": Literal["node", "graph"],
    "model.name": str,
    "model._target_": str,
    "divergence.name": str,
    "trainer.accelerator": str,
    "trainer.devices": int | str | list[NonNegativeInt],
    "trainer.max_epochs": PositiveInt,
    "logger.name": str,
}
_OPTIONAL: dict[str, Any] = {
    "callbacks": dict | None,
    "split": dict,
    "trainer.num_nodes": PositiveInt,
    "logger.project": str | None,
    "logger.entity": str | None,
    "logger.mode": Literal["auto", "online", "offline", "dryrun", "disabled"],
}
# The commonest of the keys that a model's class, which needs torch, checks in full.
_OF_OUR_MODELS: dict[str, Any] = {"model.lr": PositiveFloat, "model.latent_dim": PositiveInt}


def check_job_shape(config: Config) -> None:
    parts = {f"{part}._target_": str for part in ("encoder", "decoder") if part in config}
    check_shape(config, _REQUIRED | parts, _OPTIONAL)
    if is_shipped(config["model"]["_target_"]):
        check_shape(config, {}, _OF_OUR_MODELS)


def check_shape(config: Config, required: Mapping[str, Any], optional: Mapping[str, Any]) -> None:
    """Each dotted key with the type of its value."""
    for key, hint in {**required, **optional}.items():
        group, _, name = key.rpartition(".")
        settings = config.get(group) if group else config
        if not isinstance(settings, dict):
            raise InputError(f"This needs {group}=…, one of the choices that --help lists.")
        if name in settings:
            valid(key, settings[name], hint)
        elif key in required:
            raise InputError(f"This needs {key}=…, which cannot be removed.")
