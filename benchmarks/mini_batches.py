"""`gae` in mini-batches, on a graph with planted communities and noisy features.

python benchmarks/mini_batches.py NODES MINUTES

There are five edges a node, and 80% of them lie within one of 1,000 communities.
"""

import resource
import sys
import tempfile
import time

import lightning
import numpy as np
import torch

import ggae
from ggae.data.graph import Graph, simple_graph
from ggae.nodes.metrics import auc
from ggae.runs.process import tune_process

COMMUNITIES, WITHIN, EDGES_PER_NODE, FEATURES, NOISE = 1000, 0.8, 5, 16, 2.0
STEP_ENDS: list[float] = []


class Clock(lightning.Callback):
    def on_train_batch_end(self, *_: object) -> None:
        STEP_ENDS.append(time.perf_counter())


def planted(nodes: int) -> Graph:
    """Node i belongs to community i mod 1,000."""
    random = np.random.default_rng(0)
    pairs = random.integers(nodes, size=(EDGES_PER_NODE * nodes, 2))
    inside = pairs[: int(WITHIN * len(pairs))]
    inside[:, 1] += inside[:, 0] % COMMUNITIES - inside[:, 1] % COMMUNITIES
    x = NOISE * random.standard_normal((nodes // COMMUNITIES, COMMUNITIES, FEATURES), np.float32)
    x += random.standard_normal((COMMUNITIES, FEATURES), np.float32)
    return simple_graph(nodes, pairs, node_values=x.reshape(nodes, FEATURES))


def plain_aucs(run: ggae.Run) -> dict[str, float]:
    x, parts = run.data.graph.node_values, ("test_edges", "test_non_edges")
    scores = {
        "the features' inner product": lambda a, b: (x[a] * x[b]).sum(1),
        "the true communities": lambda a, b: 1.0 * (a % COMMUNITIES == b % COMMUNITIES),
    }
    return {
        name: float(auc(*(torch.tensor(score(*run.data.split[part].T)) for part in parts)))
        for name, score in scores.items()
    }


if __name__ == "__main__":
    tune_process()
    nodes, minutes = map(int, sys.argv[1:])
    settings = ["model=gae", "model.batch_size=512", f"+trainer.max_time='00:00:{minutes:02}:00'"]
    settings += ["logger=csv", "+callbacks.clock._target_=__main__.Clock"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run = ggae.fit(planted(nodes), *settings, out=folder)
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
        print(
            f"{nodes:,} nodes: {len(STEP_ENDS):,} steps of {np.median(np.diff(STEP_ENDS)):.3f} s, "
            f"{seconds:.0f} s in all, {peak.ru_maxrss / 2**20:.1f} GiB, "
            f"test AUC {run.metrics['best/test_auc']:.3f}"
        )
        print(*(f"{name}: {area:.3f}" for name, area in plain_aucs(run).items()), sep="\n")
