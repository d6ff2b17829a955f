"""The entry points: start Hydra, and turn a user's mistake into one message.

Libraries are imported inside functions, once Ctrl-C is taken care of. torch comes only after the
config's own checks, because it takes seconds.
"""

import atexit
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from ggae.atomic import describe_os_error
from ggae.errors import InputError
from ggae.runs.process import tune_process
from ggae.runs.signals import STOPS, Interrupted, handling, interrupt

_STARTED = time.time()


def train() -> None:
    _main("train", _train)


def evaluate() -> None:
    _main("evaluate", _evaluate)


def _train(config: Any) -> None:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    from ggae.runs.compose import resolve_job
    from ggae.runs.job import Job

    hydra = HydraConfig.get()
    runtime: Any = OmegaConf.to_container(hydra.runtime)  # a folder's name is no interpolation
    folder, overrides = Path(runtime["output_dir"]), list(hydra.overrides.task)
    is_alone = hydra.mode == RunMode.RUN  # a sweep reports for its jobs
    with _one_message() if is_alone else nullcontext(), _removed_if_unused(folder):
        job = Job(resolve_job(config, overrides), folder, overrides)
        from ggae.commands.train import train_one

        train_one(job, launcher=None if is_alone else runtime["choices"]["hydra/launcher"])


@contextmanager
def _removed_if_unused(folder: Path) -> Iterator[None]:
    is_new = folder.stat().st_mtime >= _STARTED  # Hydra has just made it
    try:
        yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only if it stayed empty


def _evaluate(config: Any) -> None:
    from ggae.commands.evaluate import evaluate_run

    with _one_message():
        evaluate_run(config)


def _main(config_name: str, task: Callable[[Any], None]) -> None:
    with _one_message(), handling(STOPS, _stop):
        tune_process()
        _run_hydra(config_name, task)
        sys.stdout.flush()


@contextmanager
def _one_message() -> Iterator[None]:
    """Used inside Hydra too, which would add a line of its own to any error of a task."""
    try:
        yield
    except Interrupted as stop:
        for number in STOPS:  # another one, while the libraries clean up, ends it at once
            atexit.register(signal.signal, number, signal.SIG_DFL)
        _leave(_with_notes("Interrupted.", stop), 128 + stop.args[0])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again
        _leave("Error: The output was closed before its end.", 128 + signal.SIGPIPE)
    except OSError as error:
        sys.exit(_with_notes(f"Error: {describe_os_error(error)}", error))
    except InputError as error:
        sys.exit(_with_notes(f"Error: {error}", error))


def _run_hydra(config_name: str, task: Callable[[Any], None]) -> None:
    import hydra

    from ggae.commands.id_arguments import with_quoted_ids
    from ggae.runs.catalogue import CONF
    from ggae.runs.compose import hydras_errors

    if config_name == "evaluate":
        sys.argv[1:] = map(with_quoted_ids, sys.argv[1:])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then lets errors through to here
    with hydras_errors():
        hydra.main(str(CONF), config_name, version_base="1.3")(task)()


def _stop(number: int, frame: FrameType | None) -> None:
    """An exception in the middle of an import may be swallowed, or may abort the process."""
    callers = traceback.walk_stack(frame) if frame else ()
    if any(caller.f_code.co_filename.startswith("<frozen importlib") for caller, _ in callers):
        os.write(2, b"Interrupted.\n")
        os._exit(128 + number)
    interrupt(number)


def _with_notes(message: str, error: BaseException) -> str:
    return "\n".join([message, *getattr(error, "__notes__", [])])


def _leave(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        print(message, file=sys.stderr)
    sys.exit(status)
