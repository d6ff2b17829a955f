"""Every model on a GPU: checked against the CPU, and timed beside it and the plain PyG loop.

python benchmarks/gpu.py [--device cuda] [MODEL ...]

Each model is trained briefly on both. "Same weights" is the largest difference in a metric when the
CPU's run is scored on the GPU, relative where the metric exceeds 1. The two trainings draw other
noise, so their scores agree only as two seeds do. It prints the rows of a Markdown table.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import plain_vgae
import torch
from measure import peer_inputs

import ggae
from ggae.runs.catalogue import shipped
from ggae.runs.folder import read_json
from ggae.runs.process import tune_process
from ggae.runs.run import usable_device

TOLERANCE = 0.02  # a near tie may fall the other way, on few test graphs
NODE_LEVEL = ("ggva", "ggva_plus", "gae", "link_ranker", "heuristic")
CASES = {  # a data set, and settings
    name: ["cora"] if name in NODE_LEVEL else ["mutag", "trainer.max_epochs=2"]
    for name in sorted(shipped("model"))
}
CASES |= {"gae in batches": ["cora", "model.batch_size=1024", "trainer.max_epochs=20"]}


def trained(name: str, device: torch.device, folder: Path) -> tuple[ggae.Run, float]:
    data, *words = CASES[name]
    words += [f"model={name.split()[0]}", f"trainer={'cpu' if device.type == 'cpu' else 'gpu'}"]
    run = ggae.fit(data, *words, out=folder)
    return run, read_json(folder / "result.json")["fit_seconds"]


def compare(name: str, device: torch.device) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        on_cpu, cpu_seconds = trained(name, torch.device("cpu"), Path(scratch, "cpu"))
        on_gpu, gpu_seconds = trained(name, device, Path(scratch, "gpu"))
        again = ggae.Run(on_cpu.folder, device=device).score()
        gap = max(abs(again[k] - v) / max(abs(v), 1) for k, v in on_cpu.metrics.items())
        key = "best/test_auc" if on_cpu.level == "node" else "best/probe_score"
        cells = [gap, on_cpu.metrics[key], on_gpu.metrics[key], cpu_seconds, gpu_seconds]
    print(f"| `{name}` |", " | ".join(f"{cell:.3f}" for cell in cells), "|", flush=True)
    return gap <= TOLERANCE


def time_peer(device: torch.device) -> tuple[float, float]:
    x, edge_index = peer_inputs("cora")
    start = time.perf_counter()
    return plain_vgae.fit(x.to(device), edge_index, seed=0), time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="or mps; cpu tries this script")
    parser.add_argument("models", nargs="*", default=list(CASES))
    given = parser.parse_args()
    try:
        device = usable_device(given.device)
    except ggae.InputError as error:
        sys.exit(str(error))
    tune_process()
    time_peer(device)  # which starts the device
    print("| | same weights | score, CPU | score, GPU | seconds, CPU | seconds, GPU |")
    print("|---|---|---|---|---|---|")
    areas, times = zip(time_peer(torch.device("cpu")), time_peer(device), strict=True)
    print("| the PyG loop | |", " | ".join(f"{cell:.3f}" for cell in (*areas, *times)), "|")
    if differing := [name for name in given.models if not compare(name, device)]:
        sys.exit(f"These differ from the CPU: {', '.join(differing)}")
