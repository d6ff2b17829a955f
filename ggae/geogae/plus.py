"""`geogae_plus`: a linear autoencoder of the cloud that a Transformer corrects on each side."""

import logging
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad

from ggae.autoencoder import Penalties
from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.geogae.attributes import AttributeHeads, Mode, Schema
from ggae.geogae.batches import Batch, first_slots, padded
from ggae.geogae.cloud import TEMPERATURE, VERSION, edges_where, margins
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.linear import flattened, log_sizes, principal_axes, sizes_from
from ggae.geogae.metrics import compare
from ggae.geogae.module import NOISE, GraphAutoencoder
from ggae.geogae.samples import Sample, make_samples
from ggae.geogae.start import edited_pool, has_many_twins
from ggae.geogae.tokens import PathRecipe, TwinRecipe, expanded
from ggae.geogae.transformer import Transformer, mlp

log = logging.getLogger(__name__)

MAX_TOKENS = 400  # later nodes count only towards the size
CHANNELS = 8  # the attributes of a node, as numbers in its token
CHANNEL_SCALE = 3.0  # or the principal components would go to the far wider balls alone
NEAR = 12  # the decoder may correct the logits of pairs this close in the order
STEPS_PER_EPOCH = 100
BATCH_TOKENS = 800


class GeoGAEPlus(GraphAutoencoder):
    """z = [log sizes, A (x + δ(x) − mean)], standardised, for tokens x and orthonormal rows A.

    The decoder inverts A and corrects all tokens at once. Both corrections start at zero. A covers
    the first `length` tokens; later ones reach z through attention.
    """

    starts_fitted = True
    mean: Tensor
    axes: Tensor
    channels: Tensor
    centre: Tensor
    spread: Tensor
    scale: Tensor

    def __init__(
        self,
        dim: int,
        length: int,
        twins: bool = False,
        schema: Schema | None = None,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: Annotated[int, Field(ge=4)] = 128,
        token_dim: Annotated[int, Field(gt=0, multiple_of=8)] = 64,
        layers: PositiveInt = 3,
        attributes: Mode = "none",
        lr: PositiveFloat = 3e-3,
        clouds: int = VERSION,
    ) -> None:
        super().__init__(penalties, seed, attributes, schema, clouds)
        self.keep_settings(locals())
        self.recipe = (TwinRecipe if twins else PathRecipe)(dim, MAX_TOKENS)
        self.dim, self.length, self.twins = dim, length, twins
        raw = self.nodes.width + self.edges.width
        self.width = width = dim + twins + min(raw, CHANNELS)
        self.register_buffer("channels", torch.zeros(min(raw, CHANNELS), raw))
        self.register_buffer("mean", torch.zeros(length * width))
        self.register_buffer("axes", torch.zeros(latent_dim - 1 - twins, length * width))
        self.register_buffer("centre", torch.zeros(latent_dim))
        self.register_buffer("spread", torch.ones(latent_dim))
        self.register_buffer("scale", torch.ones(width))
        with self.seeded(seed):
            self.places = nn.Parameter(0.3 * torch.randn(2, MAX_TOKENS, token_dim))
            self.read, self.reread = (
                mlp(3 * width + NEAR, 2 * token_dim, token_dim) for _ in range(2)
            )
            self.encoder = Transformer(token_dim, 2 * token_dim, layers - 1 or 1, 4)
            self.adjust = _from_zero(token_dim, width)
            self.log_sigma = nn.Parameter(torch.full((latent_dim,), -3.0))
            self.inform = nn.Linear(latent_dim, token_dim)
            self.decoder = Transformer(token_dim, 2 * token_dim, layers, 4)
            self.write = _from_zero(token_dim, width + 2 + NEAR)
            is_decoding = attributes == "decode"
            self.heads = AttributeHeads(self.nodes, self.edges, token_dim) if is_decoding else None

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        """Take the dimension and the kind of axes that start best on validation graphs."""
        schema = cls.schema_for(data, settings)
        twins = schema is None and has_many_twins(data.part("train"))
        best: tuple[float, Self] | None = None
        for dim in range(3, 13):
            probe = cls(dim, 1, twins, schema, **settings)
            train, val = (
                make_samples(
                    [probe.readable(g) for g in _some(data.part(part), most)], probe.recipe, True
                )
                for part, most in (("train", 100_000), ("val", 20_000))
            )
            room, longest = len(probe.axes), max(len(sample.tokens) for sample in train)
            fitting = min(max(room // probe.width, 1), MAX_TOKENS)
            candidates = []
            for length in {fitting, max(min(longest, 8 * fitting), fitting)}:
                model = cls(dim, length, twins, schema, **settings)
                model.fit_axes(train)
                guesses = model.graphs_from(model.latents(val))
                candidates.append((compare([s.graph for s in val], guesses)["f1"], model))
                log.debug(
                    "Start with dim %d and %d tokens: validation F1 %.4f",
                    dim,
                    length,
                    candidates[-1][0],
                )
            found = max(candidates, key=lambda candidate: candidate[0])
            if best and found[0] <= best[0]:
                break
            best = found
            if best[0] == 1:
                break
        assert best
        model = best[1]
        model.fit_axes(model.lessons(data)[:20_000])
        return model

    def lessons(self, data: CollectionDataModule) -> list[Sample]:
        train = self.samples(data, "train")
        return train + edited_pool(train, self.recipe, self.seed)

    def batch_size(self, lessons: Sequence[Sample]) -> int:
        return max(round(BATCH_TOKENS / np.mean([len(sample.tokens) for sample in lessons])), 4)

    def steps_per_epoch(self) -> int:
        return STEPS_PER_EPOCH

    @torch.no_grad()
    def fit_axes(self, samples: Sequence[Sample]) -> None:
        """Tokens that fit into z go in whole; otherwise their principal components do."""
        if len(self.channels):
            raw = torch.tensor(np.concatenate([self._raw_attributes(s) for s in samples]))
            self.channels = CHANNEL_SCALE * principal_axes(raw - raw.mean(0), len(self.channels))
        parts = [Batch.of(samples[k : k + 256], self.device) for k in range(0, len(samples), 256)]
        tokens = [self._tokens(batch) for batch in parts]
        rows = torch.cat([flattened(x, self.length) for x in tokens])
        self.scale = (
            torch.cat([x[b.present] for x, b in zip(tokens, parts, strict=True)]).std(0) + 0.1
        )
        self.mean = rows.mean(0)
        fits = rows.shape[1] <= len(self.axes)
        self.axes = (
            torch.eye(*self.axes.shape)
            if fits
            else principal_axes(rows - self.mean, len(self.axes))
        )
        z = torch.cat([self._sizes(samples), (rows - self.mean) @ self.axes.T], 1)
        self.centre, self.spread = z.mean(0), z.std(0).clamp_min(0.05)

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        x, present = self._tokens(batch), batch.present
        states = self.read(self._features(x, present)) + self.places[0, : x.shape[1]]
        states = self.encoder(states, present[:, None, None])
        with self.full_precision():
            x = (x + self.adjust(states.float())) * present[..., None]
            components = (flattened(x, self.length) - self.mean) @ self.axes.T
        z = (torch.cat([self._sizes(batch.samples), components], 1) - self.centre) / self.spread
        return z, self.log_sigma.expand_as(z)

    def reconstruction_loss(self, z: Tensor, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        if not self.penalties[0].variational:  # half of the graphs practise on noisy vectors
            z = (
                z
                + NOISE * self.randn_like(z) * (torch.arange(len(z), device=z.device) % 2)[:, None]
            )
        tokens, logits, states = self._decoded_tokens(z, batch.lengths)
        joined, weights = batch.adjacency(), batch.pairs().float()
        terms = {}
        if self.twins:  # a pair of classes stands for all the pairs of their members
            members = batch.tokens[..., self.dim].abs() / 2 + 1
            weights = weights * members[:, :, None] * members[:, None]
            errors = nn.functional.huber_loss(
                tokens[..., self.dim], batch.tokens[..., self.dim], reduction="none", delta=0.1
            )
            terms["count"] = 10 * (errors * batch.present).sum(1) / batch.lengths
        each = nn.functional.binary_cross_entropy_with_logits(
            logits, joined.float(), weights, reduction="none", pos_weight=logits.new_tensor(1.5)
        )
        terms["pair"] = each.sum((1, 2)) / (weights * joined).sum((1, 2)).clamp_min(1)
        if self.heads:
            terms["attributes"] = self.heads.loss(states, batch)
        return torch.stack(list(terms.values())).sum(0), terms

    def generate(self, z: Tensor) -> list[Graph]:
        sizes = sizes_from((z * self.spread + self.centre)[:, : 1 + self.twins])
        lengths = sizes.amin(1).clamp_max(MAX_TOKENS)
        tokens, logits, states = self._decoded_tokens(z, lengths)
        graphs = []
        for k, (length, size) in enumerate(
            zip(lengths.tolist(), sizes[:, 0].tolist(), strict=True)
        ):
            joined = logits[k, :length, :length].triu(1) > 0
            if self.twins:
                counts = tokens[k, :length, self.dim].cpu().numpy()
                graph = expanded(joined.cpu().numpy(), counts, size)
            else:
                graph = Graph(size, edges_where(joined))
            graphs.append(self.heads.attach(states[k, :length], graph) if self.heads else graph)
        return graphs

    def _decoded_tokens(self, z: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Tokens, the logits of their pairs, and the decoder's states."""
        longest = int(lengths.max())
        present, index = first_slots(lengths, longest), torch.arange(longest, device=z.device)
        with self.full_precision():
            rows = (z * self.spread + self.centre)[:, 1 + self.twins :] @ self.axes + self.mean
        x = pad(rows.unflatten(1, (self.length, -1)), (0, 0, 0, longest - self.length))
        states = self.reread(self._features(x, present)) + self.places[1, :longest]
        states = self.decoder(states + self.inform(z)[:, None], present[:, None, None])
        with self.full_precision():
            change, own, near = self.write(states.float()).split([self.width, 2, NEAR], -1)
            x = x + change
            sharpness = own[..., 0].clamp(-3, 2).exp()
            bias = own[..., 1] - 4.0 * (index >= self.length)  # the linear path says nothing there
            logits = margins(x[..., : self.dim]) * (
                sharpness[:, :, None] * sharpness[:, None] / TEMPERATURE
            )
            ahead = (index - index[:, None]).clamp(0, NEAR + 1).expand_as(logits)
            logits = (
                logits + bias[:, :, None] + bias[:, None] + 4 * pad(near, (1, 1)).gather(2, ahead)
            )
        return x, logits, states

    def _features(self, x: Tensor, present: Tensor) -> Tensor:
        """Each token, its steps to its two neighbours, and its margins with the next few."""
        x = x * present[..., None]
        steps = (x[:, 1:] - x[:, :-1]) * present[:, 1:, None] / 2
        index = torch.arange(x.shape[1], device=x.device)
        ahead = index[:, None] + torch.arange(1, NEAR + 1, device=x.device)
        near = pad(margins(x[..., : self.dim]), (0, NEAR)).gather(2, ahead.expand(len(x), -1, -1))
        near = (near / 2).sigmoid() * pad(present, (0, NEAR))[:, ahead]
        return torch.cat(
            [x / self.scale, pad(steps, (0, 0, 1, 0)), pad(steps, (0, 0, 0, 1)), 4 * near], -1
        )

    def _tokens(self, batch: Batch) -> Tensor:
        if not len(self.channels):
            return batch.tokens
        raw = padded([self._raw_attributes(sample) for sample in batch.samples], self.device)
        with self.full_precision():
            return torch.cat([batch.tokens, raw @ self.channels.T], -1)

    def _raw_attributes(self, sample: Sample) -> np.ndarray:
        """A node's own attributes, and the sum of those of its edges."""
        graph = sample.graph
        around = np.zeros((graph.num_nodes, self.edges.width), np.float32)
        np.add.at(around, graph.edges.ravel(), self.edges.rows(graph).repeat(2, 0))
        return np.hstack([self.nodes.rows(graph), around])[: len(sample.tokens)]

    def _sizes(self, samples: Sequence[Sample]) -> Tensor:
        columns = [[sample.graph.num_nodes for sample in samples]]
        if self.twins:
            columns.append([len(sample.tokens) for sample in samples])
        return torch.stack(list(map(log_sizes, columns)), 1).to(self.device)


def _from_zero(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer


def _some(graphs: Sequence[Graph], nodes: int) -> Sequence[Graph]:
    """The first graphs, up to about this many nodes in all."""
    return graphs[: max(int((np.cumsum([g.num_nodes for g in graphs]) < nodes).sum()), 20)]
