"""GRALE's matchers, which say which output slot stands for which input node, and its loss.

A plan T (B, N, N) gives slot i to node k with the weight Tᵢₖ. The input is padded to N nodes.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.nn.functional import softplus

TEMPERATURE = 1e-4  # of costs that sum to one
SINKHORN_ROUNDS, MATCHING_DIM = 50, 32
WEIGHTS = {
    "existence": 1.0,
    "node_label": 1.0,
    "neighbour_labels": 0.1,
    "adjacency": 0.2,
    "edge_label": 0.2,
    "distance": 0.1,
    "marginals": 1.0,
}


class Dense(NamedTuple):
    """Padded graphs, or a prediction of them, which has logits for all but the real numbers."""

    exists: Tensor  # (B, N)
    node_labels: Tensor  # (B, N, node classes)
    neighbour_labels: Tensor  # (B, N, node classes): the mean over a node's neighbours
    adjacency: Tensor  # (B, N, N)
    edge_labels: Tensor  # (B, N, N, 1 + edge classes); the first is "no edge"
    distances: Tensor  # (B, N, N): hops over the number of slots


class Sinkhorn(nn.Module):
    def __init__(self, node_dim: int, slots: int) -> None:
        super().__init__()
        self.slot_embedding = nn.Parameter(torch.randn(slots, node_dim))
        self.node_proj = nn.Linear(node_dim, MATCHING_DIM)
        self.slot_proj = nn.Linear(node_dim, MATCHING_DIM)

    def costs(self, nodes: Tensor, slots: Tensor) -> Tensor:
        slots = self.slot_proj(slots + self.slot_embedding)
        return torch.cdist(slots.float(), self.node_proj(nodes).float(), p=1)

    def forward(self, nodes: Tensor, slots: Tensor) -> Tensor:
        """The plan, from the input's node states and the slots' matching vectors."""
        log_plan = _log_kernel(self.costs(nodes, slots))
        for _ in range(SINKHORN_ROUNDS):
            log_plan = log_plan.log_softmax(2).log_softmax(1)
        return log_plan.exp()

    def assign(self, nodes: Tensor, slots: Tensor, widths: list[int]) -> list[np.ndarray]:
        """For each graph, the node of each slot, among its first `width`."""
        rows = zip(self.costs(nodes, slots).cpu().numpy(), widths, strict=True)
        return [linear_sum_assignment(costs[:, :width])[1] for costs, width in rows]


class SoftSort(nn.Module):
    """Slot i takes the node with the i-th smallest score."""

    def __init__(self, node_dim: int, slots: int) -> None:
        super().__init__()
        self.score = nn.Linear(node_dim, 1)

    def forward(self, nodes: Tensor, slots: Tensor) -> Tensor:
        scores = self.score(nodes).float()  # (B, N, 1)
        return _log_kernel((scores.sort(1).values - scores.mT).abs()).softmax(1)

    def assign(self, nodes: Tensor, slots: Tensor, widths: list[int]) -> list[np.ndarray]:
        rows = zip(self.score(nodes)[..., 0].cpu().numpy(), widths, strict=True)
        return [scores[:width].argsort(kind="stable")[: slots.shape[1]] for scores, width in rows]


def _log_kernel(costs: Tensor) -> Tensor:
    return -costs / (costs.sum((1, 2), keepdim=True) + 1e-12) / TEMPERATURE


def matched_losses(guess: Dense, truth: Dense, plan: Tensor) -> dict[str, Tensor]:
    """Each term of `WEIGHTS`, (B,). With h for the n real nodes, a node term is
    Σᵢₖ Tᵢₖ hₖ ℓ(i, k) / n, and a pair term Σᵢⱼₖₗ Tᵢₖ Tⱼₗ hₖ hₗ ℓ(ij, kl) / n².

    Each ℓ is linear in a few functions of the target. So the plan carries those over to the slots,
    in O(N³), and no tensor has four indices.
    """
    real_plan, n = plan * truth.exists[:, None], truth.exists.sum(1)
    mass = real_plan.sum(2)  # (B, N): how much of a real node each slot gets
    pair_mass = mass[:, :, None] * mass[:, None]

    def moved(target: Tensor) -> Tensor:
        """T target Tᵀ, for (B, N, N, ...)."""
        by_row = torch.einsum("bik,bkl...->bil...", real_plan, target)
        return torch.einsum("bjl,bil...->bij...", real_plan, by_row)

    neighbours = torch.cdist(guess.neighbour_labels, truth.neighbour_labels).square()
    of_nodes = {
        "node_label": -guess.node_labels.log_softmax(-1) * (real_plan @ truth.node_labels),
        "neighbour_labels": real_plan * neighbours / truth.node_labels.shape[-1] ** 0.5,
    }
    of_pairs = {
        "adjacency": pair_mass * softplus(guess.adjacency)
        - guess.adjacency * moved(truth.adjacency),
        "edge_label": -(guess.edge_labels.log_softmax(-1) * moved(truth.edge_labels)).sum(-1),
        "distance": pair_mass * guess.distances**2
        - 2 * guess.distances * moved(truth.distances)
        + moved(truth.distances**2),
    }
    existence = plan.sum(2) * softplus(guess.exists) - mass * guess.exists
    marginals = torch.cat([plan.sum(1), plan.sum(2)], 1).clamp_min(1e-12)
    return {
        "existence": existence.mean(1),
        **{name: term.sum((1, 2)) / n for name, term in of_nodes.items()},
        **{name: term.sum((1, 2)) / n**2 for name, term in of_pairs.items()},
        "marginals": (marginals - marginals.log() - 1).sum(1),
    }
