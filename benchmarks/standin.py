"""The tests' W&B server on loopback, for the benchmarks that log online."""

import os
import runpy
from pathlib import Path
from typing import Any


def logged_in_to_a_standin(latency: float = 0.0) -> Any:
    """Start it, and point this process and its children at it, away from any real account."""
    server_file = Path(__file__).parents[1] / "tests" / "runs" / "wandb_server.py"
    server = runpy.run_path(str(server_file))["WandbServer"](latency)
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        del os.environ[name]
    os.environ.update(WANDB_BASE_URL=server.url, WANDB_API_KEY="5" * 40, WANDB_MODE="online")
    return server
