"""`link_ranker` on a large generated graph, and what its search among candidates finds.

python benchmarks/ranker_scale.py NODES      a whole run, and ten links each for 1,000 nodes
python benchmarks/ranker_scale.py RUN        on a run's own graph, that search beside the exact one
"""

import json
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from measure import ROOT, whole_process

import ggae

COMMUNITY, INSIDE, EDGES_A_NODE = 100, 0.8, 5


def planted_graph(size: int) -> pd.DataFrame:
    """Communities of 100 hold four edges in five. The others favour a heavy tail of hubs."""
    random = np.random.RandomState(0)
    source = random.randint(size, size=EDGES_A_NODE * size)
    inside = source - source % COMMUNITY + random.randint(COMMUNITY, size=len(source))
    popular = random.permutation(size)[(size * random.random_sample(len(source)) ** 2).astype(int)]
    target = np.where(random.random_sample(len(source)) < INSIDE, inside, popular)
    return pd.DataFrame({"source": source, "target": target})


def costs(size: int, folder: Path) -> None:
    edges, run = planted_graph(size), folder / "run"
    edges.to_csv(folder / "edges.csv", index=False)
    edges["source"].drop_duplicates()[:1000].to_csv(folder / "nodes.txt", index=False, header=False)
    data = ["dataset=graph_file", f"dataset.path={folder}/edges.csv"]
    seconds, peak = whole_process(
        ROOT / "train.py", "model=link_ranker", *data, f"hydra.run.dir={run}"
    )
    print(f"a run: {seconds:.0f} s, {peak:.1f} GiB")
    print(json.loads((run / "result.json").read_text())["metrics"])
    print(json.loads((run / "details.json").read_text()))
    task = ["task=links", "task.k=10", f"task.nodes={folder}/nodes.txt"]
    seconds, peak = whole_process(ROOT / "evaluate.py", f"run={run}", *task)
    print(f"links: {seconds:.0f} s, {peak:.1f} GiB")


def recall(run: ggae.Run) -> None:
    """The graph is treated as a large one: its walks are cut short, and it has candidates."""
    nodes = np.random.RandomState(0).permutation(run.data.graph.id_array)[:1000]

    def best() -> set[tuple[str, str]]:
        return set(map(tuple, run.links(10, nodes)[["source", "target"]].to_numpy()))

    exact = best()
    with mock.patch("ggae.ranker.scorer.MAX_CANDIDATES", 0):
        print(f"among candidates: {len(best() & exact) / len(exact):.3f} of the exact best")
        with mock.patch("ggae.nodes.proximity.MAX_EXACT_VOLUME", 0):
            print(f"and with short walks: {len(best() & exact) / len(exact):.3f}")


if __name__ == "__main__":
    if sys.argv[1].isdigit():
        with tempfile.TemporaryDirectory() as scratch:
            costs(int(sys.argv[1]), Path(scratch))
    else:
        recall(ggae.Run(sys.argv[1]))
