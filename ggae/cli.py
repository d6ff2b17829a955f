"""The entry points: start Hydra, and turn a user's mistake into one message."""

import os
import sys
from collections.abc import Callable

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from ggae.commands.id_arguments import with_quoted_ids
from ggae.errors import InputError
from ggae.runs.catalogue import CONF
from ggae.runs.compose import hydra_message
from ggae.runs.process import tune_process
from ggae.runs.signals import STOPS, Interrupted, handling, interrupt


def train() -> None:
    _main("train", _train)


def evaluate() -> None:
    sys.argv[1:] = map(with_quoted_ids, sys.argv[1:])
    _main("evaluate", _evaluate)


def _train(config: DictConfig) -> None:
    from ggae.commands.train import train_one

    train_one(config)


def _evaluate(config: DictConfig) -> None:
    from ggae.commands.evaluate import evaluate_run

    evaluate_run(config)


def _main(config_name: str, task: Callable[[DictConfig], None]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then lets errors through to here
    tune_process()
    try:
        with handling(STOPS, interrupt):
            hydra.main(str(CONF), config_name, version_base="1.3")(task)()
    except Interrupted as stop:
        print("\n".join(["Interrupted.", *getattr(stop, "__notes__", [])]), file=sys.stderr)
        sys.exit(128 + stop.args[0])
    except (InputError, HydraException, OmegaConfBaseException) as error:
        sys.exit(f"Error: {hydra_message(error)}")
