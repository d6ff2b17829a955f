"""The plain files of a run folder."""

import csv
import json
import math
import platform
import uuid
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from ggae.atomic import replacing
from ggae.errors import InputError
from ggae.runs.job import Job

FORMAT = 1


def check_format(stored: object, path: Path) -> None:
    if not isinstance(stored, Mapping) or not isinstance(stored.get("format"), int):
        raise InputError(f"{path} was not written by ggae.")
    if stored["format"] > FORMAT:
        raise NewerFormat(
            f"{path} has format {stored['format']}, newer than {FORMAT}. Upgrade ggae."
        )


class NewerFormat(InputError):
    """Unlike a damaged file, such a file must never be replaced."""


def read_json(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged ({error}).") from error
    check_format(stored, path)
    return stored


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, **content}, indent=1, allow_nan=False))


def read_result(folder: Path) -> dict[str, Any] | None:
    """None until the job has ended."""
    try:
        return read_json(folder / "result.json")
    except NewerFormat:
        raise
    except InputError:
        return None


def is_finished(folder: Path) -> bool:
    return (read_result(folder) or {}).get("status") == "ok"


def write_result(
    job: Job,
    data: Mapping[str, Any] | None = None,
    metrics: Mapping[str, float] | None = None,
    fit_seconds: float | None = None,
    error: str | None = None,
) -> None:
    result = {
        "status": "failed" if error else "ok",
        "error": error,
        "config": job.config,
        "data": {"name": job.config["dataset"]["name"], **(data or {})},
        "versions": _versions(),
        "fit_seconds": fit_seconds,
        "metrics": {name: value for name, value in (metrics or {}).items() if math.isfinite(value)},
    }
    write_json(job.folder / "result.json", result)


def write_history(folder: Path, rows: Sequence[Mapping[str, float]]) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with replacing(folder / "metrics.csv") as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)


def claim(job: Job, identity: str) -> str:
    """Make the folder this job's, unless it is another's. Returns its lasting W&B id."""
    record = job.folder / ".hydra" / "job.json"
    if record.exists():
        stored = read_json(record)
        if stored["identity"] != identity:
            raise InputError(
                f"{job.folder} holds a run with other settings or data. Choose another folder."
            )
        return stored["wandb_id"]
    record.parent.mkdir(parents=True, exist_ok=True)
    OmegaConf.save(job.config, record.with_name("config.yaml"))
    OmegaConf.save(OmegaConf.create(job.overrides), record.with_name("overrides.yaml"))
    wandb_id = uuid.uuid4().hex[:12]
    write_json(record, {"identity": identity, "wandb_id": wandb_id})
    return wandb_id


@cache
def _versions() -> dict[str, str]:
    packages = ("ggae", "torch", "torch-geometric", "lightning", "numpy", "scikit-learn")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
