"""Kill a mixed sweep at seeded random moments, resume it each time, and check what comes out.

    python benchmarks/kills.py [KILLS] [SEED]

The sweep has stacked and single jobs of both levels, and logs online to a stand-in for W&B. When it
gets through, it is compared with an undisturbed one, and a new one begins. A command that has lost
a worker goes on, and may be hit again; however it ends, it is repeated until it succeeds.
"""

import gc
import multiprocessing.util
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil
from standin import logged_in_to_a_standin

import ggae.cli

SIZES = "token_dim=16 latent_dim=32 encoder_hidden=16 decoder_hidden=16 encoder_layers=1"
COMMANDS = [  # both fill one folder
    "dataset=karate model=ggva,gae divergence=kl,tsallis seed=0,1 trainer.max_epochs=30",
    "model=geogae dataset.limit=30 seed=0,1,2 trainer.max_epochs=8 model.decoder_layers=1 "
    + " ".join(f"model.{size}" for size in SIZES.split()),
]
LATEST = 0.3  # a kill comes within this share of the time that the command takes undisturbed
PRELOADED = ("ggae.commands.sweep", "ggae.nodes.gae", "ggae.geogae.model", "ggae.runs.preload")
TOLERANCE = 1e-4  # arms that are stacked differently round differently
SPAWN = multiprocessing.util.spawnv_passfds


def fork_the_fork_server(program: bytes, words: list[str], descriptors: Sequence[int]) -> int:
    """The process that a sweep's workers come from need not import the libraries again either."""
    if "forkserver" not in words[-1]:
        return SPAWN(program, words, descriptors)
    if pid := os.fork():
        return pid
    try:
        for low, high in pairwise([2, *sorted(descriptors), 1024]):
            os.closerange(low + 1, high)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        exec(words[-1], {})
    finally:
        os._exit(0)


def start(command: str, sweep: Path) -> psutil.Process:
    """`train.py -m`, forked from this process to save the seconds of its imports."""
    if pid := os.fork():
        return psutil.Process(pid)
    log = os.open(sweep.with_suffix(".log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())
    sys.argv = ["train.py", "-m", *command.split(), f"hydra.sweep.dir={sweep}"]
    multiprocessing.util.spawnv_passfds = fork_the_fork_server
    status = 1
    try:
        ggae.cli.train()
        status = 0
    except SystemExit as stop:
        print(stop.code, flush=True)
    except BaseException:
        traceback.print_exc()
    os._exit(status)


def kill_at_random(parent: psutil.Process, latest: float, chance: random.Random) -> str | None:
    """What was killed, and how. None if that process did not exist then."""
    delay = chance.uniform(0, latest)
    wants_worker, which = chance.random() < 0.5, chance.random()
    number = chance.choice([signal.SIGKILL, signal.SIGTERM])
    deadline = time.monotonic() + delay
    while time.monotonic() < deadline and parent.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.02)
    with suppress(psutil.NoSuchProcess):
        servers = [child for child in parent.children() if child.cmdline() == parent.cmdline()]
        workers = [worker for server in servers for worker in server.children()]
        if parent.status() != psutil.STATUS_ZOMBIE and not wants_worker:
            parent.send_signal(number)
            return f"{number.name} to the parent"
        if wants_worker and workers:
            workers[int(which * len(workers))].send_signal(number)
            return f"{number.name} to a worker"
    return None


def disturb(
    command: str, sweep: Path, latest: float, chance: random.Random, most: int
) -> tuple[list[str], int]:
    """Run the command once. Returns its kills and its exit status."""
    parent, kills = start(command, sweep), list[str]()
    while len(kills) < most and parent.status() != psutil.STATUS_ZOMBIE:
        if kill := kill_at_random(parent, latest, chance):
            kills.append(kill)
            if kill.endswith("parent"):
                break
    status = parent.wait()
    assert kills or not status, f"{sweep}: the command failed by itself"
    return kills, status


def outcome(sweep: Path) -> Any:
    """A row a job, as the report counts them."""
    from ggae.report.collect import collect

    runs = collect(sweep).runs
    assert len(runs) == len(list(sweep.glob("*/result.json"))), f"{sweep}: a job has no result"
    assert set(runs["status"]) == {"ok"}, f"{sweep}: a job failed"
    return runs.set_index("folder").filter(regex="^(best|final)/").sort_index().sort_index(axis=1)


def compare(sweep: Path, undisturbed: Path, server: Any) -> float:
    """The largest difference in a metric."""
    import pandas as pd

    from ggae.runs.folder import wandb_id

    ours, theirs = outcome(sweep), outcome(undisturbed)
    pd.testing.assert_frame_equal(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE)
    for name, metrics in ours.iterrows():
        epochs = pd.read_csv(undisturbed / name / "metrics.csv")["epoch"].tolist()
        assert pd.read_csv(sweep / name / "metrics.csv")["epoch"].tolist() == epochs, sweep / name
        run = server.runs[wandb_id(sweep / name)]
        assert [row["epoch"] for row in run.history if "epoch" in row] == epochs, sweep / name
        assert metrics.dropna().to_dict().items() <= run.summary.items(), sweep / name
    assert "Traceback" not in sweep.with_suffix(".log").read_text(), sweep.with_suffix(".log")
    return float((ours - theirs).abs().max().max())


def main(wanted: int = 50, seed: int = 0) -> None:
    for name in PRELOADED:
        import_module(name)
    gc.collect()
    folder, chance = Path(tempfile.mkdtemp()), random.Random(seed)  # kept if a check fails
    server, kills, differences = logged_in_to_a_standin(), Counter[str](), []
    latest = {}
    for command in COMMANDS:
        began = time.monotonic()
        assert start(command, folder / "undisturbed").wait() == 0, folder
        latest[command] = LATEST * (time.monotonic() - began)
    while kills.total() < wanted:
        sweep = folder / f"sweep_{len(differences)}"
        for command in COMMANDS:
            status = 1
            while status:
                left = wanted - kills.total()
                made, status = disturb(command, sweep, latest[command], chance, left)
                kills.update(made)
        differences.append(compare(sweep, folder / "undisturbed", server))
        print(f"{kills.total()} kills; {sweep.name} differs by {differences[-1]:.1e}", flush=True)
    jobs = len(outcome(folder / "undisturbed"))
    print(*(f"{count:3} {kind}" for kind, count in sorted(kills.items())), sep="\n")
    print(f"{len(differences)} sweeps of {jobs} jobs: none lost, none twice, here or on W&B.")
    print(f"The largest difference from the undisturbed sweep is {max(differences):.1e}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
