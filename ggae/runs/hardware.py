"""What this machine can give to a sweep's workers: memory, and GPUs that work."""

import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_FIRST_DRIVER = {"11": 450, "12": 525, "13": 580}  # by CUDA's major version
_RUN_A_KERNEL = """
import sys, torch
for index in sys.argv[1:]:
    try:
        (torch.ones(1, device=f"cuda:{index}") + 1).item()
    except Exception as error:
        print(f"GPU {index} cannot run a kernel: {str(error).strip()}".splitlines()[0])
        sys.exit(1)
"""


def free_memory() -> int:
    """In bytes. SLURM and containers set a limit of which the host's figures know nothing."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    """Under the limit of this process's group and of each above it. Cached files take none."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if "memory" in controllers.split(","):  # version 1
            root, limit, used = CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"
        elif not controllers:
            root, limit, used = CGROUPS, "memory.max", "anon"
        else:
            continue
        own = Path(path.lstrip("/"))
        for group in (root / part for part in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group in a container, or the word "max"
                counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield int((group / limit).read_text()) - int(counts.get(used, 0))


def gpu_fault(indices: Collection[int]) -> str | None:
    """Why one of these GPUs cannot run a kernel. Counting them succeeds even then.

    Another process finds out, because this one would keep a hold on each GPU that it tried.
    """
    command = [sys.executable, "-c", _RUN_A_KERNEL, *map(str, sorted(indices))]
    trial = subprocess.run(command, capture_output=True, text=True)
    if not trial.returncode:
        return None
    return f"{trial.stdout.strip() or 'A GPU cannot run a kernel.'}\n{build_needs()}"


def build_needs() -> str:
    import torch

    if not (cuda := torch.version.cuda):
        return f"PyTorch {torch.__version__} is built without CUDA."
    first = _FIRST_DRIVER.get(cuda.partition(".")[0])
    driver = f"NVIDIA's driver {first} or later" if first else "a driver for that version"
    return (
        f"PyTorch {torch.__version__} is built for CUDA {cuda}, which needs {driver}. "
        "For an older driver or card, install a build for an older CUDA."
    )
