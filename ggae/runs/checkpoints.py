"""Checkpoints: one pair of files a job, however many jobs train as the arms of one model."""

import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import CheckpointIO
from lightning_utilities.core.apply_func import apply_to_collection
from torch import Tensor

from ggae.atomic import replacing
from ggae.autoencoder import Autoencoder
from ggae.errors import InputError
from ggae.runs.folder import FORMAT, check_format, write_history
from ggae.runs.job import Job

FILES = {"best": "best.ckpt", "final": "last.ckpt"}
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
    check_format(checkpoint, path)
    return checkpoint


def restore(checkpoint: Checkpoint, model_class: type[Autoencoder]) -> Autoencoder:
    model = model_class(**checkpoint["hyper_parameters"])
    model.load_state_dict(checkpoint["state_dict"])
    return model.eval()


class JobCheckpoints(CheckpointIO):
    """Splits a model into its jobs' folders on saving, and joins them again on loading."""

    def __init__(self, jobs: Sequence[Job], model: Autoencoder) -> None:
        self.jobs, self.model = jobs, model
        self._earlier = [0.0 for _ in jobs]
        self._start = time.perf_counter()

    def save_checkpoint(
        self, checkpoint: Checkpoint, path: Any, storage_options: Any = None
    ) -> None:
        share = (time.perf_counter() - self._start) / len(self.jobs)
        for arm, job in enumerate(self.jobs):
            if arm in self.model.failures:
                continue
            last = self._arm(checkpoint, arm) | {
                "format": FORMAT,
                "model": job.config["model"]["name"],
                "fit_seconds": self._earlier[arm] + share,
            }
            if last["best_state"]:
                kept = ("format", "model", "hyper_parameters", "pytorch-lightning_version")
                best = {key: last[key] for key in kept} | {"state_dict": last["best_state"]}
                _write(best, job.folder / FILES["best"])
            write_history(job.folder, self.model.history[arm])
            _write(last, job.folder / FILES["final"])

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> Checkpoint:
        parts = [read_checkpoint(job.folder / FILES["final"]) for job in self.jobs]
        self._earlier = [part["fit_seconds"] for part in parts]
        joined = {key: _join([part[key] for part in parts]) for key in _PER_ARM}
        return parts[0] | joined | {"arms": [part["arms"][0] for part in parts]}

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink()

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
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(checkpoint, file)
