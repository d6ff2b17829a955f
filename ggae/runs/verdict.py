"""What a node-level run amounts to, in plain sentences."""

import math
from contextlib import suppress
from typing import Any

from ggae.nodes.heuristic import SCORES, Heuristic
from ggae.nodes.ranking import MAX_CANDIDATES, mrr
from ggae.runs.folder import read_json, write_json
from ggae.runs.run import Run

MIN_TEST_EDGES = 100  # with fewer, the standard error of an MRR is about a tenth of it or more
COLLAPSED_KL = 0.1  # nats a node
MIN_ACTIVE_UNITS = 0.01
STANDARD_ERRORS = 2  # of the heuristic's MRR: a smaller difference is called none


def verdict(run: Run) -> list[str]:
    """The run's MRR beside the best heuristic's, and any reason for doubt. None at graph level."""
    if run.level != "node":
        return []
    metrics = run.metrics if "best/test_mrr" in run.metrics else run.score()
    own, baseline = metrics["best/test_mrr"], best_heuristic(run)
    theirs, margin = baseline["test_mrr"], STANDARD_ERRORS * baseline["standard_error"]
    if abs(own - theirs) <= margin:
        relation = "is within the noise of"
    else:
        relation = "beats" if own > theirs else "is below"
    lines = [
        f"Test MRR {own:.3f} {relation} the best heuristic's {theirs:.3f} "
        f"(model=heuristic model.score={baseline['score']}) on the same split."
    ]
    if own < theirs - margin and run.model.select != "val_mrr":
        lines.append("For links to act on, try model=link_ranker.")
    if run.data.graph.num_nodes > MAX_CANDIDATES:
        lines.append(f"Both rank each edge among a sample of {MAX_CANDIDATES:,} nodes.")
    if (count := len(run.data.split["test_edges"])) < MIN_TEST_EDGES:
        lines.append(
            f"{count} test edges are too few to judge by: these figures vary widely with the seed. "
            "Average over several, as with -m seed=0,1,2,3,4."
        )
    return lines + _collapse(metrics) + _degree_features(run)


def best_heuristic(run: Run) -> dict[str, Any]:
    """The one with the best validation MRR. Kept in `details.json`, where that can be written."""
    path = run.folder / "details.json"
    details = read_json(path) if path.exists() else {}
    if "heuristic" not in details:
        data = run.data
        scorers = {}
        for score in SCORES:
            model = Heuristic(score=score)
            scorers[score] = model.infer(model.training_inputs(data))[0].scorer
        best = max(SCORES, key=lambda score: mrr(data.val_ranking.ranks(scorers[score])))
        reciprocals = 1 / data.test_ranking.ranks(scorers[best])
        details["heuristic"] = {
            "score": best,
            "test_mrr": float(reciprocals.mean()),
            # The two ends of an edge are far from independent, so an edge counts once.
            "standard_error": float(reciprocals.std() / math.sqrt(len(reciprocals) / 2)),
        }
        with suppress(OSError):
            write_json(path, details)
    return details["heuristic"]


def _collapse(metrics: dict[str, float]) -> list[str]:
    kl, active = metrics.get("final/kl"), metrics.get("final/active_units", 1)
    if kl is None or (kl > COLLAPSED_KL and active > MIN_ACTIVE_UNITS):
        return []
    return [
        f"The posterior has collapsed: at the last epoch a node keeps {kl:.2g} nats, and "
        f"{active:.0%} of the units are active. Lower c, or add warmup=0.5."
    ]


def _degree_features(run: Run) -> list[str]:
    if run.model.hparams.get("features") != "degree":
        return []
    return [
        f"The graph has no features and more than {run.model.max_identity:,} nodes, so this model "
        "saw only their degrees. Give it features, or use model=link_ranker."
    ]
