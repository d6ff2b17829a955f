"""What every model offers, so that `runs` can fit, score and store one without knowing which."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, Self

import lightning
import torch

from ggae.data.module import DataModule
from ggae.divergences import Penalty
from ggae.seeding import seeded

Penalties = Sequence[Penalty | Mapping[str, Any]]


class Model(lightning.LightningModule):
    """A model has one penalty, unless it is a *stack*.

    A stack is several copies of a model, its *arms*, each with a penalty of its own. Arms start
    from the same weights, see the same data and noise, and never affect each other. The first axis
    of each of a stack's weights is the arm.
    """

    data_module: ClassVar[type[DataModule]]
    trains: ClassVar[bool] = True  # false if `for_data` returns it fitted
    stackable: ClassVar[bool] = False
    scored: ClassVar[tuple[str, ...]] = ("best",)  # the checkpoints that a run reports on
    select: str  # the validation metric that chooses `best`

    def __init__(self, penalties: Penalties, seed: int) -> None:
        super().__init__()
        self.penalties = [p if isinstance(p, Penalty) else Penalty(**p) for p in penalties]
        if len(self.penalties) != 1 and not self.stackable:
            raise ValueError(f"{type(self).__name__} takes one penalty.")
        self.seed = seed
        self.details: dict[str, Any] = {}  # what `score` found beyond its metrics, as plain values

    def keep_settings(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's `locals()` as plain hyperparameters."""
        names = self.constructor_parameters()
        self.hparams.update({name: arguments[name] for name in names if name in arguments})
        self.hparams["penalties"] = [asdict(penalty) for penalty in self.penalties]

    @classmethod
    def constructor_parameters(cls) -> dict[str, inspect.Parameter]:
        """Those of `__init__`, and through its `**kwargs` those of its parents'."""
        found: dict[str, inspect.Parameter] = {}
        for ancestor in cls.__mro__:
            if issubclass(ancestor, Model) and "__init__" in vars(ancestor):
                _, *own = inspect.signature(ancestor.__init__, eval_str=True).parameters.values()
                named = [p for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
                found = {p.name: p for p in named} | found
                if not any(p.kind == p.VAR_KEYWORD for p in own):
                    break
        return found

    @classmethod
    def for_data(cls, data: Any, **settings: Any) -> Self:
        """Build the model, with the sizes that follow from the training part of `data`."""
        return cls(**settings)

    @classmethod
    def check(cls, data: Any, settings: Mapping[str, Any]) -> None:
        """Raise InputError if the settings, `penalty` among them, clash or do not fit `data`."""

    @classmethod
    def memory(cls, data: Any, settings: Mapping[str, Any]) -> int:
        """Roughly how many bytes one arm needs in training."""
        return 2**30

    def can_stack(self) -> bool:
        """Whether each of this model's weights has the arm as its first axis."""
        return False

    def prepare(self, data: Any) -> None:
        """Fill the cache with whatever training and scoring on `data` will ask for."""

    def score(self, data: Any) -> dict[str, float]:
        """The metrics of the present weights of a model with one arm."""
        raise NotImplementedError

    def pictures(self, data: Any) -> dict[str, Any]:
        """Matplotlib figures worth showing beside the metrics."""
        return {}

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Evaluation mode, in float32, without gradients, and seeded. The modes are restored."""
        in_training = [module for module in self.modules() if module.training]
        self.eval()
        try:
            with torch.no_grad(), self.full_precision(), seeded(self.seed):
                yield
        finally:
            for module in in_training:
                module.training = True

    def full_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, enabled=False)
