"""The precision of the best 1,000 links, with 10% of a graph's edges kept out of its file.

python benchmarks/top_links.py EDGES [--bipartite] [--seeds 5] [SETTING ...]

The model sees a table of the other 90%, and splits that again as in any run.
"""

import argparse
import tempfile

import numpy as np
import pandas as pd

import ggae
from ggae.data.graph import Graph
from ggae.data.graph_file import load_graph
from ggae.runs.process import tune_process

K = 1000


def precision(graph: Graph, settings: list[str], seed: int) -> float:
    ends = graph.id_array[np.random.RandomState(seed).permutation(graph.edges)]
    held_out, given = np.split(ends, [len(ends) // 10])
    table = pd.DataFrame(given, columns=["source", "target"])
    with tempfile.TemporaryDirectory() as folder:
        top = ggae.fit(table, *settings, f"seed={seed}", out=folder).links(K)
    pair = frozenset if graph.node_kinds is None else tuple
    found = set(map(pair, top[["source", "target"]].to_numpy()))
    return len(found & set(map(pair, held_out))) / K


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges")
    parser.add_argument("--bipartite", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("settings", nargs="*", help="as for train.py, such as model=heuristic")
    given = parser.parse_intermixed_args()
    tune_process()
    whole = load_graph(given.edges, bipartite=given.bipartite)
    words = [f"dataset.bipartite={given.bipartite}", *given.settings]
    found = [precision(whole, words, seed) for seed in range(given.seeds)]
    print(
        f"{given.edges} {' '.join(given.settings)}: precision {np.mean(found):.3f}, "
        f"sd {np.std(found, ddof=1):.3f}"
    )
