"""`evaluate.py`: hand a run to a task, and show what it made."""

import re
from pathlib import Path

from hydra.utils import get_object
from omegaconf import DictConfig

from ggae.commands.terminal import say, show_table
from ggae.errors import InputError
from ggae.runs.compose import resolve
from ggae.runs.logs import set_up_logging
from ggae.runs.settings import valid, valid_arguments
from ggae.runs.sweep import MANIFEST
from ggae.tasks.request import Request


def evaluate_run(config: DictConfig) -> None:
    set_up_logging()
    plain = resolve(config, [])
    run = Path(str(plain["run"])).expanduser()
    if not run.is_dir():
        raise InputError(f"{run} is not a folder. Give run= the folder of a run or of a sweep.")
    is_sweep = (run / MANIFEST).exists() or (
        any(run.glob("*/result.json")) and not (run / "result.json").exists()
    )
    default = "report" if is_sweep else "score"
    settings = plain.get("task", {"_target_": f"ggae.tasks.{default}.{default}"})
    task = get_object(settings.pop("_target_"))
    out = None if plain["out"] is None else Path(str(plain["out"])).expanduser()
    trust = valid("trust", plain["trust"], list[str] | str)
    overwrite = valid("overwrite", plain["overwrite"], bool)
    request = Request(run, out, overwrite, [trust] if isinstance(trust, str) else trust)
    try:
        outcome = task(request, **valid_arguments("task", task, settings))
    except InputError as error:  # a reader names its settings as train.py has them
        own = rf"\bdataset\.(?=({'|'.join(settings) or '$'})\b)"
        raise InputError(re.sub(own, "task.", str(error))) from error
    except OSError as error:
        raise InputError(f"{error.filename or run}: {error.strerror}.") from error
    if outcome.table:
        show_table(outcome.table)
    say(outcome.message)
