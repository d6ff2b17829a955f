"""When two jobs are the same: what decides a result counts, and where it runs does not."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ggae.data.graph import ATOM_FIELDS
from ggae.data.module import DataModule
from ggae.data.splitting import Splitting
from ggae.runs.job import COPIED, Config, plain
from ggae.runs.settings import valid_arguments

_WITHOUT_EFFECT = ("arm", "ablation", "logger", "prepare", *COPIED)
_PLACE = ("accelerator", "devices", "num_nodes", "strategy")
_REPORTING = ("profiler", "default_root_dir", "log_every_n_steps", "num_sanity_val_steps")
# Under any other setting, such as clipping, one arm could affect another.
_STACKABLE_TRAINER = (*_PLACE, "precision", "max_epochs", "max_steps", "profiler", "deterministic")


class DataKey(NamedTuple):
    """A job's data, whatever file it came from."""

    fingerprint: str
    rest: str  # a hash of what a run stores and the fingerprint leaves out, such as ids

    @classmethod
    def of(cls, data: DataModule) -> "DataKey":
        digest = hashlib.sha256()
        for graph in data.graphs:
            digest.update(json.dumps([graph.name, graph.value_names]).encode())
            digest.update(b"".join(part.tobytes() for part in graph.fields(ATOM_FIELDS).values()))
            digest.update(b"" if graph.ids is None else np.asarray(graph.ids, str).tobytes())
        for name in sorted(data.split) if data.splitting.name == "files" else []:
            digest.update(name.encode() + data.split[name].tobytes())
        return cls(data.fingerprint, digest.hexdigest())


def identity(config: Config, data: DataKey) -> str:
    """Equal for two jobs exactly when they compute the same thing on the same data."""
    trainer = config["trainer"]
    decisive = _without(config, _WITHOUT_EFFECT) | {
        "dataset": {key: config["dataset"].get(key) for key in ("name", "dim")},
        "split": _without(asdict(splitting_of(config)), ["path"]),
        "model": {"select": "val_auc"} | config["model"],  # as before there was a choice
        "trainer": _without(trainer, (*_PLACE, *_REPORTING)),
        "processes": processes(config),  # each has a batch of its own
        "callbacks": config.get("callbacks", {}),
    }
    return _digest([decisive, data])


def current_identity(stored: str, config: Config, data: DataKey) -> str:
    """Today's identity of a job that format 1 stored with this config, if it had this data."""
    unused = ("q", "c", "warmup", "arm", "ablation", "logger", "prepare")
    is_format_1 = stored == _digest([_without(config, unused), data.fingerprint])
    return identity(config, data) if is_format_1 else stored


def splitting_of(config: Config) -> Splitting:
    given = valid_arguments("split", Splitting, config.get("split", {}))
    return Splitting(**given).completed(config["dataset"]["level"], config["seed"])


def processes(config: Config) -> int | str:
    devices, nodes = config["trainer"]["devices"], config["trainer"].get("num_nodes", 1)
    count = len(devices) if isinstance(devices, list) else devices
    return count * nodes if isinstance(count, int) and count > 0 else f"{nodes} × {count}"


def is_plain(config: Config) -> bool:
    """Whether nothing watches or steers training, so that the job may be stacked."""
    trainer = config["trainer"]
    has_scaler = str(trainer.get("precision")) in ("16", "16-mixed")
    return not (config.get("callbacks") or _without(trainer, _STACKABLE_TRAINER) or has_scaler)


def stack_key(config: Config) -> str:
    """Equal for jobs that differ only in their penalty."""
    return _digest(_without(config, (*_WITHOUT_EFFECT, "divergence")))


def _without(config: Config, keys: Iterable[str]) -> Config:
    return {key: value for key, value in config.items() if key not in keys}


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:12]
