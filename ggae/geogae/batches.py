"""Padded batches of clouds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ggae.geogae.samples import Sample


@dataclass(frozen=True)
class Batch:
    samples: Sequence[Sample]
    tokens: Tensor  # (B, T, width), padded with zeros
    lengths: Tensor  # (B,)

    @classmethod
    def of(cls, samples: Sequence[Sample], device: torch.device) -> "Batch":
        lengths = torch.tensor([len(sample.tokens) for sample in samples], device=device)
        return cls(samples, padded([sample.tokens for sample in samples], device), lengths)

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.samples, self.tokens.to(device), self.lengths.to(device))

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
