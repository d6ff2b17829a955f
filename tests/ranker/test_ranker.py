from dataclasses import replace

import lightning
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import ggae
from ggae.data.graph import as_graph, simple_graph
from ggae.nodes import proximity
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.ranking import mrr
from ggae.ranker import examples, features, validation
from ggae.ranker.candidates import stratified_sample
from ggae.ranker.model import LinkRanker
from ggae.ranker.nodes import spectral_vectors
from ggae.runs.verdict import best_heuristic

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
BRIEF = "trainer.max_epochs=2"
CLUSTERED = nx.powerlaw_cluster_graph(200, 4, 0.8, seed=0)


@pytest.fixture(scope="module", autouse=True)
def few_folds(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("ranker"))
        patch.setattr(examples, "MAX_FOLDS", 8)
        patch.setattr(examples, "MAX_ENCODERS", 2)
        yield


@pytest.fixture(scope="module")
def run():
    return ggae.fit(CLUSTERED, BRIEF)


def with_features(graph, x):
    return replace(as_graph(graph), node_values=np.asarray(x, np.float32))


def test_it_is_the_default_and_beats_the_heuristics(run):
    assert isinstance(run.model, LinkRanker)
    assert run.metrics["best/test_mrr"] > best_heuristic(run)["test_mrr"]


def test_links_come_with_their_common_neighbours(run):
    top = run.links(10)
    assert list(top) == ["source", "target", "score", "common_neighbours", "via"]
    for source, target, _, count, via in top.itertuples(index=False):
        common = nx.common_neighbors(CLUSTERED, source, target)
        assert count == len(common) and set(map(int, via.split("; "))) <= common
    swapped = run.links(pairs=zip(top["target"], top["source"], strict=True))
    assert swapped["score"].tolist() == pytest.approx(top["score"].tolist(), abs=1e-4)


def test_it_works_on_new_nodes_and_new_edges(run):
    grown = CLUSTERED.copy()
    twin = sorted(grown[150])
    grown.add_edges_from((new, node) for new in ("a", "b") for node in twin)
    assert set(run.links(2, nodes=["a"], data=grown)["target"]) == {"b", "150"}
    assert run.embed(grown).loc["a"].tolist() == pytest.approx(run.embed(grown).loc["b"].tolist())


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("has_features", [False, True])
def test_other_test_edges_change_nothing_in_the_trained_model(has_features, seed):
    graph = as_graph(nx.gnm_random_graph(50, 150, seed))
    if has_features:
        graph = with_features(graph, np.random.RandomState(seed).rand(50, 12))
    data = GraphDataModule(graph, seed)
    split = data.split | {
        "test_edges": data.split["test_non_edges"],
        "test_non_edges": data.split["test_edges"],
    }
    edges = np.concatenate([split[f"{part}_edges"] for part in ("train", "val", "test")])
    other = GraphDataModule(simple_graph(50, edges, node_values=graph.node_values), split=split)
    found = []
    for module in (data, other):
        model = LinkRanker.for_data(module)
        lightning.Trainer(max_epochs=2, limit_train_batches=3, accelerator="cpu", **QUIET).fit(
            model, module
        )
        found.append((model.state_dict(), model.best_state, model.history))
    torch.testing.assert_close(*found, rtol=0, atol=0)


def test_no_training_pair_is_described_by_something_that_saw_its_edge(monkeypatch):
    """On noise, only a memory could tell the hidden edges from other pairs."""
    monkeypatch.setattr(features, "EPOCHS", 40)
    graph = with_features(nx.gnm_random_graph(150, 900, 0), np.eye(150))
    found = examples.make_examples(
        graph, features.scaled(graph.node_values, features.fit_scaling(graph.node_values)), 0
    )
    edges, others = (
        (inputs * weights[..., None]).sum((0, 1)) / weights.sum()
        for inputs, weights in zip(
            found.inputs.tensor_split([examples.POSITIVES], 1),
            found.weights.tensor_split([examples.POSITIVES], 1),
            strict=True,
        )
    )
    spread = found.inputs[found.weights > 0].std(0) + 1e-6
    assert ((edges - others) / spread).abs().max() < 0.25


