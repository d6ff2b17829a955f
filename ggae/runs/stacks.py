"""Which jobs train together as one model."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ggae.runs.build import build_data, model_class, model_settings
from ggae.runs.job import Job, stack_key

CPU_STACK_BYTES = 200 * 2**20  # a larger stack falls out of the caches and gains nothing
GPU_STACK_BYTES = 4 * 2**30
MAX_ARMS = 64  # each arm holds a W&B run, a lock and a log open


class Stack(NamedTuple):
    jobs: list[Job]
    memory: int


def on_gpu(job: Job) -> bool:
    return job.config["trainer"]["accelerator"] != "cpu"


def make_stacks(jobs: Sequence[Job]) -> list[Stack]:
    """Stacks of even size within the memory for one, the largest arms first."""
    alike = defaultdict(list)
    for job in jobs:
        alike[stack_key(job.config)].append(job)
    needs: dict[str, int] = {}
    stacks = []
    for members in alike.values():
        config, kind = members[0].config, model_class(members[0].config)
        key = json.dumps([config["dataset"], config["model"]])
        if key not in needs:
            needs[key] = kind.memory(build_data(config), model_settings(config))
        room = GPU_STACK_BYTES if on_gpu(members[0]) else CPU_STACK_BYTES
        most = min(max(room // needs[key], 1), MAX_ARMS) if kind.stackable else 1
        size = math.ceil(len(members) / math.ceil(len(members) / most))
        members.sort(key=lambda job: [job.config["divergence"].get(k, 0) for k in ("name", "q")])
        parts = [members[start : start + size] for start in range(0, len(members), size)]
        stacks += [Stack(part, len(part) * needs[key]) for part in parts]
    return sorted(stacks, key=lambda stack: -stack.memory / len(stack.jobs))
