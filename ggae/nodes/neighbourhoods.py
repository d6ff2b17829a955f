"""The parts of a graph that mini-batches read, and inference that goes layer by layer.

The graph and its features stay on the CPU. Only a `Subgraph` goes to the device.

Reference: Hamilton, Ying and Leskovec 2017, "Inductive Representation Learning on Large Graphs".
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor, nn

from ggae.data.graph import Graph, pair_codes

MESSAGES_AT_ONCE = 2**18  # in inference


class Subgraph(NamedTuple):
    """n nodes, of which the seeds come first."""

    x: Tensor  # (n, num_features), or (n,) rows of the embedding
    edge_index: Tensor  # (2, M), from each sampled neighbour to the node that it was sampled for
    edge_weight: Tensor  # (M,): how many of the target's edges each stands for
    loop_weight: Tensor  # (n,): 1, plus the degree of a node for which no edge was sampled


class Neighbourhoods:
    """A graph with the rows `x` of its nodes: an array, a sparse matrix or a tensor."""

    def __init__(self, graph: Graph, x: Any) -> None:
        adjacency = graph.adjacency()
        self.starts, self.neighbours, self.x = adjacency.indptr, adjacency.indices, x
        self.graph, self.num_nodes, self.degrees = graph, graph.num_nodes, np.diff(self.starts)

    def sample(
        self,
        seeds: np.ndarray,
        num_neighbors: Sequence[int],
        hidden: np.ndarray,
        random: np.random.RandomState,
    ) -> Subgraph:
        """Up to `num_neighbors[k]` edges into each node that hop k starts from, in the graph
        without the (H, 2) edges `hidden`. Their ends must be among the distinct `seeds`."""
        hidden_codes = pd.Index(pair_codes(hidden, self.num_nodes))
        nodes, expanded, edges = seeds, 0, []
        for limit in num_neighbors:
            frontier = nodes[expanded:]
            owners, found = self._some_neighbours(frontier, limit, random.rand(len(frontier)))
            if not expanded:
                codes = pair_codes(np.column_stack([frontier[owners], found]), self.num_nodes)
                is_visible = hidden_codes.get_indexer(codes) < 0
                owners, found = owners[is_visible], found[is_visible]
            targets, expanded = expanded + owners, len(nodes)
            numbers, nodes = pd.factorize(np.concatenate([nodes, found]))
            edges.append([numbers[expanded:], targets])
        lost = np.bincount(pd.Index(seeds).get_indexer(hidden.ravel()), minlength=len(nodes))
        return _subgraph(self.x[nodes], np.hstack(edges), self.degrees[nodes] - lost)

    def blocks(self, x: Any) -> Iterator[tuple[slice, Subgraph]]:
        """Every node once as a seed, with all its edges, and with the rows `x`."""
        load = self.starts + np.arange(self.num_nodes + 1)  # a node counts as a message too
        firsts = np.unique(load.searchsorted(np.arange(0, load[-1], MESSAGES_AT_ONCE), "right") - 1)
        for first, end in zip(firsts, [*firsts[1:], self.num_nodes], strict=True):
            seeds, found = np.arange(first, end), slice(self.starts[first], self.starts[end])
            numbers, nodes = pd.factorize(np.concatenate([seeds, self.neighbours[found]]))
            edges = np.stack([numbers[len(seeds) :], (seeds - first).repeat(self.degrees[seeds])])
            yield slice(first, end), _subgraph(x[nodes], edges, self.degrees[nodes])

    def _some_neighbours(
        self, nodes: np.ndarray, limit: int, phases: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Positions in `nodes`, each with a neighbour. Evenly spaced from a random phase, they are
        distinct, and all of a node's neighbours are equally likely."""
        degrees = self.degrees[nodes]
        counts = np.minimum(degrees, limit)
        owners = np.arange(len(nodes)).repeat(counts)
        turns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        offsets = (turns * degrees[owners] + (phases * degrees).astype(int)[owners]) // counts[
            owners
        ]
        return owners, self.neighbours[self.starts[nodes][owners] + offsets]


def _subgraph(x: Any, edge_index: np.ndarray, degrees: np.ndarray) -> Subgraph:
    sampled = np.bincount(edge_index[1], minlength=len(degrees))
    return Subgraph(
        torch.as_tensor(x.toarray() if scipy.sparse.issparse(x) else x),
        torch.from_numpy(edge_index),
        torch.tensor((degrees / sampled.clip(1))[edge_index[1]], dtype=torch.float32),
        torch.tensor(1 + degrees * (sampled == 0), dtype=torch.float32),
    )


@contextmanager
def true_degrees(encoder: nn.Module, subgraph: Subgraph) -> Iterator[None]:
    """A `GCNConv` divides by the degrees that it counts, which in a subgraph are too low. Here it
    gets weights that sum to those of the whole graph."""
    from torch_geometric.nn import GCNConv

    def weigh(conv: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        is_plain = len(args) == 2 and kwargs.get("edge_weight") is None
        if not (is_plain and args[1] is subgraph.edge_index and conv.add_self_loops):
            return None
        loops = torch.arange(len(subgraph.x), device=subgraph.x.device).expand(2, -1)
        weight = torch.cat([subgraph.edge_weight, subgraph.loop_weight])
        return (args[0], torch.cat([subgraph.edge_index, loops], 1)), {"edge_weight": weight}

    with ExitStack() as hooks:
        for conv in (module for module in encoder.modules() if isinstance(module, GCNConv)):
            hooks.enter_context(conv.register_forward_pre_hook(weigh, with_kwargs=True))
        yield


def has_layers(encoder: nn.Module) -> bool:
    """Whether it has PyG's `inference_per_layer`, and that computes what `forward` does. It knows
    nothing of jumping knowledge, or of a subclass's own `forward`."""
    for kind in type(encoder).__mro__:
        if "inference_per_layer" in vars(kind):
            return not getattr(encoder, "jk_mode", None)
        if "forward" in vars(kind):
            break
    return False


def layer_by_layer(
    encoder: Any, graph: Neighbourhoods, embed: Callable[[Tensor], Tensor], device: torch.device
) -> Tensor:
    """(N, out_channels) on the CPU. Each layer is done for all nodes before the next."""
    x = graph.x
    for layer in range(encoder.num_layers):
        out = torch.empty(0)
        for rows, on_cpu in graph.blocks(x):
            block = Subgraph(*(part.to(device) for part in on_cpu))
            h = block.x if layer else embed(block.x)
            with true_degrees(encoder, block):
                h = encoder.inference_per_layer(layer, h, block.edge_index, rows.stop - rows.start)
            if not rows.start:
                out = torch.empty(graph.num_nodes, h.shape[1])
            out[rows] = h.cpu()
        x = out
    return x
