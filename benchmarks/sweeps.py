"""Sweeps as whole processes, with the default logger, beside the plain PyG loop."""

import sys
import tempfile
from pathlib import Path

import torch
from measure import ROOT, peer_inputs, whole_process

CASES = {  # seeds, and what is timed
    "cora": (1, ["PyG", "stacked"]),
    "sbm": (5, ["PyG", "basic", "stacked"]),
    "pubmed": (1, ["stacked"]),
}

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
                peer = [ROOT / "benchmarks" / "plain_vgae.py", graph, 30 * seeds]
                times[way], peak = whole_process(*(peer if way == "PyG" else ours))
                ratio = f", {times['PyG'] / times[way]:.1f}× PyG" if "PyG" in times else ""
                print(
                    f"{name}, {30 * seeds} jobs, {way}: {times[way]:.0f} s{ratio}, {peak:.1f} GiB",
                    flush=True,
                )
