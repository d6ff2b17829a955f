"""`geogae_plus`: a linear autoencoder of the cloud that a Transformer corrects on each side.

Shapes: B graphs, T tokens, and `width` numbers a token: a ball of `dim`, then with `twins` a signed
count, then up to `ATTRIBUTE_CHANNELS` for attributes.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, huber_loss, pad

from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.geogae.batches import Batch, first_slots, padded
from ggae.geogae.cloud import TEMPERATURE, VERSION, edges_where, margins
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.heads import AttributeHeads
from ggae.geogae.linear import flattened, log_sizes, principal_axes, sizes_from
from ggae.geogae.module import GraphAutoencoder
from ggae.geogae.samples import Sample
from ggae.geogae.start import edited_pool, has_many_twins, search_start
from ggae.geogae.tokens import MAX_TOKENS, PathRecipe, TwinRecipe, expanded
from ggae.geogae.transformer import Transformer, mlp
from ggae.graphs.attributes import Mode, Schema
from ggae.graphs.scoring import NOISE
from ggae.model import Penalties

ATTRIBUTE_CHANNELS = 8
ATTRIBUTE_SCALE = 3.0  # or the principal components would go to the far wider balls alone
WINDOW = 12  # the decoder may correct the logits of pairs this close in the order
WINDOW_GAIN = 4.0  # brings a soft margin, and a correction, to the scale of the logits
HEADS = 4
INITIAL_LOG_SIGMA = -3.0  # wide noise at the start would drown the linear path
MIN_LATENT_STD, TOKEN_STD_FLOOR = 0.05, 0.1  # so that a constant column is not blown up
LOG_SHARPNESS = (-3, 2)  # the range of a token's factor on its margins
UNCOVERED_BIAS = -4.0  # the first logit of a token that the linear path says nothing about
EDGE_WEIGHT = 1.5  # of an edge against a non-edge: a missed edge costs more F1
COUNT_WEIGHT, COUNT_DELTA = 10.0, 0.1  # the Huber loss on the sizes of twin classes
STEPS_PER_EPOCH = 100
BATCH_TOKENS, MIN_BATCH_SIZE = 800, 4
AXES_GRAPHS = 20_000  # that the linear path is fitted to


class GeoGAEPlus(GraphAutoencoder):
    """z = [log sizes, A (x + δ(x) − mean)], standardised, for tokens x and orthonormal rows A.

    The decoder inverts A and corrects all tokens at once. Both corrections start at zero. A covers
    the first `length` tokens; later ones reach z through attention.
    """

    starts_fitted = True
    attribute_axes: Tensor  # (channels, raw attributes)
    mean: Tensor  # (length · width,)
    axes: Tensor  # A, (latent_dim − sizes, length · width)
    latent_mean: Tensor  # (latent_dim,)
    latent_std: Tensor  # (latent_dim,)
    token_std: Tensor  # (width,)

    def __init__(
        self,
        dim: int,
        length: int,
        twins: bool = False,
        schema: Schema | None = None,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: Annotated[int, Field(ge=4)] = 128,
        token_dim: Annotated[int, Field(gt=0, multiple_of=2 * HEADS)] = 64,
        layers: PositiveInt = 3,
        attributes: Mode = "none",
        lr: PositiveFloat = 3e-3,
        clouds: int = VERSION,
    ) -> None:
        super().__init__(penalties, seed, attributes, schema, clouds)
        self.keep_settings(locals())
        self.recipe = (TwinRecipe if twins else PathRecipe)(dim, MAX_TOKENS)
        self.dim, self.length, self.twins = dim, length, twins
        self.num_sizes = 1 + twins  # z begins with the log of the nodes, and of the twin classes
        raw = self.nodes.width + self.edges.width
        self.width = width = dim + twins + min(raw, ATTRIBUTE_CHANNELS)
        self.register_buffer("attribute_axes", torch.zeros(min(raw, ATTRIBUTE_CHANNELS), raw))
        self.register_buffer("mean", torch.zeros(length * width))
        self.register_buffer("axes", torch.zeros(latent_dim - self.num_sizes, length * width))
        self.register_buffer("latent_mean", torch.zeros(latent_dim))
        self.register_buffer("latent_std", torch.ones(latent_dim))
        self.register_buffer("token_std", torch.ones(width))
        with self.seeded(seed):
            # One table for the encoder and one for the decoder.
            self.pos_embedding = nn.Parameter(0.3 * torch.randn(2, MAX_TOKENS, token_dim))
            self.encoder_input = mlp(3 * width + WINDOW, 2 * token_dim, token_dim)
            self.decoder_input = mlp(3 * width + WINDOW, 2 * token_dim, token_dim)
            self.encoder = Transformer(token_dim, 2 * token_dim, layers - 1 or 1, HEADS)
            self.encoder_output = _zero_linear(token_dim, width)
            self.log_sigma = nn.Parameter(torch.full((latent_dim,), INITIAL_LOG_SIGMA))
            self.latent_proj = nn.Linear(latent_dim, token_dim)
            self.decoder = Transformer(token_dim, 2 * token_dim, layers, HEADS)
            # For each token: its correction, a sharpness, a bias, and the logits of its window.
            self.decoder_output = _zero_linear(token_dim, width + 2 + WINDOW)
            is_decoding = attributes == "decode"
            self.heads = AttributeHeads(self.nodes, self.edges, token_dim) if is_decoding else None

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        schema = cls.schema_for(data, settings)
        twins = schema is None and has_many_twins(data.part("train"))
        model = search_start(lambda dim, length: cls(dim, length, twins, schema, **settings), data)
        model.fit_axes(model.training_samples(data)[:AXES_GRAPHS])
        return model

    def training_samples(self, data: CollectionDataModule) -> list[Sample]:
        train = self.samples(data, "train")
        return train + edited_pool(train, self.recipe, self.seed)

    def graphs_per_batch(self, samples: Sequence[Sample]) -> int:
        return max(round(BATCH_TOKENS / np.mean([s.length for s in samples])), MIN_BATCH_SIZE)

    def num_batches(self, in_one_pass: int) -> int:
        return STEPS_PER_EPOCH * self.trainer.world_size

    @torch.no_grad()
    def fit_axes(self, samples: Sequence[Sample]) -> None:
        """Tokens that fit into z go in whole; otherwise their principal components do."""
        if channels := len(self.attribute_axes):
            raw = torch.tensor(np.concatenate([self._raw_attributes(s) for s in samples]))
            self.attribute_axes = ATTRIBUTE_SCALE * principal_axes(raw - raw.mean(0), channels)
        batches = [Batch.of(samples[k : k + 256], self.device) for k in range(0, len(samples), 256)]
        tokens = [self._tokens(batch) for batch in batches]
        rows = torch.cat([flattened(x, self.length) for x in tokens])  # (graphs, length · width)
        present = [x[batch.present] for x, batch in zip(tokens, batches, strict=True)]
        self.token_std = torch.cat(present).std(0) + TOKEN_STD_FLOOR
        self.mean = rows.mean(0)
        if rows.shape[1] <= len(self.axes):
            self.axes = torch.eye(*self.axes.shape)
        else:
            self.axes = principal_axes(rows - self.mean, len(self.axes))
        z = torch.cat([self._log_sizes(samples), (rows - self.mean) @ self.axes.T], 1)
        self.latent_mean, self.latent_std = z.mean(0), z.std(0).clamp_min(MIN_LATENT_STD)

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        x, present = self._tokens(batch), batch.present  # (B, T, width), (B, T)
        states = (
            self.encoder_input(self._features(x, present)) + self.pos_embedding[0, : x.shape[1]]
        )
        states = self.encoder(states, present[:, None, None])
        with self.full_precision():
            x = (x + self.encoder_output(states.float())) * present[..., None]
            components = (flattened(x, self.length) - self.mean) @ self.axes.T
        z = torch.cat([self._log_sizes(batch.samples), components], 1)
        z = (z - self.latent_mean) / self.latent_std
        return z, self.log_sigma.expand_as(z)

    def reconstruction_loss(self, z: Tensor, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        if not self.penalties[0].variational:  # half of the graphs practise on noisy vectors
            is_noisy = torch.arange(len(z), device=z.device) % 2
            z = z + NOISE * self.randn_like(z) * is_noisy[:, None]
        tokens, logits, states = self._decoded_tokens(z, batch.lengths)
        adjacency, weights = batch.adjacency(), batch.pairs().float()  # (B, T, T)
        terms = {}
        if self.twins:  # a pair of classes counts as the root of the pairs of their members
            counts = batch.tokens[..., self.dim]
            root_sizes = counts.abs() / 2 + 1
            weights = weights * root_sizes[:, :, None] * root_sizes[:, None]
            errors = huber_loss(tokens[..., self.dim], counts, reduction="none", delta=COUNT_DELTA)
            terms["count"] = COUNT_WEIGHT * (errors * batch.present).sum(1) / batch.lengths
        each = binary_cross_entropy_with_logits(
            logits,
            adjacency.float(),
            weights,
            reduction="none",
            pos_weight=logits.new_tensor(EDGE_WEIGHT),
        )
        terms["pair"] = each.sum((1, 2)) / (weights * adjacency).sum((1, 2)).clamp_min(1)
        if self.heads:
            terms["attributes"] = self.heads.loss(states, batch)
        return torch.stack(list(terms.values())).sum(0), terms

    def generate(self, z: Tensor) -> list[Graph]:
        sizes = sizes_from((z * self.latent_std + self.latent_mean)[:, : self.num_sizes])
        lengths = sizes.amin(1).clamp_max(MAX_TOKENS)
        tokens, logits, states = self._decoded_tokens(z, lengths)
        joined, tokens, graphs = (logits.triu(1) > 0).cpu(), tokens.cpu(), []
        for k, (length, size) in enumerate(torch.stack([lengths, sizes[:, 0]], 1).tolist()):
            adjacency = joined[k, :length, :length]
            if self.twins:
                counts = tokens[k, :length, self.dim].numpy()
                graphs.append(expanded(adjacency.numpy(), counts, size))
            else:
                graphs.append(Graph(size, edges_where(adjacency)))
        return self.heads.attach(states, lengths.tolist(), graphs) if self.heads else graphs

    def _decoded_tokens(self, z: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Tokens (B, T, width), their pairs' logits (B, T, T), and states (B, T, token_dim)."""
        longest = int(lengths.max())
        present, index = first_slots(lengths, longest), torch.arange(longest, device=z.device)
        with self.full_precision():
            components = (z * self.latent_std + self.latent_mean)[:, self.num_sizes :]
            rows = components @ self.axes + self.mean
        x = pad(rows.unflatten(1, (self.length, -1)), (0, 0, 0, longest - self.length))
        states = self.decoder_input(self._features(x, present)) + self.pos_embedding[1, :longest]
        states = self.decoder(states + self.latent_proj(z)[:, None], present[:, None, None])
        with self.full_precision():
            output = self.decoder_output(states.float())
            change, log_sharpness, bias, window = output.split([self.width, 1, 1, WINDOW], -1)
            x = x + change
            sharpness = log_sharpness.clamp(*LOG_SHARPNESS).exp()  # (B, T, 1)
            bias = bias + UNCOVERED_BIAS * (index >= self.length)[:, None]
            logits = margins(x[..., : self.dim]) * (sharpness * sharpness.mT / TEMPERATURE)
            # Pair (i, j) takes entry j − i of token i's window, and the padding outside it.
            offsets = (index - index[:, None]).clamp(0, WINDOW + 1).expand_as(logits)
            logits = logits + bias + bias.mT + WINDOW_GAIN * pad(window, (1, 1)).gather(2, offsets)
        return x, logits, states

    def _features(self, x: Tensor, present: Tensor) -> Tensor:
        """(B, T, 3 · width + WINDOW): each token, its steps from the one before and to the one
        after, and its soft margins with the next few."""
        x = x * present[..., None]
        steps = (x[:, 1:] - x[:, :-1]) * present[:, 1:, None] / 2
        index = torch.arange(x.shape[1], device=x.device)
        ahead = index[:, None] + torch.arange(1, WINDOW + 1, device=x.device)  # (T, WINDOW)
        near = pad(margins(x[..., : self.dim]), (0, WINDOW)).gather(2, ahead.expand(len(x), -1, -1))
        near = (near / 2).sigmoid() * pad(present, (0, WINDOW))[:, ahead]
        before, after = pad(steps, (0, 0, 1, 0)), pad(steps, (0, 0, 0, 1))
        return torch.cat([x / self.token_std, before, after, WINDOW_GAIN * near], -1)

    def _tokens(self, batch: Batch) -> Tensor:
        """(B, T, width)."""
        if not len(self.attribute_axes):
            return batch.tokens
        raw = padded([self._raw_attributes(sample) for sample in batch.samples], self.device)
        with self.full_precision():
            return torch.cat([batch.tokens, raw @ self.attribute_axes.T], -1)

    def _raw_attributes(self, sample: Sample) -> np.ndarray:
        """(T, raw attributes): a node's own, and the sum of those of its edges."""
        graph = sample.graph
        around = np.zeros((graph.num_nodes, self.edges.width), np.float32)
        np.add.at(around, graph.edges.ravel(), self.edges.rows(graph).repeat(2, 0))
        return np.hstack([self.nodes.rows(graph), around])[: sample.length]

    def _log_sizes(self, samples: Sequence[Sample]) -> Tensor:
        """(B, num_sizes)."""
        columns = [[sample.graph.num_nodes for sample in samples]]
        if self.twins:
            columns.append([sample.length for sample in samples])
        return torch.stack(list(map(log_sizes, columns)), 1).to(self.device)


def _zero_linear(in_features: int, out_features: int) -> nn.Linear:
    layer = nn.Linear(in_features, out_features)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer
