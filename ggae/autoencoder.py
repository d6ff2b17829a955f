"""What every model offers, so that `runs` can train, save and score one without knowing which."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Self

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import hardtanh

from ggae.data.module import DataModule
from ggae.divergences import Penalty

Penalties = Sequence[Penalty | Mapping[str, Any]]


class Autoencoder(lightning.LightningModule):
    """A model with one *arm* for each penalty.

    Arms start from the same weights, see the same data and noise, and never affect each other. In
    a `stackable` model the first axis of every weight is the arm; other models have one arm.
    """

    data_module: ClassVar[type[DataModule]]
    stackable: ClassVar[bool] = False
    scored: ClassVar[tuple[str, ...]] = ("best",)  # the checkpoints that a run reports on

    def __init__(self, penalties: Penalties, seed: int) -> None:
        super().__init__()
        self.penalties = [p if isinstance(p, Penalty) else Penalty(**p) for p in penalties]
        if len(self.penalties) != 1 and not self.stackable:
            raise ValueError(f"{type(self).__name__} takes one penalty.")
        self.seed = seed
        self.history: list[list[dict[str, float]]] = [[] for _ in self.penalties]
        self.failures: dict[int, str] = {}
        self.best_scores = [-math.inf for _ in self.penalties]
        self.best_state: dict[str, Tensor] = {}
        self.details: dict[str, Any] = {}  # what `score` found beyond its metrics, as plain values

    def keep_settings(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's `locals()` as plain hyperparameters."""
        names = inspect.signature(type(self)).parameters
        self.hparams.update({name: arguments[name] for name in names if name in arguments})
        self.hparams["penalties"] = [asdict(penalty) for penalty in self.penalties]

    @classmethod
    def for_data(cls, data: Any, **settings: Any) -> Self:
        """Build the model, with the sizes that follow from `data` filled in."""
        raise NotImplementedError

    @classmethod
    def check(cls, data: Any, settings: Mapping[str, Any]) -> None:
        """Raise InputError if the settings, `penalty` among them, clash or do not fit `data`."""

    @classmethod
    def memory(cls, data: Any, settings: Mapping[str, Any]) -> int:
        """Roughly how many bytes one arm needs in training."""
        raise NotImplementedError

    def prepare(self, data: Any) -> None:
        """Fill the cache with whatever training and scoring on `data` will ask for."""

    def score(self, data: Any) -> dict[str, float]:
        """The metrics of the present weights of a model with one arm."""
        raise NotImplementedError

    def pictures(self, data: Any) -> dict[str, Any]:
        """Matplotlib figures worth showing beside the metrics."""
        return {}

    def capped(self, log_sigma: Tensor) -> Tensor:
        """log σ within each arm's limit. In a stack its first axis is the arm."""
        limits = [penalty.max_log_sigma for penalty in self.penalties]
        parts = log_sigma.chunk(len(limits)) if len(set(limits)) > 1 else [log_sigma]
        clamped = [hardtanh(p, -math.inf, most) for p, most in zip(parts, limits, strict=False)]
        return torch.cat(clamped) if len(clamped) > 1 else clamped[0]

    def step_seed(self) -> int:
        """A seed for this step alone, so that a resumed run needs no generator state."""
        entropy = [self.seed, self.global_step, self.global_rank]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    def record(self, columns: Mapping[str, Sequence[float]]) -> None:
        """Add this epoch's row to each arm's history. Each column has one value an arm."""
        for arm, rows in enumerate(self.history):
            if arm not in self.failures:
                row = {name: values[arm] for name, values in columns.items()}
                finite = {name: value for name, value in row.items() if math.isfinite(value)}
                rows.append({"epoch": self.current_epoch, **finite})
        if self.trainer.loggers and len(self.penalties) == 1:
            self.log_dict({name: values[0] for name, values in columns.items()}, batch_size=1)

    def keep_best(self, scores: Sequence[float]) -> None:
        """Remember the present weights of each arm whose validation score is its best so far."""
        better = [arm for arm, score in enumerate(scores) if score > self.best_scores[arm]]
        if not better:
            return
        state = self.state_dict()
        if not self.best_state or not self.stackable:
            self.best_state = {name: value.clone() for name, value in state.items()}
        for arm in better:
            self.best_scores[arm] = scores[arm]
            if self.stackable:
                for name, value in state.items():
                    self.best_state[name][arm] = value[arm]

    def fail(self, arm: int, cause: str) -> None:
        """Give up on one arm. Training ends when none is left."""
        message = f"The loss stopped being finite in epoch {self.current_epoch}: {cause}."
        self.failures.setdefault(arm, message)
        if len(self.failures) == len(self.penalties):
            raise FloatingPointError(message)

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

    def on_train_start(self) -> None:
        self.best_state = {name: value.to(self.device) for name, value in self.best_state.items()}

    def full_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, enabled=False)