def test_features_find_links_that_structure_cannot_at_any_scale():
    random = np.random.RandomState(0)
    group = np.arange(400) // 10
    pairs = np.argwhere(np.triu(group[:, None] == group, 1))
    graph = simple_graph(400, pairs[random.rand(len(pairs)) < 0.15])
    x = np.column_stack([np.eye(40)[group], random.randn(400)])
    bare, given, rescaled = (
        ggae.fit(graph if values is None else with_features(graph, values), BRIEF).metrics
        for values in (None, x, x * 2.0 ** random.randint(-9, 9, 41))
    )
    assert bare["best/test_auc"] < 0.9 < 0.97 < given["best/test_auc"]
    assert rescaled["best/test_auc"] == pytest.approx(given["best/test_auc"], abs=1e-3)


def test_on_a_bipartite_graph_it_proposes_only_pairs_of_both_kinds():
    random = np.random.RandomState(0)
    user, item = np.nonzero(
        random.rand(60, 40) < 0.05 + 0.4 * (np.arange(60)[:, None] % 4 == np.arange(40) % 4)
    )
    table = pd.DataFrame({"user": [f"u{k}" for k in user], "item": [f"i{k}" for k in item]})
    run = ggae.fit(table, BRIEF, "dataset.bipartite=true")
    top = run.links(50)
    assert set(top["source"].str[0]) == {"u"} and set(top["target"].str[0]) == {"i"}
    assert (
        top["source"].str[1:].astype(int) % 4 == top["target"].str[1:].astype(int) % 4
    ).mean() > 0.9
    liked = table.groupby("user")["item"].agg(set)
    assert all(set(row.via.split("; ")) <= liked[row.source] for row in top.itertuples())


def test_the_search_among_candidates_finds_the_exact_best_of_a_small_graph(run, monkeypatch):
    exact = run.links(20), run.links(3, nodes=[7, 150])
    monkeypatch.setattr("ggae.ranker.scorer.MAX_CANDIDATES", 0)
    monkeypatch.setattr(proximity, "MAX_EXACT_VOLUME", 0)
    monkeypatch.setattr(proximity, "PUSH_BUDGET", 1e12)
    for ours, theirs in zip((run.links(20), run.links(3, nodes=[7, 150])), exact, strict=True):
        assert ours["score"].tolist() == pytest.approx(theirs["score"].tolist(), abs=1e-3)


def test_estimated_ranks_are_close_to_the_true_ones(run, monkeypatch):
    monkeypatch.setattr(validation, "MAX_PAIRS", 6000)  # of some 12,000
    data, model = GraphDataModule(CLUSTERED), run.model
    with model.evaluating():
        inputs = model.training_inputs(data)
        true = mrr(data.val_ranking.ranks(model.infer(inputs)[0].scorer))
        assert model.validate(inputs, data)["val_mrr"] == pytest.approx([true], rel=0.05)


def test_a_stratified_sample_weighs_every_partner_once():
    listed = np.tile([*range(10, 60), *[-1] * 14], (4000, 1))
    nodes, weights = stratified_sample(listed, np.arange(100), 12, 20, np.random.RandomState(0))
    np.testing.assert_allclose(np.bincount(nodes.ravel(), weights.ravel()) / 4000, 1, atol=0.25)


def test_the_spectral_vectors_give_the_best_low_rank_matrix():
    graph = as_graph(nx.gnm_random_graph(70, 300, 0))
    vectors, signs = spectral_vectors(proximity.Proximity(graph))
    scale = graph.degrees() ** -0.25
    values, basis = np.linalg.eigh(scale[:, None] * graph.adjacency().toarray() * scale)
    top = np.argsort(-np.abs(values))[:16]
    expected = basis[:, top] * values[top] @ basis[:, top].T
    np.testing.assert_allclose(
        vectors[:, :16] * signs[:16] @ vectors[:, :16].T, expected, atol=1e-3
    )
