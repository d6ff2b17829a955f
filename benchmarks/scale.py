"""How each step grows from 100,000 to 1,000,000 nodes, on random graphs of mean degree 10."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import ROOT, whole_process

from ggae.data.graph_file import load_graph
from ggae.nodes.datamodule import GraphDataModule

EPOCHS = 3


def costs(size: int, folder: Path) -> dict[str, float]:
    file, run = folder / "edges.csv", folder / "run"
    pairs = np.random.RandomState(0).randint(size, size=(5 * size, 2))
    pd.DataFrame(pairs, columns=["source", "target"]).to_csv(file, index=False)
    start = time.perf_counter()
    graph = load_graph(str(file))
    read = time.perf_counter()
    GraphDataModule(graph)
    found = {"reading, s": read - start, "splitting, s": time.perf_counter() - read}
    settings = ["dataset=graph_file", f"dataset.path={file}", f"trainer.max_epochs={EPOCHS}"]
    found["training, peak GiB"] = whole_process(
        ROOT / "train.py", *settings, f"hydra.run.dir={run}"
    )[1]
    found["an epoch, s"] = json.loads((run / "result.json").read_text())["fit_seconds"] / EPOCHS
    nodes = f"task.nodes=[{','.join(graph.node_ids[:100])}]"
    found["links for 100 nodes, s"] = whole_process(
        ROOT / "evaluate.py", f"run={run}", "task=links", nodes
    )[0]
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as a, tempfile.TemporaryDirectory() as b:
        small, large = costs(100_000, Path(a)), costs(1_000_000, Path(b))
    for name in small:
        print(f"{name}: {small[name]:.2f} to {large[name]:.2f} ({large[name] / small[name]:.1f}×)")
