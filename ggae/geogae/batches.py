"""Padded batches of samples of similar size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ggae.geogae.samples import Sample

MAX_PAIRS = 2**21  # a batch of large graphs is cut to this many pairs of tokens


@dataclass(frozen=True)
class Batch:
    samples: Sequence[Sample]
    tokens: Tensor  # (B, T, width), padded with zeros
    lengths: Tensor  # (B,)

    @classmethod
    def of(cls, samples: Sequence[Sample], device: torch.device) -> "Batch":
        lengths = torch.tensor([len(sample.tokens) for sample in samples], device=device)
        return cls(samples, padded([sample.tokens for sample in samples], device), lengths)

    @property
    def present(self) -> Tensor:
        return first_slots(self.lengths, self.tokens.shape[1])

    def edges(self) -> Tensor:
        """(3, E): the graph and both ends of each edge between nodes that have a token."""
        parts = [s.graph.edges[s.graph.edges[:, 1] < len(s.tokens)] for s in self.samples]
        return stacked_edges(parts, self.tokens.device)

    def adjacency(self) -> Tensor:
        """(B, T, T), true above the diagonal at each edge."""
        count, length, _ = self.tokens.shape
        joined = torch.zeros(count, length, length, dtype=torch.bool, device=self.tokens.device)
        joined[tuple(self.edges())] = True
        return joined

    def pairs(self) -> Tensor:
        """(B, T, T), true above the diagonal at each pair of tokens that are present."""
        return (self.present[:, :, None] & self.present[:, None]).triu(1)


def first_slots(counts: Tensor, length: int) -> Tensor:
    return torch.arange(length, device=counts.device) < counts[:, None]


def padded(rows: Sequence[np.ndarray], device: torch.device) -> Tensor:
    array = np.zeros((len(rows), max(map(len, rows)), rows[0].shape[1]), np.float32)
    for index, part in enumerate(rows):
        array[index, : len(part)] = part
    return torch.from_numpy(array).to(device)


def stacked_edges(parts: Sequence[np.ndarray], device: torch.device) -> Tensor:
    owners = np.arange(len(parts)).repeat([len(part) for part in parts])
    return torch.from_numpy(np.column_stack([owners, np.concatenate(parts)]).T).to(device)


def by_size(samples: Sequence[Sample], batch_size: int) -> list[np.ndarray]:
    """Indices of batches, from the shortest samples to the longest."""
    lengths = np.array([len(sample.tokens) for sample in samples])
    order = np.argsort(lengths, kind="stable")
    cuts = [0]
    for end, length in enumerate(lengths[order].tolist()):
        count = end - cuts[-1]
        is_wasteful = length > 1.5 * lengths[order[cuts[-1]]] + 8  # mostly padding
        if count == batch_size or is_wasteful or (count and (count + 1) * length**2 > MAX_PAIRS):
            cuts.append(end)
    return [order[start:end] for start, end in pairwise([*cuts, len(order)])]


class Batches:
    """An endless, seeded sequence of training batches. Each pass takes every sample once."""

    def __init__(self, samples: Sequence[Sample], batch_size: int, seed: int) -> None:
        self.samples, self.seed = samples, seed
        self._ends = np.cumsum([len(batch) for batch in by_size(samples, batch_size)])
        self._lengths = np.array([len(sample.tokens) for sample in samples])
        self._pass = -1
        self._batches: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self._ends)

    def at(self, step: int) -> list[Sample]:
        number, index = divmod(step, len(self))
        if number != self._pass:
            random = np.random.RandomState([self.seed, number])
            order = np.argsort(self._lengths * random.uniform(0.8, 1.25, len(self._lengths)))
            batches = np.split(order, self._ends[:-1])
            self._pass, self._batches = number, [batches[k] for k in random.permutation(len(self))]
        return [self.samples[k] for k in self._batches[index]]
