"""A job is a resolved config and a folder."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Config = dict[str, Any]

# A divergence copies the q, c and warm-up that it uses, so the originals decide nothing.
_WITHOUT_EFFECT = ("q", "c", "warmup", "arm", "ablation", "logger", "prepare")


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    overrides: list[str] = field(default_factory=list)
    name: str = ""  # in W&B and in messages
    group: str | None = None  # the sweep


def identity(config: Config, fingerprint: str) -> str:
    """Equal for two jobs exactly when they compute the same thing on the same data."""
    return _digest([_without(config, _WITHOUT_EFFECT), fingerprint])


def stack_key(config: Config) -> str:
    """Equal for jobs that differ only in their penalty."""
    return _digest(_without(config, (*_WITHOUT_EFFECT, "divergence")))


def setting(job: Job, key: str) -> Any:
    """What a command-line key is worth in this job; None where the job does not use it."""
    if key in ("q", "c", "warmup"):
        return _plain(job.config["divergence"].get(key))
    value: Any = job.config
    for part in key.split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    if isinstance(value, Mapping):
        return value.get("name") or _overrides(job).get(key)
    return str(value) if isinstance(value, list) else _plain(value)


def varied(jobs: Sequence[Job]) -> list[str]:
    """The command-line keys whose value differs between jobs."""
    keys = dict.fromkeys(key for job in jobs for key in _overrides(job))
    return [key for key in keys if len({setting(job, key) for job in jobs} - _unused(key)) > 1]


def title(job: Job, keys: Sequence[str]) -> str:
    named = [f"{key}={value}" for key in keys if (value := setting(job, key)) is not None]
    return " ".join(named) or f"{setting(job, 'model')} on {setting(job, 'dataset')}"


def _unused(key: str) -> set[None]:
    return {None} if key in ("q", "c", "warmup") else set()


def _overrides(job: Job) -> dict[str, str]:
    pairs = (override.lstrip("+~").partition("=") for override in job.overrides)
    return {key: value for key, _, value in pairs if not key.startswith(("hydra", "logger"))}


def _without(config: Config, keys: Sequence[str]) -> Config:
    return {key: value for key, value in config.items() if key not in keys}


def _plain(value: Any) -> Any:
    """With 1e3 as 1000."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(_plain(value), sort_keys=True).encode()).hexdigest()[:12]
