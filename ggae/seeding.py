"""Seeds for code that draws from the global generators, as PyTorch's and PyG's layers do."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from lightning.pytorch.utilities.seed import isolate_rng


def derived_seed(*entropy: int) -> int:
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def seed_globally(seed: int, device: torch.device) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if device.type == "cpu":  # torch.manual_seed takes as long as a small model's layer
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the CPU's generators inside the block, and restore them after it."""
    with isolate_rng(include_cuda=False):
        seed_globally(seed, torch.device("cpu"))
        yield
