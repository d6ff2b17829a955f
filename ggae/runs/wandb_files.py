"""What W&B leaves under `wandb/` in a run's or a sweep's folder, beside other projects' records."""

import re
import shlex
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

OUTAGE_SECONDS = 600  # after a failure, a sweep's new jobs record offline for this long

_OFFLINE = "wandb/offline-run-*"
# Our ids have 12 hexadecimal digits; those that W&B makes up have 8 letters and digits.
_RECORD = re.compile(r"(offline-)?run-(\d{8}_\d{6})-([0-9a-f]{12})(-\d+)?")


class Record(NamedTuple):
    path: Path
    is_offline: bool
    started: str
    run_id: str


def records(folder: Path) -> Iterator[Record]:
    for path in sorted(folder.glob("wandb/*run-*")):
        if name := _RECORD.fullmatch(path.name):
            yield Record(path, bool(name[1]), name[2], name[3])


def remove_records(folder: Path, run_id: str, offline_only: bool = False) -> None:
    for record in records(folder):
        if record.run_id == run_id and (record.is_offline or not offline_only):
            shutil.rmtree(record.path, ignore_errors=True)


def sync_command(folder: Path, job_folders: Sequence[Path] = ()) -> str | None:
    """The command that uploads what a run, or a sweep with these jobs, has yet to upload."""
    words = []
    for pattern, folders in ((_OFFLINE, [folder]), (f"*/{_OFFLINE}", job_folders)):
        wanted = {path for each in folders for path in _to_sync(each)}
        if wanted and wanted == {path for path in folder.glob(pattern) if not _is_synced(path)}:
            words.append(f"{_shell_path(folder)}/{pattern}")
        else:
            words += map(_shell_path, sorted(wanted))
    return f"wandb sync {' '.join(words)}" if words else None


def _to_sync(folder: Path) -> Iterator[Path]:
    """A sync replaces the run on the server, so a record is left out if the run went on online."""
    found = list(records(folder))
    for record in found:
        is_stale = any(
            not other.is_offline
            and other.run_id == record.run_id
            and other.started > record.started
            for other in found
        )
        if record.is_offline and not is_stale and not _is_synced(record.path):
            yield record.path


def _is_synced(record: Path) -> bool:
    return any(record.glob("*.wandb.synced"))


def _shell_path(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))


def unsent_mark(folder: Path, run_id: str) -> Path:
    """Exists from a run's start until all of it is on the server or in an offline record."""
    return folder / "wandb" / f"{run_id}.unsent"


class Outage:
    """Why W&B failed a sweep's job. It is a file, because jobs run on many machines."""

    def __init__(self, sweep: Path) -> None:
        self.file = sweep / "wandb" / "ggae-outage.txt"

    def cause(self) -> str | None:
        try:
            return self.file.read_text("utf-8")
        except FileNotFoundError:
            return None

    def is_recent(self) -> bool:
        try:
            return time.time() - self.file.stat().st_mtime < OUTAGE_SECONDS
        except FileNotFoundError:
            return False

    def report(self, cause: str) -> None:
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_text(cause, "utf-8")

    def forget(self) -> None:
        if self.file.exists():
            self.file.unlink(missing_ok=True)
