"""GGVA as published."""

from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from ggae.divergences import Penalty
from ggae.ggva.inputs import Batch, Inputs
from ggae.ggva.module import NodeAutoencoder
from ggae.ggva.sparse import Pairs
from ggae.model import Penalties
from ggae.nodes.features import Features


class GGVA(NodeAutoencoder):
    """A two-layer GCN encoder and an inner-product decoder. With the KL it is the VGAE.

    H = ReLU(Â X W + b),  μ = Â H W_μ + b_μ,  log σ = Â H W_σ + b_σ.

    Reference: da Costa, Modenesi, Menezes and Lopes, "Generalized Graph Variational Autoencoders".
    """

    def __init__(
        self,
        num_features: int,
        features: Features = "given",
        feature_names: list[str] | None = None,  # the node ids, for identity features
        penalties: Penalties = (Penalty("tsallis", q=0.8, c=100),),
        seed: int = 0,
        hidden_dim: PositiveInt = 32,
        latent_dim: PositiveInt = 16,
        lr: PositiveFloat = 0.01,
        non_edges: Literal["fixed", "fresh"] = "fixed",
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.hidden_weight = self.weight(num_features, hidden_dim)
        self.hidden_bias = self.weight(1, hidden_dim, fill=0)
        self.mu_weight = self.weight(hidden_dim, latent_dim)
        self.mu_bias = self.weight(1, latent_dim, fill=0)
        self.sigma_weight = self.weight(hidden_dim, latent_dim)
        self.sigma_bias = self.weight(1, latent_dim, fill=0)

    def posterior(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        hidden = inputs.adjacency @ (inputs.features @ self.hidden_weight) + self.hidden_bias
        shared = inputs.adjacency @ hidden.relu_()  # one propagation serves both heads
        mu = torch.baddbmm(self.mu_bias, shared, self.mu_weight)
        log_sigma = torch.baddbmm(self.sigma_bias, shared, self.sigma_weight)
        return mu, self.capped(log_sigma)

    def lesson(self, batch: Batch, random: np.random.RandomState) -> tuple[Inputs, Pairs]:
        if self.hparams["non_edges"] == "fixed":
            return batch.inputs, batch.train
        edges = batch.graph.edges
        return batch.inputs, batch.pairs(edges, batch.fresh_non_edges(len(edges), random))

    def trains_as_it_infers(self) -> bool:
        return type(self) is GGVA  # a subclass may add dropout, or hide edges
