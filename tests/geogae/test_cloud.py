import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ggae
from ggae.data.benchmarks import tu
from ggae.data.graph import as_graph, simple_graph
from ggae.geogae import samples as sampling
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.samples import PaperRecipe, make_samples, smallest_dim
from ggae.geogae.tokens import PathRecipe, TwinRecipe, edited, expanded
from ggae.graphs.canonical import canonical_order

SHAPES = {
    "one node": nx.empty_graph(1),
    "no edges": nx.empty_graph(7),
    "complete": nx.complete_graph(6),
    "disconnected": nx.disjoint_union_all([nx.cycle_graph(5), nx.path_graph(3), nx.empty_graph(2)]),
    "cycle": nx.cycle_graph(12),
    "star": nx.star_graph(30),
    "grid": nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 5)),
    "petersen": nx.petersen_graph(),
}
GOLDEN = [
    ([5, 7, 6, 4, 1, 3, 0, 2, 8, 9], [0.177, 1.4191, 2.2064, 5.6759, -0.0296, 1.5389]),
    ([2, 0, 1, 4, 3, 6, 5, 7, 8, 9], [1.9191, 2.1966, 1.3238, -5.5589, 0.426, 1.639]),
    ([3, 6, 5, 1, 0, 7, 4, 2, 8, 9], [2.0363, -0.2711, 2.1309, -5.531, 0.8225, 1.6125]),
]
random_graphs = st.builds(
    nx.gnp_random_graph, st.integers(1, 14), st.floats(0, 1), st.integers(0, 999)
)


def renumbered(graph, seed=0):
    graph = as_graph(graph)
    return graph.reordered(np.random.RandomState(seed).permutation(graph.num_nodes))


def check_round_trip(graph):
    cloud = ggae.to_cloud(graph, 7)
    back = cloud.order[ggae.from_cloud(cloud.balls).edge_index].T.tolist()
    assert cloud.exact and cloud.balls.dtype == torch.float32
    assert set(map(frozenset, back)) == set(map(frozenset, graph.edges))
    assert torch.equal(ggae.to_cloud(renumbered(graph).to_data(), 7).balls, cloud.balls)


@pytest.mark.parametrize("name", SHAPES)
def test_special_graphs_are_exact_and_invariant(name):
    check_round_trip(SHAPES[name])


@given(random_graphs)
def test_random_graphs_are_exact_and_invariant(graph):
    check_round_trip(graph)


def test_strongly_regular_graphs_are_invariant_and_told_apart(samples):
    clouds = set()
    for graph in ggae.read_graphs(samples / "sr251256.g6"):
        balls = ggae.to_cloud(graph, 14).balls
        assert torch.equal(ggae.to_cloud(renumbered(graph), 14).balls, balls)
        clouds.add(balls.numpy().tobytes())
    assert len(clouds) == 15


@given(random_graphs, st.booleans())
def test_attributes_are_ordered_canonically(graph, on_edges):
    random = np.random.RandomState(0)
    labels = {"node_labels": random.randint(2, size=len(graph))}
    labels |= {"edge_labels": random.randint(2, size=len(graph.edges))} if on_edges else {}
    first = simple_graph(len(graph), list(graph.edges), **labels)
    a, b = (g.reordered(canonical_order(g)) for g in (first, renumbered(first)))
    assert all(np.array_equal(getattr(a, name), getattr(b, name)) for name in ("edges", *labels))


def test_a_cloud_is_normalised_and_starts_nearest_the_mean():
    centres = ggae.to_cloud(nx.tadpole_graph(6, 4), 4).balls[:, :-1].double()
    scatter = centres.T @ centres
    assert centres.mean(0).abs().max() < 1e-5 and (centres**3).sum(0).min() >= 0
    assert scatter.triu(1).abs().max() < 1e-3 and centres.norm(dim=1).argmin() == 0


def test_version_one_of_the_procedure_is_pinned():
    """Stored models depend on these numbers. See `ggae.geogae.cloud.VERSION`."""
    graph = as_graph(nx.krackhardt_kite_graph())
    recipes = (PaperRecipe(3), PathRecipe(3, 400), TwinRecipe(3, 400))
    for recipe, (order, corner) in zip(recipes, GOLDEN, strict=True):
        found = recipe(graph)
        assert found[0].tolist() == order
        assert found[1][[0, -1], :3].ravel().tolist() == pytest.approx(corner, abs=1e-3)


@pytest.mark.parametrize(("name", "dim"), [("MUTAG", 4), ("AIDS", 6), ("IMDB-BINARY", 6)])
def test_benchmarks_are_exact_at_the_papers_dimension(mirror, name, dim):
    assert all(sample.exact for sample in make_samples(tu(name), PaperRecipe(dim)))


def test_a_graph_without_an_exact_cloud_is_kept_and_counted():
    data = CollectionDataModule([nx.cycle_graph(5)] * 7, dim=2)  # intervals cannot make a cycle
    assert [len(s.graph.edges) for s in data.samples("train", PaperRecipe(2), False)] == [5] * 5
    assert data.counts()["inexact_clouds"] == 7


def test_auto_takes_the_smallest_dimension():
    assert [smallest_dim([as_graph(g)]) for g in (nx.path_graph(5), nx.cycle_graph(5))] == [2, 3]


def test_an_interrupted_computation_keeps_its_finished_chunks(monkeypatch):
    graphs, done, real = [as_graph(nx.path_graph(n)) for n in range(20, 24)], [], sampling._compute

    def compute(chunk, recipe):
        done.append(chunk[0].num_nodes)
        if len(done) == 3:
            raise KeyboardInterrupt
        return real(chunk, recipe)

    monkeypatch.setattr(sampling, "CHUNK_NODES", 1)
    monkeypatch.setattr(sampling, "_compute", compute)
    with pytest.raises(KeyboardInterrupt):
        make_samples(graphs, PaperRecipe(3), cached=True)
    assert len(make_samples(graphs, PaperRecipe(3), cached=True)) == 4 and done == [
        20,
        21,
        22,
        22,
        23,
    ]


@given(random_graphs)
def test_twin_tokens_expand_to_the_graph(graph):
    (sample,) = make_samples([as_graph(graph)], TwinRecipe(7, 400))
    joined = nx.to_numpy_array(as_graph(ggae.from_cloud(sample.tokens[:, :7])).to_networkx()) > 0
    assert np.array_equal(
        expanded(joined, sample.tokens[:, 7], len(graph)).edges, sample.graph.edges
    )


@given(random_graphs, st.integers(0, 99))
def test_edits_are_small_and_carry_attributes(graph, seed):
    count, edges = len(graph), list(graph.edges)
    original = simple_graph(count, edges, node_labels=range(count), edge_labels=range(len(edges)))
    changed = edited(original, np.random.RandomState(seed))
    assert abs(changed.num_nodes - count) <= 4 and len(changed.node_labels) == changed.num_nodes
    assert len(changed.edge_labels) == len(changed.edges)
