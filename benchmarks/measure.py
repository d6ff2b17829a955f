"""What the benchmarks share: a data set by name, and the cost of a whole process."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil
import torch

from ggae.runs.build import build_data
from ggae.runs.compose import compose_config

ROOT = Path(__file__).parents[1]


def peer_inputs(name: str) -> tuple[torch.Tensor, torch.Tensor]:
    graph = build_data(compose_config([f"dataset={name}"])).graphs[0].to_data()
    return torch.eye(graph.num_nodes) if graph.x is None else graph.x, graph.edge_index


def whole_process(*arguments: Any) -> tuple[float, float]:
    """Seconds, and the peak of resident GiB summed over the process and its children."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - start, peak / 2**30
