from collections import Counter

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ggae import InputError
from ggae.data.graph import simple_graph
from ggae.data.splitting import Splitting
from ggae.ggva.datamodule import GraphDataModule
from ggae.ggva.model import GGVA
from ggae.ggva.plus import GGVAPlus


def unordered(*arrays):
    return [frozenset(pair) for array in arrays for pair in array.tolist()]


@given(st.integers(12, 40), st.floats(0, 1), st.integers(0, 1000))
def test_no_held_out_edge_reaches_training_or_messages(size, density, seed):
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
        training = set(unordered(split["train_edges"]))
        assert set(asked[: pairs.num_edges]) <= training
        assert not training & set(asked[pairs.num_edges :])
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


def test_fresh_non_edges_know_nothing_of_the_held_out_edges():
    data = GraphDataModule(nx.gnm_random_graph(30, 150, seed=0))
    random = np.random.RandomState(0)
    drawn = Counter(unordered(*(data.fresh_non_edges(100, random) for _ in range(200))))
    on_test = np.mean([drawn[pair] for pair in unordered(data.split["test_edges"])])
    assert on_test == pytest.approx(np.mean(list(drawn.values())), rel=0.1)


def test_in_a_bipartite_graph_every_non_edge_joins_the_two_kinds():
    edges = list(nx.bipartite.gnmk_random_graph(10, 15, 70, seed=0).edges)
    data = GraphDataModule(simple_graph(25, edges, node_kinds=np.arange(25) >= 10))
    pairs = np.concatenate(
        [*data.split.values(), data.fresh_non_edges(70, np.random.RandomState(0))]
    )
    assert (pairs[:, 0] < 10).all() and (pairs[:, 1] >= 10).all()


def test_a_split_has_shares_and_a_seed_of_its_own():
    graph, splitting = nx.gnm_random_graph(50, 200, 0), Splitting(seed=3, val=0.1, test=0.29)
    a, b = (GraphDataModule(graph, seed, splitting=splitting).split for seed in (0, 1))
    assert [len(a[f"{part}_edges"]) for part in ("train", "val", "test")] == [122, 20, 58]
    assert all(np.array_equal(a[key], b[key]) for key in a)


def test_a_temporal_split_holds_out_the_latest_and_keeps_equal_times_together():
    edges, times = list(nx.gnm_random_graph(50, 200, 0).edges), np.arange(200)[::-1] // 7
    graph = simple_graph(50, edges, edge_times=times)
    split = GraphDataModule(graph, splitting=Splitting("temporal")).split
    time_of = dict(zip(map(frozenset, edges), times, strict=True))
    train, val, test = (
        [time_of[edge] for edge in unordered(split[f"{part}_edges"])]
        for part in ("train", "val", "test")
    )
    assert max(train) < min(val) and max(val) < min(test) and len(test) == 18
    with pytest.raises(InputError, match=r"dataset\.time"):
        GraphDataModule(simple_graph(50, edges), splitting=Splitting("temporal"))


@pytest.fixture
def folder(tmp_path):
    """A ring of named nodes, whose file lacks the test edges, and a folder with its split."""
    ring = [f"n{k},n{(k + 1) % 40}\n" for k in range(40)]
    (tmp_path / "edges.csv").write_text("source,target\n" + "".join(ring))
    (tmp_path / "split").mkdir()
    files = {
        "Train.csv": ring[:36],
        "valid.csv": ring[36:],
        "test.csv": ["n0,n2\n", "n7,n5\n", "n5,n7\n"],
        "test_neg.csv": ["n0,n20\n", "n0,n20\n", "n1,n3\n"],
    }
    for name, rows in files.items():
        (tmp_path / "split" / name).write_text("source,target\n" + "".join(rows))
    return tmp_path


def on_files(folder, more=""):
    data = f"dataset=graph_file dataset.path={folder}/edges.csv"
    return f"{more} model=heuristic model.score=cn {data} split=files split.path={folder}/split"


def test_given_negatives_are_used_as_they_are(folder, train, results):
    run = train(on_files(folder))
    (result,) = results(run)
    counts = {"edges": 42, "train_edges": 36, "val_edges": 4, "test_edges": 2, "test_non_edges": 3}
    assert counts.items() <= result["data"].items()
    # Each test edge has one common neighbour, as one of the three negatives has.
    assert result["metrics"]["best/test_mrr_given"] == pytest.approx(1 / 1.5)
    assert result["metrics"]["best/test_auc"] == pytest.approx(2.5 / 3)


def test_without_a_file_of_validation_edges_they_come_from_training(folder, train, results):
    for name in ("Train.csv", "valid.csv"):
        (folder / "split" / name).unlink()
    (result,) = results(train(on_files(folder)))
    assert (result["data"]["train_edges"], result["data"]["val_edges"]) == (38, 2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("test.csv", "n1,n0\n", "overlap in 1 of their edges, such as 'n0'–'n1'"),
        ("test.csv", "n1,nobody\n", "'nobody' is no node"),
        ("val.txt", "n1,n9\n", "has both"),
    ],
)
def test_bad_split_files(folder, train, name, text, message):
    (folder / "split" / name).write_text(f"source,target\n{text}")
    with pytest.raises(SystemExit, match=message):
        train(on_files(folder))


def test_the_split_is_part_of_a_jobs_identity(folder, train, results):
    line = "-m hydra/launcher=basic model=heuristic dataset=karate"
    assert len(results(train(f"{line} split.seed=null,0,1 split.test=null,0.1,0.2"))) == 4
    sweep = train(on_files(folder, "-m"))
    (folder / "split" / "test.csv").write_text("source,target\nn0,n2\nn7,n5\n")  # the same edges
    assert len(results(train(on_files(folder, "-m"), sweep))) == 1
    (folder / "split" / "test_neg.csv").write_text("source,target\nn0,n21\n")
    assert len(results(train(on_files(folder, "-m"), sweep))) == 2
