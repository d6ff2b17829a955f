"""Sweeps as whole processes, with the default logger, beside the plain PyG loop.

The loop's jobs are all alike, so it runs a tenth of them, and its time past start-up is scaled up.
"""

import sys
import tempfile
from pathlib import Path

import torch
from measure import ROOT, peer_inputs, whole_process

CASES = {  # seeds, and what is timed
    "cora": (5, ["PyG", "stacked"]),
    "sbm": (5, ["PyG", "basic", "stacked"]),
    "pubmed": (1, ["stacked"]),
}


def peer(graph: Path, jobs: int) -> tuple[float, float]:
    script = ROOT / "benchmarks" / "plain_vgae.py"
    start_up, (tenth, peak) = (
        whole_process(script, graph, 0)[0],
        whole_process(script, graph, jobs // 10),
    )
    return start_up + 10 * (tenth - start_up), peak


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        seeds, ways = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            torch.save(peer_inputs(name), graph := Path(folder, "graph.pt"))
            sweep = [
                ROOT / "train.py",
                "experiment=ggva_paper",
                f"dataset={name}",
                f"seed=range({seeds})",
            ]
            times = {}
            for way in ways:
                ours = [*sweep, f"hydra/launcher={way}", f"hydra.sweep.dir={folder}/{way}"]
                times[way], peak = peer(graph, 30 * seeds) if way == "PyG" else whole_process(*ours)
                ratio = f", {times['PyG'] / times[way]:.1f}× PyG" if "PyG" in times else ""
                print(
                    f"{name}, {30 * seeds} jobs, {way}: {times[way]:.0f} s{ratio}, {peak:.1f} GiB",
                    flush=True,
                )
