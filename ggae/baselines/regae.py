"""`model=regae`: a recursion folds the blocks of the adjacency matrix into z, and unfolds them.

The lower triangle is indexed from its corner: entry (r, c) is the pair of nodes (n − 1 − r, c), and
lies on diagonal r + c + 1. Level t holds the t blocks (t − 1 − p, p), for the positions p < t.

Shapes: B graphs, states of width m, blocks of b × b entries.

Reference: Małkowski, Grzechociński and Wawrzyński 2022, "ReGAE: Graph Autoencoder Based on
Recursive Neural Networks".
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ggae.data.graph import Graph, simple_graph
from ggae.divergences import Penalty
from ggae.graphs.batches import PlainSample
from ggae.graphs.canonical import canonical_order
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.module import GraphModel
from ggae.model import Penalties

PADDING = -1
BORDER_HIDDEN = 256
MASK_WEIGHT, NORM_WEIGHT = 0.5, 0.2
MAX_GROWTH = 1.5  # decoding ends at this multiple of the largest training graph


class Batch(NamedTuple):
    levels: list[Tensor]  # level t is (B, t, b²): 1 for an edge, 0 for none, or PADDING
    sizes: np.ndarray  # (B,)


class Unfolded(NamedTuple):
    """What the decoder makes of the t states of a level."""

    edge_logits: Tensor  # (B, t, b²)
    mask_logits: Tensor  # (B, t, b²): whether the entry is a pair of the graph
    updated: Tensor  # (B, t, m)
    children: Tensor  # (B, t + 1, m): the states of the next level


class ReGAE(GraphModel):
    has_posterior = False

    def __init__(
        self,
        max_nodes: int,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: Annotated[int, Field(ge=2, multiple_of=2)] = 160,
        encoder_hidden: Sequence[PositiveInt] = (1024,),
        decoder_hidden: Sequence[PositiveInt] = (1024,),
        block_size: PositiveInt = 4,
        recall_bias: Annotated[float, Field(gt=0, lt=1)] = 0.25,
        copies: PositiveInt = 10,
        batch_size: PositiveInt = 8,
        lr: PositiveFloat = 3e-4,
        weight_decay: NonNegativeFloat = 1e-3,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.block_size, entries = block_size, block_size**2
        with self.seeded(seed):
            self.encoder = _mlp(2 * latent_dim + entries, *encoder_hidden, 3 * latent_dim)
            self.decoder = _mlp(latent_dim, *decoder_hidden, 2 * entries + 2 * latent_dim)
            self.last_border = _mlp(latent_dim, BORDER_HIDDEN, latent_dim)
            self.first_border = _mlp(latent_dim, BORDER_HIDDEN, latent_dim)

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        return cls(max(graph.num_nodes for graph in data.part("train")), **settings)

    def configure_optimizers(self) -> Any:
        own = {key: self.hparams[key] for key in ("lr", "weight_decay")}
        optimizer = torch.optim.AdamW(self.parameters(), **own, amsgrad=True, fused=self.can_fuse)
        return self.with_schedule(optimizer)

    # Batches.

    def reads_labels(self) -> bool:
        return False

    def node_order(self, graph: Graph) -> np.ndarray:
        """Ties are broken canonically, so that z does not depend on the numbering."""
        return breadth_first(graph, canonical_order(graph.topology()))

    def training_samples(self, data: CollectionDataModule) -> Sequence[PlainSample]:
        """Further copies of each graph break the ties at random."""
        random, originals = np.random.RandomState(self.seed), self.samples(data, "train")
        graphs = [sample.graph.topology() for sample in originals] * (self.hparams["copies"] - 1)
        copies = [g.reordered(breadth_first(g, random.permutation(g.num_nodes))) for g in graphs]
        return [*originals, *map(PlainSample, copies)]

    def collate(self, samples: Sequence[PlainSample]) -> Batch:
        sizes, b = np.array([sample.length for sample in samples]), self.block_size
        depth = math.ceil(sizes.max() / b)
        diagonals = np.add.outer(np.arange(depth * b), np.arange(depth * b)) + 1
        grid = np.where(diagonals < sizes[:, None, None], np.int8(0), np.int8(PADDING))
        for matrix, (graph,) in zip(grid, samples, strict=True):
            matrix[graph.num_nodes - 1 - graph.edges[:, 1], graph.edges[:, 0]] = 1
        blocks = (
            grid.reshape(-1, depth, b, depth, b).swapaxes(2, 3).reshape(-1, depth, depth, b * b)
        )
        levels = [blocks[:, np.arange(t)[::-1], np.arange(t)] for t in range(1, depth + 1)]
        return Batch([torch.from_numpy(level).float() for level in levels], sizes)

    # The recursion. A level takes only the graphs that reach it.

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        depths = np.ceil(np.maximum(batch.sizes - 1, 1) / self.block_size).astype(int)
        shape = len(depths), depths.max() + 1, self.hparams["latent_dim"]
        states = torch.zeros(shape, device=self.device)
        for t in range(depths.max(), 0, -1):
            rows = self._rows(depths >= t)
            folded = self.fold(states[rows, :-1], states[rows, 1:], batch.levels[t - 1][rows])
            states = torch.zeros_like(states[:, 1:]).index_copy(0, rows, folded)
        return states[:, 0], torch.zeros_like(states[:, 0])

    def fold(self, left: Tensor, right: Tensor, block: Tensor) -> Tensor:
        """Two neighbouring states (..., m) and the block between them (..., b²) to one state."""
        found = self.encoder(torch.cat([left, right, block], -1)).float()
        candidate, gate, balance = found.chunk(3, -1)
        return _mix(gate, _mix(balance, left, right), candidate)

    def unfold(self, states: Tensor) -> Unfolded:
        """Each state passes one half to each of its two children. The two halves that the outer
        children then lack come from a network each."""
        entries, width = self.block_size**2, states.shape[-1]
        found = self.decoder(states).float().split([entries, entries, width, width], -1)
        edge_logits, mask_logits, candidate, gate = found
        updated = _mix(gate, candidate, states)
        first_halves, second_halves = updated.chunk(2, -1)
        of_last = _border(self.last_border, states[:, :1])
        of_first = _border(self.first_border, states[:, -1:].roll(width // 2, -1))
        halves = torch.cat([first_halves, of_last], 1), torch.cat([of_first, second_halves], 1)
        return Unfolded(edge_logits, mask_logits, updated, torch.cat(halves, -1))

    def reconstruction_loss(self, z: Tensor, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The decoder runs until it has completed diagonal n, the first beyond the graph."""
        depths = np.ceil(batch.sizes / self.block_size)
        sums, counts = z.new_zeros(2, len(z), 3)  # over edges, other entries, and the mask
        states, is_active, last_states = z[:, None], np.ones(len(z), bool), []
        for t, level in enumerate(batch.levels, start=1):
            rows, unfolded = self._rows(is_active), self.unfold(states)
            is_edge, is_pair = (level[rows] == 1).float(), (level[rows] != PADDING).float()
            of_edges, of_mask = (
                binary_cross_entropy_with_logits(logits, target, reduction="none")
                for logits, target in zip(unfolded[:2], (is_edge, is_pair), strict=True)
            )
            kinds = torch.stack([is_edge, 1 - is_edge, torch.ones_like(is_edge)], -1)
            losses = torch.stack([of_edges, of_edges, of_mask], -1)
            sums = sums.index_add(0, rows, (kinds * losses).sum((1, 2)))
            counts = counts.index_add(0, rows, kinds.sum((1, 2)))
            goes_on = depths[is_active] > t
            last_states.append(unfolded.updated[self._rows(~goes_on)].flatten())
            states, is_active = unfolded.children[self._rows(goes_on)], depths > t
        # A graph weighs as much as its side, which its entries share.
        weights = z.new_tensor(depths)[:, None] / counts[:, 2:]
        means = len(z) * weights * sums / (weights * counts).sum(0).clamp_min(1e-9)
        edges, others, mask = means.unbind(1)
        norm, bias = torch.cat(last_states).norm(), self.hparams["recall_bias"]
        loss = bias * edges + (1 - bias) * others + MASK_WEIGHT * mask + NORM_WEIGHT * norm
        return loss, {"edges": edges, "non_edges": others, "mask": mask, "norm": norm}

    def generate(self, z: Tensor) -> list[Graph]:
        """n is the first complete diagonal whose mean mask probability is at most ½."""
        b = self.block_size
        depth = math.ceil(MAX_GROWTH * self.hparams["max_nodes"] / b)
        inner_rows, inner_columns = np.divmod(np.arange(b * b), b)
        mask_sums = np.zeros((len(z), (depth + 1) * b))  # column q is diagonal q
        sizes, active, states = np.full(len(z), depth * b), np.arange(len(z)), z[:, None]
        entries = []
        for t in range(1, depth + 1):
            unfolded, first = self.unfold(states), (t - 1) * b + 1
            graph, position, inner = (unfolded.edge_logits > 0).cpu().numpy().nonzero()
            row, column = (t - 1 - position) * b + inner_rows[inner], position * b
            entries.append(np.stack([active[graph], row, column + inner_columns[inner]]))
            mask = unfolded.mask_logits.sigmoid().sum(1).cpu().numpy()
            np.add.at(mask_sums, (active[:, None], first + inner_rows + inner_columns), mask)
            complete = np.arange(first, first + b)
            is_beyond = mask_sums[active[:, None], complete] <= complete / 2
            ends = np.asarray(is_beyond.any(1))
            sizes[active[ends]] = complete[is_beyond[ends].argmax(1)]
            active, states = active[~ends], unfolded.children[self._rows(~ends)]
            if not len(active):
                break
        graph, row, column = np.concatenate(entries, 1)
        pairs = np.column_stack([column, sizes[graph] - 1 - row])
        is_inside = pairs[:, 0] < pairs[:, 1]
        return [simple_graph(int(n), pairs[is_inside & (graph == k)]) for k, n in enumerate(sizes)]

    def _rows(self, is_chosen: np.ndarray) -> Tensor:
        return torch.as_tensor(np.flatnonzero(is_chosen), device=self.device)


def breadth_first(graph: Graph, ties: np.ndarray) -> np.ndarray:
    """Roots and neighbours are taken by falling degree, and then in the order `ties`."""
    by_degree = ties[np.argsort(-graph.degrees()[ties], kind="stable")]
    neighbours: list[list[int]] = [[] for _ in by_degree]
    for first, second in graph.topology().reordered(by_degree).edges.tolist():  # they are sorted
        neighbours[first].append(second)
        neighbours[second].append(first)
    visited: dict[int, None] = {}
    for root in range(graph.num_nodes):
        queue = [root]
        for node in queue:
            if node not in visited:
                visited[node] = None
                queue += neighbours[node]
    return by_degree[list(visited)]


def _mix(gate: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """σ(gate) ⊙ first + (1 − σ(gate)) ⊙ second."""
    return torch.lerp(second, first, gate.sigmoid())


def _border(network: nn.Module, state: Tensor) -> Tensor:
    """(B, 1, m) to (B, 1, m / 2): an update of the state's first half."""
    candidate, gate = network(state).float().chunk(2, -1)
    return _mix(gate, candidate, state.chunk(2, -1)[0])


def _mlp(*widths: int) -> nn.Module:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ELU())]
    return nn.Sequential(*layers[:-1])
