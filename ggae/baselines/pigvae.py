"""`model=pigvae`: a variational autoencoder whose z is invariant to the numbering of the nodes.

The decoder writes the graph in an order of its own. A permuter learns that order from the input,
which is how the loss can compare the two.

Shapes: B graphs of up to n nodes, messages of width d.

Reference: Winter, Noé and Clevert 2021, "Permutation-Invariant Variational Autoencoder for
Graph-Level Representation Learning".
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    one_hot,
    pad,
    scaled_dot_product_attention,
)

from ggae.baselines.dense import hop_distances, pair_mask, sinusoids, stacked, with_ends
from ggae.data.graph import Graph, simple_graph
from ggae.divergences import Penalty
from ggae.graphs.batches import PlainSample
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.module import GraphModel
from ggae.model import Penalties

log = logging.getLogger(__name__)

MAX_DISTANCE = 5  # also that of a pair without a path
INPUT_DIM = MAX_DISTANCE + 2 + 2 * 2  # distances, the summary node's flag, and the two ends
HEAD_DIM, POSITION_DIM, SIZE_HIDDEN = 64, 64, 256
SCORE_NOISE, SIZE_WEIGHT = 0.05, 0.1
INITIAL_LOG_SIGMA = -4.0  # the first μ differ so little that unit noise would drown them


class Batch(NamedTuple):
    distances: Tensor  # (B, n, n)
    mask: Tensor  # (B, n): the real nodes


class Encoded(NamedTuple):
    batch: Batch
    summary: Tensor  # (B, d): the summary node's message to itself
    scores: Tensor  # (B, n): the permuter puts the highest first


class Layer(nn.Module):
    """Message (i, j) attends to the messages (k, i), for the real nodes k other than i and j."""

    def __init__(self, width: int, mlp_hidden: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, nn.Dropout(dropout)
        self.qkv_proj = nn.Linear(width, 3 * heads * HEAD_DIM, bias=False)
        self.out_proj = nn.Linear(heads * HEAD_DIM, width, bias=False)
        self.mlp = nn.Sequential(
            nn.Linear(width, mlp_hidden), nn.ReLU(inplace=True), nn.Linear(mlp_hidden, width)
        )
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, messages: Tensor, is_key: Tensor) -> Tensor:
        """(B, n, n, d). `is_key[b, i, j, k]` says whether (i, j) may attend to (k, i)."""
        projected = self.qkv_proj(messages).unflatten(-1, (3, self.heads, HEAD_DIM))
        query, key, value = projected.unbind(3)  # each (B, n, n, heads, HEAD_DIM)
        by_node = query, key.transpose(1, 2), value.transpose(1, 2)
        query, key, value = (part.flatten(0, 1).transpose(1, 2) for part in by_node)
        attended = scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=is_key.flatten(0, 1)[:, None],
            dropout_p=self.dropout.p * self.training,
        )
        attended = attended.transpose(1, 2).reshape(*messages.shape[:3], -1)
        messages = self.attention_norm(messages + self.dropout(self.out_proj(attended)))
        return self.mlp_norm(messages + self.dropout(self.mlp(messages)))


class Transformer(nn.Module):
    def __init__(
        self, in_dim: int, width: int, mlp_hidden: int, heads: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            nn.Linear(in_dim, width), nn.Dropout(dropout), nn.LayerNorm(width)
        )
        self.layers = nn.ModuleList(Layer(width, mlp_hidden, heads, dropout) for _ in range(layers))

    def forward(self, pairs: Tensor, mask: Tensor) -> Tensor:
        """(B, n, n, in_dim) to (B, n, n, d), with the real nodes (B, n)."""
        differ = ~torch.eye(mask.shape[1], dtype=torch.bool, device=mask.device)
        is_key = mask[:, None, None] & differ[:, None] & differ
        messages = self.embed(pairs)
        for layer in self.layers:
            messages = layer(messages, is_key)
        return messages


class PIGVAE(GraphModel):
    """`sizes` holds the `mean`, the `std` and the `max` of the training graphs' sizes."""

    needs_matching = True
    select = "val_f1_matched"
    max_grad_norm = 0.1
    eval_batch_size = 16

    def __init__(
        self,
        sizes: dict[str, float],
        penalties: Penalties = (Penalty("kl", c=1e-3),),
        seed: int = 0,
        latent_dim: PositiveInt = 32,
        hidden_dim: PositiveInt = 128,
        mlp_hidden: PositiveInt = 256,
        heads: PositiveInt = 2,
        layers: PositiveInt = 3,
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1,
        entropy_weight: NonNegativeFloat = 0.1,
        batch_size: PositiveInt = 2,
        lr: PositiveFloat = 1e-4,
        weight_decay: NonNegativeFloat = 0.0,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        shape = hidden_dim, mlp_hidden, heads, layers, dropout
        with self.seeded(seed):
            self.encoder = Transformer(INPUT_DIM, *shape)
            self.to_posterior = nn.Sequential(nn.ReLU(), nn.Linear(hidden_dim, 2 * latent_dim))
            self.permuter = nn.Linear(hidden_dim, 1)
            self.from_latent = nn.Linear(latent_dim, hidden_dim)
            self.decoder = Transformer(hidden_dim + 2 * POSITION_DIM, *shape)
            self.edge_head = nn.Linear(hidden_dim, 1)
            self.size_head = nn.Sequential(
                *_size_layer(latent_dim, dropout),
                *_size_layer(SIZE_HIDDEN, dropout),
                nn.Linear(SIZE_HIDDEN, 1),
            )
            nn.init.normal_(self.permuter.weight)  # or P stays uniform for thousands of steps

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        sizes = np.array([graph.num_nodes for graph in data.part("train")], float)
        facts = {name: float(getattr(sizes, name)()) for name in ("mean", "std", "max")}
        return cls(facts, **settings)

    @classmethod
    def graph_memory(cls, num_nodes: int, settings: Mapping[str, Any]) -> int:
        n, heads = num_nodes + 1, settings["heads"]
        a_message = 5 * heads * HEAD_DIM + settings["mlp_hidden"] + 7 * settings["hidden_dim"]
        return 4 * 2 * settings["layers"] * n**2 * (a_message + 4 * heads * n)

    def configure_optimizers(self) -> Any:
        own = {key: self.hparams[key] for key in ("lr", "weight_decay")}
        adam = torch.optim.AdamW(self.parameters(), betas=(0.9, 0.98), **own, fused=self.can_fuse)
        return self.with_schedule(adam)

    def prepare(self, data: CollectionDataModule) -> None:
        if self.hparams["layers"] == 1:  # the summary node reads only its own, constant, pairs
            log.warning("With one layer, PIGVAE gives every graph the same z. Raise model.layers.")
        super().prepare(data)

    def reads_labels(self) -> bool:
        return False

    def node_order(self, graph: Graph) -> np.ndarray:
        return np.arange(graph.num_nodes)

    def collate(self, samples: Sequence[PlainSample]) -> Batch:
        distances = [hop_distances(sample.graph, MAX_DISTANCE) for sample in samples]
        mask = stacked([np.ones(sample.length, bool) for sample in samples])
        return Batch(stacked(distances).clamp(max=MAX_DISTANCE).long(), mask)

    def trunk(self, batch: Batch) -> Encoded:
        """Node 0 is the summary node. Its pairs have a class of their own."""
        classes = pad(batch.distances, (1, 0, 1, 0), value=MAX_DISTANCE + 1)
        nodes = pad(batch.mask[..., None].float(), (0, 1, 1, 0))  # (1, 0), and (0, 0) for node 0
        pairs = with_ends(one_hot(classes, MAX_DISTANCE + 2).float(), nodes)
        messages = self.encoder(pairs, pad(batch.mask, (1, 0), value=True))
        own = messages.diagonal(dim1=1, dim2=2).mT  # (B, n + 1, d)
        noise = SCORE_NOISE * torch.randn_like(own[:, 1:]) if self.training else 0
        return Encoded(batch, own[:, 0], self.permuter(own[:, 1:] + noise)[..., 0].float())

    def posterior(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        mu, log_variance = self.to_posterior(encoded.summary).chunk(2, 1)
        return mu, log_variance / 2 + INITIAL_LOG_SIGMA

    def edge_logits(self, z: Tensor, permutation: Tensor, mask: Tensor) -> Tensor:
        """(B, n, n), where node i stands at position r with the weight `permutation[b, i, r]`."""
        n = mask.shape[1]
        positions = permutation @ sinusoids(torch.arange(n, device=z.device), POSITION_DIM)
        pairs = with_ends(self.from_latent(z)[:, None, None].expand(-1, n, n, -1), positions)
        logits = self.edge_head(self.decoder(pairs, mask))[..., 0].float()
        return (logits + logits.mT) / 2 * (1 - torch.eye(n, device=z.device))

    def predicted_size(self, z: Tensor) -> Tensor:
        sizes = self.hparams["sizes"]
        return sizes["mean"] + sizes["std"] * self.size_head(z)[:, 0].float()

    def reconstruction_loss(self, z: Tensor, encoded: Encoded) -> tuple[Tensor, dict[str, Tensor]]:
        distances, mask = encoded.batch
        permutation, is_pair = soft_sort(encoded.scores, mask), pair_mask(mask)
        logits = self.edge_logits(z, permutation, mask)
        each = binary_cross_entropy_with_logits(logits, (distances == 1).float(), reduction="none")
        # Nothing is renormalised, so the entropies of the rows and of the columns have one sum.
        entropy = 2 * (torch.special.entr(permutation + 1e-7) * is_pair).sum((1, 2))
        variance = self.hparams["sizes"]["std"] ** 2  # or the size would drown the edges
        terms = {
            "edges": len(z) * (each * is_pair).sum((1, 2)) / is_pair.sum(),
            "entropy": len(z) * entropy / mask.sum(),
            "size": (self.predicted_size(z) - mask.sum(1)).square() / max(variance, 1),
        }
        weights = {"edges": 1, "entropy": self.hparams["entropy_weight"], "size": SIZE_WEIGHT}
        return torch.stack([weights[name] * terms[name] for name in terms]).sum(0), terms

    def generate(self, z: Tensor) -> list[Graph]:
        """At the predicted size, in the decoder's own order."""
        sizes = self.predicted_size(z).round().clamp(1, self.hparams["sizes"]["max"])
        positions = torch.arange(int(sizes.max()), device=z.device).expand(len(z), -1)
        return self._graphs(z, positions, positions < sizes[:, None])

    def generate_matched(self, z: Tensor, encoded: Encoded) -> list[Graph]:
        """At the true size, with each node where the permuter's hard sort puts it."""
        mask = encoded.batch.mask
        order = encoded.scores.masked_fill(~mask, -torch.inf).argsort(descending=True, stable=True)
        return self._graphs(z, order.argsort(), mask)

    def _graphs(self, z: Tensor, positions: Tensor, mask: Tensor) -> list[Graph]:
        logits = self.edge_logits(z, one_hot(positions, mask.shape[1]).float(), mask)
        rows = zip((logits > 0).cpu().numpy(), mask.sum(1).tolist(), strict=True)
        return [simple_graph(n, np.argwhere(is_edge[:n, :n])) for is_edge, n in rows]


def soft_sort(scores: Tensor, mask: Tensor) -> Tensor:
    """P (B, n, n), with Pᵢᵣ = softmax over i of −|sᵢ − s₍ᵣ₎|, and zero for padding."""
    order = scores.masked_fill(~mask, -torch.inf).argsort(descending=True)
    gaps = (scores[:, :, None] - scores.gather(1, order)[:, None]).abs()
    return (-gaps).masked_fill(~mask[:, :, None], -torch.inf).softmax(1) * mask[:, None]


def _size_layer(in_dim: int, dropout: float) -> list[nn.Module]:
    linear = nn.Linear(in_dim, SIZE_HIDDEN)
    return [linear, nn.ReLU(), nn.Dropout(dropout), nn.LayerNorm(SIZE_HIDDEN)]
