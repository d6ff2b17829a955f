"""What `geogae_plus` draws from its training graphs: the kind of token, and edited copies."""

from collections.abc import Sequence

import numpy as np

from ggae.data.graph import Graph
from ggae.geogae.canonical import twins
from ggae.geogae.samples import Recipe, Sample, make_samples
from ggae.geogae.tokens import edited

TWIN_SHARE = 0.6  # classes become tokens when there are fewer than this for each node
POOL_GRAPHS, POOL_WORK = 12_000, 600_000  # limits of the edited pool: graphs, and nodes plus edges


def has_many_twins(graphs: Sequence[Graph]) -> bool:
    graphs = graphs[:500]
    classes = sum(len(twins(graph).sizes) for graph in graphs)
    return classes < TWIN_SHARE * sum(graph.num_nodes for graph in graphs)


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
