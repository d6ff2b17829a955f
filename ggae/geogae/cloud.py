"""Hyperball clouds. A ball is a centre and a raw radius r; nodes i and j are joined when

    m = 0.75 (softplus(rᵢ) + softplus(rⱼ)) − ‖cᵢ − cⱼ‖ > 0.

Reference: Nowak et al., "GeoGAE: Scalable Graph-Level Autoencoding via Hyperball Cloud
Representations", arXiv 2609.35527.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ggae.data.graph import Graph, as_graph
from ggae.errors import InputError
from ggae.geogae.layout import eigen
from ggae.geogae.solver import solve
from ggae.graphs.canonical import canonical_order, quotient, twins

# A trained model is tied to its clouds. Anything that changes them needs a new version, with the
# old procedure kept for the checkpoints that name it.
VERSION = 1
MAX_NODES = 5000
MAX_DIM = 64
REACH = 0.75
TEMPERATURE = 0.4


@dataclass(frozen=True)
class Cloud:
    balls: Tensor  # (n, dim), in the paper's order
    order: Tensor  # order[i] is the input node of ball i
    exact: bool  # whether the balls give back exactly the graph


def to_cloud(graph: Any, dim: int) -> Cloud:
    """The cloud of a PyG or NetworkX graph, with `dim` numbers a ball, the radius among them.

    Renumbering the nodes does not change the balls.

    >>> import networkx
    >>> cloud = to_cloud(networkx.cycle_graph(6), dim=3)
    >>> cloud.exact, from_cloud(cloud.balls).num_edges
    (True, 12)
    """
    graph = as_graph(graph)
    check_size([graph])
    if not isinstance(dim, int) or not 2 <= dim <= MAX_DIM:
        raise InputError(f"dim must be a whole number from 2 to {MAX_DIM}, not {dim!r}.")
    order, balls, exact = ordered_cloud(graph, dim)
    return Cloud(torch.tensor(balls), torch.tensor(order), exact)


def from_cloud(balls: Any) -> Any:
    """The PyG graph of (n, dim) balls; node i is ball i."""
    balls = torch.as_tensor(balls).detach().float()
    if balls.ndim != 2 or balls.shape[1] < 2 or not len(balls) or not balls.isfinite().all():
        raise InputError("Balls must be finite, of shape (n, dim), with n ≥ 1 and dim ≥ 2.")
    if len(balls) > MAX_NODES:
        raise InputError(f"A cloud holds at most {MAX_NODES:,} balls, not {len(balls):,}.")
    return Graph(len(balls), edges_where(margins(balls) > 0)).to_data()


def margins(balls: Tensor) -> Tensor:
    """(..., n, dim) to (..., n, n), in float32."""
    with torch.autocast(balls.device.type, enabled=False):
        balls = balls.float()
        centres, reach = balls[..., :-1], REACH * softplus(balls[..., -1])
        if balls.requires_grad:  # several times faster, and close enough for a gradient
            squares = centres.square().sum(-1)
            cross = squares.unsqueeze(-1) + squares.unsqueeze(-2) - 2 * centres @ centres.mT
            distances = cross.clamp_min(1e-4).sqrt()
        else:
            distances = torch.cdist(centres, centres, compute_mode="donot_use_mm_for_euclid_dist")
        return reach.unsqueeze(-1) + reach.unsqueeze(-2) - distances


def edges_where(joined: Tensor) -> np.ndarray:
    return np.ascontiguousarray(joined.triu(1).nonzero().cpu().numpy(), np.int32)


def graphs_of(clouds: Tensor, sizes: list[int]) -> list[Graph]:
    """From (B, n, dim), which leaves the device in one piece."""
    rows = zip(clouds.cpu(), sizes, strict=True)
    return [Graph(size, edges_where(margins(balls[:size]) > 0)) for balls, size in rows]


def check_size(graphs: list[Graph]) -> None:
    if (largest := max((graph.num_nodes for graph in graphs), default=0)) > MAX_NODES:
        raise InputError(
            f"A graph has {largest:,} nodes, and models of clouds take at most {MAX_NODES:,}."
        )


def ordered_cloud(graph: Graph, dim: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """The paper's order of the nodes, their balls in that order, and whether these are exact."""
    canonical = canonical_order(graph)
    balls, exact = fit_balls(graph.topology().reordered(canonical), dim)
    order = _tour(balls.astype(np.float64))
    return canonical[order], balls[order], exact


def fit_balls(graph: Graph, dim: int, effort: int = 40_000) -> tuple[np.ndarray, bool]:
    """Normalised float32 balls for the nodes as they are numbered, and whether they are exact."""
    classes = twins(graph, cliques_only=True)  # such twins can share a ball
    merged = quotient(graph, classes)
    attempts = min(max(effort // (len(merged.edges) + 10 * merged.num_nodes), 1), 100)
    rows = solve(merged.num_nodes, merged.edges, dim, attempts)[classes.of_node]
    balls = _normalised(rows).astype(np.float32)
    return balls, np.array_equal(edges_where(margins(torch.from_numpy(balls)) > 0), graph.edges)


@numba.njit(cache=True, nogil=True)
def _normalised(rows: np.ndarray) -> np.ndarray:
    """Centred, on the principal axes, each with a positive sum of cubes; reaches as raw radii."""
    size, axes = len(rows), rows.shape[1] - 1
    centres = rows[:, :axes] - rows[:, :axes].sum(0) / size
    scatter = np.empty((axes, axes))
    for a in range(axes):
        for b in range(axes):
            scatter[a, b] = (centres[:, a] * centres[:, b]).sum()
    vectors = eigen(scatter)[1]
    balls = np.empty_like(rows)
    for axis in range(axes):
        column = (centres * vectors[:, axis]).sum(1)
        balls[:, axis] = -column if (column * column * column).sum() < 0 else column
    radius = rows[:, axes] / REACH
    balls[:, axes] = radius + np.log(-np.expm1(-radius))
    return balls


@numba.njit(cache=True, nogil=True)
def _tour(balls: np.ndarray) -> np.ndarray:
    """The paper's order. A tie goes to the earlier node, and a distance is at least 10⁻⁶."""
    size, axes = len(balls), balls.shape[1] - 1
    radius = np.logaddexp(0.0, balls[:, axes])
    outward = np.log2(np.maximum(np.sqrt((balls[:, :axes] ** 2).sum(1)), 1e-6)) / 10
    order = np.full(size, np.argmin(outward))
    for step in range(1, size):
        last, least = order[step - 1], np.inf
        outward[last] = np.inf
        for node in range(size):
            square = 0.0
            for axis in range(axes):
                square += (balls[node, axis] - balls[last, axis]) ** 2
            cost = 2 * np.sqrt(square) / (radius[node] + radius[last]) + outward[node]
            if cost < least - 1e-9:
                order[step], least = node, cost
    return order
