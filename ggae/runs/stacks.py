"""Which jobs train together as one model."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ggae.runs.build import build_data, build_model, model_class, model_settings
from ggae.runs.identity import is_plain, stack_key
from ggae.runs.job import Config, Job

CPU_STACK_BYTES = 200 * 2**20  # a larger stack falls out of the caches and gains nothing
GPU_STACK_BYTES = 4 * 2**30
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


def make_stacks(jobs: Sequence[Job]) -> list[Stack]:
    """Stacks of even size within the memory for one, the largest arms first."""
    alike = defaultdict(list)
    for job in jobs:
        alike[stack_key(job.config)].append(job)
    measured: dict[str, tuple[int, bool]] = {}
    stacks = []
    for members in alike.values():
        config = members[0].config
        key = json.dumps([config["dataset"], config["model"]])
        if key not in measured:
            measured[key] = _measure(config)
        arm_bytes, can_stack = measured[key]
        room = GPU_STACK_BYTES if on_gpu(members[0]) else CPU_STACK_BYTES
        limit = min(max(room // arm_bytes, 1), MAX_ARMS) if can_stack and is_plain(config) else 1
        size = math.ceil(len(members) / math.ceil(len(members) / limit))
        members.sort(key=lambda job: [job.config["divergence"].get(k, 0) for k in ("name", "q")])
        parts = [members[start : start + size] for start in range(0, len(members), size)]
        stacks += [Stack(part, len(part) * arm_bytes) for part in parts]
    return sorted(stacks, key=lambda stack: -stack.memory / len(stack.jobs))


def _measure(config: Config) -> tuple[int, bool]:
    """The bytes of one arm, and whether the model, once built, has only stacked weights."""
    kind, data = model_class(config), build_data(config)
    can_stack = kind.stackable and build_model([config], data).can_stack()
    return kind.memory(data, model_settings(config)), can_stack
