"""Train and score jobs. A single run is a stack of one."""

import gc
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import torch
from filelock import FileLock
from lightning import Callback, Trainer
from lightning.pytorch.utilities import rank_zero_only

from ggae.data.module import DataModule
from ggae.errors import InputError
from ggae.progress import console, progress_bar
from ggae.runs import folder
from ggae.runs.build import build_data, build_model, build_trainer, model_class
from ggae.runs.checkpoints import FILES, JobCheckpoints, read_checkpoint, restore, write_checkpoints
from ggae.runs.checks import check_all
from ggae.runs.identity import DataKey
from ggae.runs.job import Job, title
from ggae.runs.logs import logging_to, set_up_logging
from ggae.runs.restore import keep_data
from ggae.runs.saver import Saver
from ggae.runs.tracking import Tracker

log = logging.getLogger(__name__)

SEND_SECONDS = 5  # a row each epoch would wake W&B's process, which stalls torch's threads


def run(jobs: Sequence[Job], source: Any = None) -> None:
    """Bring jobs that share a stack key to their `result.json`, from wherever each has got to.

    `source` is data in memory, as in `build_data`.
    """
    set_up_logging()
    gc.collect(1)  # the previous job's trainer, model and data refer to each other
    data = build_data(jobs[0].config, source)
    if rank_zero_only.rank:  # type: ignore[attr-defined]
        console.quiet = True
        _fit(jobs, data, _epochs_done(jobs[0]), [])
        return
    with ExitStack() as stack:
        for path in sorted(job.folder for job in jobs):  # a second copy of a sweep waits here
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path / ".lock"))
        key = DataKey.of(data)
        ids = {job.folder: folder.claim(job, key) for job in jobs}
        by_epoch = defaultdict(list)
        for job in jobs:
            if not folder.is_finished(job.folder):
                (job.folder / "result.json").unlink(missing_ok=True)
                by_epoch[_epochs_done(job)].append(job)
        for done, alike in by_epoch.items():
            with logging_to([job.folder for job in alike]):
                _run_stack(alike, data, done, [ids[job.folder] for job in alike])


def run_alone(job: Job, source: Any = None) -> None:
    """A job outside a sweep, with the checks that a sweep makes beforehand."""
    set_up_logging()
    check_all([job.config])
    if job.config["prepare"]:
        prepare(job, source)
        log.info("The data is ready.")
        return
    build_trainer(job.config)
    folder.warn_of_changed_code([job])
    run([replace(job, name=title(job, []))], source)


def run_in_sweep(jobs: Sequence[Job]) -> None:
    """Like `run`, but no error reaches the other jobs of the sweep."""
    try:
        run(jobs)
    except Exception as error:
        give_up(jobs, _describe(error))


def give_up(jobs: Sequence[Job], cause: str) -> None:
    for job in jobs:
        if not folder.is_finished(job.folder):
            folder.write_result(job, error=cause)


def prepare(job: Job, source: Any = None) -> None:
    data = build_data(job.config, source)
    build_model([job.config], data).prepare(data)


def _run_stack(jobs: Sequence[Job], data: DataModule, done: int, wandb_ids: list[str]) -> None:
    trackers = [Tracker.for_job(job, id_) for job, id_ in zip(jobs, wandb_ids, strict=True)]
    try:
        log.debug("Training from epoch %d, in a stack of %d, on %s", done, len(jobs), data.counts())
        for job in jobs:
            keep_data(job, data)
        try:
            failures, device = _fit(jobs, data, done, trackers)
        except Exception as error:
            failures, device = (
                dict.fromkeys(range(len(jobs)), _describe(error)),
                torch.device("cpu"),
            )
        facts = {"fingerprint": data.fingerprint, **data.counts()}
        for arm, (job, tracker) in enumerate(zip(jobs, trackers, strict=True)):
            outcome: dict[str, Any] = (
                {"error": failures[arm]} if arm in failures else _score(job, data, device, tracker)
            )
            log.debug("%s: %s", job.name, outcome)
            tracker.finish(outcome.get("metrics"), failed="error" in outcome)
            folder.write_result(job, facts, **outcome)
    finally:
        for tracker in trackers:
            tracker.finish(failed=True)


