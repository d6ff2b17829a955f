"""Graphs as a model reads them, computed on all cores and cached in chunks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import joblib
import numpy as np

from ggae.data.cache import Arrays, cached_arrays
from ggae.data.graph import Graph
from ggae.data.packing import fingerprint
from ggae.geogae.cloud import VERSION, ordered_cloud
from ggae.progress import progress_bar

AUTO_DIMS = range(2, 17)
AUTO_EXACT = 0.995
CHUNK_NODES = 30_000  # an interruption loses at most one chunk


class Sample(NamedTuple):
    graph: Graph  # renumbered into the model's order
    tokens: np.ndarray  # (T, width) float32, each beginning with a ball
    exact: bool

    @property
    def length(self) -> int:
        return len(self.tokens)


class Recipe(Protocol):
    """Turns a graph into (order of its nodes, tokens, exact)."""

    def __call__(self, graph: Graph) -> tuple[np.ndarray, np.ndarray, bool]: ...


@dataclass(frozen=True)
class PaperRecipe:
    dim: int

    def __call__(self, graph: Graph) -> tuple[np.ndarray, np.ndarray, bool]:
        return ordered_cloud(graph, self.dim)


def make_samples(graphs: Sequence[Graph], recipe: Recipe, cached: bool = False) -> list[Sample]:
    """Only our own recipes are cached: their fields and `VERSION` say all that they do."""
    cached = cached and type(recipe).__module__.startswith("ggae.")
    samples: list[Sample] = []
    with progress_bar("Clouds", len(graphs)) as update:
        for chunk in _chunks(graphs):
            if cached:
                name = f"clouds-{VERSION}/{recipe!r}/{fingerprint(chunk)}"
                arrays = cached_arrays(name, lambda: _compute(chunk, recipe))  # noqa: B023
            else:
                arrays = _compute(chunk, recipe)
            orders = np.split(arrays["orders"], np.cumsum([g.num_nodes for g in chunk])[:-1])
            tokens = np.split(arrays["tokens"], np.cumsum(arrays["lengths"])[:-1])
            ordered = map(Graph.reordered, chunk, orders)
            samples += map(Sample, ordered, tokens, arrays["exact"].tolist())
            update(len(samples))
    return samples


def smallest_dim(graphs: Sequence[Graph]) -> int:
    """The smallest dimension, up to 16, that is exact on 99.5% of `graphs`."""
    graphs = [graph.topology() for graph in graphs]

    def suffices(dim: int) -> bool:
        spare = (1 - AUTO_EXACT) * len(graphs)
        with progress_bar(f"Trying dimension {dim}", len(graphs)) as update:
            for start in range(0, len(graphs), 32):
                spare -= (~_compute(graphs[start : start + 32], PaperRecipe(dim))["exact"]).sum()
                if spare < -1e-9:
                    return False
                update(start)
        return True

    def search() -> Arrays:
        return {"dim": np.array(next(filter(suffices, AUTO_DIMS[:-1]), AUTO_DIMS[-1]))}

    return int(cached_arrays(f"clouds-{VERSION}/dim/{fingerprint(graphs)}", search)["dim"])


def _chunks(graphs: Sequence[Graph]) -> Iterator[Sequence[Graph]]:
    start, nodes = 0, 0
    for end, graph in enumerate(graphs, start=1):
        nodes += graph.num_nodes
        if nodes >= CHUNK_NODES or end == len(graphs):
            yield graphs[start:end]
            start, nodes = end, 0


def _compute(graphs: Sequence[Graph], recipe: Recipe) -> Arrays:
    pool = ThreadPoolExecutor(joblib.cpu_count())  # the solver releases the GIL
    try:
        orders, tokens, exact = zip(*pool.map(recipe, graphs), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
    return {
        "orders": np.concatenate(orders),
        "tokens": np.concatenate(tokens),
        "lengths": np.array([len(rows) for rows in tokens]),
        "exact": np.array(exact),
    }
