"""A sweep's list of jobs, `sweep.json`, which grows as the grid is widened."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from ggae.runs.folder import read_json, write_json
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


def register(sweep: Path, wanted: Sequence[tuple[str, Job]]) -> list[Job]:
    """Give each (identity, job) its name and folder. A job that is known keeps its folder."""
    unique = dict(reversed(wanted))
    unique = {key: unique[key] for key, _ in wanted}
    if repeats := len(wanted) - len(unique):
        log.info("%d of %d jobs repeat another's settings, and run once.", repeats, len(wanted))
    sweep.mkdir(parents=True, exist_ok=True)
    with FileLock(sweep / ".lock"):
        known = read_jobs(sweep)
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


def jobs_in(sweep: Path, folders: Sequence[str]) -> list[Job]:
    by_folder = {job.folder.name: job for job in read_jobs(sweep).values()}
    return [by_folder[name] for name in folders]
