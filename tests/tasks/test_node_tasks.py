import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ggae
from ggae.data.graph import as_graph
from ggae.nodes import scorers

NAMES = {0: "007", 1: "NA", 2: "=1+1", 3: "José"}
GRAPH = nx.relabel_nodes(nx.karate_club_graph(), lambda node: NAMES.get(node, f"n{node}"))


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).replace("'=1+1", "=1+1")


@pytest.fixture(scope="module")
def run(train, tmp_path_factory):
    """A run whose graph file is gone."""
    path = tmp_path_factory.mktemp("graph") / "edges.csv"
    nx.to_pandas_edgelist(GRAPH).to_csv(path, index=False)
    folder = train(f"model=ggva_plus dataset=graph_file dataset.path={path} trainer.max_epochs=10")
    path.unlink()
    return folder


def test_embed_keeps_ids_and_replaces_nothing_unasked(run, evaluate, tmp_path):
    evaluate(run, "task=embed", f"out={tmp_path}/z.csv")
    evaluate(run, "task=embed", f"out={tmp_path}/z.npy")
    table = read(tmp_path / "z.csv").set_index("id")
    assert "'=1+1" in (tmp_path / "z.csv").read_text("utf-8")
    np.testing.assert_allclose(
        table.loc[list(GRAPH)].astype(float), ggae.load(run).embed(GRAPH), atol=1e-4
    )
    np.testing.assert_array_equal(np.load(tmp_path / "z.npy"), table.astype(np.float32))
    assert read(tmp_path / "z.ids.csv")["id"].tolist() == table.index.tolist()
    with pytest.raises(SystemExit, match="exists"):
        evaluate(run, "task=embed", f"out={tmp_path}/z.csv")
    evaluate(run, "task=embed", f"out={tmp_path}/z.csv", "overwrite=true")


def test_links_are_all_the_missing_edges_and_no_known_one(run, evaluate, tmp_path):
    evaluate(run, "task=links", "task.k=1000", f"out={tmp_path}/all.csv")
    table = read(tmp_path / "all.csv")
    assert list(table) == ["source", "target", "score"] and len(table) == 34 * 33 // 2 - 78
    assert set(map(frozenset, table.to_numpy()[:, :2])) == set(map(frozenset, nx.non_edges(GRAPH)))
    assert table["score"].astype(float).diff().max() < 1e-5
    evaluate(run, "task=links", f"task.pairs={tmp_path}/all.csv", f"out={tmp_path}/again.csv")
    pd.testing.assert_frame_equal(read(tmp_path / "again.csv"), table)
    evaluate(run, "task=links", "task.nodes=[007,NA]", "task.k=2", f"out={tmp_path}/some.csv")
    assert read(tmp_path / "some.csv")["source"].tolist() == ["007", "007", "NA", "NA"]


@pytest.mark.parametrize(
    "kind", [scorers.DotScorer, lambda z: scorers.DecoderScorer(z, scorers.inner_products)]
)
@given(st.integers(0, 99), st.integers(1, 40), st.sampled_from([30, 200, 10_000]))
def test_the_search_in_blocks_equals_brute_force(kind, seed, k, block):
    graph = nx.gnm_random_graph(25, 60, seed)
    z = torch.randn(25, 3, generator=torch.Generator().manual_seed(seed))
    ranked = sorted(nx.non_edges(graph), key=lambda pair: -float(z[pair[0]] @ z[pair[1]]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scorers, "BLOCK", block)
        scorer = kind(z)
        overall = scorer.best_overall(as_graph(graph), k).pairs.tolist()
        own = scorer.best_for(as_graph(graph), np.array([4, 7]), k).tolist()
    assert list(map(set, overall)) == list(map(set, ranked[:k]))
    assert [set(pair) for pair in own if pair[0] == 7] == [
        set(pair) for pair in ranked if 7 in pair
    ][:k]


def test_a_model_with_features_embeds_a_graph_that_it_never_saw(train, evaluate, tmp_path):
    for name, size in (("old", 40), ("new", 9)):
        (tmp_path / f"{name}.txt").write_text(
            "".join(f"{name}{i} {name}{i + 1}\n" for i in range(size))
        )
        (tmp_path / f"{name}.csv").write_text(
            "".join(f"{name}{i},{i % 3},1\n" for i in range(size + 1))
        )
    run = train(
        f"dataset=graph_file dataset.path={tmp_path}/old.txt "
        f"dataset.features={tmp_path}/old.csv trainer.max_epochs=2"
    )
    with pytest.raises(SystemExit, match="needs 2 features"):
        evaluate(run, "task=embed", f"task.input={tmp_path}/new.txt")
    evaluate(
        run, "task=embed", f"task.input={tmp_path}/new.txt", f"task.features={tmp_path}/new.csv"
    )
    assert read(run / "embeddings.csv")["id"].tolist() == [f"new{i}" for i in range(10)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("task=links task.nodes=[nobody]", "'nobody' is not a node"),
        ("task=links task.k=0", "task.k must"),
        ("task=sample", "graph-level"),
        ("task=embed out=z.xlsx", "must end in"),
    ],
)
def test_bad_requests(run, evaluate, arguments, message):
    with pytest.raises(SystemExit, match=message):
        evaluate(run, *arguments.split())
