"""Each metric's title and direction, for the terminal, the report and the search.

A stored metric is named `<checkpoint>/<what>`, as in `best/test_auc`.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

HIGHER, LOWER, NEITHER = 1, -1, 0


class Metric(NamedTuple):
    title: str
    direction: int  # which way is better. NEITHER for a control, or a state of the model


METRICS = {
    # Node level.
    "val_auc": Metric("Validation AUC", HIGHER),
    "val_mrr": Metric("Validation MRR", HIGHER),
    "test_auc": Metric("Test AUC", HIGHER),
    "test_ap": Metric("Test AP", HIGHER),
    "test_mrr": Metric("Test MRR", HIGHER),
    "test_hits10": Metric("Test Hits@10", HIGHER),
    "test_precision100": Metric("Test precision@100", HIGHER),
    "test_mrr_given": Metric("Test MRR, given negatives", HIGHER),
    "test_hits10_given": Metric("Test Hits@10, given negatives", HIGHER),
    "probe_f1": Metric("Probe macro-F1", HIGHER),
    "probe_nmi": Metric("Clustering NMI", HIGHER),
    "kl": Metric("Retained KL", NEITHER),
    "kl_ratio": Metric("KL over the KL arm's", NEITHER),
    "sigma": Metric("Mean σ", NEITHER),
    "saturation": Metric("Saturation", NEITHER),
    "active_units": Metric("Active units", NEITHER),
    "effective_rank": Metric("Effective rank", NEITHER),
    # Graph level.
    "val_f1": Metric("Validation F1", HIGHER),
    "val_f1_matched": Metric("Validation F1, matched to the input", HIGHER),
    "val_likelihood": Metric("Validation likelihood of a token", HIGHER),
    "val_probe_score": Metric("Validation probe score", HIGHER),
    "test_f1": Metric("Test F1", HIGHER),
    "test_f1_swapped": Metric("Test F1, another's z", NEITHER),
    "test_f1_matched": Metric("Test F1, matched to the input", HIGHER),
    "test_f1_matched_swapped": Metric("Test F1, matched, another's z", NEITHER),
    "test_f1_novel": Metric("Test F1, novel graphs", HIGHER),
    "test_f1_noisy": Metric("Test F1, noisy z", HIGHER),
    "test_isomorphic": Metric("Test share isomorphic", HIGHER),
    "test_exact": Metric("Test share exact", HIGHER),
    "test_size_error": Metric("Test size error", LOWER),
    "test_node_f1": Metric("Test node label F1", HIGHER),
    "test_edge_f1": Metric("Test edge label F1", HIGHER),
    "test_node_rmse": Metric("Test node value RMSE", LOWER),
    "test_edge_rmse": Metric("Test edge value RMSE", LOWER),
    "probe_score": Metric("Probe score", HIGHER),
}

# What a summary shows, of those that a run has.
HEADLINE = (
    *("best/test_mrr_given", "best/test_mrr", "best/test_auc"),
    *("best/test_isomorphic", "best/test_f1", "best/test_f1_swapped"),
    *("best/test_f1_matched", "best/test_f1_matched_swapped", "best/probe_score"),
)
# A node order earns F1 by itself, so an F1 is never shown without its control.
CONTROLS = {f"best/{what}": f"best/{what}_swapped" for what in ("test_f1", "test_f1_matched")}
NOTES = {
    "best/test_isomorphic": "Isomorphic means with the labels, for a model that decodes them.",
    "best/test_f1_matched": (
        "A matched F1 takes the size and the node order from the input, so it is not comparable "
        "with the plain F1."
    ),
}
_SELECT = {"node": "val_auc", "graph": "val_f1"}


def describe(name: str) -> Metric:
    """A metric that nobody declared goes by its name.

    >>> describe("best/test_size_error"), describe("best/mine").title
    (Metric(title='Test size error', direction=-1), 'mine')
    """
    what = name.removeprefix("best/").removeprefix("final/")
    return METRICS.get(what, Metric(what, NEITHER))


def title(name: str) -> str:
    """
    >>> title("best/test_auc"), title("final/test_auc"), title("final/kl")
    ('Test AUC', 'Test AUC, last epoch', 'Retained KL')
    """
    is_late = name.startswith(("final/val_", "final/test_"))
    return describe(name).title + (", last epoch" if is_late else "")


def notes_on(metrics: Iterable[str]) -> str:
    """To follow another sentence."""
    return "".join(f" {NOTES[metric]}" for metric in metrics if metric in NOTES)


def validation_metric(config: Mapping[str, Any]) -> str:
    """The one metric by which a job's settings may be chosen."""
    return f"best/{config['model'].get('select') or _SELECT[config['dataset']['level']]}"


def merit(name: str, value: float) -> float:
    """A validation metric's value, signed so that more is better, as checkpoints are chosen."""
    return -value if describe(name).direction == LOWER else value
