"""A user's class or function, by its import path."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ggae.errors import InputError


def imported(target: str) -> Any:
    """`package.module.name`. Only the last part is an attribute, so `mine.os.system` is nothing."""
    module, _, name = str(target).rpartition(".")
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise InputError(f"{target!r} is no import path, such as mine.Encoder.")
    try:
        found = import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports is missing
        raise InputError(
            f"Cannot import {module}. Install it, or put its folder on PYTHONPATH."
        ) from error
    if not hasattr(found, name):
        raise InputError(f"The module {module} has no {name}.")
    return getattr(found, name)


def own_arguments(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in ("name", "_target_")}
