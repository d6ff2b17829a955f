import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hypothesis
import pytest
import threadpoolctl
import torch
from hydra._internal import defaults_list
from hydra._internal.hydra import Hydra
from hydra.core.config_store import ConfigStore

import ggae.cli
from ggae.runs import build, provenance

ROOT = Path(__file__).parents[1]

hypothesis.settings.register_profile("ggae", derandomize=True, deadline=None, max_examples=25)
hypothesis.settings.load_profile("ggae")


@pytest.fixture(scope="session")
def closed_port():
    """An address on loopback that is ours, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory, closed_port):
    """An empty cache, no W&B account, one thread, and no way out to a network."""
    home = tmp_path_factory.mktemp("home")
    folders = ("GGAE_CACHE", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "NETRC")
    kept = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith("WANDB") and "proxy" not in k.lower()
    }
    for name in {"GGAE_MIRROR", "GGAE_SAMPLES", "GGAE_ORACLES"} & kept.keys():
        kept[name] = str(Path(kept[name]).absolute())
    ours = {name: str(home / name) for name in folders} | {
        "https_proxy": closed_port,
        "WANDB_ERROR_REPORTING": "false",
        "OMP_NUM_THREADS": "1",
    }
    torch.set_num_threads(1)
    threadpoolctl.threadpool_limits(1)  # of the libraries that are loaded already
    with mock.patch.dict(os.environ, kept | ours, clear=True):
        yield


@pytest.fixture(scope="session", autouse=True)
def quicker_hydra():
    """Composing is a quarter of the tests' time. Tests that `start` a process get plain Hydra."""

    def only_if_needed(overrides, defaults, added, plain=defaults_list._create_interpolation_map):
        is_needed = any(default.is_interpolation() for default in defaults)
        return plain(overrides, defaults, added) if is_needed else None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(defaults_list, "_create_interpolation_map", only_if_needed)
        # The store copies each config that it hands out, so it need not be copied whole.
        patch.setattr(ConfigStore, "__deepcopy__", lambda store, _: store, raising=False)
        yield


def _outside(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the folder of {what}")
    return Path(os.environ[variable])


@pytest.fixture
def mirror():
    return _outside("GGAE_MIRROR", "benchmark data sets")


@pytest.fixture
def samples():
    return _outside("GGAE_SAMPLES", "real graph files")


@pytest.fixture
def oracles():
    return _outside("GGAE_ORACLES", "reference values")


def _call(command, arguments):
    build._graphs.cache_clear()
    provenance.describe_loaded.cache_clear()
    words = [f"{command.__name__}.py", *map(str, arguments)]
    # Hydra composes the whole config twice, the first time only to find a mode that these set.
    may_set_mode = any(word.startswith(("experiment", "hydra/sweeper", "--")) for word in words)
    get_mode = Hydra.get_mode if may_set_mode else lambda *_, **__: None
    with mock.patch.object(sys, "argv", words), mock.patch.object(Hydra, "get_mode", get_mode):
        command()


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Runs `train.py` in this process, and returns the run's or the sweep's folder."""

    def run(line, folder=None):
        folder = folder or tmp_path_factory.mktemp("runs") / "out"
        where = [f"hydra.run.dir={folder}", f"hydra.sweep.dir={folder}"]
        arguments = line.split() if isinstance(line, str) else line
        _call(
            ggae.cli.train, [*arguments, *where, *([] if "logger" in str(line) else ["logger=csv"])]
        )
        return folder

    return run


@pytest.fixture(scope="session")
def evaluate():
    return lambda run, *arguments: _call(ggae.cli.evaluate, [f"run={run}", *arguments])


@pytest.fixture(scope="session")
def start():
    """Starts `train.py` as a process of its own, after the Python code `before`."""

    def begin(line, cwd, before=None, **environment):
        program = (
            ["-c", f"{before}\nimport ggae.cli; ggae.cli.train()"]
            if before
            else [ROOT / "train.py"]
        )
        return subprocess.Popen(
            [sys.executable, *program, *line.split()],
            cwd=cwd,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return begin


@pytest.fixture(scope="session")
def results():
    """The results of a run or of a sweep's jobs, in the order of their folders."""
    return lambda folder: [json.loads(p.read_text()) for p in sorted(folder.rglob("result.json"))]


@pytest.fixture(scope="session")
def tiny_geogae():
    sizes = "token_dim=16 latent_dim=32 encoder_hidden=16 decoder_hidden=16"
    sizes += " encoder_layers=1 decoder_layers=1"
    return "model=geogae dataset.limit=30 " + " ".join(f"model.{size}" for size in sizes.split())


@pytest.fixture
def brief_ranker(monkeypatch):
    """`link_ranker` on few steps and folds, for tests that do not judge its links."""
    monkeypatch.setattr("ggae.ranker.model.STEPS_PER_EPOCH", 2)
    monkeypatch.setattr("ggae.ranker.examples.MAX_FOLDS", 2)


@pytest.fixture
def copy_of(tmp_path):
    return lambda folder: Path(shutil.copytree(folder, tmp_path / "copy"))
