"""The plain files of a run folder."""

import csv
import json
import logging
import math
import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ggae.atomic import replacing
from ggae.errors import InputError
from ggae.runs.job import Job
from ggae.runs.provenance import changed_code, code_record

log = logging.getLogger(__name__)

FORMAT = 2
RECORD, LOCK = ".hydra/job.json", ".lock"
# What a run replaces. It only appends to `train.log`.
RUN_FILES = ("result.json", "metrics.csv", "details.json", "data.npz", "best.ckpt", "last.ckpt")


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
    """None until the job has ended, and for a file of that name that is no run's."""
    try:
        result = read_json(folder / "result.json")
    except NewerFormat:
        raise
    except InputError:
        return None
    return result if {"status", "error", "config", "data", "metrics"} <= result.keys() else None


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
        "code": code_record(job.config),
    }
    write_json(job.folder / "result.json", result)


def write_history(folder: Path, rows: Sequence[Mapping[str, float]]) -> None:
    columns = list(dict.fromkeys(["epoch", *(name for row in rows for name in row)]))
    with replacing(folder / "metrics.csv") as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)


def wandb_id(folder: Path) -> str:
    return read_json(folder / RECORD)["wandb_id"]


def warn_of_changed_code(jobs: Sequence[Job]) -> None:
    """Work that is kept, finished or not, may come from an earlier version of the user's code."""
    stale, targets = 0, set[str]()
    for job in jobs:
        record, result = job.folder / RECORD, read_result(job.folder)
        if result and result["status"] == "ok":
            stored = result
        elif (job.folder / "last.ckpt").exists() and record.exists():
            stored = read_json(record)
        else:
            continue
        if stored.get("code", {}).get("outside"):
            changed = changed_code(stored["code"], code_record(job.config))
            stale, targets = stale + bool(changed), targets | changed
    if stale:
        log.warning(
            "The code of %s has changed since %d of these jobs ran. Their work is kept as it is: "
            "use a new folder to train with the new code.",
            *(", ".join(sorted(targets)), stale),
        )


@cache
def _versions() -> dict[str, str]:
    packages = ("ggae", "torch", "torch-geometric", "lightning", "numpy", "scikit-learn")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
