"""Counts of Weisfeiler–Lehman colours, and `model=wl`: their principal components as a vector.

Reference: Shervashidze et al. 2011, "Weisfeiler-Lehman Graph Kernels".
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
import torch
from pydantic import PositiveInt
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.labels import LABEL_FIELDS, shared_labels, with_labels
from ggae.graphs.module import GraphModel
from ggae.model import Penalties

# Of the edges' colours, and of the nodes' after 0 to 3 rounds. Late colours are many and rare.
WEIGHTS = (1.0, 1.0, 0.7, 0.35, 0.25)
ROUNDS = len(WEIGHTS) - 2
LABELLED_POWER = 0.75
MAX_COLOURS = 2048  # those that the most training graphs have
FIT_GRAPHS = 20_000
GRAPHS_AT_ONCE = 1024


class Summary(nn.Module):
    """The principal components of the weighted counts of each colour, at a mean variance of 1.

    Counts go in as log(1 + count), since they span decades in a dense graph. Those of labelled
    graphs are damped less, to the power 0.75, because many properties add up over atoms.
    """

    colours: Tensor  # (C,) sorted hashes
    mean: Tensor  # (C,)
    axes: Tensor  # (C, dim); those beyond the rank of the training graphs are zero

    def __init__(self, dim: int, num_colours: int) -> None:
        super().__init__()
        self.register_buffer("colours", torch.zeros(num_colours, dtype=torch.long))
        self.register_buffer("mean", torch.zeros(num_colours))
        self.register_buffer("axes", torch.zeros(num_colours, dim))

    @classmethod
    def fitted(cls, graphs: Sequence[Graph], dim: int) -> Self:
        graphs = graphs[:FIT_GRAPHS]
        colours, owners = _colours(graphs)
        distinct, first, codes = np.unique(colours, return_index=True, return_inverse=True)
        nodes = sum(graph.num_nodes for graph in graphs)
        kinds = np.maximum(len(WEIGHTS) - 1 - (len(colours) - 1 - first) // nodes, 0)
        in_graphs = np.bincount(np.unique(codes * len(graphs) + owners) // len(graphs))
        kept = np.sort(np.argsort(-in_graphs, kind="stable")[:MAX_COLOURS])
        summary = cls(dim, len(kept))
        summary.colours = torch.from_numpy(distinct[kept])
        rows = summary._damped_counts(graphs).toarray()
        mean, weights = rows.mean(0), np.array(WEIGHTS, np.float32)[kinds[kept]]
        rows = (rows - mean) * weights
        _, values, axes = randomized_svd(rows, min(dim, *rows.shape), n_iter=4, random_state=0)
        axes = axes[values > 1e-4 * values[0]] * weights
        scale = np.sqrt(np.square(values).sum() / (len(rows) * dim)) or 1.0
        summary.mean, summary.axes[:, : len(axes)] = (
            torch.tensor(mean),
            torch.tensor(axes.T / scale),
        )
        return summary

    def of(self, graphs: Sequence[Graph]) -> np.ndarray:
        """(graphs, dim)."""
        axes = self.axes.cpu().numpy()
        parts = [graphs[k : k + GRAPHS_AT_ONCE] for k in range(0, len(graphs), GRAPHS_AT_ONCE)]
        found = [self._damped_counts(part) @ axes for part in parts]
        return np.concatenate([axes[:0], *found]) - self.mean.cpu().numpy() @ axes

    def _damped_counts(self, graphs: Sequence[Graph]) -> Any:
        known, (colours, owners) = self.colours.cpu().numpy(), _colours(graphs)
        columns = known.searchsorted(colours).clip(max=len(known) - 1)
        is_known = known[columns] == colours
        entries = np.ones(is_known.sum(), np.float32), (owners[is_known], columns[is_known])
        counts = scipy.sparse.csr_array(entries, shape=(len(graphs), len(known)))
        return counts.log1p() if graphs[0].node_labels is None else counts.power(LABELLED_POWER)


def _colours(graphs: Sequence[Graph]) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each node's colour in each round and of each edge's two first colours, and the
    graph that each belongs to. Nodes without labels start from their degree, in half octaves."""
    sizes = [graph.num_nodes for graph in graphs]
    owners, starts = np.arange(len(graphs)).repeat(sizes), np.cumsum([0, *sizes])
    a, b = np.concatenate([g.edges + start for g, start in zip(graphs, starts, strict=False)]).T
    labels = {
        name: np.concatenate([getattr(graph, name) for graph in graphs]).astype(np.uint64)
        for name in graphs[0].fields(LABEL_FIELDS)
    }
    bonds = _mixed(labels.pop("edge_labels", np.zeros(len(a), np.uint64)))
    degrees = np.bincount(np.concatenate([a, b]), minlength=len(owners))
    colour = np.zeros(len(owners), np.uint64)
    for values in labels.values() or [(2 * np.log2(1 + degrees)).astype(np.uint64)]:
        colour = _mixed(colour + values)
    found = [_mixed(_mixed(colour[a] + colour[b]) ^ bonds), colour]
    for _ in range(ROUNDS):
        around = _mixed(colour)
        np.add.at(around, a, _mixed(colour[b] ^ bonds))
        np.add.at(around, b, _mixed(colour[a] ^ bonds))
        found.append(colour := _mixed(around))
    return np.concatenate(found).view(np.int64), np.concatenate(
        [owners[a], *[owners] * (ROUNDS + 1)]
    )


def _mixed(values: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(multiplier)
    return values ^ (values >> np.uint64(31))


class _Sample(NamedTuple):
    graph: Graph
    summary: np.ndarray
    length: int = 1  # nothing is padded


class WL(GraphModel):
    """The control for the probe: no training, and no decoder. `labels` are the fields it reads."""

    trains = False
    has_posterior = False
    decodes = False
    select = "val_probe_score"

    def __init__(
        self,
        labels: list[str],
        num_colours: int,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: PositiveInt = 128,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        self.summary = Summary(latent_dim, num_colours)

    @classmethod
    def for_data(cls, data: CollectionDataModule, latent_dim: int = 128, **settings: Any) -> Self:
        labels = shared_labels(data.graphs)
        summary = Summary.fitted(with_labels(data.part("train"), labels), latent_dim)
        model = cls(labels, len(summary.colours), latent_dim=latent_dim, **settings)
        model.summary = summary
        return model

    def make_samples(self, graphs: Sequence[Graph]) -> list[_Sample]:
        graphs = with_labels(graphs, self.hparams["labels"])
        return list(map(_Sample, graphs, self.summary.of(graphs)))

    def samples(self, data: CollectionDataModule, part: str) -> list[_Sample]:
        return self.make_samples(data.part(part))  # counts do not depend on the numbering

    def collate(self, samples: Sequence[_Sample]) -> Tensor:
        return torch.from_numpy(np.stack([sample.summary for sample in samples]))

    def posterior(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        return batch, torch.zeros_like(batch)

    def generate(self, z: Tensor) -> list[Graph]:
        raise InputError("wl has no decoder. For graphs from vectors, train model=seqgae.")
