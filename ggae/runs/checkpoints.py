"""Checkpoints: one pair of files a job, however many jobs train as the arms of one model."""

import io
import json
import time
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning_utilities.core.apply_func import apply_to_collection
from torch import Tensor

from ggae.atomic import replacing
from ggae.autoencoder import Autoencoder
from ggae.errors import InputError
from ggae.runs.catalogue import is_shipped, targets_in
from ggae.runs.folder import FORMAT, check_format, write_history
from ggae.runs.job import Job
from ggae.seeding import seeded

FILES = {"best": "best.ckpt", "final": "last.ckpt"}
JOB_FILES = "<jobs>"  # the path under which the trainer saves to the jobs' folders
_HEADER = ("format", "model", "target", "hyper_parameters", "pytorch-lightning_version")
_PER_ARM = ("state_dict", "best_state", "optimizer_states")

Checkpoint = dict[str, Any]


def read_checkpoint(path: Path) -> Checkpoint:
    """Tensors and plain values only: nothing in the file is executed."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():  # torch would not notice a flipped bit
                raise ValueError
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing.") from error
    except Exception as error:  # torch has no one error for a file that it cannot read
        raise InputError(f"{path} is damaged, or holds more than weights and settings.") from error
    if isinstance(checkpoint, dict):  # an OrderedDict's attributes could shadow its methods
        checkpoint = dict(dict.items(checkpoint))
    check_format(checkpoint, path)
    if isinstance(checkpoint.get("arms"), str):
        checkpoint["arms"] = json.loads(checkpoint["arms"])
    return checkpoint


def read_own_checkpoint(job: Job, name: str) -> Checkpoint:
    """Building a model imports what its settings name, so they may name only the job's code."""
    checkpoint = read_checkpoint(path := job.folder / FILES[name])
    named = set(targets_in(checkpoint.get("hyper_parameters"))) - set(targets_in(job.config))
    if foreign := [target for target in named if not is_shipped(target)]:
        raise InputError(f"{path} is not this job's: it names {min(foreign)}.")
    return checkpoint


def restore(checkpoint: Checkpoint, model_class: type[Autoencoder]) -> Autoencoder:
    with seeded(0):  # building a model draws from the caller's generators
        model = model_class(**checkpoint["hyper_parameters"])
    model.load_state_dict(checkpoint["state_dict"])
    return model.eval()


def write_checkpoints(
    job: Job, checkpoint: Checkpoint, history: Sequence[Mapping[str, float]], seconds: float
) -> None:
    """`last.ckpt` goes last, so the other files are never older than it."""
    header = {
        "format": FORMAT,
        "model": job.config["model"]["name"],
        "target": job.config["model"]["_target_"],
        "hyper_parameters": dict(checkpoint["hyper_parameters"]),
        "pytorch-lightning_version": lightning.__version__,
    }
    last = checkpoint | header | {"fit_seconds": seconds}
    write_best(job, last)
    write_history(job.folder, history)
    if "arms" in last:  # as JSON, since `weights_only` unpickles a long history slowly
        last["arms"] = json.dumps(last["arms"])
    _write(last, job.folder / FILES["final"])


def write_best(job: Job, last: Checkpoint) -> None:
    header = {key: last[key] for key in _HEADER if key in last}
    # Training may have stopped before any epoch could compete.
    weights = last.get("best_state") or last["state_dict"]
    _write(header | {"state_dict": weights}, job.folder / FILES["best"])


class JobCheckpoints(TorchCheckpointIO):
    """Splits a model into its jobs' folders on saving, and joins them again on loading."""

    def __init__(self, jobs: Sequence[Job], model: Autoencoder, start: float) -> None:
        """`start` is the `time.perf_counter()` from which `fit_seconds` counts."""
        self.jobs, self.model, self._start = jobs, model, start
        self._earlier = [0.0 for _ in jobs]

    def save_checkpoint(
        self, checkpoint: Checkpoint, path: Any, storage_options: Any = None
    ) -> None:
        if Path(path).name != JOB_FILES:  # a user's callback asks for a file of its own
            return super().save_checkpoint(checkpoint, path, storage_options)
        share = (time.perf_counter() - self._start) / len(self.jobs)
        for arm, job in enumerate(self.jobs):
            if arm in self.model.failures:
                continue
            seconds, rows = self._earlier[arm] + share, self.model.history[arm]
            write_checkpoints(job, self._arm(checkpoint, arm), rows, seconds)

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> Checkpoint:
        parts = [read_own_checkpoint(job, "final") for job in self.jobs]
        self._earlier = [part["fit_seconds"] for part in parts]
        joined = {key: _join([part[key] for part in parts]) for key in _PER_ARM}
        return parts[0] | joined | {"arms": [part["arms"][0] for part in parts]}

    def _arm(self, checkpoint: Checkpoint, arm: int) -> Checkpoint:
        if len(self.jobs) == 1:
            return checkpoint

        def cut(tensor: Tensor) -> Tensor:
            return tensor[arm : arm + 1].clone() if tensor.ndim else tensor

        settings = checkpoint["hyper_parameters"]
        return (
            checkpoint
            | {key: apply_to_collection(checkpoint[key], Tensor, cut) for key in _PER_ARM}
            | {"arms": [checkpoint["arms"][arm]]}
            | {"hyper_parameters": settings | {"penalties": [settings["penalties"][arm]]}}
        )


def _join(parts: list[Any]) -> Any:
    first = parts[0]
    if isinstance(first, Tensor):
        return torch.cat(parts) if first.ndim else first
    if isinstance(first, dict):
        return {key: _join([part[key] for part in parts]) for key in first}
    if isinstance(first, list):
        return [_join(list(items)) for items in zip(*parts, strict=True)]
    return first


def _write(checkpoint: Checkpoint, path: Path) -> None:
    content = io.BytesIO()  # writing to a file, torch would hide a full disk behind its own error
    torch.save(checkpoint, content)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())
