"""Short commands as whole processes, with warm caches, beside importing torch and Lightning."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT, REPEATS = Path(__file__).parents[1], 3
TRAIN, EVALUATE = ROOT / "train.py", ROOT / "evaluate.py"
COMMANDS = {
    "importing torch and Lightning": ["-c", "import torch, lightning"],
    "refusing a bad q": [TRAIN, "-m", "q=0.5,-1"],
    "refusing a mistyped key": [TRAIN, "modle.lr=0.1"],
    "the README's sweep": [TRAIN, "-m", "model=ggva", "divergence=tsallis", "q=0.5,0.8"],
    "task=links on a tiny run": [EVALUATE, "run=tiny", "task=links", "overwrite=true"],
}


def seconds(arguments: list, folder: str, is_refused: bool = False) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True)
    if bool(done.returncode) != is_refused:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds([TRAIN, "dataset=karate", "hydra.run.dir=tiny"], scratch)
        rounds = [
            [seconds(words, scratch, "refusing" in name) for name, words in COMMANDS.items()]
            for _ in range(REPEATS)
        ]
    times = np.median(rounds, axis=0)
    for name, own in zip(COMMANDS, times, strict=True):
        print(f"{name}: {own:.1f} s, {own / times[0]:.2f}× the import")
