"""Refuse settings that are wrong whatever the data."""

import inspect
import logging
from bisect import bisect
from collections.abc import Sequence

import torch

from ggae.data.module import DataModule
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.graphs.module import GraphModel
from ggae.imports import imported
from ggae.nodes.module import NEEDS_ONE_DEVICE
from ggae.runs.build import is_distributed, model_class, model_settings, penalty_of, selected_metric
from ggae.runs.hardware import free_memory, gpu_fault
from ggae.runs.identity import splitting_of
from ggae.runs.job import COPIED, Config, Job
from ggae.runs.stacks import named_gpu, on_gpu

log = logging.getLogger(__name__)

_TAKES = {"node": "one graph", "graph": "a collection of graphs"}
_TOP_LEVEL = {"model", "dataset", "split", "divergence", "trainer", "logger", "callbacks", "seed"}
_TOP_LEVEL |= {"arm", "ablation", "prepare", *COPIED}


def check_all(configs: Sequence[Config]) -> None:
    """The jobs of one command. In a sweep, an encoder may be meant for some of its models."""
    for config in configs:
        check(config)
    for key in sorted({key for config in configs for key in config} - _TOP_LEVEL):
        log.warning(
            "%s is no setting, and has no effect unless another key refers to it. Your own classes "
            "get keys such as +encoder.%s or +model.%s.",
            *[key] * 3,
        )
    for target in {c["divergence"]["_target_"] for c in configs if _misses_q(c["divergence"])}:
        log.warning("%s keeps its own q. To pass ours, add '+divergence.q=${q}'.", target)
    for part in ("encoder", "decoder"):
        if any(part in c for c in configs) and not any(part in c["model"] for c in configs):
            raise InputError(f"{part} belongs to model=gae; this model has its own.")


def check(config: Config) -> None:
    if config["seed"] >= 2**32:
        raise InputError("seed must be below 2³².")
    if (penalty := penalty_of(config)).function:
        _try_divergence(penalty, penalty.function["_target_"])
    model_settings(config)
    selected_metric(config)
    splitting_of(config)
    needs, has = model_class(config).data_module.level, config["dataset"]["level"]
    if needs != has:
        raise InputError(
            f"model={config['model']['name']} takes {_TAKES[needs]}, and "
            f"dataset={config['dataset']['name']} is {_TAKES[has]}."
        )
    if needs == "node" and is_distributed(config) and not config["model"].get("batch_size"):
        raise InputError(NEEDS_ONE_DEVICE)


def _misses_q(divergence: Config) -> bool:
    if "_target_" not in divergence or "q" in divergence:
        return False
    return "q" in inspect.signature(imported(divergence["_target_"])).parameters


def check_gpus(jobs: Sequence[Job]) -> None:
    """Those that a sweep on this machine would use."""
    named = {named_gpu(job) for job in jobs if on_gpu(job)}
    used = {index for index in range(torch.cuda.device_count()) if named & {index, None}}
    if used and (fault := gpu_fault(used)):
        raise InputError(fault)


def check_memory(config: Config, data: DataModule) -> None:
    """Where the job will train, since a cluster's nodes have other memory than its login node."""
    kind, settings = model_class(config), model_settings(config)
    largest = max(graph.num_nodes for graph in data.graphs)
    if not issubclass(kind, GraphModel) or not kind.graph_memory(largest, settings):
        return
    is_cuda = config["trainer"]["accelerator"] != "cpu" and torch.cuda.is_available()
    room = torch.cuda.mem_get_info()[0] if is_cuda else free_memory()
    limit = bisect(range(1, largest + 1), room, key=lambda n: kind.graph_memory(n, settings))
    if limit < largest:
        raise InputError(
            f"The largest graph has {largest:,} nodes. In the {room / 2**30:.0f} GiB that are free,"
            f" model={config['model']['name']} at these settings takes at most {limit:,}. Keep the "
            f"others with +dataset.max_nodes={limit}, or make the model smaller."
        )


def _try_divergence(penalty: Penalty, target: str) -> None:
    mu = torch.linspace(-1, 1, 24).view(2, 3, 4)
    try:
        value = penalty(mu, mu / 2)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"divergence: {target}(mu, log_sigma, …) failed: {error}") from error
    if getattr(value, "shape", None) != (2, 3):
        raise InputError(f"divergence: {target} must take shape (..., d) to shape (...).")
