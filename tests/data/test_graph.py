from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from ggae.data.graph import as_graph, as_graphs, simple_graph
from ggae.data.packing import fingerprint, pack, unpack


@pytest.fixture
def ratings():
    pairs, times = [(0, 2), (1, 2), (2, 0), (1, 3)], [1.7e9 + 3, 1.7e9 + 2, 1.7e9 + 1, 1.7e9]
    return simple_graph(
        4, pairs, node_kinds=[0, 0, 1, 1], kind_names=("user", "film"), edge_times=times
    )


def test_a_repeated_edge_keeps_its_earliest_time(ratings):
    assert ratings.edges.tolist() == [[0, 2], [1, 2], [1, 3]]
    assert (ratings.edge_times - 1.7e9).tolist() == [1, 2, 0]


def test_kinds_and_times_follow_their_nodes_and_edges(ratings):
    turned = ratings.reordered(np.array([3, 2, 1, 0]))
    assert turned.node_kinds.tolist() == [1, 1, 0, 0] and turned.kind_names == ("user", "film")
    assert (turned.edge_times - 1.7e9).tolist() == [0, 2, 1]
    data = ratings.to_data()
    assert data.node_kind.tolist() == [0, 0, 1, 1] and data.kind_names == ("user", "film")
    assert (data.edge_time - 1.7e9).tolist() == [1, 2, 0, 1, 2, 0]


def test_kinds_and_times_are_stored_and_hashed(ratings):
    (again,) = unpack(pack([ratings]))
    assert again.kind_names == ("user", "film") and fingerprint([again]) == fingerprint([ratings])
    for field in ("node_kinds", "kind_names", "edge_times"):
        assert fingerprint([replace(ratings, **{field: None})]) != fingerprint([ratings])


def test_targets_may_have_gaps():
    def collection(*targets):
        return [simple_graph(2, [(0, 1)], target=y and np.float32([y])) for y in targets]

    again = unpack(pack(collection(1.5, None, 2.5)))
    assert [g.target if g.target is None else g.target[0] for g in again] == [1.5, None, 2.5]
    assert fingerprint(again) == fingerprint(collection(1.5, None, 2.5))
    assert fingerprint(again) != fingerprint(collection(None, 1.5, 2.5))


def test_a_charge_alone_makes_no_molecule():
    network = nx.path_graph(3)
    nx.set_node_attributes(network, "fraud", "charge")
    assert as_graph(network).node_charges is None


def test_a_graph_without_edges_gets_its_collections_edge_attributes():
    bonded = nx.path_graph(3)
    nx.set_edge_attributes(bonded, 2, "edge_label")
    graphs = as_graphs([nx.empty_graph(2), bonded])
    assert fingerprint(unpack(pack(graphs))) == fingerprint(graphs)
