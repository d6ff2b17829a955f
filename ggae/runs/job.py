"""A job is a resolved config and a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Config = dict[str, Any]

# Top-level keys that count only through their copy in another group, if that group takes one.
COPIED = {"q": "divergence", "c": "divergence", "warmup": "divergence"}
COPIED |= {"encoder": "model", "decoder": "model", "score": "model"}


@dataclass(frozen=True)
class Job:
    config: Config
    folder: Path
    overrides: list[str] = field(default_factory=list)
    name: str = ""  # in W&B and in messages
    group: str | None = None  # the sweep


def setting(job: Job, key: str) -> Any:
    """What a command-line key is worth in this job; None where the job does not use it."""
    owner = COPIED.get(key.partition(".")[0])
    value: Any = job.config[owner] if owner else job.config
    for part in key.split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    if isinstance(value, Mapping):
        return value.get("name") or _overrides(job).get(key)
    return str(value) if isinstance(value, list) else plain(value)


def varied(jobs: Sequence[Job]) -> list[str]:
    """The command-line keys whose value differs between jobs."""
    keys = dict.fromkeys(key for job in jobs for key in _overrides(job))
    return [key for key in keys if len({setting(job, key) for job in jobs} - _unused(key)) > 1]


def title(job: Job, keys: Sequence[str]) -> str:
    named = [f"{key}={value}" for key in keys if (value := setting(job, key)) is not None]
    return " ".join(named) or f"{setting(job, 'model')} on {setting(job, 'dataset')}"


def _unused(key: str) -> set[None]:
    return {None} if key.partition(".")[0] in COPIED else set()


def _overrides(job: Job) -> dict[str, str]:
    pairs = (override.lstrip("+~").partition("=") for override in job.overrides)
    return {key: value for key, _, value in pairs if not key.startswith(("hydra", "logger"))}


def plain(value: Any) -> Any:
    """With 1e3 as 1000."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
