"""The linear control."""

from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field
from torch import Tensor

from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.geogae.batches import Batch, padded
from ggae.geogae.cloud import VERSION, graphs_of
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.linear import flattened, log_sizes, principal_axes, sizes_from
from ggae.geogae.module import GraphAutoencoder
from ggae.geogae.samples import PaperRecipe
from ggae.model import Penalties


class CloudPCA(GraphAutoencoder):
    """z is the log of the size, then the principal components of GeoGAE's zero-padded cloud.

    `length` is the largest training graph. Nodes past it come back without edges.
    """

    trains = False
    has_posterior = False
    mean: Tensor
    axes: Tensor

    def __init__(
        self,
        dim: int,
        length: int,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: Annotated[int, Field(ge=2)] = 128,
        attributes: Literal["none"] = "none",
        clouds: int = VERSION,
    ) -> None:
        super().__init__(penalties, seed, attributes, None, clouds)
        self.keep_settings(locals())
        self.recipe, self.length = PaperRecipe(dim), length
        self.register_buffer("mean", torch.zeros(length * dim))
        self.register_buffer("axes", torch.zeros(latent_dim - 1, length * dim))

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        model = cls(data.dim, max(graph.num_nodes for graph in data.part("train")), **settings)
        rows = padded([s.tokens for s in model.samples(data, "train")], model.device).flatten(1)
        model.mean = rows.mean(0)
        model.axes = principal_axes(rows - model.mean, len(model.axes))
        return model

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        with self.full_precision():
            components = (flattened(batch.tokens, self.length) - self.mean) @ self.axes.T
        z = torch.cat([log_sizes(batch.lengths.tolist()).to(self.device)[:, None], components], 1)
        return z, torch.zeros_like(z)

    def generate(self, z: Tensor) -> list[Graph]:
        with self.full_precision():
            clouds = (z[:, 1:] @ self.axes + self.mean).unflatten(1, (self.length, -1))
        return graphs_of(clouds, sizes_from(z[:, 0]).tolist())
