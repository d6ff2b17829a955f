"""Open a run folder: its model and its data. Nothing that it stores is imported or executed."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ggae.atomic import replacing
from ggae.autoencoder import Autoencoder
from ggae.data.module import DataModule
from ggae.data.packing import pack, unpack
from ggae.errors import InputError
from ggae.runs.build import data_options, source_arguments
from ggae.runs.catalogue import CONF, shipped
from ggae.runs.checkpoints import FILES, read_checkpoint, restore
from ggae.runs.folder import FORMAT, check_format, read_json
from ggae.runs.job import Job

DATA = "data.npz"


def load(run: str | os.PathLike[str], checkpoint: str = "best") -> Any:
    """The model of a run folder, on the CPU, at its `"best"` or `"final"` checkpoint.

    A node-level model offers `embed(graph)`; a graph-level one `encode(graphs)` and `decode(z)`.
    """
    if checkpoint not in FILES:
        raise InputError(f"checkpoint must be best or final, not {checkpoint!r}.")
    folder = Path(run)
    if not any((folder / file).exists() for file in (*FILES.values(), "result.json")):
        what = (
            "a sweep; choose one of its folders" if (folder / "sweep.json").exists() else "no run"
        )
        raise InputError(f"{folder} is {what}.")
    path = folder / FILES[checkpoint]
    stored = read_checkpoint(path)
    if (kind := shipped("model", stored.get("model"))) is None:
        raise InputError(f"{path} holds the model {stored.get('model')!r}, which is not in {CONF}.")
    try:
        return restore(stored, kind)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its weights do not fit its model.") from error


def keep_data(job: Job, data: DataModule) -> None:
    """Store the graphs and their split in the run, unless its data set's name finds them again."""
    dataset = job.config["dataset"]
    loader = shipped("dataset", dataset["name"])
    is_ours = loader and f"{loader.__module__}.{loader.__name__}" == dataset["_target_"]
    if "path" in dataset or not is_ours:
        arrays: Any = pack(data.graphs) | {f"split_{k}": v for k, v in data.split.items()}
        with replacing(job.folder / DATA) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, format=FORMAT, **arrays)


def load_data(folder: Path, model: Autoencoder) -> DataModule:
    """The data and the split that a finished run was trained on."""
    result = read_json(folder / "result.json")
    config, module = result["config"], model.data_module
    options = data_options(config, module) | {"seed": config["seed"]}
    loader = shipped("dataset", config["dataset"]["name"])
    if (folder / DATA).exists() or loader is None or "path" in config["dataset"]:
        arrays = _read_arrays(folder / DATA)
        split = {k.removeprefix("split_"): v for k, v in arrays.items() if k.startswith("split_")}
        data = module(unpack(arrays), split=split, **options)
    else:
        data = module(loader(**source_arguments(config, module)), **options)
    if data.fingerprint != result["data"].get("fingerprint"):
        raise InputError(f"The data differs from what {folder} was trained on.")
    return data


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        stored = {"format": int(arrays["format"])}
    except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged.") from error
    check_format(stored, path)
    return arrays
