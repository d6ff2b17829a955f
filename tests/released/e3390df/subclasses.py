"""A model on each base class, written as the release's docs/extending.md says."""

import numpy as np
import torch
from torch import nn

from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.geogae.module import GraphAutoencoder
from ggae.ggva.module import NodeAutoencoder


class OneHop(NodeAutoencoder):
    def __init__(
        self,
        num_features,
        features="given",
        feature_names=None,
        penalties=(Penalty(),),
        seed=0,
        hidden_dim=32,
        latent_dim=16,
        lr=0.01,
        non_edges="fixed",
    ):
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.projection = self.weight(num_features, 2 * latent_dim)

    def posterior(self, inputs):
        return (inputs.adjacency @ (inputs.features @ self.projection)).chunk(2, -1)

    def lesson(self, batch, random):
        return batch.inputs, batch.train


class Degrees:
    def __call__(self, graph):
        order = np.argsort(-graph.degrees(), kind="stable")
        return order, graph.degrees()[order, None].astype(np.float32), True


class MeanDegree(GraphAutoencoder):
    def __init__(
        self, penalties=(Penalty(),), seed=0, latent_dim=4, attributes="none", batch_size=8, lr=0.05
    ):
        super().__init__(penalties, seed, attributes, None, 1)
        self.keep_settings(locals())
        self.recipe = Degrees()
        with self.seeded(seed):
            self.encoder, self.decoder = nn.Linear(1, latent_dim), nn.Linear(latent_dim, 1)

    @classmethod
    def for_data(cls, data, **settings):
        return cls(**settings)

    def posterior(self, batch):
        z = self.encoder(batch.tokens.sum(1) / batch.lengths[:, None])
        return z, torch.zeros_like(z)

    def reconstruction_loss(self, z, batch):
        error = (self.decoder(z)[:, 0] - batch.lengths) ** 2
        return error, {"size": error}

    def generate(self, z):
        sizes = self.decoder(z)[:, 0].round().clamp(2, 30).long().tolist()
        return [Graph(n, np.array([[i, i + 1] for i in range(n - 1)], np.int32)) for n in sizes]
