"""A collection of graphs, by default split 70/15/15."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from ggae.data.chemistry import is_molecule, scaffold
from ggae.data.graph import Graph, as_graphs
from ggae.data.module import DataModule, Loader
from ggae.data.splitting import PARTS, Splitting
from ggae.errors import InputError, warn_once
from ggae.graphs.batches import Batches, HeldOut

MIN_GRAPHS = 7  # 15% of them is the one test graph

Limit = Annotated[int, Field(ge=MIN_GRAPHS)] | None


class CollectionDataModule(DataModule):
    """Any list of PyG or NetworkX graphs. `max_nodes` keeps the small ones, and `limit` a
    fixed random subset of those."""

    level = "graph"
    options: ClassVar[tuple[str, ...]] = ("limit", "max_nodes")

    def __init__(
        self,
        graphs: Sequence[Any],
        seed: int = 0,
        limit: Limit = None,
        split: Mapping[str, np.ndarray] | None = None,
        splitting: Splitting = Splitting(),
        max_nodes: PositiveInt | None = None,
    ) -> None:
        graphs = as_graphs(graphs)
        if max_nodes and (count := sum(graph.num_nodes > max_nodes for graph in graphs)):
            warn_once(f"Left out {count:,} of {len(graphs):,} graphs: more than {max_nodes} nodes.")
            graphs = [graph for graph in graphs if graph.num_nodes <= max_nodes]
        if limit is not None and limit < len(graphs):
            kept = np.sort(np.random.RandomState(0).permutation(len(graphs))[:limit])
            graphs = [graphs[index] for index in kept]
        splitting = splitting.completed(self.level, seed)
        super().__init__(graphs, split or _split(graphs, splitting), splitting)

    def counts(self) -> dict[str, Any]:
        return super().counts() | ({"molecules": True} if self.has_molecules else {})

    @property
    def has_molecules(self) -> bool:
        return all(map(is_molecule, self.graphs))

    def part(self, name: str) -> list[Graph]:
        return [self.graphs[index] for index in self.split[name]]

    def train_dataloader(self) -> Loader:
        model = self.model
        samples = model.training_samples(self)
        batches = Batches(
            samples, model.by_size(samples, model.graphs_per_batch(samples)), model.seed
        )
        return self.loader(
            lambda step: model.collate(batches.at(step)), model.num_batches(len(batches))
        )

    def val_dataloader(self) -> Loader:
        model = self.model
        samples = model.samples(self, "val")[: model.max_validation_graphs]
        parts = model.by_size(samples, model.eval_batch_size)
        batches = [[samples[k] for k in part] for part in parts]

        def batch_at(index: int) -> HeldOut:
            chosen = batches[index % len(batches)]
            is_filler = index >= len(batches)  # so that all processes take as many steps
            return HeldOut([] if is_filler else [s.graph for s in chosen], model.collate(chosen))

        return self.loader(batch_at, len(batches), is_fixed=True)


def _split(graphs: Sequence[Graph], splitting: Splitting) -> dict[str, np.ndarray]:
    random, cuts = np.random.RandomState(splitting.seed), splitting.cuts(len(graphs), "graphs")
    if splitting.name == "random":
        return dict(zip(PARTS, np.split(random.permutation(len(graphs)), cuts), strict=True))
    if not all(map(is_molecule, graphs)):
        raise InputError("split=scaffold needs molecules, from SMILES or an SDF file.")
    groups = defaultdict(list)
    for index in random.permutation(len(graphs)):
        groups[scaffold(graphs[index])].append(index)
    # In a random order, each scaffold goes to the held-out part that has room, unless it would
    # fill over half of that part. The others train.
    room = {"test": len(graphs) - cuts[1], "val": cuts[1] - cuts[0]}
    parts: dict[str, list[int]] = {part: [] for part in PARTS}
    for name in random.permutation(sorted(groups)):
        size = len(groups[name])
        fitting = [p for p, n in room.items() if size <= min(n - len(parts[p]), max(n / 2, 1))]
        parts[fitting[0] if fitting else "train"] += groups[name]
    if not all(parts.values()):
        raise InputError(f"These molecules have too few scaffolds to split by: {len(groups)}.")
    return {part: random.permutation(members) for part, members in parts.items()}


def renumbered(graphs: Sequence[Graph]) -> list[Graph]:
    """In the order of a file, one constant graph can score an F1 above 0.9."""
    random = np.random.RandomState(0)
    return [graph.reordered(random.permutation(graph.num_nodes)) for graph in graphs]
