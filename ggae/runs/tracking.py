"""Weights & Biases. Nothing that goes wrong here costs a run."""

import logging
import os
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import requests

from ggae.runs.job import Job, setting

log = logging.getLogger(__name__)

ANSWER_SECONDS = 3


class Tracker:
    """One W&B run. After its first error it does nothing."""

    def __init__(self, logger: Mapping[str, Any], folder: Path, **details: Any) -> None:
        self.run: Any = None
        self._sent = 0
        if logger["name"] == "wandb" and logger["mode"] != "disabled":
            with self._forgiving():
                self.run = _open(logger, folder, details)
                self._sent = self.run.step if self.run.resumed else 0

    @classmethod
    def for_job(cls, job: Job, wandb_id: str) -> "Tracker":
        keys = ("model", "dataset", "divergence", "q", "c", "warmup", "seed")
        columns = {key: setting(job, key) for key in keys} | {"settings": job.config}
        if columns["divergence"] == "kl":
            columns["q"] = 1
        details = {"id": wandb_id, "name": job.name, "group": job.group, "job_type": "train"}
        return cls(job.config["logger"], job.folder, config=columns, **details)

    def send_history(self, rows: Sequence[Mapping[str, float]]) -> None:
        """Send the rows that W&B does not have yet."""
        if self.run:
            with self._forgiving():
                for row in rows[self._sent :]:
                    self.run.log(dict(row), step=int(row["epoch"]), commit=True)
                self._sent = max(self._sent, len(rows))

    def send(self, make: Callable[[Any], Mapping[str, Any]]) -> None:
        """Log what `make(wandb)` returns, such as pictures and tables."""
        if self.run:
            with self._forgiving():
                import wandb

                if media := make(wandb):
                    self.run.log(media)

    def finish(self, metrics: Mapping[str, float] | None = None, failed: bool = False) -> None:
        if self.run:
            with self._forgiving():
                self.run.summary.update(dict(metrics or {}))
                self.run.finish(exit_code=int(failed))
        self.run = None

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning("W&B logging stopped (%s). The run folder has everything.", error)
            self.run = None


def sync_command(folder: Path) -> str | None:
    """The command that uploads what a run or a sweep recorded offline."""
    patterns = [p for p in ("wandb/offline-run-*", "*/wandb/offline-run-*") if any(folder.glob(p))]
    paths = " ".join(f"{shlex.quote(str(folder))}/{pattern}" for pattern in patterns)
    return f"wandb sync {paths}" if patterns else None


def _open(logger: Mapping[str, Any], folder: Path, details: Mapping[str, Any]) -> Any:
    os.environ.setdefault("WANDB_SILENT", "true")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    def start(mode: Any, **settings: Any) -> Any:
        return wandb.init(
            project=logger["project"],
            entity=logger["entity"],
            dir=folder,
            mode=mode,
            reinit="create_new",
            settings=wandb.Settings(console="off", silent=True, init_timeout=20, **settings),
            **details,
        )

    if logger["mode"] != "offline" and _is_reachable(logger["mode"] == "online"):
        try:
            return start("online", resume="allow")
        except Exception as error:
            log.warning("W&B did not start online (%s). Recording offline.", error)
    for superseded in folder.glob("wandb/offline-run-*"):  # the new record starts from epoch 0
        shutil.rmtree(superseded)
    lean = ("x_disable_stats", "x_disable_meta", "x_disable_machine_info", "disable_git")
    return start("offline", **dict.fromkeys(lean, True), x_save_requirements=False)


@cache
def _is_reachable(insist: bool) -> bool:
    """Whether the user is logged in and the server answers. A compute node may have no network."""
    import wandb

    settings = wandb.setup().settings
    if not (settings.api_key or requests.utils.get_netrc_auth(settings.base_url)):
        if insist:
            log.warning("You are not logged in to W&B. Recording offline.")
        return False
    try:
        requests.head(settings.base_url, timeout=ANSWER_SECONDS)
    except requests.RequestException:
        log.warning("W&B does not answer. Recording offline.")
        return False
    return True
