"""When `last.ckpt` is written: on a timer, at the end, and before a signal takes effect."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from ggae.autoencoder import is_last_epoch, is_stopping
from ggae.errors import InputError
from ggae.runs.checkpoints import JOB_FILES
from ggae.runs.signals import STOPS, handling, interrupt

SAVE_SECONDS = 30
# submitit sends SIGUSR2 before a time-out or a pre-emption, and requeues the job in its handler.
_SIGNALS = (*STOPS, *([signal.SIGUSR2] if hasattr(signal, "SIGUSR2") else []))


class Saver(Checkpoint):
    """Saves between epochs, and between the mini-batches of one graph."""

    def __init__(self) -> None:
        self._pending: list[int] = []
        self._previous: dict[int, Any] = {}
        self._saved_at = time.monotonic()
        self._up_to_date = True

    @contextmanager
    def deferring_signals(self) -> Iterator[None]:
        with handling(_SIGNALS, self._defer) as self._previous:
            yield
        self._deliver()

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        if self._previous:
            signal.signal(signal.SIGTERM, self._defer)  # Lightning's handler exits with status 0

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        if self._up_to_date and trainer.world_size == 1:  # no need to sit out a long epoch
            self._deliver()

    def on_train_batch_end(
        self, trainer: Trainer, model: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        has_stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        ends = batch_idx + 1 == trainer.num_training_batches or is_stopping(trainer)
        if model.has_mini_batches and has_stepped and not ends:
            self._save_if_due(trainer, is_last=False)

    def on_train_epoch_end(self, trainer: Trainer, *_: Any) -> None:
        self._save_if_due(trainer, is_last_epoch(trainer))

    def _save_if_due(self, trainer: Trainer, is_last: bool) -> None:
        signalled = trainer.strategy.reduce_boolean_decision(bool(self._pending), all=False)
        is_late = time.monotonic() - self._saved_at > SAVE_SECONDS
        self._up_to_date = trainer.strategy.broadcast(signalled or is_last or is_late)
        if self._up_to_date:
            trainer.save_checkpoint(JOB_FILES, weights_only=False)
            self._saved_at = time.monotonic()
        if signalled:
            self._pending = self._pending or [signal.SIGTERM]  # another process got it
            self._deliver()

    def on_save_checkpoint(self, trainer: Trainer, model: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint["should_stop"] = trainer.should_stop
        checkpoint["world_size"] = trainer.world_size

    def on_load_checkpoint(self, trainer: Trainer, model: Any, checkpoint: dict[str, Any]) -> None:
        """A run that stopped early, and was interrupted while it was scored, trains no further."""
        trainer.should_stop = checkpoint.get("should_stop", False)
        if (before := checkpoint.get("world_size", trainer.world_size)) != trainer.world_size:
            raise InputError(
                f"It began on {before} processes, and on {trainer.world_size} its batches would "
                f"differ. Resume it on {before}, or choose another folder."
            )

    def _defer(self, number: int, frame: Any) -> None:
        self._pending.append(number)

    def _deliver(self) -> None:
        while self._pending:
            number = self._pending.pop(0)
            handler = self._previous[number]
            if handler != signal.SIG_IGN:
                (handler if callable(handler) else interrupt)(number, None)
