"""The base of models that read a graph as a cloud of balls."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ggae.data.graph import Graph
from ggae.errors import InputError
from ggae.geogae.batches import Batch
from ggae.geogae.cloud import VERSION, check_size
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.renamed import rename_weights
from ggae.geogae.samples import Recipe, Sample, make_samples
from ggae.graphs.attributes import Coding, Mode, Schema, schema_of
from ggae.graphs.module import GraphModel
from ggae.model import Penalties


class GraphAutoencoder(GraphModel):
    """A subclass also gives the `recipe` for its tokens. A batch holds those, padded."""

    data_module = CollectionDataModule
    recipe: Recipe

    def __init__(
        self, penalties: Penalties, seed: int, attributes: Mode, schema: Schema | None, clouds: int
    ) -> None:
        super().__init__(penalties, seed)
        if clouds != VERSION:
            raise InputError(f"This model reads clouds of version {clouds}. Upgrade ggae.")
        self.attributes = attributes
        self.nodes, self.edges = Coding("node", schema), Coding("edge", schema)
        self.register_load_state_dict_pre_hook(rename_weights)

    @classmethod
    def check(cls, data: Any, settings: Mapping[str, Any]) -> None:
        super().check(data, settings)
        cls.schema_for(data, settings)

    @staticmethod
    def schema_for(data: CollectionDataModule, settings: Mapping[str, Any]) -> Schema | None:
        return (
            None if settings.get("attributes", "none") == "none" else schema_of(data.part("train"))
        )

    @classmethod
    def memory(cls, data: CollectionDataModule, settings: Mapping[str, Any]) -> int:
        return 2**30 + 300 * max(graph.num_nodes for graph in data.graphs) ** 2

    def readable(self, graph: Graph) -> Graph:
        """`graph` with just the attributes that this model reads."""
        fields: Any = self.nodes.select(graph) | self.edges.select(graph)
        return Graph(graph.num_nodes, graph.edges, **fields)

    def make_samples(self, graphs: Sequence[Graph]) -> list[Sample]:
        check_size(list(graphs))
        self.nodes.warn_of_unseen(graphs)
        return make_samples([self.readable(graph) for graph in graphs], self.recipe)

    def samples(self, data: CollectionDataModule, part: str) -> list[Sample]:
        return data.samples(part, self.recipe, self.attributes != "none")

    def collate(self, samples: Sequence[Sample]) -> Batch:
        return Batch.of(samples, torch.device("cpu"))

    def reads_labels(self) -> bool:
        return self.attributes != "none"

    def decoded_attributes(self) -> list[Coding]:
        return [self.nodes, self.edges] if self.attributes == "decode" else []
