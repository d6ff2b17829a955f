"""The test F1 of graph-level runs when each graph is decoded from another graph's z.

The other is the next test graph in size. What remains is earned by the order and the size alone.
"""

import sys
from pathlib import Path

from ggae.graphs.metrics import compare
from ggae.runs.restore import load, load_data

if __name__ == "__main__":
    for run in map(Path, sys.argv[1:]):
        model = load(run)
        test = sorted(model.samples(load_data(run, model), "test"), key=lambda s: s.graph.num_nodes)
        truths, guesses = [s.graph for s in test], model.graphs_from(model.latents(test))
        own, other = (compare(truths, g)["f1"] for g in (guesses, [*guesses[1:], guesses[-2]]))
        print(f"{run}: own z {own:.3f}, another's {other:.3f}")
