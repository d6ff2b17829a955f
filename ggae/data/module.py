"""What every data module offers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import lightning
import numpy as np

from ggae.data.graph import Graph
from ggae.data.packing import fingerprint
from ggae.data.splitting import Splitting

T = TypeVar("T")


class DataModule(lightning.LightningDataModule):
    """Graphs with a seeded split. `split` holds plain arrays, so that a run can keep it."""

    level: ClassVar[str]  # "node" or "graph", as in a data set's config
    options: ClassVar[tuple[str, ...]] = ()  # the keys of that config that the constructor takes

    def __init__(
        self, graphs: Sequence[Graph], split: Mapping[str, np.ndarray], splitting: Splitting
    ) -> None:
        super().__init__()
        self.graphs = list(graphs)
        self.split, self.splitting = dict(split), splitting
        self._memo: dict[Any, Any] = {}

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.graphs)

    def memo(self, key: Any, make: Callable[[], T]) -> T:
        """What a model derives from the data, made once for training and for each checkpoint."""
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def counts(self) -> dict[str, Any]:
        """The sizes that `result.json` records."""
        return {
            "graphs": len(self.graphs),
            "nodes": sum(graph.num_nodes for graph in self.graphs),
            "edges": sum(len(graph.edges) for graph in self.graphs),
        } | {name: len(part) for name, part in self.split.items()}

    def loader(
        self, batch_at: Callable[[int], Any], num_batches: int, is_fixed: bool = False
    ) -> "Loader":
        """Deal batches out to the trainer's processes; the same in each epoch if `is_fixed`."""
        assert self.trainer
        kind = Loader if is_fixed else EpochLoader
        return kind(batch_at, num_batches, self.trainer)

    @property
    def model(self) -> Any:
        """The model under training, which says what a batch holds."""
        assert self.trainer
        return self.trainer.lightning_module


class Loader:
    """Batches by number, rounded up so that every process takes the same number of steps."""

    def __init__(
        self, batch_at: Callable[[int], Any], num_batches: int, trainer: lightning.Trainer
    ) -> None:
        self.batch_at, self.trainer = batch_at, trainer
        self.steps = -(-num_batches // trainer.world_size)

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Any]:
        for step in self.step_numbers():
            yield self.batch_at(step * self.trainer.world_size + self.trainer.global_rank)

    def step_numbers(self) -> range:
        return range(self.steps)


class EpochLoader(Loader):
    """The numbers run on through the epochs, so that a resumed run gets the same batches."""

    def step_numbers(self) -> range:
        start = self.trainer.current_epoch * self.steps
        done = self.trainer.fit_loop.epoch_loop.batch_progress.current.completed
        return range(start + done, start + self.steps)

    # The trainer's progress is all its state. These two tell Lightning that it resumes.

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass
