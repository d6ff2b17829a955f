"""`model=gae`: any encoder, any decoder and any divergence, as ordinary PyTorch modules."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from ggae.data.graph import Graph
from ggae.divergences import Penalty, kl
from ggae.errors import InputError
from ggae.imports import imported, own_arguments
from ggae.model import Penalties
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.decoders import DotDecoder
from ggae.nodes.features import Features, given_features, identity_rows
from ggae.nodes.module import Inference, LinkModel, reconstruction_loss
from ggae.nodes.neighbourhoods import (
    Neighbourhoods,
    Subgraph,
    has_layers,
    layer_by_layer,
    true_degrees,
)
from ggae.nodes.scorers import DecoderScorer, DotScorer
from ggae.seeding import derived_seed

_OURS = ("ggae.", "torch_geometric.")
EMBEDDING_DIM = 64  # of the learnt vector that stands in for a node's features
NUM_NEIGHBORS = 10  # by default, for each message-passing layer
MIN_BATCHES = 4  # in an epoch: a batch's edges are hidden, so most of the graph must remain


class Inputs(NamedTuple):
    x: Tensor  # (N, num_features), or (N,) rows of the embedding
    edge_index: Tensor  # (2, 2E), both directions of each edge


class LinkBatch(NamedTuple):
    inputs: Inputs | Subgraph
    edge_label_index: Tensor  # (2, P): edges, then non-edges
    num_edges: int
    num_seeds: int  # the first nodes of `inputs`, which get a z
    num_nodes: int  # of the whole graph


class GAE(LinkModel):
    """Minimises the loss on edges + the loss on non-edges + (c / N) · mean divergence.

    `encoder` and `decoder` are configs: a `_target_` and its own arguments. With a divergence the
    encoder gives twice `latent_dim` channels, which are read as μ and then log σ.

    With a `batch_size`, a step takes that many edges and as many non-edges. The encoder reads a
    sample of their ends' neighbourhoods, without those edges.

    Reference: Kipf and Welling 2016, "Variational Graph Auto-Encoders".
    """

    def __init__(
        self,
        encoder: dict[str, Any],
        decoder: dict[str, Any],
        num_features: int,
        features: Features = "given",
        feature_names: list[str] | None = None,  # the node ids, for identity features
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: PositiveInt = 16,
        lr: PositiveFloat = 0.01,
        non_edges: Literal["fixed", "fresh"] = "fresh",
        batch_size: PositiveInt | None = None,
        num_neighbors: Annotated[list[PositiveInt], Field(min_length=1)] | None = None,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.out_channels = latent_dim * (2 if self.penalties[0].variational else 1)
        is_given = features == "given"
        with self.seeded(seed):
            self.embedding = (
                nn.Identity() if is_given else nn.Embedding(num_features, EMBEDDING_DIM)
            )
            in_channels = num_features if is_given else EMBEDDING_DIM
            self.encoder = _built(
                "encoder", encoder, in_channels=in_channels, out_channels=self.out_channels
            )
            self.decoder = _built("decoder", decoder, in_channels=latent_dim)
        self._order: tuple[int, np.ndarray] = -1, np.empty(0)  # of the edges, in that pass

    @property
    def has_mini_batches(self) -> bool:
        return self.hparams["batch_size"] is not None

    def convs(self) -> list[nn.Module]:
        from torch_geometric.nn import MessagePassing

        return [module for module in self.encoder.modules() if isinstance(module, MessagePassing)]

    @classmethod
    def check(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> None:
        """Build both modules and try them on a path, which costs nothing on a large graph."""
        values = data.graph.node_values
        width = EMBEDDING_DIM if values is None else values.shape[1]
        own = {key: value for key, value in settings.items() if key != "penalty"}
        model = cls(num_features=width, penalties=[settings["penalty"]], **own)
        if model.hparams["num_neighbors"] and not model.has_mini_batches:
            raise InputError("model.num_neighbors belongs to mini-batches. Set model.batch_size.")
        if model.has_mini_batches and any(getattr(c, "cached", False) for c in model.convs()):
            raise InputError("With model.batch_size each step has another graph: use cached=False.")
        edge_index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
        with model.evaluating():
            mu, _ = model.posterior(Inputs(torch.randn(3, width), edge_index))
            logits = model.decoder(mu, edge_index)
            if (shape := tuple(logits.shape)) != (4,):
                raise InputError(f"For 4 pairs the decoder must return shape (4,), not {shape}.")
            if not torch.allclose(model.decoder(mu, edge_index[:, :2]), logits[:2], atol=1e-4):
                raise InputError(
                    "In evaluation mode, the decoder's score of a pair must be repeatable, and "
                    "must not depend on the other pairs."
                )

    @classmethod
    def memory(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> int:
        """PyG's layers may hold a row of features for each message."""
        values = data.graph.node_values
        width = (EMBEDDING_DIM if values is None else values.shape[1]) + 8 * settings["latent_dim"]
        num_nodes, messages = data.graph.num_nodes, 2 * len(data.graph.edges)
        if batch_size := settings.get("batch_size"):
            fan_out = math.prod(settings.get("num_neighbors") or [NUM_NEIGHBORS] * 2)
            messages = min(messages, 4 * batch_size * fan_out)
        return 8 * width * (num_nodes + messages)

    def encoder_inputs(self, graph: Graph) -> Inputs | Neighbourhoods:
        if self.hparams["features"] == "given":
            x = given_features(graph, self.hparams["num_features"])
        else:
            x = identity_rows(graph, self.hparams)
        return Neighbourhoods(graph, x) if self.has_mini_batches else self._whole(graph, x)

    def _whole(self, graph: Graph, x: Any) -> Inputs:
        x = torch.tensor(x.toarray() if scipy.sparse.issparse(x) else x, device=self.device)
        edge_index = torch.tensor(graph.edges.T, dtype=torch.long, device=self.device)
        return Inputs(x, torch.cat([edge_index, edge_index.flip(0)], 1))

    def num_batches(self, data: GraphDataModule) -> int:
        size = self.hparams["batch_size"]
        return max(math.ceil(len(data.split["train_edges"]) / size), MIN_BATCHES) if size else 1

    def train_batch(self, data: GraphDataModule, step: int) -> LinkBatch:
        random = np.random.RandomState(derived_seed(self.seed, step))
        rows = self._rows(data, step) if self.has_mini_batches else slice(None)
        edges, inputs = data.split["train_edges"][rows], self.training_inputs(data)
        if self.hparams["non_edges"] == "fresh":
            non_edges = data.fresh_non_edges(len(edges), random)
        else:
            non_edges = data.split["train_non_edges"][rows]
        pairs, num_seeds = np.concatenate([edges, non_edges]), data.graph.num_nodes
        if self.has_mini_batches:
            numbers, seeds = pd.factorize(pairs.ravel())
            hops = self.hparams["num_neighbors"] or [NUM_NEIGHBORS] * max(len(self.convs()), 1)
            inputs = inputs.sample(seeds, hops, edges, random)
            pairs, num_seeds = numbers.reshape(-1, 2), len(seeds)
        edge_label_index = torch.tensor(pairs.T, dtype=torch.long)
        return LinkBatch(inputs, edge_label_index, len(edges), num_seeds, data.graph.num_nodes)

    def _rows(self, data: GraphDataModule, step: int) -> np.ndarray:
        """The training edges of a mini-batch. Each pass over them has an order of its own."""
        num_batches = self.num_batches(data)
        turn, index = divmod(step, num_batches)
        if self._order[0] != turn:
            random = np.random.RandomState(derived_seed(self.seed, turn, num_batches))
            self._order = turn, random.permutation(len(data.split["train_edges"]))
        return self._order[1][index::num_batches]

    def encode(self, inputs: Inputs | Subgraph | Neighbourhoods) -> Tensor:
        """(N, out_channels)."""
        if isinstance(inputs, Neighbourhoods):
            if has_layers(self.encoder):
                return layer_by_layer(self.encoder, inputs, self.embedding, self.device)
            inputs = self._whole(inputs.graph, inputs.x)
        with true_degrees(self.encoder, inputs) if isinstance(inputs, Subgraph) else nullcontext():
            out = self.encoder(self.embedding(inputs.x), inputs.edge_index)
        if getattr(out, "shape", None) != (len(inputs.x), self.out_channels):
            found = tuple(out.shape) if isinstance(out, Tensor) else f"a {type(out).__name__}"
            raise InputError(
                "The encoder must return one tensor of shape (N, out_channels). "
                f"For N={len(inputs.x)} and out_channels={self.out_channels} it gave {found}."
            )
        return out

    def posterior(self, inputs: Any, num_seeds: int | None = None) -> tuple[Tensor, Tensor | None]:
        """μ, and with a divergence log σ, each (N, latent_dim); or those of the first nodes."""
        out = self.encode(inputs)[:num_seeds].to(self.device).float()
        if not self.penalties[0].variational:
            return out, None
        mu, log_sigma = out.chunk(2, dim=1)
        return mu, self.capped(log_sigma)

    def training_step(self, batch: LinkBatch, batch_idx: int) -> Tensor:
        penalty = self.penalties[0]
        mu, log_sigma = self.posterior(batch.inputs, batch.num_seeds)
        z, terms = mu, {}
        if log_sigma is not None:
            generator = torch.Generator(self.device).manual_seed(self.step_seed)
            z = mu + log_sigma.exp() * torch.randn(
                mu.shape, generator=generator, device=self.device
            )
            weight = self.penalty_weight(penalty) / batch.num_nodes
            terms["penalty"] = weight * penalty(mu, log_sigma).mean() if weight else z.new_zeros(())
            terms["kl"] = kl(mu.detach(), log_sigma.detach()).mean()
        logits = self.decoder(z, batch.edge_label_index).float()
        reconstruction = reconstruction_loss(logits, batch.num_edges)
        loss = reconstruction + terms.get("penalty", 0)
        if self.trainer.strategy.reduce_boolean_decision(not loss.isfinite(), all=False):
            self.fail(0, penalty.diagnose(mu, log_sigma))
        terms = {"loss": loss, "reconstruction": reconstruction} | terms
        self.log_dict(terms, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def infer(self, inputs: Inputs | Neighbourhoods) -> list[Inference]:
        mu, log_sigma = self.posterior(inputs)
        is_dot = type(self.decoder) is DotDecoder
        return [
            Inference(DotScorer(mu) if is_dot else DecoderScorer(mu, self.decoder), mu, log_sigma)
        ]


def _built(role: str, config: Mapping[str, Any], **sizes: int) -> nn.Module:
    make = imported(config["_target_"])
    try:
        module = make(**sizes, **own_arguments(config))
    except (TypeError, ValueError, RuntimeError) as error:
        is_changed = config.get("name") != "custom" and not config["_target_"].startswith(_OURS)
        hint = (
            f" Without {role}=custom, it gets the keys of {role}={config.get('name')}." * is_changed
        )
        raise InputError(f"{role}: cannot build {config['_target_']}: {error}.{hint}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"{role}: {config['_target_']} is no torch.nn.Module.")
    return module
