"""Find what is damaged in a run, and make again what `last.ckpt` still holds."""

import json
import logging
import zipfile
from pathlib import Path

from ggae.errors import InputError
from ggae.runs.checkpoints import FILES, read_own_checkpoint, write_best
from ggae.runs.folder import NewerFormat, is_finished, write_history
from ggae.runs.job import Job
from ggae.runs.restore import DATA, keeps_data

log = logging.getLogger(__name__)


def is_whole(job: Job) -> bool:
    """Whether the job has finished, and its files are all there and undamaged."""
    return is_finished(job.folder) and not damaged_files(job)


def damaged_files(job: Job) -> list[str]:
    archives = [*FILES.values(), *([DATA] if keeps_data(job.config) else [])]
    is_intact = {name: _is_intact_archive(job.folder / name) for name in archives}
    is_intact["metrics.csv"] = (job.folder / "metrics.csv").exists()
    is_intact["details.json"] = _is_absent_or_json(job.folder / "details.json")
    return [name for name in is_intact if not is_intact[name]]


def warn_of_damage(job: Job) -> None:
    files = ", ".join(damaged_files(job))
    log.warning("Missing or damaged in %s: %s. Making it again.", job.folder, files)


def epochs_done(job: Job) -> int:
    if not (job.folder / FILES["final"]).exists():
        return 0
    try:
        return read_own_checkpoint(job, "final").get("epoch", -1) + 1
    except NewerFormat:
        raise
    except InputError as error:
        log.warning("%s The job starts again.", error)
        return 0


def repair(job: Job, done: int) -> None:
    """Before a job goes on after `done` epochs. If those were all, it would not save again."""
    if not _is_absent_or_json(job.folder / "details.json"):
        (job.folder / "details.json").unlink()
    if done:
        last = read_own_checkpoint(job, "final")
        write_best(job, last)
        write_history(job.folder, last["arms"][0]["history"])


def _is_intact_archive(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except Exception:  # damage shows as any of a dozen errors
        return False


def _is_absent_or_json(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except FileNotFoundError:
        pass
    except ValueError:
        return False
    return True
