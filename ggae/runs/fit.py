"""Train and score jobs. A single run is a stack of one."""

import gc
import logging
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from filelock import FileLock
from lightning import Callback, Trainer
from lightning.pytorch.utilities import rank_zero_only

from ggae.atomic import describe_os_error
from ggae.autoencoder import Autoencoder
from ggae.data.module import DataModule
from ggae.errors import InputError
from ggae.progress import console, progress_bar
from ggae.runs import folder
from ggae.runs.build import (
    _graphs,
    build_data,
    build_model,
    build_trainer,
    is_distributed,
    model_class,
)
from ggae.runs.checkpoints import (
    FILES,
    JobCheckpoints,
    read_own_checkpoint,
    restore,
    write_checkpoints,
)
from ggae.runs.checks import check_all, check_memory
from ggae.runs.claim import check_folder, claim, is_claimed, record_start
from ggae.runs.hardware import build_needs
from ggae.runs.identity import DataKey
from ggae.runs.job import Job, title
from ggae.runs.logs import logging_to, set_up_logging
from ggae.runs.repair import epochs_done, is_whole, repair, warn_of_damage
from ggae.runs.restore import keep_data
from ggae.runs.saver import Saver
from ggae.runs.tracking import Tracker, send_unsent, wait_for_uploads

log = logging.getLogger(__name__)

SEND_SECONDS = 5  # a row each epoch would wake W&B's process, which stalls torch's threads
_OF_A_WRONG_BUILD = ("no kernel image", "NVIDIA driver", "CUDA driver")


def run(jobs: Sequence[Job], source: Any = None) -> None:
    """Bring jobs that share a stack key to their `result.json`, from wherever each has got to.

    `source` is data in memory, as in `build_data`. W&B's runs may still be closing at the end.
    """
    set_up_logging()
    gc.collect(1)  # the previous job's trainer, model and data refer to each other
    data = build_data(jobs[0].config, source)
    key = DataKey.of(data)
    for job in jobs:
        check_folder(job, key)
    if not folder.is_finished(jobs[0].folder):
        check_memory(jobs[0].config, data)
    if rank(jobs[0]):
        console.quiet = True
        if not is_whole(jobs[0]) and model_class(jobs[0].config).trains:
            _fit(jobs, data, epochs_done(jobs[0]), [])
        return
    with ExitStack() as stack:
        stack.enter_context(_as_rank_zero())
        for job in sorted(jobs, key=lambda job: job.folder):  # a second copy of a sweep waits here
            job.folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(job.folder / folder.LOCK))
            claim(job, key)
        by_epoch = defaultdict(list)
        for job in jobs:
            if not is_whole(job):
                if folder.is_finished(job.folder) and not job.group:  # a sweep has said so
                    warn_of_damage(job)
                (job.folder / "result.json").unlink(missing_ok=True)
                record_start(job)
                repair(job, done := epochs_done(job))
                by_epoch[done].append(job)
        if not by_epoch and not jobs[0].group:
            log.info("This run is finished, so nothing is trained.")
        for done, alike in by_epoch.items():
            with logging_to([job.folder for job in alike]):
                _run_stack(alike, data, done, key)


def run_alone(job: Job, source: Any = None) -> None:
    """A job outside a sweep, with the checks that a sweep makes beforehand."""
    set_up_logging()
    _graphs.cache_clear()  # the file may have been edited since this process last read it
    check_all([job.config])
    if job.config["prepare"]:
        prepare(job, source)
        log.info("The data is ready.")
        return
    build_trainer(job.config)
    folder.warn_of_changed_code([job])
    job = replace(job, name=title(job, []))
    if not rank(job):
        send_unsent([job])
    try:
        run([job], source)
    finally:
        wait_for_uploads()


def run_in_sweep(jobs: Sequence[Job], wait: bool = True) -> None:
    """Like `run`, but no error reaches the other jobs of the sweep. It may `wait` for W&B."""
    if not jobs:
        return
    try:
        run(jobs)
    except Exception as error:
        give_up(jobs, _describe(error))
    finally:
        if wait:
            wait_for_uploads()
    result = folder.read_result(jobs[0].folder)
    if is_distributed(jobs[0].config) and result and result["error"]:
        sys.exit(result["error"])  # SLURM then ends the job's other processes, which would wait


def give_up(jobs: Sequence[Job], cause: str) -> None:
    """The first cause stands, since one process that fails brings down a job's others."""
    for job in jobs:
        if is_claimed(job) and not folder.read_result(job.folder):
            folder.write_result(job, error=cause)


