"""From a config to a data module, a model and a trainer."""

import io
import json
import os
import pickle
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import lightning
import torch
from hydra.utils import get_object
from lightning.pytorch.accelerators import CUDAAccelerator, MPSAccelerator
from lightning.pytorch.callbacks import Callback, EarlyStopping
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ggae.autoencoder import Autoencoder
from ggae.data.graph import Graph, as_graphs
from ggae.data.module import DataModule
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.imports import imported, own_arguments
from ggae.nodes.module import Select
from ggae.runs.catalogue import is_shipped
from ggae.runs.identity import is_plain, processes, splitting_of
from ggae.runs.job import Config
from ggae.runs.settings import valid, valid_arguments, valid_for
from ggae.seeding import seeded

# The keys of a data set's config that its `_target_` does not get, by level.
_NOT_OF_THE_SOURCE = {"node": (), "graph": ("dim", "limit", "max_nodes")}


def is_distributed(config: Config) -> bool:
    return "strategy" in config["trainer"] or processes(config) != 1


def model_class(config: Config) -> type[Autoencoder]:
    kind = imported(target := config["model"]["_target_"])
    if not (isinstance(kind, type) and issubclass(kind, Autoencoder)):
        raise InputError(f"{target} is no model: it must be a subclass of one of ggae's bases.")
    return kind


def model_settings(config: Config) -> dict[str, Any]:
    kind = model_class(config)
    parameters = kind.constructor_parameters()
    if not {"penalties", "seed"} <= parameters.keys():
        raise InputError(
            f"{kind.__name__}.__init__ must take **settings and pass them to its base class."
        )
    given = own_arguments(config["model"])
    if "select" not in parameters:  # the task's setting, which no model needs to know
        given.pop("select", None)
    return valid_for("model", parameters, given)


def selected_metric(config: Config) -> str:
    """The validation metric that chooses `best`."""
    kind = model_class(config)
    if "select" not in config["model"] or "select" in kind.constructor_parameters():
        return kind.select
    choices = Select if kind.data_module.level == "node" else Literal[kind.select]
    return valid("model.select", config["model"]["select"], choices)


def penalty_of(config: Config) -> Penalty:
    given = dict(config["divergence"])
    if "_target_" in given:
        if given["name"] in ("none", "kl", "renyi", "tsallis"):
            raise InputError("divergence._target_ belongs to divergence=custom.")
        shared = {key: given.pop(key) for key in ("name", "c", "warmup") if key in given}
        return Penalty(**shared, function=given)
    return Penalty(**valid_arguments("divergence", Penalty, given))


def build_model(
    configs: Sequence[Config], data: DataModule, stored: Mapping[str, Any] | None = None
) -> Autoencoder:
    """One model with an arm for each config.

    A resumed run passes its `stored` settings, because `for_data` may search and fit at length.
    """
    first, kind = configs[0], model_class(configs[0])
    own = {"penalties": [penalty_of(config) for config in configs], "seed": first["seed"]}
    with seeded(first["seed"]):
        if stored:
            model = kind(**{**stored, **own})
        else:
            model = kind.for_data(data, **model_settings(first), **own)
    model.select = selected_metric(first)
    if not is_shipped(first["model"]["_target_"]):
        _check_reopens(model)
    return model


def _check_reopens(model: Autoencoder) -> None:
    """Find out before training, and not after it, that a checkpoint would not open."""
    name, kept = type(model).__name__, model.hparams
    if lost := sorted(model.constructor_parameters().keys() - kept.keys()):
        raise InputError(
            f"{name} does not store its setting {lost[0]}. "
            "Call self.keep_settings(locals()) in its __init__, after super().__init__."
        )
    torch.save({"settings": dict(kept), "weights": model.state_dict()}, file := io.BytesIO())
    try:
        stored = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"The settings of {name} must be plain values, not NumPy's numbers or other objects."
        ) from error
    try:
        with seeded(model.seed):
            type(model)(**stored["settings"]).load_state_dict(stored["weights"])
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{name} cannot be built again from its settings: {error}") from error


