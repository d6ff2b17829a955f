"""One GGVA job beside the plain PyG loop, in turns in one process after a warm-up of each.

Times are medians. `fit` is training with validation, offline W&B and checkpoints. `job` adds the
split, closing the W&B run, and all metrics, with the probes, which the peer does not compute.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import plain_vgae
from measure import peer_inputs

from ggae.runs.compose import compose_config
from ggae.runs.fit import run
from ggae.runs.folder import read_json
from ggae.runs.job import Job
from ggae.runs.process import tune_process
from ggae.runs.tracking import wait_for_uploads

REPEATS = 5


def theirs(name: str) -> float:
    inputs, start = peer_inputs(name), time.perf_counter()
    plain_vgae.fit(*inputs, seed=0)
    return time.perf_counter() - start


def ours(name: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        job = Job(
            compose_config([f"dataset={name}", "divergence=kl", "logger.mode=offline"]),
            Path(folder),
        )
        start = time.perf_counter()
        run([job])
        wait_for_uploads()  # or the W&B run would close on the peer's time
        return read_json(job.folder / "result.json")["fit_seconds"], time.perf_counter() - start


if __name__ == "__main__":
    tune_process()
    ours("karate")
    theirs("karate")
    for name in sys.argv[1:] or ["cora", "citeseer", "pubmed"]:
        peer, fit, job = np.median([(theirs(name), *ours(name)) for _ in range(REPEATS)], axis=0)
        print(
            f"{name}: PyG {peer:.1f} s, fit {fit:.2f} s ({peer / fit:.1f}×), "
            f"job {job:.2f} s ({peer / job:.1f}×)"
        )