def rank(job: Job) -> int:
    """A job on one device is its own first process, whichever of SLURM's tasks it runs in."""
    return rank_zero_only.rank if is_distributed(job.config) else 0  # type: ignore[attr-defined]


@contextmanager
def _as_rank_zero() -> Iterator[None]:
    """Lightning and users' callbacks go by a rank that they read from the environment."""
    shared: Any = rank_zero_only
    before, shared.rank = shared.rank, 0
    try:
        yield
    finally:
        shared.rank = before


def prepare(job: Job, source: Any = None) -> None:
    data = build_data(job.config, source)
    build_model([job.config], data).prepare(data)


def _run_stack(jobs: Sequence[Job], data: DataModule, done: int, key: DataKey) -> None:
    trackers: list[Tracker] = []
    try:
        trackers.extend(Tracker.for_job(job) for job in jobs)
        for job in jobs:
            keep_data(job, data)
        try:
            failures, device = _fit(jobs, data, done, trackers)
        except Exception as error:
            failures, device = (
                dict.fromkeys(range(len(jobs)), _describe(error)),
                torch.device("cpu"),
            )
        for arm, (job, tracker) in enumerate(zip(jobs, trackers, strict=True)):
            outcome: dict[str, Any] = (
                {"error": failures[arm]} if arm in failures else _score(job, data, device, tracker)
            )
            log.debug("%s: %s", job.name, outcome)
            facts = {"fingerprint": key.fingerprint, "ids_and_split": key.rest, **data.counts()}
            folder.write_result(job, facts, **outcome)
            tracker.finish(outcome.get("metrics"), failed="error" in outcome, wait=False)
    finally:
        for tracker in trackers:
            tracker.finish(failed=True, wait=False)


def _fit(
    jobs: Sequence[Job], data: DataModule, done: int, trackers: Sequence[Tracker]
) -> tuple[dict[int, str], torch.device]:
    """The arms that failed, and the device that was used."""
    config = jobs[0].config
    epochs = config["trainer"]["max_epochs"]
    last, start = jobs[0].folder / FILES["final"], time.perf_counter()
    stored = read_own_checkpoint(jobs[0], "final") if done else {}
    first = len(stored["arms"][0]["history"]) if done else 0  # it may have stopped within that one
    log.debug("Training from epoch %d, in a stack of %d, on %s", first, len(jobs), data.counts())
    if done and not jobs[0].group:
        log.info("Resuming in epoch %d.", first)
    model = build_model([job.config for job in jobs], data, stored.get("hyper_parameters"))
    del stored  # its weights may be large
    model.prepare(data)
    if not model.trains:
        fitted = {"hyper_parameters": model.hparams, "state_dict": model.state_dict()}
        write_checkpoints(jobs[0], fitted, [], time.perf_counter() - start)
        return {}, build_trainer(config).strategy.root_device
    saver = Saver()
    name = jobs[0].name if len(jobs) == 1 else f"{len(jobs)} jobs"
    with progress_bar(name, epochs) as update, saver.deferring_signals():
        callbacks = [_Watcher(trackers, update), saver]
        plugins = [JobCheckpoints(jobs, model, start)]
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
        stored = {name: read_own_checkpoint(job, name) for name in FILES}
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
    if tracker.is_on:
        _send_pictures(tracker, models["best"], data, with_map=job.group is None)
    return {"metrics": metrics, "fit_seconds": stored["final"]["fit_seconds"]}


def _send_pictures(tracker: Tracker, model: Autoencoder, data: DataModule, with_map: bool) -> None:
    try:
        figures = model.pictures(data)
        if with_map:
            from ggae.vector_map import map_pictures  # Matplotlib is slow to import

            figures = figures | map_pictures(model, data)
    except Exception as error:
        log.warning("W&B gets no pictures of this run (%s).", _describe(error))
    else:
        tracker.send(lambda wandb: {name: wandb.Image(figure) for name, figure in figures.items()})


def _describe(error: Exception) -> str:
    log.debug("The traceback:", exc_info=error)
    if isinstance(error, InputError | FloatingPointError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return describe_os_error(error)
    is_wrong_build = any(words in str(error) for words in _OF_A_WRONG_BUILD)
    return f"{type(error).__name__}: {error}" + (f"\n{build_needs()}" if is_wrong_build else "")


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