def _fit(
    jobs: Sequence[Job], data: DataModule, done: int, trackers: Sequence[Tracker]
) -> tuple[dict[int, str], torch.device]:
    """The arms that failed, and the device that was used."""
    config = jobs[0].config
    epochs = config["trainer"]["max_epochs"]
    last, start = jobs[0].folder / FILES["final"], time.perf_counter()
    stored = read_checkpoint(last)["hyper_parameters"] if done else None
    model = build_model([job.config for job in jobs], data, stored)
    model.prepare(data)
    if not model.trains:
        fitted = {"hyper_parameters": model.hparams, "state_dict": model.state_dict()}
        write_checkpoints(jobs[0], fitted, [], time.perf_counter() - start)
        return {}, build_trainer(config).strategy.root_device
    saver = Saver()
    name = jobs[0].name if len(jobs) == 1 else f"{len(jobs)} jobs"
    with progress_bar(name, epochs) as update, saver.deferring_signals():
        callbacks = [_Watcher(trackers, update), saver]
        plugins = [JobCheckpoints(jobs, model)]
        trainer = build_trainer(
            config, model, folder=jobs[0].folder, callbacks=callbacks, plugins=plugins
        )
        try:
            torch.set_flush_denormal(True)  # a saturated penalty's gradients would crawl on a CPU
            trainer.fit(model, data, ckpt_path=last if done else None)
        except FloatingPointError:
            if not model.failures:
                raise
        finally:
            torch.set_flush_denormal(False)
            for tracker, rows in zip(trackers, model.history, strict=False):
                tracker.send_history(rows)
    for arm in model.failures:
        folder.write_history(jobs[arm].folder, model.history[arm])
    return model.failures, trainer.strategy.root_device


def _score(job: Job, data: DataModule, device: torch.device, tracker: Tracker) -> dict[str, Any]:
    """Scores come from the files, so that `evaluate.py` repeats them."""
    kind = model_class(job.config)
    try:
        stored = {name: read_checkpoint(job.folder / file) for name, file in FILES.items()}
        models = {name: restore(stored[name], kind).to(device) for name in kind.scored}
        metrics = {
            f"{name}/{what}": value
            for name, model in models.items()
            for what, value in model.score(data).items()
        }
    except Exception as error:
        return {"error": _describe(error)}
    if details := models["best"].details:
        folder.write_json(job.folder / "details.json", details)
    tracker.send(
        lambda wandb: {k: wandb.Image(v) for k, v in models["best"].pictures(data).items()}
    )
    return {"metrics": metrics, "fit_seconds": stored["final"]["fit_seconds"]}


def _epochs_done(job: Job) -> int:
    path = job.folder / FILES["final"]
    try:
        return read_checkpoint(path).get("epoch", -1) + 1 if path.exists() else 0
    except folder.NewerFormat:
        raise
    except InputError as error:
        log.warning("%s The job starts again.", error)
        return 0


def _describe(error: Exception) -> str:
    log.debug("The traceback:", exc_info=error)
    is_ours = isinstance(error, InputError | FloatingPointError)
    return str(error) if is_ours else f"{type(error).__name__}: {error}"


class _Watcher(Callback):
    """Passes the history on to W&B and the progress bar."""

    def __init__(self, trackers: Sequence[Tracker], update: Callable[..., None]) -> None:
        self.trackers, self.update = trackers, update
        self.sent = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, model: Any, *_: Any) -> None:
        """A stack completes an epoch's row in the next step."""
        if time.monotonic() - self.sent > SEND_SECONDS:
            for tracker, rows in zip(self.trackers, model.history, strict=False):
                tracker.send_history(rows)
            self.sent = time.monotonic()
        best = max(model.best_scores)
        self.update(trainer.current_epoch, f"best on validation {best:.3f}" if best >= 0 else "")