def build_data(config: Config, source: list[Graph] | None = None) -> DataModule:
    """`source` holds graphs from memory, in the place of those that the config names."""
    model = model_class(config)
    module = model.data_module
    options = data_options(config, module)
    data = module(read_source(config) if source is None else source, seed=config["seed"], **options)  # type: ignore[call-arg]
    model.check(data, model_settings(config) | {"penalty": penalty_of(config)})
    return data


def read_source(config: Config) -> list[Graph]:
    return _graphs(config["dataset"]["_target_"], json.dumps(source_arguments(config)))


def data_options(config: Config, module: type[DataModule]) -> dict[str, Any]:
    """The arguments of the data module, but for its graphs and its seed."""
    given = {key: value for key, value in config["dataset"].items() if key in module.options}
    return valid_arguments("dataset", module.__init__, given) | {"splitting": splitting_of(config)}


def source_arguments(config: Config) -> dict[str, Any]:
    others = ("level", "latent_dim", *_NOT_OF_THE_SOURCE[config["dataset"]["level"]])
    return {k: v for k, v in own_arguments(config["dataset"]).items() if k not in others}


def build_trainer(
    config: Config, model: Autoencoder | None = None, folder: Path | None = None, **ours: Any
) -> lightning.Trainer:
    """Without a model, the trainer serves only to check its settings."""
    settings, callbacks = config["trainer"], _callbacks(config)
    has_gpu = settings["accelerator"] != "gpu" or any(
        kind.is_available() for kind in (CUDAAccelerator, MPSAccelerator)
    )
    if not has_gpu:
        raise InputError("This trainer needs a GPU and PyTorch finds none. Use trainer=cpu.")
    # Unless srun started a task for each device, Lightning must not act on SLURM's behalf.
    if not is_distributed(config) or os.environ.get("SLURM_NTASKS", "1") == "1":
        ours["plugins"] = [*ours.get("plugins", []), LightningEnvironment()]
    defaults: dict[str, Any] = {
        "num_sanity_val_steps": 0,
        "log_every_n_steps": 1,
        "default_root_dir": folder,
    }
    if model:
        model.is_watched = not is_plain(config)
        if not any(isinstance(callback, EarlyStopping) for callback in callbacks):
            defaults |= model.trainer_defaults(settings["max_epochs"])
    ours |= {
        "callbacks": [*callbacks, *ours.get("callbacks", [])],
        # What a callback logs reaches the history without a logger, but some insist on one.
        "logger": DummyLogger() if callbacks else False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    try:
        return lightning.Trainer(**defaults | settings, **ours, use_distributed_sampler=False)
    except (MisconfigurationException, AttributeError, ImportError, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error


def _callbacks(config: Config) -> list[Callback]:
    """A `monitor` of null stands for the metric that the model selects on."""
    callbacks = []
    for name, settings in (config.get("callbacks") or {}).items():
        if not isinstance(settings, dict) or "_target_" not in settings:
            raise InputError(f"callbacks.{name} needs a _target_.")
        arguments = {key: value for key, value in settings.items() if key != "_target_"}
        if arguments.get("monitor", "") is None:
            arguments["monitor"] = selected_metric(config)
        try:
            callbacks.append(imported(settings["_target_"])(**arguments))
        except (MisconfigurationException, TypeError) as error:
            raise InputError(f"callbacks.{name}: {error}") from error
        if not isinstance(callbacks[-1], Callback):
            raise InputError(f"callbacks.{name}: {settings['_target_']} is no Lightning Callback.")
    return callbacks


@lru_cache(maxsize=1)
def _graphs(target: str, arguments: str) -> list[Graph]:
    try:
        load = get_object(target)
    except ImportError:
        load = imported(target)  # which says what to do
    return as_graphs(load(**valid_arguments("dataset", load, json.loads(arguments))))
