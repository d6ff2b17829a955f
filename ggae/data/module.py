"""What every data module offers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import lightning
import numpy as np

from ggae.data.graph import Graph
from ggae.data.packing import fingerprint


class DataModule(lightning.LightningDataModule):
    """Graphs with a seeded split. `split` holds plain arrays, so that a run can keep it."""

    level: ClassVar[str]  # "node" or "graph", as in a data set's config
    options: ClassVar[tuple[str, ...]] = ()  # the keys of that config that the constructor takes

    def __init__(self, graphs: Sequence[Graph], split: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.graphs = list(graphs)
        self.split = dict(split)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.graphs)

    def counts(self) -> dict[str, Any]:
        """The sizes that `result.json` records."""
        return {
            "graphs": len(self.graphs),
            "nodes": sum(graph.num_nodes for graph in self.graphs),
            "edges": sum(len(graph.edges) for graph in self.graphs),
        } | {name: len(part) for name, part in self.split.items()}
