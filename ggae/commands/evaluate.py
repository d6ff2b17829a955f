"""`evaluate.py`: hand a run to a task, and show what it made."""

import inspect
import re
from pathlib import Path

from omegaconf import DictConfig

from ggae.commands.terminal import say, show_states, show_table
from ggae.errors import InputError
from ggae.imports import imported
from ggae.runs.compose import resolve
from ggae.runs.logs import set_up_logging
from ggae.runs.settings import valid_arguments
from ggae.runs.shape import check_shape
from ggae.runs.slurm import in_queue
from ggae.runs.state import states
from ggae.runs.sweep import MANIFEST, read_jobs
from ggae.tasks.request import Request

_KEYS = {"run": str | int, "out": str | int | None, "overwrite": bool, "trust": list[str] | str}
_KEYS |= {"device": str}


def evaluate_run(config: DictConfig) -> None:
    set_up_logging()
    plain = resolve(config, [])
    check_shape(plain, _KEYS | ({"task._target_": str} if "task" in plain else {}), {})
    run = Path(str(plain["run"])).expanduser()
    if not run.is_dir():
        raise InputError(f"{run} is not a folder. Give run= the folder of a run or of a sweep.")
    is_sweep = (run / MANIFEST).exists() or (
        any(run.glob("*/result.json")) and not (run / "result.json").exists()
    )
    if is_sweep and _show_progress(run) and not ("task" in plain or plain["out"]):
        say("For a report of what is done so far, add task=report.")
        return
    default = "report" if is_sweep else "score"
    settings = plain.get("task", {"_target_": f"ggae.tasks.{default}.{default}"})
    task = imported(settings.pop("_target_"))
    try:
        inspect.signature(task).bind(None, **settings)
    except TypeError as error:
        raise InputError(f"task: {error}.") from error
    out = None if plain["out"] is None else Path(str(plain["out"])).expanduser()
    trust = [plain["trust"]] if isinstance(plain["trust"], str) else plain["trust"]
    request = Request(run, out, plain["overwrite"], trust, plain["device"])
    try:
        outcome = task(request, **valid_arguments("task", task, settings))
    except InputError as error:  # a reader names its settings as train.py has them
        own = rf"\bdataset\.(?=({'|'.join(settings) or '$'})\b)"
        raise InputError(re.sub(own, "task.", str(error))) from error
    if outcome.table:
        show_table(outcome.table)
    say(outcome.message)


def _show_progress(sweep: Path) -> bool:
    """Say which jobs are not done. Returns whether SLURM is still at work on any of those."""
    jobs = list(read_jobs(sweep).values())
    found = states(sweep, jobs)
    left = [job for job, state in zip(jobs, found, strict=True) if state.name != "done"]
    if left:
        show_states(jobs, found)
    return bool(left and in_queue(sweep, left))
