"""The settings of the `split` group."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from ggae.errors import InputError

PARTS = ("train", "val", "test")
DEFAULT_SHARES = {"node": (0.05, 0.10), "graph": (0.15, 0.15)}  # for validation and testing

Share = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Splitting:
    """How to split. None stands for the task's own share, and for the run's seed."""

    name: Literal["random", "temporal", "files", "scaffold"] = "random"
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    val: Share | None = None
    test: Share | None = None
    path: str | None = None

    def completed(self, level: str, seed: int) -> "Splitting":
        val, test = DEFAULT_SHARES[level]
        val, test = self.val or val, self.test or test
        if val + test >= 1:
            raise InputError("split.val and split.test must leave a share for training.")
        if level == "graph" and self.name not in ("random", "scaffold"):
            raise InputError(f"split={self.name} divides the edges of one graph, not a collection.")
        if level == "node" and self.name == "scaffold":
            raise InputError("split=scaffold divides a collection of molecules, not one graph.")
        return replace(self, seed=seed if self.seed is None else self.seed, val=val, test=test)

    def cuts(self, count: int, what: str) -> list[int]:
        """Where the training part of `count` items ends, and where the validation part does."""
        assert self.val and self.test
        val, test = (int(count * share + 1e-9) for share in (self.val, self.test))
        if not (val and test):
            needed = int(1 / min(self.val, self.test) - 1e-9) + 1
            raise InputError(
                f"The data is too small to split: it has {count} {what}, and needs {needed} {what}."
            )
        return [count - val - test, count - test]
