import copy
import itertools
import json
from functools import cache

import pytest
import yaml

from ggae.runs.compose import compose_config

PLAIN = ("seed", "c", "model.lr", "model.latent_dim", "trainer.max_epochs", "dataset.path")


@cache
def _composed(words):
    return compose_config(words)


def _config(given):
    """Composing takes a tenth of a second, so plain values are set afterwards."""
    words = tuple(f"{k}={'x' if k == 'dataset.path' else v}" for k, v in given.items())
    config = copy.deepcopy(_composed(tuple(w for w in words if w.split("=")[0] not in PLAIN[:-1])))
    for key in given.keys() & PLAIN:
        group, _, name = key.rpartition(".")
        (config[group] if group else config)[name] = given[key]
    if "c" in given:
        config["divergence"]["c"] = given["c"]
    return config


@pytest.fixture
def made_up(tmp_path):
    """Adds a grid of runs to a sweep's folder without training. `metrics` maps a job's settings
    to its `best/` metrics, or to None if it failed; `more` goes into each `result.json`."""
    folder, numbers = tmp_path / "sweep", itertools.count()

    def add(grid, metrics, **more):
        for values in itertools.product(*grid.values()):
            given = dict(zip(grid, values, strict=True))
            found, run = metrics(given), folder / f"{next(numbers):03}"
            (run / ".hydra").mkdir(parents=True)
            words = [f"{key}={value}" for key, value in given.items()]
            (run / ".hydra" / "overrides.yaml").write_text(yaml.safe_dump(words))
            result = {
                "format": 2,
                "status": "ok" if found else "failed",
                "error": None if found else "It diverged.",
                "config": _config(given),
                "data": {"fingerprint": given.get("dataset.path", "same")[-8:]},
                "fit_seconds": 1,
                "metrics": {f"best/{name}": value for name, value in (found or {}).items()},
            }
            (run / "result.json").write_text(json.dumps(result | more))
        return folder

    return add
