"""`model=seqgae`."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

from ggae.autoencoder import Columns
from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.graphs.attributes import Coding
from ggae.graphs.batches import by_size
from ggae.graphs.datamodule import CollectionDataModule, renumbered
from ggae.graphs.labels import shared_labels
from ggae.graphs.module import GraphModel
from ggae.graphs.wl import Summary
from ggae.model import Penalties
from ggae.seqgae.alphabet import Alphabet, Ordered, in_order
from ggae.seqgae.builder import Drafts, allowed, write
from ggae.seqgae.network import CODEWORD_DIM, MIN_NOISE, Code, Decoder
from ggae.seqgae.tokens import STOP, Vocabulary

log = logging.getLogger(__name__)

MAX_NODES, MAX_TOKENS = 150, 512
CODE_SCALE = 0.1  # in z, beside the summary, so that the code does not disturb a linear probe
MAX_NOISE = 6.0  # training draws its levels from MIN_NOISE to this, most of them high
MENDING_NOISE, SAMPLING_NOISE = 0.7, 2.0
# The ways to read a vector, in turn: the noise assumed, and how much of the code may stay
# unexplained. Without noise, the nearest codewords are taken, whatever graph they spell.
READINGS = ((0.0, 0.03), (MIN_NOISE, 0.1), (MENDING_NOISE, math.inf))
INITIAL_LOG_SIGMA = -6.0
BATCH_TOKENS, MIN_BATCH_SIZE = 1500, 8
PASSES_AN_EPOCH, MAX_STEPS_AN_EPOCH = 4, 250
PADDING = -1


class Sample(NamedTuple):
    graph: Graph
    tokens: np.ndarray  # (T,)
    summary: np.ndarray  # (summary_dim,)

    @property
    def length(self) -> int:
        return len(self.tokens)


class Batch(NamedTuple):
    tokens: Tensor  # (B, T), padded with PADDING
    summary: Tensor  # (B, summary_dim)


class SeqGAE(GraphModel):
    """z = [a summary of the graph's substructures, the code of its token sequence].

    The summary is that of `wl`, and is what predicts. The code is what decodes. A sequence comes
    from a canonical order, so z does not depend on the numbering.
    """

    select = "val_likelihood"
    samples_from_prior = False
    eval_batch_size = 256
    max_validation_graphs = 500

    def __init__(
        self,
        alphabet: dict[str, Any],
        num_colours: int,
        max_tokens: int,
        classes: dict[str, list[int]],
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: Annotated[int, Field(ge=6)] = 256,
        hidden_dim: PositiveInt = 256,
        attributes: Literal["none", "decode"] = "decode",
        lr: PositiveFloat = 5e-3,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.alphabet = Alphabet(**alphabet)
        self.vocabulary = Vocabulary(self.alphabet.node_labels, self.alphabet.edge_labels)
        self.summary_dim, self.max_tokens = latent_dim // 2, max_tokens
        self.summary = Summary(self.summary_dim, num_colours)
        with self.seeded(seed):
            self.code = Code(len(self.vocabulary), max_tokens, latent_dim - self.summary_dim)
            self.decoder = Decoder(len(self.vocabulary), max_tokens, latent_dim, hidden_dim)
        self.log_sigma = nn.Parameter(torch.full((latent_dim,), INITIAL_LOG_SIGMA))

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        fields = [] if settings.get("attributes") == "none" else shared_labels(data.graphs)
        train = _ordered(data, "train", fields)
        alphabet, graphs = Alphabet.of(train, fields), [ordered.graph for ordered in train]
        vocabulary = Vocabulary(alphabet.node_labels, alphabet.edge_labels)
        largest = sorted(train, key=lambda ordered: -len(ordered.graph.edges))[:100]
        longest = max(len(vocabulary.tokens(ordered.written)) for ordered in largest)
        summary = Summary.fitted(graphs, settings.get("latent_dim", 256) // 2)
        classes = {
            kind: np.unique(np.concatenate([getattr(g, f"{kind}_labels") for g in graphs])).tolist()
            for kind in ("node", "edge")
            if f"{kind}_labels" in fields
        }
        max_tokens = min(2 * longest + 32, MAX_TOKENS)
        model = cls(asdict(alphabet), len(summary.colours), max_tokens, classes, **settings)
        model.summary = summary
        return model

    @classmethod
    def check(cls, data: CollectionDataModule, settings: Mapping[str, Any]) -> None:
        _check_size(
            data.graphs, f"Keep the others with +dataset.max_nodes={MAX_NODES}, or use geogae_plus."
        )

    def caution(self, samples: Sequence[Any]) -> str | None:
        room = (self.hparams["latent_dim"] - self.summary_dim) // CODEWORD_DIM
        lengths = np.array([sample.length for sample in samples])
        if not (count := np.count_nonzero(lengths > room)):
            return None
        return (
            f"{count:,} of {len(lengths):,} graphs take more than the {room} tokens that this z "
            "holds exactly, so they may decode to other graphs. With "
            f"model.latent_dim={2 * CODEWORD_DIM * lengths.max()} it would hold them all."
        )

    def reads_labels(self) -> bool:
        return bool(self.alphabet.fields)

    def decoded_attributes(self) -> list[Coding]:
        schema = {kind: {"classes": found} for kind, found in self.hparams["classes"].items()}
        return [Coding(kind, schema) for kind in schema]

    # Batches.

    def make_samples(self, graphs: Sequence[Graph]) -> list[Sample]:
        _check_size(graphs, "")
        return self._samples_of(in_order(graphs, self.alphabet.fields))

    def samples(self, data: CollectionDataModule, part: str) -> list[Sample]:
        # The summary counts too: a resumed model has a blank one until its weights are loaded.
        key = Sample, part, self.hparams["attributes"], float(self.summary.axes.sum())
        return data.memo(key, lambda: self._samples_of(_ordered(data, part, self.alphabet.fields)))

    def _samples_of(self, found: Sequence[Ordered]) -> list[Sample]:
        self.alphabet.warn_of_unseen(found)
        graphs = [ordered.graph for ordered in found]
        tokens = [self.vocabulary.tokens(ordered.written) for ordered in found]
        if count := sum(len(sequence) > self.max_tokens for sequence in tokens):
            log.warning(
                "%d of %d graphs take more than this model's %d tokens, and cannot come back.",
                *(count, len(found), self.max_tokens),
            )
        tokens = [sequence[: self.max_tokens] for sequence in tokens]
        return list(map(Sample, graphs, tokens, self.summary.of(graphs)))

    def collate(self, samples: Sequence[Sample]) -> Batch:
        tokens = pad_sequence([torch.from_numpy(s.tokens) for s in samples], True, PADDING)
        return Batch(tokens, torch.from_numpy(np.stack([sample.summary for sample in samples])))

    def graphs_per_batch(self, samples: Sequence[Sample]) -> int:
        return max(round(BATCH_TOKENS / np.mean([s.length for s in samples])), MIN_BATCH_SIZE)

    def num_batches(self, in_one_pass: int) -> int:
        return min(PASSES_AN_EPOCH * in_one_pass, MAX_STEPS_AN_EPOCH)

    # Training.

    def trainer_defaults(self, epochs: int) -> dict[str, Any]:
        return {}  # a small collection is soon overfitted, so every epoch is validated

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        z = torch.cat([batch.summary, CODE_SCALE * self._terms(batch.tokens).sum(1)], 1)
        return z, self.log_sigma.expand_as(z)

    def reconstruction_loss(self, z: Tensor, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """Nats a token, from z under noise of a random level, and a term that keeps every codeword
        readable, also that of a token which training never shows."""
        level = torch.rand(len(z), device=z.device).sqrt()
        nats = self._nats(z, batch, MIN_NOISE * (MAX_NOISE / MIN_NOISE) ** level)
        nats = nats / (batch.tokens != PADDING).sum(1).float().mean()
        codewords = self.code.codewords()
        squares = (codewords[:, None] - codewords).square().sum(-1)
        crowding = (-squares / (8 * MIN_NOISE**2)).logsumexp(1).mean()
        return nats + crowding, {"nats": nats, "crowding": crowding}

    def _nats(self, z: Tensor, batch: Batch, noise: Tensor) -> Tensor:
        """(B,): −log p(tokens | z with noise of these levels), with teacher forcing."""
        latent = self._latent(z)
        latent = latent + noise[:, None] * torch.randn_like(latent)
        terms = self._terms(batch.tokens)
        residuals = latent[:, None, self.summary_dim :] - (terms.cumsum(1) - terms)
        previous = pad(batch.tokens[:, :-1].clamp_min(0), (1, 0), value=len(self.vocabulary))
        start = self.decoder.start(latent, noise)
        logits = self.decoder(self.code, previous, residuals, noise, *start)[0].flatten(0, 1)
        each = cross_entropy(logits, batch.tokens.flatten(), ignore_index=PADDING, reduction="none")
        return each.view_as(batch.tokens).sum(1)

    def _terms(self, tokens: Tensor) -> Tensor:
        with self.full_precision():
            return self.code.terms(tokens.clamp_min(0)) * (tokens != PADDING)[..., None]

    def _latent(self, z: Tensor) -> Tensor:
        """z with both parts at about unit variance."""
        return torch.cat([z[:, : self.summary_dim], z[:, self.summary_dim :] / CODE_SCALE], 1)

    def likelihood(self, data: CollectionDataModule) -> float:
        """The geometric mean of the probability of a validation token, from z under the noise of
        mending and of sampling. Reconstruction is near perfect at once, so it cannot select."""
        samples, nats = self.samples(data, "val")[: self.max_validation_graphs], 0.0
        with self.evaluating():
            for indices in by_size(samples, self.eval_batch_size):
                batch = self.collate([samples[index] for index in indices])
                batch = Batch(*(part.to(self.device) for part in batch))
                z = self.posterior(batch)[0]
                for level in (MENDING_NOISE, SAMPLING_NOISE):
                    nats += float(self._nats(z, batch, z.new_full([len(z)], level)).sum())
        return math.exp(-nats / (2 * sum(sample.length for sample in samples)))

    def validation_scores(self) -> Columns:
        likelihood = self.likelihood(self.trainer.datamodule)  # type: ignore[attr-defined]
        return {**super().validation_scores(), "val_likelihood": [likelihood]}

    def score(self, data: CollectionDataModule) -> dict[str, float]:
        return {"val_likelihood": self.likelihood(data)} | super().score(data)

    # Decoding.

    def generate(self, z: Tensor) -> list[Graph]:
        """The graph whose code z holds, or else a likely one near it."""
        latent, pending = self._latent(z), np.arange(len(z))
        graphs: dict[int, Graph] = {}
        for level, tolerance in READINGS:
            drafts, error = self._write(latent[pending], level)
            is_read = (~(error > tolerance)).cpu().numpy()
            graphs |= {
                pending[row]: self.alphabet.graph(drafts, row)
                for row in np.flatnonzero(is_read).tolist()
            }
            if not len(pending := pending[~is_read]):
                break
        return [graphs[k] for k in range(len(z))]

    def draw(self, z: Tensor) -> list[Graph]:
        """No density fits the codes closely, but under noise one does. So z gets noise, and the
        tokens are drawn from their posterior."""
        latent = self._latent(z) + SAMPLING_NOISE * torch.randn_like(z)
        drafts = self._write(latent, SAMPLING_NOISE, is_random=True)[0]
        return [self.alphabet.graph(drafts, k) for k in range(len(z))]

    def _write(
        self, latent: Tensor, level: float, is_random: bool = False
    ) -> tuple[Drafts, Tensor]:
        """The graphs, and each one's error (B,): what is left of the code, a codeword's number."""
        drafts, active = Drafts.empty(len(latent), MAX_NODES), np.arange(len(latent))
        table, rules = self.vocabulary.table, self.alphabet.rules(is_strict=level > 0)
        noise, residual = (
            latent.new_full([len(latent)], level),
            latent[:, self.summary_dim :].clone(),
        )
        context, state = self.decoder.start(latent, noise)
        tokens = torch.full((len(latent), 1), len(table), device=self.device)
        lengths = torch.zeros(len(latent), device=self.device)
        for place in range(self.max_tokens):
            lengths[active] += 1
            if level:
                inputs = tokens, residual[active, None], noise[active], context[active], state
                logits, state = self.decoder(self.code, *inputs, place)
            else:
                logits = self.code.closeness(residual[active, None], place)
            mask = torch.from_numpy(allowed(drafts, active, table, rules)).to(self.device)
            logits = logits[:, 0].masked_fill(~mask, -torch.inf)
            tokens = logits.softmax(1).multinomial(1) if is_random else logits.argmax(1, True)
            residual[active] -= self.code.terms(tokens, place)[:, 0]
            rows = table[tokens[:, 0].cpu().numpy()]
            write(drafts, active, rows, rules)
            goes_on = np.flatnonzero(rows[:, 0] != STOP)
            if not len(goes_on):
                break
            active, tokens, state = active[goes_on], tokens[goes_on], state[:, goes_on]
        return drafts, residual.norm(dim=1) / (CODEWORD_DIM * lengths).sqrt()


def _ordered(data: CollectionDataModule, part: str, fields: Sequence[str]) -> list[Ordered]:
    return data.memo(
        (Ordered, part, *fields), lambda: in_order(renumbered(data.part(part)), fields)
    )


def _check_size(graphs: Sequence[Graph], advice: str) -> None:
    if count := sum(graph.num_nodes > MAX_NODES for graph in graphs):
        message = (
            f"{count:,} graphs have more than {MAX_NODES} nodes, the limit of seqgae. {advice}"
        )
        raise InputError(message.strip())
