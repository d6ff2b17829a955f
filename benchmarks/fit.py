"""One GGVA job beside the plain PyG loop, in one process after a warm-up of each.

Our time is the whole job: split, fit, offline W&B, checkpoints and all metrics with the probes.
"""

import sys
import tempfile
import time
from pathlib import Path

import plain_vgae
from measure import config_of, peer_inputs

from ggae.runs.fit import run
from ggae.runs.folder import read_json
from ggae.runs.job import Job
from ggae.runs.process import tune_process


def ours(name: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        job = Job(
            config_of(f"dataset={name}", "divergence=kl", "logger.mode=offline"), Path(folder)
        )
        start = time.perf_counter()
        run([job])
        return read_json(job.folder / "result.json")["fit_seconds"], time.perf_counter() - start


if __name__ == "__main__":
    tune_process()
    ours("karate")
    plain_vgae.fit(*peer_inputs("karate"), seed=0)
    for name in sys.argv[1:] or ["cora", "citeseer", "pubmed"]:
        inputs, start = peer_inputs(name), time.perf_counter()
        plain_vgae.fit(*inputs, seed=0)
        peer = time.perf_counter() - start
        fit, job = ours(name)
        print(
            f"{name}: PyG {peer:.1f} s, fit {fit:.2f} s ({peer / fit:.1f}×), "
            f"job {job:.2f} s ({peer / job:.1f}×)"
        )
