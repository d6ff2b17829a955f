"""The configs that ship with the package, which say what a stored run may name without trust."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
_GROUPS = ("model", "encoder", "decoder", "dataset", "callbacks")


@cache
def shipped(group: str) -> dict[str, str]:
    """The `_target_` of each choice of a group."""
    return {
        file.stem: target
        for file in (CONF / group).glob("*.yaml")
        for target in targets_in(read_yaml(file))
        if target != "???"
    }


def is_shipped(target: str) -> bool:
    return any(target in shipped(group).values() for group in _GROUPS)


def outside_modules(config: Any) -> list[str]:
    """Those that a user's own command names, and so trusts."""
    return [target.rpartition(".")[0] for target in targets_in(config) if not is_shipped(target)]


def targets_in(config: Any) -> Iterator[str]:
    """Every import path in a config or in a model's settings.

    An `OrderedDict` from a checkpoint can carry attributes that shadow its methods.
    """
    if isinstance(config, Mapping):
        if "_target_" in config:
            yield str(config["_target_"])
        config = list(dict.values(config) if isinstance(config, dict) else config.values())
    if isinstance(config, list | tuple):
        for value in config:
            if not isinstance(value, str):
                yield from targets_in(value)


def read_yaml(path: Path) -> Any:
    """Interpolations stay text."""
    return OmegaConf.to_container(OmegaConf.load(path))
