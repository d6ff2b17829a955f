"""What `geogae_plus` draws from its training graphs: the kind of token, its linear start,
and edited copies."""

import logging
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ggae.data.graph import Graph
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.samples import Recipe, Sample, make_samples
from ggae.geogae.tokens import MAX_TOKENS, edited
from ggae.graphs.canonical import twins
from ggae.graphs.metrics import compare

if TYPE_CHECKING:
    from ggae.geogae.plus import GeoGAEPlus

log = logging.getLogger(__name__)

Plus = TypeVar("Plus", bound="GeoGAEPlus")

DIMS = range(3, 13)
SEARCH_NODES = {"train": 100_000, "val": 20_000}  # the search reads about this much of each part
MIN_SEARCH_GRAPHS = 20
COMPRESSION = 8  # the principal components may cover this many times the tokens that would fit
TWIN_SHARE = 0.6  # classes become tokens when there are fewer than this for each node
POOL_GRAPHS, POOL_WORK = 12_000, 600_000  # limits of the edited pool: graphs, and nodes plus edges


def has_many_twins(graphs: Sequence[Graph]) -> bool:
    graphs = graphs[:500]
    classes = sum(len(twins(graph).sizes) for graph in graphs)
    return classes < TWIN_SHARE * sum(graph.num_nodes for graph in graphs)


def search_start(build: Callable[[int, int], Plus], data: CollectionDataModule) -> Plus:
    """The untrained `build(dim, length)` with the best F1 on validation graphs.

    Each dimension is tried with the tokens that fit into z, and with the principal components of
    more. The search ends at the first dimension that does no better than the one before.
    """
    best_f1, best = -1.0, None
    for dim in DIMS:
        blank = build(dim, 1)
        train, val = (
            make_samples(
                list(map(blank.readable, _first(data.part(part), nodes))), blank.recipe, True
            )
            for part, nodes in SEARCH_NODES.items()
        )
        fitting = min(max(len(blank.axes) // blank.width, 1), MAX_TOKENS)
        compressed = min(max(sample.length for sample in train), COMPRESSION * fitting)
        before = best_f1
        for length in sorted({fitting, max(compressed, fitting)}):
            model = build(dim, length)
            model.fit_axes(train)
            f1 = compare([s.graph for s in val], model.graphs_from(model.latents(val)))["f1"]
            log.debug("Start with dim %d and %d tokens: validation F1 %.4f", dim, length, f1)
            if f1 > best_f1:
                best_f1, best = f1, model
        if best_f1 in (before, 1):
            break
    assert best
    return best


def _first(graphs: Sequence[Graph], nodes: int) -> Sequence[Graph]:
    """The first graphs, up to about this many nodes in all."""
    count = int((np.cumsum([graph.num_nodes for graph in graphs]) < nodes).sum())
    return graphs[: max(count, MIN_SEARCH_GRAPHS)]


def edited_pool(train: Sequence[Sample], recipe: Recipe, seed: int) -> list[Sample]:
    """Random edits of training graphs, drawn by size, because F1 is weighted by size."""
    sizes = np.array([sample.graph.num_nodes for sample in train])
    work = sizes + [len(sample.graph.edges) / 10 for sample in train]
    random = np.random.RandomState(seed)
    drawn = random.choice(len(train), max(POOL_GRAPHS - len(train), 0), p=sizes / sizes.sum())
    drawn = drawn[work[drawn].cumsum() < POOL_WORK]
    return make_samples(
        [edited(train[index].graph, random) for index in drawn], recipe, cached=True
    )
