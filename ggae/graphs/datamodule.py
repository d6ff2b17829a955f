"""A collection of graphs, by default split 70/15/15."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ggae.data.graph import Graph, as_graphs
from ggae.data.module import DataModule, Loader
from ggae.data.splitting import PARTS, Splitting
from ggae.graphs.batches import Batches, HeldOut, by_size

MIN_GRAPHS = 7  # 15% of them is the one test graph

Limit = Annotated[int, Field(ge=MIN_GRAPHS)] | None


class CollectionDataModule(DataModule):
    """Any list of PyG or NetworkX graphs. `limit` keeps a fixed random subset."""

    level = "graph"
    options: ClassVar[tuple[str, ...]] = ("limit",)

    def __init__(
        self,
        graphs: Sequence[Any],
        seed: int = 0,
        limit: Limit = None,
        split: Mapping[str, np.ndarray] | None = None,
        splitting: Splitting = Splitting(),
    ) -> None:
        graphs = as_graphs(graphs)
        if limit is not None and limit < len(graphs):
            kept = np.sort(np.random.RandomState(0).permutation(len(graphs))[:limit])
            graphs = [graphs[index] for index in kept]
        splitting = splitting.completed(self.level, seed)
        order = np.random.RandomState(splitting.seed).permutation(len(graphs))
        parts = np.split(order, splitting.cuts(len(graphs), "graphs"))
        super().__init__(graphs, split or dict(zip(PARTS, parts, strict=True)), splitting)

    def part(self, name: str) -> list[Graph]:
        return [self.graphs[index] for index in self.split[name]]

    def train_dataloader(self) -> Loader:
        model = self.model
        samples = model.training_samples(self)
        batches = Batches(samples, model.graphs_per_batch(samples), model.seed)
        return self.loader(
            lambda step: model.collate(batches.at(step)), model.num_batches(len(batches))
        )

    def val_dataloader(self) -> Loader:
        model = self.model
        samples = model.samples(self, "val")
        batches = [[samples[k] for k in part] for part in by_size(samples, model.eval_batch_size)]

        def batch_at(index: int) -> HeldOut:
            chosen = batches[index % len(batches)]
            is_filler = index >= len(batches)  # so that all processes take as many steps
            return HeldOut([] if is_filler else [s.graph for s in chosen], model.collate(chosen))

        return self.loader(batch_at, len(batches), is_fixed=True)


def renumbered(graphs: Sequence[Graph]) -> list[Graph]:
    """In the order of a file, one constant graph can score an F1 above 0.9."""
    random = np.random.RandomState(0)
    return [graph.reordered(random.permutation(graph.num_nodes)) for graph in graphs]
