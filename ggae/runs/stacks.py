"""Which jobs train together as one model."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import joblib
import torch

from ggae.runs.build import build_data, build_model, model_class, model_settings
from ggae.runs.identity import is_plain, stack_key
from ggae.runs.job import Config, Job

CPU_STACK_BYTES = 200 * 2**20  # a larger stack falls out of the caches and gains nothing
GPU_STACK_BYTES = 4 * 2**30
MIN_SPLIT_BYTES = 16 * 2**20  # a smaller stack's time is mostly that of any stack
MAX_ARMS = 64  # each arm holds a W&B run, a lock and a log open


class Stack(NamedTuple):
    jobs: list[Job]
    memory: int


def on_gpu(job: Job) -> bool:
    return job.config["trainer"]["accelerator"] != "cpu"


def named_gpu(job: Job) -> int | None:
    """The 1 of `trainer.devices=[1]`."""
    devices = job.config["trainer"]["devices"]
    return devices[0] if on_gpu(job) and isinstance(devices, list) and devices else None


def count_workers(jobs: Sequence[Job]) -> int:
    """How many stacks this machine can train side by side."""
    return max(torch.cuda.device_count(), 1) if any(map(on_gpu, jobs)) else joblib.cpu_count()


def make_stacks(jobs: Sequence[Job], workers: int = 1) -> list[Stack]:
    """Stacks within the memory for one, the largest first, and as many for each worker."""
    alike = defaultdict(list)
    for job in jobs:
        alike[stack_key(job.config)].append(job)
    measured: dict[str, tuple[int, bool]] = {}
    groups = []
    for members in alike.values():
        config = members[0].config
        key = json.dumps([config["dataset"], config["model"]])
        if key not in measured:
            measured[key] = _measure(config)
        arm_bytes, can_stack = measured[key]
        room = GPU_STACK_BYTES if on_gpu(members[0]) else CPU_STACK_BYTES
        limit = min(max(room // arm_bytes, 1), MAX_ARMS) if can_stack and is_plain(config) else 1
        members.sort(key=lambda job: [job.config["divergence"].get(k, 0) for k in ("name", "q")])
        groups.append(_Group(members, arm_bytes, math.ceil(len(members) / limit)))
    for _ in range(-sum(group.parts for group in groups) % workers):
        if splittable := [group for group in groups if group.gains_by_splitting]:
            max(splittable, key=lambda group: group.stack_bytes).parts += 1
    return sorted((s for group in groups for s in group.stacks()), key=lambda s: -s.memory)


@dataclass
class _Group:
    """Jobs that could be one stack, and the number of stacks that they will be."""

    jobs: list[Job]
    arm_bytes: int
    parts: int

    @property
    def stack_bytes(self) -> int:
        return math.ceil(len(self.jobs) / self.parts) * self.arm_bytes

    @property
    def gains_by_splitting(self) -> bool:
        return self.parts < len(self.jobs) and self.stack_bytes > MIN_SPLIT_BYTES

    def stacks(self) -> list[Stack]:
        cuts = [len(self.jobs) * part // self.parts for part in range(self.parts + 1)]
        return [Stack(self.jobs[a:b], (b - a) * self.arm_bytes) for a, b in pairwise(cuts)]


def _measure(config: Config) -> tuple[int, bool]:
    """The bytes of one arm, and whether the model, once built, has only stacked weights."""
    kind, data = model_class(config), build_data(config)
    can_stack = kind.stackable and build_model([config], data).can_stack()
    return kind.memory(data, model_settings(config)), can_stack
