import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ggae.data.graph import simple_graph
from ggae.geogae.losses import focal, rescaled
from ggae.graphs.attributes import Coding
from ggae.graphs.metrics import compare, edge_f1
from ggae.graphs.scoring import next_in_size

PATH = simple_graph(4, [(0, 1), (1, 2), (2, 3)])
EMPTY = simple_graph(2, [])


@pytest.mark.parametrize(
    ("guess", "f1"),
    [
        (PATH, 1),
        (simple_graph(4, [(0, 1), (0, 3)]), 2 / 5),
        (simple_graph(3, [(0, 1), (1, 2)]), 4 / 5),
        (simple_graph(6, [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)]), 6 / 8),
        (EMPTY, 0),
    ],
)
def test_f1_of_one_graph(guess, f1):
    assert edge_f1(PATH, guess) == pytest.approx(f1)


def test_f1_is_weighted_by_true_size_and_exact_needs_the_size():
    found = compare(
        [PATH, EMPTY, EMPTY], [simple_graph(3, [(0, 1), (1, 2)]), EMPTY, simple_graph(5, [])]
    )
    assert found == pytest.approx(
        {"f1": (4 * 0.8 + 2 + 2) / 8, "exact": 1 / 3, "size_error": 4 / 3}
    )


def test_attribute_scores():
    schema = {"node": {"classes": [0, 1], "mean": [0], "std": [2]}, "edge": {"classes": [0, 1]}}
    truth = simple_graph(
        3, [(0, 1), (1, 2)], node_labels=[0, 1, 1], node_values=[0, 0, 0], edge_labels=[0, 1]
    )
    guess = simple_graph(2, [(0, 1)], node_labels=[0, 0], node_values=[2, -2], edge_labels=[0])
    found = compare([truth], [guess], [Coding("node", schema), Coding("edge", schema)])
    assert [found[name] for name in ("node_f1", "node_rmse", "edge_f1")] == pytest.approx(
        [0.4, 1, 1]
    )


def test_the_focal_loss_is_a_damped_cross_entropy():
    logits, target = torch.tensor([-2.0, 0.5, 3.0]), torch.tensor([True, False, True])
    entropy = binary_cross_entropy_with_logits(logits, target.float(), reduction="none")
    expected = torch.tensor([0.7, 0.3, 0.7]) * (target.float() - logits.sigmoid()) ** 2 * entropy
    torch.testing.assert_close(focal(logits, target, 0.7), expected)


def test_rescaling_is_capped():
    assert rescaled(torch.tensor([[2.0], [3.99], [0.01]])).ravel().tolist() == pytest.approx(
        [2, 2, 0.1]
    )


def test_the_swapped_f1_decodes_each_graph_as_the_next_in_size():
    paths = [simple_graph(n, [(k, k + 1) for k in range(n - 1)]) for n in (4, 2, 3)]
    # Paths of 2, 3 and 4 nodes come back as those of 3, 4 and 3.
    others = [paths[index] for index in next_in_size(paths)]
    assert compare(paths, others)["f1"] == pytest.approx((2 * 2 / 3 + 3 * 4 / 5 + 4 * 4 / 5) / 9)
