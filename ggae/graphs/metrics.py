"""Graph-level metrics. Node i of a decoded graph stands for node i of the true one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric

from ggae.data.graph import Graph, pair_codes
from ggae.graphs.attributes import Coding

_SUMS = ("f1", "exact", "size_error", "node_f1", "node_rmse", "edge_f1", "edge_rmse")


def shared_edges(truth: Graph, guess: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Where the edges that both graphs have stand in each one's list."""
    size = max(truth.num_nodes, guess.num_nodes)
    codes = pair_codes(truth.edges, size), pair_codes(guess.edges, size)
    return np.intersect1d(*codes, assume_unique=True, return_indices=True)[1:]


def edge_f1(truth: Graph, guess: Graph) -> float:
    total = len(truth.edges) + len(guess.edges)
    return 2 * len(shared_edges(truth, guess)[0]) / total if total else 1.0


class Reconstruction(Metric):
    """F1 weighted by true size, the share of exact graphs, the size error, and attribute scores.

    A label's F1 is micro-averaged. Values are compared in training standard deviations. Edge
    attributes are scored on the edges that are both true and decoded.
    """

    totals: Tensor  # for each of _SUMS, a numerator and a denominator

    def __init__(self, codings: Sequence[Coding] = (), across_processes: bool = False) -> None:
        super().__init__(sync_on_compute=across_processes)
        self.codings = codings
        self.add_state("totals", torch.zeros(len(_SUMS), 2, dtype=torch.float64), "sum")

    def update(self, truths: Sequence[Graph], guesses: Sequence[Graph]) -> None:
        sums = {name: np.zeros(2) for name in _SUMS}
        for truth, guess in zip(truths, guesses, strict=True):
            f1, size, found = edge_f1(truth, guess), truth.num_nodes, guess.num_nodes
            sums["f1"] += size * f1, size
            sums["exact"] += f1 == 1 and size == found, 1
            sums["size_error"] += abs(size - found), 1
            for coding in self.codings:
                kind = coding.kind
                ours, theirs = (
                    shared_edges(truth, guess)
                    if kind == "edge"
                    else [np.arange(min(size, found))] * 2
                )
                a, b = coding.select(truth), coding.select(guess)
                if (key := f"{kind}_labels") in a:
                    asked = len(ours) if kind == "edge" else (size + found) / 2
                    sums[f"{kind}_f1"] += (a[key][ours] == b[key][theirs]).sum(), asked
                if (key := f"{kind}_values") in a:
                    errors = (a[key][ours] - b[key][theirs]) / coding.std
                    sums[f"{kind}_rmse"] += np.square(errors).sum(), errors.size
        self.totals += self.totals.new_tensor(np.stack(list(sums.values())))

    def compute(self) -> dict[str, float]:
        rows = zip(_SUMS, self.totals.tolist(), strict=True)
        means = {name: total / count for name, (total, count) in rows if count}
        return {name: mean**0.5 if "rmse" in name else mean for name, mean in means.items()}


def compare(
    truths: Sequence[Graph], guesses: Sequence[Graph], codings: Sequence[Coding] = ()
) -> dict[str, float]:
    metric = Reconstruction(codings)
    metric.update(truths, guesses)
    return metric.compute()
