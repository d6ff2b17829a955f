"""Training, for both tasks: seeds, schedules, clipping, the history and the best weights."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

import torch
from lightning import Trainer
from lightning.pytorch.plugins import MixedPrecision
from torch import Tensor
from torch.nn.functional import hardtanh

from ggae.errors import InputError
from ggae.model import Model, Penalties
from ggae.seeding import derived_seed, seed_globally, seeded

LR_WARMUP = 0.05  # the share of training over which the learning rate rises

Columns = Mapping[str, Sequence[float]]  # metrics by name, each with one value an arm


class Autoencoder(Model):
    """A task's base class gives `training_step`, `validation_step` and `validation_scores`.

    Whatever is passed to `self.log` becomes a column of the history.
    """

    max_grad_norm: ClassVar[float | None] = None  # unless the trainer has a `gradient_clip_val`
    starts_fitted: ClassVar[bool] = False  # its first weights compete for `best`

    def __init__(self, penalties: Penalties, seed: int) -> None:
        super().__init__(penalties, seed)
        self.history: list[list[dict[str, float]]] = [[] for _ in self.penalties]
        self.failures: dict[int, str] = {}
        self.best_scores = [-math.inf for _ in self.penalties]
        self.best_state: dict[str, Tensor] = {}
        self.step_seed = seed
        self.is_watched = True  # whether a callback or a logger may read what is logged
        self._validated: Columns = {}  # in this epoch
        self._validated_step = -1

    def validation_scores(self) -> Columns:
        """The metrics of the validation steps since the last call."""
        raise NotImplementedError

    def selection_scores(self, scores: Columns) -> Sequence[float]:
        """What each arm's present weights compete for `best` with."""
        return scores[self.select]

    def trainer_defaults(self, epochs: int) -> dict[str, Any]:
        """Arguments of a run's trainer."""
        return {}

    @property
    def has_mini_batches(self) -> bool:
        """Of one graph. An epoch may then take hours, so checkpoints also come within it."""
        return False

    @property
    def total_steps(self) -> float:
        """From `max_epochs` and `max_steps`; infinite if the trainer has neither."""
        return self.trainer.estimated_stepping_batches

    @property
    def can_fuse(self) -> bool:
        """A fused optimizer unscales gradients inside its step, too late for clipping."""
        clips = self.max_grad_norm or self.trainer.gradient_clip_val
        return not (clips and isinstance(self.trainer.precision_plugin, MixedPrecision))

    def with_schedule(self, optimizer: torch.optim.Optimizer) -> Any:
        """For `configure_optimizers`: the learning rate follows `lr_factor`."""
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self.lr_factor(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def lr_factor(self, step: int) -> float:
        """A linear warm-up and a cosine decay. Constant if training has no set end."""
        if self.total_steps == math.inf:
            return 1.0
        progress = min((step + 0.5) / self.total_steps, 1)
        return min(progress / LR_WARMUP, 1) * (1 + math.cos(math.pi * progress)) / 2

    def capped(self, log_sigma: Tensor) -> Tensor:
        """log σ within each arm's limit. In a stack its first axis is the arm."""
        limits = [penalty.max_log_sigma for penalty in self.penalties]
        parts = log_sigma.chunk(len(limits)) if len(set(limits)) > 1 else [log_sigma]
        clamped = [hardtanh(p, -math.inf, limit) for p, limit in zip(parts, limits, strict=False)]
        return torch.cat(clamped) if len(clamped) > 1 else clamped[0]

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        return seeded(seed)

    def fail(self, arm: int, cause: str) -> None:
        """Give up on one arm. Training ends when none is left."""
        message = f"The loss stopped being finite in epoch {self.current_epoch}: {cause}."
        self.failures.setdefault(arm, message)
        if len(self.failures) == len(self.penalties):
            raise FloatingPointError(message)

    def on_train_start(self) -> None:
        if self.total_steps == math.inf and any(penalty.warmup for penalty in self.penalties):
            raise InputError("warmup is a share of training, so it needs max_epochs or max_steps.")
        if len(self.penalties) > 1 and not self.can_stack():
            raise InputError("Only a model whose weights all come from self.weight can be stacked.")
        self.best_state = {name: value.to(self.device) for name, value in self.best_state.items()}
        if self.starts_fitted and not self.global_step:
            self.validate_now()
            self._validated = {}

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        """Each step has a seed of its own, so that a resumed run needs no generator state."""
        step = self.current_epoch * int(self.trainer.num_training_batches) + batch_idx
        self.step_seed = derived_seed(self.seed, step, self.global_rank)
        # Another stream than `step_seed`'s, or a user's first draw would equal the noise on z.
        seed_globally(self.step_seed ^ 1, self.device)

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        limit = self.max_grad_norm if gradient_clip_val is None else gradient_clip_val
        if limit and len(self.penalties) > 1:
            raise InputError("Gradient clipping would couple the arms. Give one penalty.")
        if limit:
            self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def on_validation_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:  # type: ignore[override]
        """Not at the epoch's end, by when a callback that averages weights has put its own away."""
        trainer = self.trainer
        if trainer.sanity_checking or batch_idx + 1 < trainer.num_val_batches[0]:
            return
        scores = self.validation_scores()
        if trainer.state.fn == "fit":
            self._note_validation(scores)
        if len(self.penalties) == 1:
            values = {name: value for name, (value,) in scores.items()}
            self.log_dict(values, batch_size=1, sync_dist=True)

    def validate_now(self) -> None:
        """Validate where Lightning's loop does not, as before the first step or after the last."""
        with self.evaluating():
            for index, batch in enumerate(self.trainer.datamodule.val_dataloader()):  # type: ignore[attr-defined]
                self.validation_step(self.trainer.strategy.batch_to_device(batch), index)
            self._note_validation(self.validation_scores())

    def _note_validation(self, scores: Columns) -> None:
        self._validated, self._validated_step = scores, self.global_step
        self.keep_best(self.selection_scores(scores))

    def keep_best(self, scores: Sequence[float]) -> None:
        """Remember the present weights of each arm whose score is its best so far."""
        better = [arm for arm, score in enumerate(scores) if score > self.best_scores[arm]]
        if not better:
            return
        state = self.state_dict()
        if not self.best_state or len(better) == len(self.penalties):
            self.best_state = {name: value.clone() for name, value in state.items()}
        else:
            for name, value in state.items():
                self.best_state[name][better] = value[better]
        for arm in better:
            self.best_scores[arm] = scores[arm]

    def on_train_epoch_end(self) -> None:
        if is_last_epoch(self.trainer) and self._validated_step != self.global_step:
            self.validate_now()
        columns = {**self.epoch_metrics(), **self._validated}
        for arm, rows in enumerate(self.history):
            if arm not in self.failures:
                rows.append({"epoch": self.current_epoch, **finite_row(columns, arm)})
        self._validated = {}

    def epoch_metrics(self) -> Columns:
        """What was logged in this epoch. Lightning still lists an earlier epoch's validation."""
        return {
            name: [float(value)] * len(self.penalties)
            for name, value in self.trainer.callback_metrics.items()
            if self._validated or not name.startswith(("val_", "val/"))
        }

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best_state"] = self.best_state
        checkpoint["arms"] = [
            {"history": rows, "best_score": score}
            for rows, score in zip(self.history, self.best_scores, strict=True)
        ]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.best_state = checkpoint["best_state"]
        self.history = [arm["history"] for arm in checkpoint["arms"]]
        self.best_scores = [arm["best_score"] for arm in checkpoint["arms"]]


def is_last_epoch(trainer: Trainer) -> bool:
    """Whether training ends with the epoch that is ending."""
    return trainer.current_epoch + 1 == trainer.max_epochs or is_stopping(trainer)


def is_stopping(trainer: Trainer) -> bool:
    """At `max_steps`, or because a callback says so."""
    may_stop = trainer.current_epoch + 1 >= (trainer.min_epochs or 0)
    return 0 < trainer.max_steps <= trainer.global_step or (trainer.should_stop and may_stop)


def finite_row(columns: Columns, arm: int) -> dict[str, float]:
    return {name: values[arm] for name, values in columns.items() if math.isfinite(values[arm])}
