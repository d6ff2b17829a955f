import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from ggae.divergences import Penalty
from ggae.nodes.metrics import auc, average_precision, posterior_metrics
from ggae.nodes.probe import probe_metrics

logits = st.lists(
    st.sampled_from([-1e4, -1.0, 0.0, 0.5, 20.0, 21.0, 30.0, 1e4]), min_size=1, max_size=30
)


@given(logits, logits)
def test_ranking_equals_scikit_learn_with_ties_and_large_logits(edges, others):
    truth, pair = [1] * len(edges) + [0] * len(others), (torch.tensor(edges), torch.tensor(others))
    assert float(auc(*pair)) == pytest.approx(roc_auc_score(truth, edges + others))
    assert float(average_precision(*pair)) == pytest.approx(
        average_precision_score(truth, edges + others)
    )


def test_a_posterior_that_uses_two_of_four_units():
    mu = torch.tensor([[9.0, 0, 0, 0], [-9, 0, 0, 0], [0, 9, 0, 0], [0, -9, 0, 0]])
    found = posterior_metrics(mu, torch.zeros(4, 4), Penalty("tsallis", q=0.5))
    expected = {"active_units": 0.5, "effective_rank": 2, "kl": 40.5, "sigma": 1, "saturation": 1}
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_probe_allows_a_class_of_one_and_unlabelled_nodes():
    labels = np.array([0] * 10 + [1] * 10 + [2, -1])
    found = probe_metrics(10 * np.eye(4)[labels], labels, seed=0)
    assert found == pytest.approx({"probe_f1": 1, "probe_nmi": 1})
