"""GeoGAE as published."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.geogae.batches import Batch, first_slots, padded
from ggae.geogae.cloud import MAX_NODES, TEMPERATURE, VERSION, graphs_of, margins
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.heads import AttributeHeads
from ggae.geogae.losses import focal, rescaled, token_loss
from ggae.geogae.module import GraphAutoencoder
from ggae.geogae.samples import PaperRecipe
from ggae.geogae.transformer import Cache, Transformer, mlp
from ggae.graphs.attributes import Mode, Schema
from ggae.model import Penalties

# The paper leaves these open.
EDGE_WEIGHT, STOP_WEIGHT = 0.6, 0.7  # the focal losses' share for an edge and for a stop
PAIR_FACTOR, STOP_FACTOR, ATTRIBUTE_FACTOR = 1.0, 0.4, 0.1


class GeoGAE(GraphAutoencoder):
    """Class tokens read a cloud into z; an autoregressive decoder writes it back, ball by ball.

    Decoding ends at the first stop, or at `max_nodes`. `scale` is the spread of the training balls.

    Reference: Nowak et al., arXiv 2609.35527.
    """

    def __init__(
        self,
        dim: int,
        max_nodes: int,
        scale: float = 1.0,
        schema: Schema | None = None,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: PositiveInt = 128,
        token_dim: PositiveInt = 64,
        encoder_hidden: PositiveInt = 256,
        encoder_layers: PositiveInt = 2,
        encoder_heads: PositiveInt = 4,
        decoder_hidden: PositiveInt = 256,
        decoder_layers: PositiveInt = 2,
        decoder_heads: PositiveInt = 4,
        bundle: PositiveInt = 1,
        passes: PositiveInt = 3,
        attributes: Mode = "none",
        batch_size: PositiveInt = 16,
        lr: PositiveFloat = 1e-3,
        clouds: int = VERSION,
    ) -> None:
        super().__init__(penalties, seed, attributes, schema, clouds)
        self.keep_settings(locals())
        self.recipe = PaperRecipe(dim)
        self.dim, self.bundle, self.scale = dim, bundle, scale
        slots, hidden = math.ceil(latent_dim / token_dim), 2 * token_dim
        with self.seeded(seed):
            self.encoder_input = mlp(bundle * (dim + self.nodes.width), hidden, token_dim)
            self.class_tokens = nn.Parameter(torch.randn(slots, token_dim))
            self.encoder = Transformer(
                token_dim, encoder_hidden, encoder_layers, encoder_heads, self.edges.width
            )
            is_variational = self.penalties[0].variational
            self.head = nn.Linear(latent_dim, 2 * latent_dim) if is_variational else None
            self.start_token = nn.Parameter(torch.randn(token_dim))
            self.memory_pos_embedding = nn.Parameter(torch.randn(slots, token_dim))
            self.decoder_input = mlp(bundle * dim, hidden, token_dim)
            self.decoder = Transformer(
                token_dim, decoder_hidden, decoder_layers, decoder_heads, cross=True
            )
            self.decoder_output = mlp(token_dim, hidden, bundle * (dim + 1))
            self.heads = None
            if attributes == "decode":
                self.bundle_pos_embedding = nn.Parameter(
                    torch.randn(bundle, token_dim) * (bundle > 1)
                )
                self.heads = AttributeHeads(self.nodes, self.edges, token_dim)

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        schema = cls.schema_for(data, settings)
        train = data.samples("train", PaperRecipe(data.dim), schema is not None)
        scale = float(np.concatenate([sample.tokens for sample in train]).std()) or 1.0
        largest = max(sample.graph.num_nodes for sample in train)
        return cls(data.dim, min(2 * largest, MAX_NODES), scale, schema, **settings)

    @classmethod
    def check(cls, data: Any, settings: Mapping[str, Any]) -> None:
        super().check(data, settings)
        for key in ("encoder_heads", "decoder_heads"):
            if settings["token_dim"] % (2 * settings[key]):
                raise InputError(f"model.token_dim must be a multiple of twice model.{key}.")

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        rows = batch.tokens / self.scale
        if self.nodes.width:
            attributes = padded([self.nodes.rows(s.graph) for s in batch.samples], self.device)
            rows = torch.cat([rows, attributes], -1)
        counts = -(-batch.lengths // self.bundle)
        tokens = self.encoder_input(self._bundled(rows, batch.lengths, int(counts.max())))
        slots = len(self.class_tokens)
        x = torch.cat([self.class_tokens.expand(len(tokens), -1, -1), tokens], 1)
        allowed = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=self.device)
        allowed[:slots, :slots] = torch.eye(slots, dtype=torch.bool)
        mask = allowed & first_slots(slots + counts, x.shape[1])[:, None, None]
        edges = self._edge_table(batch, x.shape[1]) if self.edges.width else None
        z = self.encoder(x, mask, edges)[:, :slots].flatten(1)[:, : self.hparams["latent_dim"]]
        if self.head is None:
            return z, torch.zeros_like(z)
        mu, log_sigma = self.head(z).chunk(2, -1)
        return mu, log_sigma - 3  # wide noise at the start would teach the decoder to ignore z

    def decoder_pass(self, z: Tensor, earlier: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Balls, stop logits and states for one token more than the (B, T, b·d) that it reads."""
        x = torch.cat(
            [self.start_token.expand(len(z), 1, -1), self.decoder_input(earlier / self.scale)], 1
        )
        return self._outputs(
            self.decoder(x + self._sinusoids(0, x.shape[1]), memory=self._memory(z))
        )

    def reconstruction_loss(self, z: Tensor, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        sizes, longest = batch.lengths, batch.tokens.shape[1]
        read = longest // self.bundle  # so that the output has room for a stop
        slots = (read + 1) * self.bundle
        supervised = first_slots((sizes // self.bundle + 1) * self.bundle, slots)
        is_over, joined, pairs = ~first_slots(sizes, slots), batch.adjacency(), batch.pairs()
        earlier = self._bundled(batch.tokens, sizes, read)
        passes, attribute_loss = [], torch.zeros(len(z), device=self.device)
        for _ in range(self.hparams["passes"]):
            balls, stops, states = self.decoder_pass(z, earlier)
            earlier = self._bundled(balls.detach(), sizes, read)
            balls = balls[:, :longest]
            pair = (focal(margins(balls) / TEMPERATURE, joined, EDGE_WEIGHT) * pairs).sum((1, 2))
            stop = (focal(stops, is_over, STOP_WEIGHT) * supervised).sum(1) / sizes
            pair = pair / (sizes * (sizes - 1) / 2).clamp_min(1)
            passes.append(torch.stack([token_loss(balls, batch), pair, stop]))
            if self.heads:
                attribute_loss = attribute_loss + self.heads.loss(self._of_nodes(states), batch)
        terms = torch.stack(passes).mean(0)
        ball, pair, stop = rescaled(terms)
        loss = ball + PAIR_FACTOR * pair + STOP_FACTOR * stop + ATTRIBUTE_FACTOR * attribute_loss
        named = dict(zip(("ball", "pair", "stop"), terms, strict=True))
        return loss, named | ({"attributes": attribute_loss} if self.heads else {})

    def unroll(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Balls, sizes and states, one token at a time from a key-value cache."""
        max_nodes = self.hparams["max_nodes"]
        cache, memory = Cache(math.ceil(max_nodes / self.bundle)), self._memory(z)
        x = self.start_token.expand(len(z), 1, -1)
        outputs: list[tuple[Tensor, Tensor, Tensor]] = []
        is_over = torch.zeros(len(z), dtype=torch.bool, device=self.device)
        while cache.length < cache.capacity and not is_over.all():
            x = x + self._sinusoids(cache.length, 1)
            balls, stops, states = self._outputs(self.decoder(x, memory=memory, cache=cache))
            if not outputs:
                stops[:, 0] = -torch.inf  # a graph has a node
            outputs.append((balls, stops, states))
            is_over |= (stops > 0).any(1)
            x = self.decoder_input(balls.flatten(1)[:, None] / self.scale)
        balls, stops, states = (torch.cat(parts, 1) for parts in zip(*outputs, strict=True))
        return balls, ((stops > 0).cumsum(1) == 0).sum(1).clamp_max(max_nodes), states

    def generate(self, z: Tensor) -> list[Graph]:
        balls, sizes, states = self.unroll(z)
        graphs = graphs_of(balls, lengths := sizes.tolist())
        return self.heads.attach(self._of_nodes(states), lengths, graphs) if self.heads else graphs

    def _bundled(self, rows: Tensor, sizes: Tensor, tokens: int) -> Tensor:
        """(B, n, k) to (B, tokens, b·k). Past its size, a graph repeats its last row."""
        index = torch.arange(tokens * self.bundle, device=self.device).minimum(sizes[:, None] - 1)
        taken = rows.take_along_dim(index[..., None], 1)
        return taken.reshape(len(rows), tokens, self.bundle * rows.shape[-1])

    def _edge_table(self, batch: Batch, length: int) -> Tensor:
        """For each pair of tokens, the sum of the attributes of the edges between them."""
        rows = np.concatenate([self.edges.rows(sample.graph) for sample in batch.samples])
        edges = batch.edges()
        first, second = edges[1:] // self.bundle + len(self.class_tokens)
        table = batch.tokens.new_zeros(len(batch.tokens) * length * length, self.edges.width)
        table.index_add_(0, (edges[0] * length + first) * length + second, table.new_tensor(rows))
        table = table.unflatten(0, (-1, length, length))
        return table + table.transpose(1, 2)

    def _sinusoids(self, first: int, count: int) -> Tensor:
        """Sinusoidal positions. Rotary ones cannot count a run of equal balls, as twins make."""
        rates = 1000.0 ** -torch.linspace(0, 1, len(self.start_token) // 2, device=self.device)
        angles = torch.arange(first, first + count, device=self.device)[:, None] * rates
        return torch.cat([angles.sin(), angles.cos()], -1)

    def _memory(self, z: Tensor) -> Tensor:
        whole = pad(z, (0, self.memory_pos_embedding.numel() - z.shape[1]))
        return whole.unflatten(1, self.memory_pos_embedding.shape) + self.memory_pos_embedding

    def _outputs(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with self.full_precision():
            rows = self.decoder_output(states.float()).reshape(len(states), -1, self.dim + 1)
        return rows[..., :-1] * self.scale, rows[..., -1], states

    def _of_nodes(self, states: Tensor) -> Tensor:
        return (states[:, :, None] + self.bundle_pos_embedding).flatten(1, 2)
