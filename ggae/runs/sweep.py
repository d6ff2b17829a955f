"""A sweep's list of jobs, `sweep.json`, which grows as the grid is widened."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from ggae.errors import InputError
from ggae.runs.claim import claim
from ggae.runs.folder import LOCK, RECORD, is_finished, read_json, write_json
from ggae.runs.identity import DataKey, current_identity, identity
from ggae.runs.job import Job, title, varied

log = logging.getLogger(__name__)

MANIFEST = "sweep.json"


def read_jobs(sweep: Path) -> dict[str, Job]:
    """Every job that the sweep was ever asked for, by identity."""
    if not (sweep / MANIFEST).exists():
        return {}
    if not isinstance(listed := read_json(sweep / MANIFEST).get("jobs"), dict):
        raise InputError(f"{sweep / MANIFEST} was not written by ggae.")
    return {
        key: Job(job["config"], sweep / job["folder"], job["overrides"], job["name"], sweep.name)
        for key, job in listed.items()
    }


def register(sweep: Path, wanted: Sequence[tuple[Job, DataKey]]) -> list[Job]:
    """Each of `wanted` with its name and its folder, which is claimed for the data as it is now.

    A job that is known keeps its folder, and repeats come back as one and the same job.
    """
    identities = [identity(job.config, data) for job, data in wanted]
    unique: dict[str, tuple[Job, DataKey]] = {}
    for key, pair in zip(identities, wanted, strict=True):
        unique.setdefault(key, pair)
    if repeats := len(wanted) - len(unique):
        log.info("%d of %d jobs repeat another's settings, and run once.", repeats, len(wanted))
    sweep.mkdir(parents=True, exist_ok=True)
    with FileLock(sweep / LOCK):
        known = _under_current_identities(read_jobs(sweep), wanted)
        outdated = _outdated(known, unique)
        jobs = {key: job for key, job in known.items() if key not in outdated}
        jobs |= {key: job for key, (job, _) in unique.items()}
        keys = varied(list(jobs.values()))
        for key, job in jobs.items():
            name = title(job, keys)
            words = re.sub(r"[^\w.=-]+", "_", name, flags=re.ASCII)[:120]
            folder = known[key].folder if key in known else sweep / f"{words}_{key}"
            jobs[key] = replace(job, folder=folder, name=name, group=sweep.name)
        for key, (_, data) in unique.items():
            claim(jobs[key], data)
        listed = {
            key: {
                "folder": j.folder.name,
                "name": j.name,
                "overrides": j.overrides,
                "config": j.config,
            }
            for key, j in jobs.items()
        }
        write_json(sweep / MANIFEST, {"jobs": listed})
        for key in outdated:
            _release(known[key].folder)
    return [jobs[key] for key in identities]


def _outdated(known: dict[str, Job], wanted: dict[str, tuple[Job, DataKey]]) -> set[str]:
    """Jobs that never began, and are now asked for on an edited version of their file."""
    versions = {json.dumps(job.config["dataset"]): data for job, data in wanted.values()}
    return {
        key
        for key, job in known.items()
        if key not in wanted
        and (data := versions.get(json.dumps(job.config["dataset"])))
        and identity(job.config, data) in wanted
        and not is_finished(job.folder)
        and not any((job.folder / name).exists() for name in ("train.log", "last.ckpt"))
    }


def _release(folder: Path) -> None:
    for name in ("result.json", RECORD, LOCK):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # whatever else is there is not ours
        (folder / RECORD).parent.rmdir()
        folder.rmdir()


def _under_current_identities(
    known: dict[str, Job], wanted: Sequence[tuple[Job, DataKey]]
) -> dict[str, Job]:
    sources = {(job.config["dataset"]["name"], data) for job, data in wanted}
    current = {}
    for key, job in known.items():
        for name, data in sources:
            if name == job.config["dataset"]["name"]:
                key = current_identity(key, job.config, data)
        current[key] = job
    return current


def jobs_in(sweep: Path, folders: Sequence[str]) -> list[Job]:
    """Less any that the sweep has dropped since they were queued."""
    by_folder = {job.folder.name: job for job in read_jobs(sweep).values()}
    return [by_folder[name] for name in folders if name in by_folder]
