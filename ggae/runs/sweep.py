"""A sweep's list of jobs, `sweep.json`, which grows as the grid is widened."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from ggae.runs.folder import read_json, write_json
from ggae.runs.identity import DataKey, current_identity, identity
from ggae.runs.job import Job, title, varied

log = logging.getLogger(__name__)

MANIFEST = "sweep.json"


def read_jobs(sweep: Path) -> dict[str, Job]:
    """Every job that the sweep was ever asked for, by identity."""
    if not (sweep / MANIFEST).exists():
        return {}
    return {
        key: Job(job["config"], sweep / job["folder"], job["overrides"], job["name"], sweep.name)
        for key, job in read_json(sweep / MANIFEST)["jobs"].items()
    }


def register(sweep: Path, wanted: Sequence[tuple[Job, DataKey]]) -> list[Job]:
    """Give each job its name and folder. A job that is known keeps its folder."""
    unique: dict[str, Job] = {}
    for job, data in wanted:
        unique.setdefault(identity(job.config, data), job)
    if repeats := len(wanted) - len(unique):
        log.info("%d of %d jobs repeat another's settings, and run once.", repeats, len(wanted))
    sweep.mkdir(parents=True, exist_ok=True)
    with FileLock(sweep / ".lock"):
        known = _under_current_identities(read_jobs(sweep), wanted)
        jobs = known | unique
        keys = varied(list(jobs.values()))
        for key, job in jobs.items():
            name = title(job, keys)
            words = re.sub(r"[^\w.=-]+", "_", name, flags=re.ASCII)[:120]
            folder = known[key].folder if key in known else sweep / f"{words}_{key}"
            jobs[key] = replace(job, folder=folder, name=name, group=sweep.name)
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
    return [jobs[key] for key in unique]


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
    by_folder = {job.folder.name: job for job in read_jobs(sweep).values()}
    return [by_folder[name] for name in folders]
