"""`ggva_plus`: our best link predictor and node embedder."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import normalize

from ggae.divergences import Penalty
from ggae.ggva.inputs import Batch, Inputs, propagation
from ggae.ggva.module import NodeAutoencoder
from ggae.ggva.sparse import Pairs
from ggae.model import Penalties
from ggae.nodes.features import Features


class GGVAPlus(NodeAutoencoder):
    """μ = Σₖ wₖ Âᵏ H, where the rows of H = X W have one length (Ahn and Kim 2021).

    Each epoch hides a share of the training edges from the encoder and asks the decoder for those,
    which is the task that it meets at test time (Li et al. 2023). σ follows from the length of μ.
    """

    max_identity = 100_000

    def __init__(
        self,
        num_features: int,
        features: Features = "given",
        feature_names: list[str] | None = None,  # the node ids, for identity features
        penalties: Penalties = (Penalty("kl", c=1),),
        seed: int = 0,
        latent_dim: PositiveInt = 256,
        hops: PositiveInt = 4,
        hidden_edges: Annotated[float, Field(gt=0, lt=1)] = 0.4,
        lr: PositiveFloat = 0.01,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.projection = self.weight(num_features, latent_dim)
        self.hop_weights = self.weight(hops + 1, 1, 1, fill=1 / hops)
        self.sigma_weight = self.weight(1, latent_dim, fill=0)
        self.sigma_bias = self.weight(1, latent_dim, fill=-0.3)
        self.sharpness = self.weight(1, fill=0)
        self.offset = self.weight(1, fill=-1)

    def posterior(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        width = self.projection.shape[-1]
        unit = normalize(inputs.features @ self.projection, dim=-1)
        first, *others = (self.hop_weights * width**0.5).unbind(1)
        mu = first * unit
        for weight in others:
            mu = torch.addcmul(inputs.adjacency @ mu, weight, unit)
        length = mu.norm(dim=-1, keepdim=True) / width**0.5
        # The factor lets σ reach the prior within a run, at Adam's bounded pace.
        return mu, self.capped(5 * torch.addcmul(self.sigma_bias, length, self.sigma_weight))

    def logits(self, dots: Tensor) -> Tensor:
        return dots * (self.sharpness.exp() * 6 / self.projection.shape[-1]) + self.offset

    def lesson(self, batch: Batch, random: np.random.RandomState) -> tuple[Inputs, Pairs]:
        edges = random.permutation(batch.graph.edges)
        masked, visible = np.split(
            edges, [max(round(self.hparams["hidden_edges"] * len(edges)), 1)]
        )
        adjacency = propagation(replace(batch.graph, edges=visible), batch.device)
        pairs = batch.pairs(masked, batch.fresh_non_edges(len(masked), random))
        return Inputs(batch.inputs.features, adjacency), pairs
