"""Open a run folder: its model and its data. It imports only what we ship or the user trusts."""

import os
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ggae.atomic import replacing
from ggae.autoencoder import Autoencoder
from ggae.data.module import DataModule
from ggae.data.packing import pack, unpack
from ggae.errors import InputError, warn_once
from ggae.imports import imported
from ggae.runs.build import data_options, model_class, source_arguments
from ggae.runs.catalogue import read_yaml, shipped, targets_in
from ggae.runs.checkpoints import FILES, Checkpoint, read_checkpoint, restore
from ggae.runs.folder import FORMAT, NewerFormat, check_format, read_json, read_result
from ggae.runs.job import Config, Job
from ggae.runs.provenance import changed_code, code_record
from ggae.runs.state import check_finished, how_to_repair

DATA = "data.npz"


def load(run: str | os.PathLike[str], checkpoint: str = "best", trust: Collection[str] = ()) -> Any:
    """The model of a run folder, on the CPU, at its `"best"` or `"final"` checkpoint.

    A node-level model offers `embed(graph)`; a graph-level one `encode(graphs)` and `decode(z)`.
    `trust` names the modules outside ggae that the run may import.
    """
    if checkpoint not in FILES:
        raise InputError(f"checkpoint must be best or final, not {checkpoint!r}.")
    folder = Path(run)
    path = folder / FILES[checkpoint]
    if not path.exists():
        check_finished(folder)
    with _repairable(folder):
        stored = read_checkpoint(path)
    target = _model_target(stored, path)
    _check_trust(target, stored.get("hyper_parameters"), trust, folder)
    kind = model_class({"model": {"_target_": target}})
    _check_code({"_target_": target, "settings": stored.get("hyper_parameters")}, folder)
    try:
        return restore(stored, kind)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged, or the model's code has changed: its weights do not fit."
        ) from error


def check_is_run(folder: Path) -> None:
    if not any((folder / file).exists() for file in FILES.values()):
        check_finished(folder)


def _model_target(stored: Checkpoint, path: Path) -> str:
    """A checkpoint of format 1 has only the model's name, and its run's config has the class."""
    if stored["format"] > 1:
        return str(stored.get("target"))
    if result := read_result(path.parent):
        return result["config"]["model"]["_target_"]
    if (config := path.parent / ".hydra" / "config.yaml").exists():
        return read_yaml(config)["model"]["_target_"]
    if (name := stored.get("model")) not in shipped("model"):
        raise InputError(f"{path} holds the model {name!r}, which is not in conf/model.")
    return shipped("model")[name]


def _check_trust(target: str, settings: Any, trust: Any, folder: Path) -> None:
    trust = list(trust) if isinstance(trust, Collection) and not isinstance(trust, str) else [trust]
    if not all(isinstance(name, str) for name in trust):
        raise InputError('trust takes the names of modules, as in trust=["mine"].')
    layers = {*shipped("encoder").values(), *shipped("decoder").values()}
    outside = {target} - set(shipped("model").values()) | set(targets_in(settings)) - layers
    modules = sorted({name.rpartition(".")[0] for name in outside})
    if missing := [m for m in modules if not any(f"{m}.".startswith(f"{t}.") for t in trust)]:
        if not all(part.isidentifier() for module in missing for part in module.split(".")):
            raise InputError(f"{folder} is damaged: it names {min(outside)!r} as its code.")
        needed = [*trust, *missing]
        raise InputError(
            f"{folder} uses code from outside ggae ({', '.join(sorted(outside))}), and opening it "
            f"would import that. If you trust it, add trust=[{','.join(needed)}], or in Python "
            f"trust={needed}."
        )


def _check_code(trusted: Config, folder: Path) -> None:
    """Edited code may well fit the old weights, and compute something else with them."""
    stored = (read_result(folder) or {}).get("code", {})
    if changed := stored.get("outside") and changed_code(stored, code_record(trusted)):
        warn_once(
            f"The code of {', '.join(sorted(changed))} has changed since {folder} was trained. "
            "Its weights may not mean the same to the new code."
        )


def keeps_data(config: Config) -> bool:
    """Whether a run stores its graphs and their split, or its data set's name finds them again."""
    dataset = config["dataset"]
    is_named = shipped("dataset").get(dataset["name"]) == dataset["_target_"]
    return not is_named or _reads_files(config)


def _reads_files(config: Config) -> bool:
    return "path" in config["dataset"] or "path" in config.get("split", {})


def keep_data(job: Job, data: DataModule) -> None:
    if keeps_data(job.config):
        arrays: Any = pack(data.graphs) | {f"split_{k}": v for k, v in data.split.items()}
        with replacing(job.folder / DATA) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, format=FORMAT, **arrays)


def load_data(folder: Path, model: Autoencoder) -> DataModule:
    """The data and the split that a finished run was trained on."""
    check_finished(folder)
    result = read_json(folder / "result.json")
    config, module = result["config"], model.data_module
    options = data_options(config, module) | {"seed": config["seed"]}
    loader = shipped("dataset").get(config["dataset"]["name"])
    if (folder / DATA).exists() or loader is None or _reads_files(config):
        with _repairable(folder):
            arrays = _read_arrays(folder / DATA)
        split = {k.removeprefix("split_"): v for k, v in arrays.items() if k.startswith("split_")}
        data = module(unpack(arrays), split=split, **options)
    else:
        data = module(imported(loader)(**source_arguments(config)), **options)
    if data.fingerprint != result["data"].get("fingerprint"):
        raise InputError(f"The data differs from what {folder} was trained on.")
    return data


@contextmanager
def _repairable(folder: Path) -> Iterator[None]:
    try:
        yield
    except NewerFormat:
        raise
    except InputError as error:
        raise InputError(f"{error} {how_to_repair(folder)}") from error


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        stored = {"format": int(arrays["format"])}
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged.") from error
    check_format(stored, path)
    return arrays
