from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ggae
from ggae.data.generators import families
from ggae.data.graph import as_graph
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.labels import shared_labels
from ggae.seqgae.alphabet import Alphabet, in_order
from ggae.seqgae.builder import Drafts, allowed, write
from ggae.seqgae.model import SeqGAE
from ggae.seqgae.tokens import STOP, Vocabulary


def random_graph(seed, size, density, labelled):
    graph, random = as_graph(nx.gnp_random_graph(size, density, seed)), np.random.RandomState(seed)
    if not labelled:
        return graph.topology()
    nodes, edges = random.randint(3, size=size), random.randint(5, 7, size=len(graph.edges))
    return replace(graph.topology(), node_labels=nodes, edge_labels=edges)


GRAPHS = st.builds(
    random_graph,
    st.integers(0, 999),
    st.integers(1, 40),
    st.sampled_from([0.05, 0.1, 0.9]),
    st.booleans(),
)


def same(a, b):
    match = {"node_match": lambda x, y: x == y, "edge_match": lambda x, y: x == y}
    return nx.is_isomorphic(a.to_networkx(), b.to_networkx(), **match)


@given(GRAPHS)
def test_a_sequence_is_canonical_obeys_the_rules_and_gives_back_its_graph(graph):
    fields = shared_labels([graph])
    shuffled = graph.reordered(np.random.RandomState(0).permutation(graph.num_nodes))
    first, second = in_order([graph, shuffled], fields)
    alphabet = Alphabet.of([first], fields)
    vocabulary = Vocabulary(alphabet.node_labels, alphabet.edge_labels)
    tokens = vocabulary.tokens(first.written)
    assert tokens.tolist() == vocabulary.tokens(second.written).tolist()
    drafts, only, rules = Drafts.empty(1, 40), np.array([0]), alphabet.rules(is_strict=True)
    for token in tokens:
        assert allowed(drafts, only, vocabulary.table, rules)[0, token]
        write(drafts, only, vocabulary.table[[token]], rules)
    assert alphabet.graph(drafts, 0).to_networkx().adj == first.graph.to_networkx().adj
    assert sorted(first.graph.degrees()) == sorted(graph.degrees())


def test_any_sequence_that_the_rules_allow_keeps_each_labels_capacity():
    train = [random_graph(seed, 12, 0.2, True) for seed in range(3)]
    alphabet = Alphabet.of(in_order(train, shared_labels(train)), shared_labels(train))
    table, rules = (
        Vocabulary(alphabet.node_labels, alphabet.edge_labels).table,
        alphabet.rules(True),
    )
    drafts, active, random = Drafts.empty(50, 20), np.arange(50), np.random.RandomState(0)
    while len(active):
        choice = (
            allowed(drafts, active, table, rules) * (1 + random.rand(len(active), len(table)))
        ).argmax(1)
        write(drafts, active, table[choice], rules)
        active = active[choice != STOP]
    for index in range(50):
        graph = alphabet.graph(drafts, index)
        assert (graph.degrees() <= np.array(alphabet.capacities)[graph.node_labels]).all()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    small = [graph for graph in families() if graph.num_nodes <= 14]
    words = "model.hidden_dim=64", "trainer.max_epochs=12"
    return ggae.fit(small, *words, out=tmp_path_factory.mktemp("seqgae"))


def test_it_is_the_default_and_returns_unseen_graphs(run):
    assert isinstance(run.model, SeqGAE)
    assert run.metrics["best/test_isomorphic"] == 1 and run.metrics["best/test_f1_noisy"] > 0.99
    strangers = [nx.petersen_graph(), nx.empty_graph(3), nx.star_graph(12)]
    for graph, back in zip(strangers, run.decode(run.embed(strangers)), strict=True):
        assert same(as_graph(graph).topology(), as_graph(back).topology())


def test_training_teaches_it_to_mend_noisy_vectors(run):
    untrained = SeqGAE.for_data(run.data, hidden_dim=64)
    assert run.metrics["best/val_likelihood"] > 2 * untrained.likelihood(run.data)


def test_z_depends_on_neither_numbering_nor_batch(run):
    graphs = [random_graph(seed, 14, 0.3, False) for seed in range(5)]
    order, z = np.random.RandomState(0).permutation(14), run.model.encode(graphs)
    torch.testing.assert_close(torch.cat([run.model.encode(g.reordered(order)) for g in graphs]), z)


def test_test_graphs_do_not_shape_it():
    graphs = [random_graph(seed, 8, 0.3, True) for seed in range(20)]
    data = CollectionDataModule(graphs)
    other = [
        replace(g, node_labels=g.node_labels + 7) if k in data.split["test"] else g
        for k, g in enumerate(graphs)
    ]
    a, b = (SeqGAE.for_data(module) for module in (data, CollectionDataModule(other)))
    assert a.hparams == b.hparams
    torch.testing.assert_close(a.state_dict(), b.state_dict())


def test_large_graphs_are_refused_or_left_out(tmp_path):
    graphs = [nx.path_graph(size) for size in (*range(2, 12), 151)]
    with pytest.raises(ggae.InputError, match=r"1 graphs have more than 150.*dataset\.max_nodes"):
        ggae.fit(graphs, "model=seqgae", out=tmp_path)
    run = ggae.fit(graphs, "+dataset.max_nodes=150", "trainer.max_epochs=1", out=tmp_path)
    assert len(run.embed()) == 10
