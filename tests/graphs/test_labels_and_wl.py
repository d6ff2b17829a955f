from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ggae.data.graph import as_graph
from ggae.graphs import wl
from ggae.graphs.labels import is_isomorphic, is_novel
from ggae.graphs.probe import Probe
from ggae.graphs.sampling import distances, from_density


def labelled(seed, size=5, count=5):
    graph = as_graph(nx.gnm_random_graph(size, count, seed)).topology()
    return replace(graph, node_labels=np.random.RandomState(seed).randint(2, size=size))


@given(st.integers(0, 999))
def test_isomorphism_and_novelty_equal_networkx(seed):
    graphs = [labelled(seed + k) for k in range(8)]
    first, *others = (graph.to_networkx() for graph in graphs)
    for graph, other in zip(graphs[1:], others, strict=True):
        assert is_isomorphic(graphs[0], graph.topology()) == nx.is_isomorphic(first, other)
        assert is_isomorphic(graphs[0], graph) == nx.is_isomorphic(first, other, dict.__eq__)
    assert is_isomorphic(graphs[0], graphs[0].reordered(np.array([3, 1, 4, 0, 2])))
    assert is_novel(graphs[1:], graphs[:1]).tolist() == [
        not nx.is_isomorphic(first, g) for g in others
    ]


def test_colours_divide_the_nodes_as_networkx_does():
    graphs = [labelled(seed, 12, 14) for seed in range(6)]
    union = nx.disjoint_union_all([graph.to_networkx() for graph in graphs])
    hashes = nx.weisfeiler_lehman_subgraph_hashes(union, node_attr="node_label", iterations=3)
    for ours, theirs in zip(
        wl._colours(graphs)[0][-3 * 72 :].reshape(3, 72),
        zip(*hashes.values(), strict=True),
        strict=True,
    ):
        assert len(set(ours)) == len(set(theirs)) == len(Counter(zip(ours, theirs, strict=True)))


def test_the_probe_is_not_drowned_by_faint_noise_and_skips_gaps():
    random = np.random.RandomState(0)
    z = np.hstack([random.randn(150, 2), 0.05 * random.randn(150, 200)])
    targets = [None if k % 7 == 0 else np.array([int(x > 0)]) for k, x in enumerate(z[:, 0])]
    graphs = [replace(labelled(0), target=target) for target in targets]
    train, val, test = ((z[k::3], graphs[k::3]) for k in range(3))
    assert Probe.fit(train, val).score(*test) > 0.85


def test_the_density_has_the_clusters_and_the_spread_of_its_vectors():
    random = np.random.RandomState(0)
    z = random.randn(120, 3) * [1, 2, 0] + 20 * (np.arange(120) % 2)[:, None]
    drawn = from_density(z, 4000, random)
    assert set(drawn[:, 2].round(3)) == {0, 20}
    assert drawn[drawn[:, 2] < 10].std(0) == pytest.approx(z[::2].std(0), abs=0.1)


def test_distances_between_distributions():
    cycles, cliques = ([as_graph(make(4))] for make in (nx.cycle_graph, nx.complete_graph))
    assert distances(cycles, cliques) == {"nodes": 0, "degree": 1, "clustering": 1}
