import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ggae import InputError
from ggae.ggva.datamodule import GraphDataModule
from ggae.ggva.model import GGVA
from ggae.ggva.plus import GGVAPlus


def unordered(*arrays):
    return [frozenset(pair) for array in arrays for pair in array.tolist()]


@given(st.integers(12, 40), st.floats(0, 1), st.integers(0, 1000))
def test_nothing_held_out_reaches_training_or_messages(size, density, seed):
    graph = nx.gnm_random_graph(size, 20 + int(density * (size * (size - 1) // 4 - 20)), seed)
    data = GraphDataModule(graph.to_directed(), seed)
    split, edges = data.split, set(map(frozenset, graph.edges))
    every = unordered(*split.values())
    assert len(set(every)) == len(every) == 2 * len(edges) and all(len(pair) == 2 for pair in every)
    assert set(unordered(split["train_edges"], split["val_edges"], split["test_edges"])) == edges
    held = set(unordered(*(pairs for name, pairs in split.items() if not name.startswith("train"))))

    for model in (
        GGVA.for_data(data),
        GGVA.for_data(data, non_edges="fresh"),
        GGVAPlus.for_data(data),
    ):
        batch = model.train_batch(data)
        inputs, pairs = model.lesson(batch, np.random.RandomState(seed))
        asked = unordered(torch.stack([pairs.first, pairs.second], 1))
        assert not held & set(asked) and not edges & set(asked[pairs.num_edges :])
        for seen in (inputs, batch.inputs):
            messages = (seen.adjacency @ torch.eye(size)[None])[0].nonzero()
            assert not held & set(unordered(messages))


def test_degree_features_count_training_edges_only():
    data = GraphDataModule(nx.gnm_random_graph(50, 200, 0))
    level = GGVA(3, "degree").training_inputs(data).features[:, 0]
    assert float((50**level - 1).sum()) == pytest.approx(
        2 * len(data.split["train_edges"]), rel=1e-4
    )


@pytest.mark.parametrize(
    ("graph", "cause"), [(nx.path_graph(10), "too small"), (nx.complete_graph(9), "too dense")]
)
def test_graphs_that_cannot_be_split(graph, cause):
    with pytest.raises(InputError, match=cause):
        GraphDataModule(graph)
