"""Weights & Biases. Training never waits for it, and nothing that goes wrong here costs a run."""

import csv
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests

from ggae.runs.folder import RECORD, is_finished, read_json, wandb_id
from ggae.runs.job import Job, setting
from ggae.runs.wandb_files import Outage, remove_records, unsent_mark

log = logging.getLogger(__name__)

DEFAULT_PROJECT = "ggae"
ANSWER_SECONDS = 3
START_SECONDS = 15
FINISH_SECONDS = 30
WAIT_SECONDS = 60  # for all of the above, and for whatever has no limit of its own
MAX_OPEN_RUNS = 128  # two stacks: one that trains, and one whose runs are closing

_QUIET = {"console": "off", "silent": True, "symlink": False, "x_save_requirements": False}
_WITHOUT_SYSTEM = ("x_disable_stats", "x_disable_meta", "x_disable_machine_info", "disable_git")

_open: set["Tracker"] = set()
_room = threading.Semaphore(MAX_OPEN_RUNS)
_staging = threading.Lock()

Media = Callable[[Any], Mapping[str, Any]]


class Tracker:
    """One W&B run, kept up to date by a thread of its own.

    It remembers all that it was given. If the online run fails, at its start or at its end, an
    offline record of the whole run takes its place. `details` are arguments of `wandb.init`.
    """

    def __init__(self, logger: Mapping[str, Any], folder: Path, **details: Any) -> None:
        self._logger, self._folder = logger, folder.absolute()
        self._details = {"id": uuid.uuid4().hex[:12]} | details
        self._rows: list[dict[str, float]] = []
        self._media: list[Media] = []
        self._ending: tuple[dict[str, float], bool] | None = None
        self._news = threading.Event()
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        self._mode = "disabled"
        with _forgiving():
            if (mode := choose_mode(logger)) != "disabled":
                self._unsent.parent.mkdir(parents=True, exist_ok=True)
                self._unsent.touch()
                self._mode = mode
                _room.acquire()
                self._thread.start()
                _open.difference_update([old for old in _open if not old._thread.is_alive()])
                _open.add(self)

    @classmethod
    def for_job(cls, job: Job) -> "Tracker":
        keys = ("model", "dataset", "divergence", "q", "c", "warmup", "seed")
        columns = {key: setting(job, key) for key in keys} | {"settings": job.config}
        if columns["divergence"] == "kl":
            columns["q"] = 1
        details = {"id": wandb_id(job.folder), "name": job.name, "group": job.group}
        return cls(job.config["logger"], job.folder, config=columns, job_type="train", **details)

    @property
    def is_on(self) -> bool:
        return self._mode != "disabled"

    def send_history(self, rows: Sequence[Mapping[str, float]]) -> None:
        """`rows` is the whole history so far."""
        if self.is_on:
            self._rows += [dict(row) for row in rows[len(self._rows) :]]
            self._news.set()

    def send(self, make: Media) -> None:
        """Log the pictures and tables that `make(wandb)` returns, after the history.

        `make` runs in the tracker's thread, and perhaps twice: it should only wrap finished things.
        """
        self._media.append(make)

    def finish(
        self, metrics: Mapping[str, float] | None = None, failed: bool = False, wait: bool = True
    ) -> None:
        """Only the first call counts. Without `wait`, call `wait_for_uploads` before the exit."""
        self._ending = self._ending or (dict(metrics or {}), failed)
        self._news.set()
        if wait:
            wait_for_uploads()

    @property
    def _unsent(self) -> Path:
        return unsent_mark(self._folder, self._details["id"])

    def _deliver(self) -> None:
        try:
            with _forgiving():
                if not (self._mode == "online" and self._deliver_online()):
                    self._mode = "offline"
                    remove_records(self._folder, self._details["id"])
                    self._record(self._start("offline", **dict.fromkeys(_WITHOUT_SYSTEM, True)))
                self._unsent.unlink(missing_ok=True)
        finally:
            _room.release()

    def _deliver_online(self) -> bool:
        import wandb

        outage = self._outage()
        if outage and outage.is_recent():
            return False
        cause = "W&B does not answer"  # a compute node may have no network
        try:
            requests.head(wandb.setup().settings.base_url, timeout=ANSWER_SECONDS)
            cause = "W&B did not start the run"
            run = self._start(
                "online",
                resume="allow",
                init_timeout=START_SECONDS,
                finish_timeout=FINISH_SECONDS,
                finish_timeout_raises=True,
            )
            remove_records(self._folder, self._details["id"], offline_only=True)
            cause = "W&B did not take the whole run"
            self._record(run)
        except Exception as error:
            cause += "." if isinstance(error, requests.RequestException) else f" ({error})."
            if outage:
                outage.report(cause)  # the sweep says so once, at its end
            else:
                log.warning("%s Recording offline.", cause)
            return False
        return True

    def _outage(self) -> Outage | None:
        """A sweep's runs are grouped under its folder's name."""
        group = self._details.get("group")
        sweeps = [path for path in (self._folder, self._folder.parent) if path.name == group]
        return Outage(sweeps[0]) if sweeps else None

    def _start(self, mode: Any, **settings: Any) -> Any:
        import wandb

        session = wandb.setup()
        try:
            return wandb.init(
                project=self._logger.get("project") or session.settings.project or DEFAULT_PROJECT,
                entity=self._logger.get("entity"),
                dir=self._folder,
                mode=mode,
                reinit="create_new",
                settings=wandb.Settings(**_QUIET, **settings),
                **self._details,
            )
        except Exception:
            with suppress(Exception):  # a start that failed would hold the run's id for good
                session.assert_service().inform_finish(self._details["id"])
            raise

    def _record(self, run: Any) -> None:
        import wandb

        first_new_epoch, taken, ending = run.step if run.resumed else 0, 0, None
        try:
            while ending is None:
                self._news.clear()
                ending, rows = self._ending, self._rows[taken:]
                taken += len(rows)
                for row in rows:
                    if row["epoch"] >= first_new_epoch:
                        run.log(dict(row), step=int(row["epoch"]), commit=True)
                if ending is None:
                    self._news.wait()
            for make in self._media:
                with _forgiving(), _staging_in(self._folder):
                    if media := make(wandb):
                        run.log(dict(media))
            run.summary.update(ending[0])
        finally:
            run.finish(exit_code=int(ending is None or ending[1]))


