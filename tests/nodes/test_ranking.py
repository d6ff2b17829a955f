"""Ranking metrics and heuristics, against plain loops and NetworkX."""

import itertools
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ggae.data.graph import simple_graph
from ggae.nodes import proximity, ranking, scorers
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.heuristic import Heuristic
from ggae.nodes.module import ranking_metrics

SIZE = 30


class Matrix(scorers.Scorer):
    def __init__(self, scores):
        self.scores = scores

    def pairs(self, pairs):
        return torch.tensor(self.scores[pairs[:, 0], pairs[:, 1]], dtype=torch.float32)


def random_graph(seed, bipartite):
    if not bipartite:
        return simple_graph(SIZE, list(nx.gnm_random_graph(SIZE, 80, seed).edges))
    edges = list(nx.bipartite.gnmk_random_graph(12, SIZE - 12, 80, seed).edges)
    return simple_graph(SIZE, edges, node_kinds=np.arange(SIZE) >= 12)


def as_sets(*arrays):
    return {frozenset(pair) for array in arrays for pair in array.tolist()}


@given(st.integers(0, 99), st.booleans(), st.sampled_from([2, 5, 1000]), st.sampled_from([40, 999]))
def test_the_metrics_equal_brute_force_with_ties(seed, bipartite, levels, block):
    graph = random_graph(seed, bipartite)
    scores = np.triu(np.random.RandomState(seed).randint(levels, size=(SIZE, SIZE)))
    scores = scores + scores.T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "BLOCK", block)
        patch.setattr(scorers, "BLOCK", block)
        data = GraphDataModule(graph, seed)
        found = ranking_metrics(Matrix(scores), data)
    train, val, test = (data.split[f"{part}_edges"] for part in ("train", "val", "test"))
    possible = [
        pair
        for pair in itertools.combinations(range(SIZE), 2)
        if not bipartite or pair[0] < 12 <= pair[1]
    ]

    def ranks(edges, known):
        for a, b in [*edges.tolist(), *edges[:, ::-1].tolist()]:
            others = [scores[p] for p in possible if a in p and frozenset(p) not in known]
            yield 1 + sum(s > scores[a, b] for s in others) + others.count(scores[a, b]) / 2

    on_val = np.array(list(ranks(val, as_sets(train, val))))
    on_test = np.array(list(ranks(test, as_sets(train, val, test))))
    known = as_sets(train, val)
    open_scores = sorted((scores[p] for p in possible if frozenset(p) not in known), reverse=True)
    last, own = open_scores[99], scores[test[:, 0], test[:, 1]]
    places = open_scores[:100].count(last)
    hits = (own > last).sum() + places * (own == last).sum() / open_scores.count(last)
    expected = {
        "val_mrr": (1 / on_val).mean(),
        "test_mrr": (1 / on_test).mean(),
        "test_hits10": (on_test <= 10).mean(),
        "test_precision100": hits / 100,
    }
    assert found == pytest.approx(expected)


def test_a_large_graph_ranks_among_a_sample(monkeypatch):
    monkeypatch.setattr(ranking, "MAX_CANDIDATES", 10)
    data = GraphDataModule(random_graph(0, False))
    ranks = data.test_ranking.ranks(Matrix(np.zeros((SIZE, SIZE))))
    assert len(ranks) == 16 and ranks.mean() > 2 and ranks.max() <= 6


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("score", ["cn", "aa", "ra", "l3", "walk", "popularity"])
def test_heuristics_equal_their_definitions(score, is_exact, monkeypatch):
    if not is_exact:  # with a budget that cuts nothing short
        monkeypatch.setattr(proximity, "MAX_EXACT_VOLUME", 0)
        monkeypatch.setattr(proximity, "PUSH_BUDGET", 1e12)
    graph = nx.gnm_random_graph(80, 150, seed=1)
    pairs = np.array(list(itertools.combinations(graph, 2)))
    listed, a = pairs.tolist(), nx.to_numpy_array(graph)
    s = np.eye(80) * (a.sum(1) > 0) - nx.normalized_laplacian_matrix(graph).toarray()
    expected = {
        "cn": lambda: [len(nx.common_neighbors(graph, *pair)) for pair in listed],
        "aa": lambda: [value for *_, value in nx.adamic_adar_index(graph, listed)],
        "ra": lambda: [value for *_, value in nx.resource_allocation_index(graph, listed)],
        "l3": lambda: (a @ s @ a)[tuple(pairs.T)],
        "walk": lambda: np.linalg.matrix_power((s + np.eye(80)) / 2, 8)[tuple(pairs.T)],
        "popularity": lambda: [value for *_, value in nx.preferential_attachment(graph, listed)],
    }[score]()
    scorer = Heuristic(score=score).inference(graph).scorer
    np.testing.assert_allclose(scorer.pairs(pairs), expected, rtol=1e-4, atol=1e-12)
    rows = scorer.rows(np.arange(80), np.arange(80))
    np.testing.assert_allclose(rows[tuple(pairs.T)], expected, rtol=1e-4, atol=1e-12)


def test_on_heart_the_heuristics_have_the_published_figures(mirror, train, results):
    folder = Path(os.environ["GGAE_MIRROR"]).parent / "links" / "heart_citeseer"
    if not folder.exists():
        pytest.skip("needs HeaRT's CiteSeer split in links/ beside the mirror")
    line = "-m hydra/launcher=basic model=heuristic model.score=cn,aa,ra dataset=citeseer"
    found = results(train(f"{line} split=files split.path={folder}"))
    assert {
        result["config"]["model"]["score"]: round(100 * result["metrics"]["best/test_mrr_given"], 2)
        for result in found
    } == {"cn": 8.42, "aa": 10.82, "ra": 10.84}


@pytest.mark.parametrize("model", ["ggva", "gae"])
def test_a_model_can_select_on_mrr(train, results, model):
    run = train(f"model={model} dataset=karate model.select=val_mrr trainer.max_epochs=12")
    best = results(run)[0]["metrics"]["best/val_mrr"]
    assert best == pytest.approx(pd.read_csv(run / "metrics.csv")["val_mrr"].max())
