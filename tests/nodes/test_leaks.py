"""On pure noise there is nothing to learn, so any skill on the test edges is a leak."""

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import ggae

GRAPH = nx.gnm_random_graph(100, 1000, seed=0)


@pytest.mark.parametrize(
    "model",
    [
        "ggva c=1",
        "ggva c=1 model.non_edges=fresh",
        "ggva_plus model.latent_dim=64",
        "gae model.latent_dim=64",
        "link_ranker trainer.max_epochs=2",
        "heuristic",
    ],
)
def test_final_weights_are_at_chance_against_non_edges_drawn_here(model, tmp_path, monkeypatch):
    monkeypatch.setattr("ggae.ranker.examples.MAX_FOLDS", 8)
    run = ggae.fit(GRAPH, *f"model={model} split.test=0.5".split(), out=tmp_path)
    final, edges = ggae.load(tmp_path, "final"), run.data.split["test_edges"]
    pairs = np.concatenate([edges, list(nx.non_edges(GRAPH))])
    with final.evaluating():
        scores = final.inference(run.data.training_graph).scorer.pairs(pairs)
    area = roc_auc_score(np.arange(len(pairs)) < len(edges), scores)
    assert area == pytest.approx(0.5, abs=0.035)  # 2.5 standard errors
