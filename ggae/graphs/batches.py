"""Batches of graphs of similar size."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device

from ggae.data.graph import Graph

MAX_PAIRS = 2**21  # a batch of large graphs is cut to this many pairs of nodes
MAX_BYTES = 4 * 2**30  # and to this much memory, where a model says what a graph takes


class Sample(Protocol):
    """A graph as a model reads it."""

    @property
    def graph(self) -> Graph:
        """Renumbered into the model's order."""

    @property
    def length(self) -> int:
        """Its share of a padded batch."""


class PlainSample(NamedTuple):
    graph: Graph

    @property
    def length(self) -> int:
        return self.graph.num_nodes


class HeldOut:
    """A validation batch: the true graphs, and what the encoder reads of them."""

    def __init__(self, graphs: list[Graph], inputs: Any) -> None:
        self.graphs, self.inputs = graphs, inputs

    def to(self, device: torch.device) -> "HeldOut":
        return HeldOut(self.graphs, move_data_to_device(self.inputs, device))


def by_size(
    samples: Sequence[Sample], batch_size: int, memory: Callable[[int], int] = lambda length: 0
) -> list[np.ndarray]:
    """Indices of batches, from the shortest samples to the longest."""
    lengths = np.array([sample.length for sample in samples])
    order = np.argsort(lengths, kind="stable")
    cuts = [0]
    for end, length in enumerate(lengths[order].tolist()):
        count = end - cuts[-1]
        is_wasteful = length > 1.5 * lengths[order[cuts[-1]]] + 8  # mostly padding
        is_full = (count + 1) * max(length**2 / MAX_PAIRS, memory(length) / MAX_BYTES) > 1
        if count == batch_size or is_wasteful or (count and is_full):
            cuts.append(end)
    return [order[start:end] for start, end in pairwise([*cuts, len(order)])]


class Batches:
    """An endless, seeded sequence of training batches. Each pass takes every sample once.

    Batches have the sizes of `parts`, which `by_size` gives.
    """

    def __init__(self, samples: Sequence[Sample], parts: Sequence[np.ndarray], seed: int) -> None:
        self.samples, self.seed = samples, seed
        self._ends = np.cumsum([len(part) for part in parts])
        self._lengths = np.array([sample.length for sample in samples])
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