def wait_for_uploads() -> None:
    """Wait for the runs that are closing. One that is given up on keeps its unsent mark."""
    deadline = time.monotonic() + WAIT_SECONDS
    for tracker in [tracker for tracker in _open if tracker._ending]:
        tracker._thread.join(max(deadline - time.monotonic(), 0))
        if tracker._mode == "offline":
            tracker._thread.join()  # it only writes a file
        elif tracker._thread.is_alive():
            if outage := tracker._outage():
                outage.report("W&B got stuck.")
            log.warning("W&B is stuck on %s. Repeat the command to send it.", tracker._folder)
        _open.discard(tracker)


def send_unsent(jobs: Iterable[Job]) -> None:
    """From their files, send finished jobs whose process ended before W&B had them."""
    for job in jobs:
        with _forgiving():
            if _is_unsent(job.folder):
                with (job.folder / "metrics.csv").open(newline="") as file:
                    rows = [{k: float(v) for k, v in r.items() if v} for r in csv.DictReader(file)]
                metrics = read_json(job.folder / "result.json")["metrics"]
                tracker = Tracker.for_job(job)
                tracker.send_history(rows)
                tracker.finish(metrics, wait=False)
    wait_for_uploads()


def _is_unsent(folder: Path) -> bool:
    is_ours = (folder / RECORD).exists() and is_finished(folder)
    return is_ours and unsent_mark(folder, wandb_id(folder)).exists()


def choose_mode(logger: Mapping[str, Any]) -> str:
    """online, offline or disabled. W&B itself finds the user's settings and credentials."""
    wanted = logger.get("mode", "auto")
    if logger["name"] != "wandb" or wanted == "disabled":
        return "disabled"
    os.environ.setdefault("WANDB_SILENT", "true")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    settings = wandb.setup().settings
    mode = settings.mode if wanted == "auto" else wanted
    if mode in ("disabled", "offline", "dryrun"):
        return mode.replace("dryrun", "offline")
    if wandb.run and not wandb.run.offline:  # the calling program's own run; `login` would refuse
        return "online"
    usual, settings.mode = (
        settings.mode,
        "online",
    )  # `login` would also refuse under `wandb offline`
    try:
        if wandb.login(verify=False, prompt=False):
            return "online"
        if wanted == "online":
            log.warning("You are not logged in to W&B. Recording offline.")
    except wandb.Error as error:
        log.warning("W&B cannot use your login (%s). Recording offline.", error)
    finally:
        settings.mode = usual
    return "offline"


@contextmanager
def _staging_in(folder: Path) -> Iterator[None]:
    """W&B keeps a table for its upload under the user's home, where a later sync may not look."""
    with _staging:
        usual = os.environ.get("WANDB_DATA_DIR")
        os.environ["WANDB_DATA_DIR"] = str(folder / "wandb")
        try:
            yield
        finally:
            del os.environ["WANDB_DATA_DIR"]
            os.environ.update({} if usual is None else {"WANDB_DATA_DIR": usual})


@contextmanager
def _forgiving() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning("W&B logging failed (%s). The run folder has everything.", error)
