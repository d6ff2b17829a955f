"""From a config to a data module, a model and a trainer, with every check before training."""

import json
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import lightning
import pydantic
from hydra.utils import get_object
from lightning.pytorch.accelerators import CUDAAccelerator, MPSAccelerator
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ggae.autoencoder import Autoencoder
from ggae.data.graph import Graph
from ggae.data.module import DataModule
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.runs.job import Config
from ggae.runs.settings import valid, valid_arguments

_TAKES = {"node": "one graph", "graph": "a collection of graphs"}
_MODES = ("auto", "online", "offline", "disabled")


def check(config: Config) -> None:
    """Refuse settings that are wrong whatever the data."""
    valid("q", config["q"], pydantic.PositiveFloat)
    valid("c", config["c"], pydantic.NonNegativeFloat)
    valid("warmup", config["warmup"], float)
    valid("prepare", config["prepare"], bool)
    if valid("seed", config["seed"], pydantic.NonNegativeInt) >= 2**32:
        raise InputError("seed must be below 2³².")
    valid("trainer.max_epochs", config["trainer"]["max_epochs"], pydantic.PositiveInt)
    if config["logger"].get("mode", "auto") not in _MODES:
        raise InputError(f"logger.mode must be one of {', '.join(_MODES)}.")
    Penalty(**config["divergence"])
    model_settings(config)
    needs, has = model_class(config).data_module.level, config["dataset"]["level"]
    if needs != has:
        raise InputError(
            f"model={config['model']['name']} takes {_TAKES[needs]}, and "
            f"dataset={config['dataset']['name']} is {_TAKES[has]}."
        )
    if needs == "node" and is_distributed(config):
        raise InputError("A node-level model trains on the whole graph at once: use one device.")


def is_distributed(config: Config) -> bool:
    trainer = config["trainer"]
    devices = trainer["devices"]
    return "strategy" in trainer or (len(devices) if isinstance(devices, list) else devices) != 1


def model_class(config: Config) -> type[Autoencoder]:
    return _imported(config["model"]["_target_"])


def model_settings(config: Config) -> dict[str, Any]:
    given = {k: v for k, v in config["model"].items() if k not in ("name", "_target_")}
    return valid_arguments("model", model_class(config).__init__, given)


def build_model(configs: Sequence[Config], data: DataModule) -> Autoencoder:
    """One model with an arm for each config."""
    penalties = [Penalty(**config["divergence"]) for config in configs]
    first = configs[0]
    settings = model_settings(first) | {"penalties": penalties, "seed": first["seed"]}
    return model_class(first).for_data(data, **settings)


def build_data(config: Config) -> DataModule:
    model = model_class(config)
    module = model.data_module
    options = valid_arguments("dataset", module.__init__, data_options(config, module))
    source = {"_target_": config["dataset"]["_target_"], **source_arguments(config, module)}
    data = module(_graphs(json.dumps(source)), seed=config["seed"], **options)  # type: ignore[call-arg]
    model.check(data, model_settings(config) | {"penalty": Penalty(**config["divergence"])})
    return data


def data_options(config: Config, module: type[DataModule]) -> dict[str, Any]:
    return {key: value for key, value in config["dataset"].items() if key in module.options}


def source_arguments(config: Config, module: type[DataModule]) -> dict[str, Any]:
    others = ("name", "level", "latent_dim", "_target_", *module.options)
    return {key: value for key, value in config["dataset"].items() if key not in others}


def build_trainer(config: Config, **ours: Any) -> lightning.Trainer:
    settings = config["trainer"]
    has_gpu = settings["accelerator"] != "gpu" or any(
        kind.is_available() for kind in (CUDAAccelerator, MPSAccelerator)
    )
    if not has_gpu:
        raise InputError("This trainer needs a GPU and PyTorch finds none. Use trainer=cpu.")
    # Unless srun started a task for each device, Lightning must not act on SLURM's behalf.
    if not is_distributed(config) or os.environ.get("SLURM_NTASKS", "1") == "1":
        ours["plugins"] = [*ours.get("plugins", []), LightningEnvironment()]
    ours |= {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    try:
        return lightning.Trainer(**settings, **ours, use_distributed_sampler=False)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error


@lru_cache(maxsize=1)
def _graphs(source: str) -> Any:
    arguments = json.loads(source)
    load = _imported(arguments.pop("_target_"))
    graphs = load(**valid_arguments("dataset", load, arguments))
    return [graphs] if isinstance(graphs, Graph) else graphs


@lru_cache
def _imported(target: str) -> Any:
    return get_object(target)
