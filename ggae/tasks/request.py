"""What every task is given: the run, and where its output may go."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ggae.errors import InputError
from ggae.runs.folder import LOCK, RECORD, RUN_FILES, read_result
from ggae.runs.run import Run
from ggae.runs.state import check_finished
from ggae.runs.sweep import MANIFEST


@dataclass
class Request:
    folder: Path
    out: Path | None
    overwrite: bool
    trust: list[str]
    device: str = "cpu"

    @cached_property
    def run(self) -> Run:
        check_finished(self.folder)
        return Run(self.folder, self.trust, self.device)

    def output(self, default: str, *suffixes: str) -> Path:
        """Where to write: a file with one of `suffixes`, or a folder if "" is among them."""
        path = self.out or self.folder / default
        is_folder = "" in suffixes and path.suffix.lower() not in filter(None, suffixes)
        if not is_folder and path.suffix.lower() not in suffixes:
            raise InputError(f"out must end in {' or '.join(suffixes)}.")
        if path.exists() and path.is_dir() != is_folder:
            raise InputError(
                f"out must be a {'folder' if is_folder else 'file'}, and {path} is not."
            )
        if _belongs_to_a_run(path):
            raise InputError(f"{path} belongs to a run. Choose another out.")
        self.check_free(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to {path.parent}: {error.strerror}.") from error
        return path

    def check_free(self, path: Path) -> None:
        if not self.overwrite and (path.is_file() or (path.is_dir() and any(path.iterdir()))):
            raise InputError(f"{path} exists. Choose another out, or add overwrite=true.")


def _belongs_to_a_run(path: Path) -> bool:
    folder = path.parent
    is_ours = (folder / LOCK).exists() or (folder / RECORD).exists() or read_result(folder)
    return path.name in (*RUN_FILES, MANIFEST) and bool(is_ours)


@dataclass(frozen=True)
class Outcome:
    """What the terminal shows."""

    message: str = ""
    table: Any = None
