"""A collection of graphs, split 70/15/15."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ggae.data.graph import Graph, as_graph
from ggae.data.module import DataModule
from ggae.errors import InputError
from ggae.geogae.cloud import MAX_DIM, check_size
from ggae.geogae.samples import Recipe, Sample, make_samples, smallest_dim

log = logging.getLogger(__name__)

MIN_GRAPHS = 7  # 15% of them is the one test graph


class CollectionDataModule(DataModule):
    """Any list of PyG or NetworkX graphs. `limit` keeps a fixed random subset."""

    level = "graph"
    options = ("dim", "limit")

    def __init__(
        self,
        graphs: Sequence[Any],
        seed: int = 0,
        dim: Annotated[int, Field(ge=2, le=MAX_DIM)] | Literal["auto"] = "auto",
        limit: Annotated[int, Field(ge=MIN_GRAPHS)] | None = None,
        split: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        if limit is not None and limit < len(graphs):
            kept = np.sort(np.random.RandomState(0).permutation(len(graphs))[:limit])
            graphs = [graphs[index] for index in kept]
        if len(graphs) < MIN_GRAPHS:
            raise InputError(f"A split needs {MIN_GRAPHS} graphs, and there are {len(graphs)}.")
        held = len(graphs) * 15 // 100
        parts = np.split(np.random.RandomState(seed).permutation(len(graphs)), [-2 * held, -held])
        fresh = dict(zip(("train", "val", "test"), parts, strict=True))
        super().__init__([as_graph(graph) for graph in graphs], split or fresh)
        check_size(self.graphs)
        self._dim = dim
        self._samples: dict[tuple[Recipe, bool], list[Sample]] = {}

    @cached_property
    def dim(self) -> int:
        """The numbers in a ball of the paper's clouds."""
        return smallest_dim(self.part("train")) if self._dim == "auto" else self._dim

    def part(self, name: str) -> list[Graph]:
        return [self.graphs[index] for index in self.split[name]]

    def samples(self, name: str, recipe: Recipe, attributes: bool) -> list[Sample]:
        """One part, as a model reads it. Nodes are first renumbered at random."""
        if (recipe, attributes) not in self._samples:
            random = np.random.RandomState(0)
            graphs = self.graphs if attributes else [graph.topology() for graph in self.graphs]
            shuffled = [graph.reordered(random.permutation(graph.num_nodes)) for graph in graphs]
            made = self._samples[recipe, attributes] = make_samples(shuffled, recipe, cached=True)
            if inexact := sum(not sample.exact for sample in made):
                log.warning(
                    "%d of %d graphs have no exact cloud. Each keeps its best one, and is scored "
                    "against its true edges.",
                    *(inexact, len(made)),
                )
        return [self._samples[recipe, attributes][index] for index in self.split[name]]

    def counts(self) -> dict[str, Any]:
        inexact = [sum(not sample.exact for sample in made) for made in self._samples.values()]
        return super().counts() | ({"inexact_clouds": inexact[-1]} if inexact else {})

    def train_dataloader(self) -> range:
        """Step numbers. The model draws each step's batch, whose contents depend on its recipe."""
        return range(self.trainer.lightning_module.steps_per_epoch())  # type: ignore[union-attr,operator]
