"""The cloud solver beside Adam on the paper's focal loss; or, given names, whole data sets.

A data set is read and embedded from an empty cache, on all cores.
"""

import json
import os
import resource
import sys
import tempfile
import time

import numpy as np
import torch
from scipy.spatial.distance import cdist

from ggae.data.graph import Graph
from ggae.geogae.cloud import TEMPERATURE, margins, ordered_cloud
from ggae.geogae.losses import focal
from ggae.geogae.samples import PaperRecipe
from ggae.geogae.solver import solve
from ggae.runs.build import build_data
from ggae.runs.compose import compose_config


def with_adam(graph: Graph, dim: int, rate: float) -> bool:
    """From a random start, until the cloud is exact or for 5,000 steps."""
    joined = torch.tensor(graph.adjacency().toarray() > 0)
    pairs = torch.ones_like(joined).triu(1)
    weight = float(1 - joined[pairs].float().mean().clamp(0.01, 0.99))
    balls = torch.randn(graph.num_nodes, dim, requires_grad=True)
    optimizer = torch.optim.Adam([balls], rate)
    for _ in range(5000):
        found = margins(balls)[pairs]
        if torch.equal(found > 0, joined[pairs]):
            return True
        optimizer.zero_grad()
        focal(found / TEMPERATURE, joined[pairs], weight).mean().backward()
        optimizer.step()
    return False


def is_exact(rows: np.ndarray, graph: Graph) -> bool:
    """The solver's rows are centres and reaches."""
    joined = rows[:, -1:] + rows[:, -1] > cdist(rows[:, :-1], rows[:, :-1])
    return np.array_equal(np.argwhere(np.triu(joined, 1)), graph.edges)


def beside_adam() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    graphs = build_data(compose_config(["model=geogae", "dataset=aids"])).graphs
    sample = [graphs[i].topology() for i in np.random.RandomState(0).permutation(len(graphs))[:100]]
    ordered_cloud(sample[0], 6)  # these two load or compile code
    with_adam(sample[0], 6, 0.1)
    start = time.perf_counter()
    exact = sum(ordered_cloud(graph, 6)[2] for graph in sample)
    whole = time.perf_counter() - start
    print(f"with labelling, normalising and ordering: {exact} of 100 exact in {whole:.3f} s")
    start = time.perf_counter()
    found = [solve(graph.num_nodes, graph.edges, 6, attempts=100) for graph in sample]
    ours = time.perf_counter() - start
    print(f"the solver: {sum(map(is_exact, found, sample))} of 100 exact in {ours:.3f} s")
    for rate in (0.01, 0.1, 0.5):
        start = time.perf_counter()
        exact = sum(with_adam(graph, 6, rate) for graph in sample)
        peer = time.perf_counter() - start
        print(
            f"Adam at {rate}: {exact} of 100 exact in {peer:.1f} s, "
            f"{peer / ours:.0f}× the solver, {peer / whole:.0f}× the whole"
        )


def whole(name: str) -> None:
    with tempfile.TemporaryDirectory() as os.environ["GGAE_CACHE"]:
        start = time.perf_counter()
        data = build_data(compose_config(["model=geogae", f"dataset={name}"]))
        read = time.perf_counter() - start
        data.samples("train", PaperRecipe(data.dim), attributes=False)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{name}: read {read:.0f} s, clouds {time.perf_counter() - start - read:.1f} s, "
            f"peak so far {peak:.1f} GiB",
            json.dumps(data.counts()),
            flush=True,
        )


if __name__ == "__main__":
    for dataset in sys.argv[1:]:
        whole(dataset)
    if not sys.argv[1:]:
        beside_adam()
