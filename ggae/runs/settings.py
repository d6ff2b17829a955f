"""Settings are checked against the annotations of the function that takes them."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import pydantic

from ggae.errors import InputError


def valid_arguments(
    group: str, function: Callable[..., Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    return valid_for(group, inspect.signature(function, eval_str=True).parameters, given)


def valid_for(
    group: str, parameters: Mapping[str, inspect.Parameter], given: Mapping[str, Any]
) -> dict[str, Any]:
    if unknown := given.keys() - parameters.keys():
        raise InputError(f"{group}.{min(unknown)} is not a setting of this {group}.")
    hints = {key: p.annotation for key, p in parameters.items() if p.annotation is not p.empty}
    return {
        key: valid(f"{group}.{key}", value, hints.get(key, Any)) for key, value in given.items()
    }


def valid(key: str, value: Any, hint: Any) -> Any:
    try:
        return _adapter(hint).validate_python(value)
    except pydantic.ValidationError as error:
        wanted = ", or ".join(e["msg"].removeprefix("Input should ") for e in error.errors())
        raise InputError(f"{key} must {wanted}, not {value!r}.") from error


@lru_cache
def _adapter(hint: Any) -> pydantic.TypeAdapter[Any]:
    strictly = pydantic.ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)
    return pydantic.TypeAdapter(hint, config=strictly)
