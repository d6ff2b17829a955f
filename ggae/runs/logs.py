"""Our messages go to the terminal and to each job's `train.log`; libraries stay quiet."""

import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ggae.progress import console

_NOISE = (
    r".*LeafSpec",
    r".*srun.*not used",
    r".*does not have many workers",
    r"GPU available but",
    r".*returned `?None",
)


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno >= logging.WARNING else None
        console.print(
            record.getMessage(), style=style, markup=False, highlight=False, soft_wrap=True
        )


class _LogFile(logging.FileHandler):
    """On a full disk it stays quiet: the job's other files report that."""

    def handleError(self, record: logging.LogRecord) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)

    def close(self) -> None:
        with suppress(OSError):
            super().close()


_TERMINAL = _Terminal(logging.INFO)


def set_up_logging() -> None:
    ours = logging.getLogger("ggae")
    ours.setLevel(logging.DEBUG)
    ours.propagate = False
    ours.addHandler(_TERMINAL)
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in _NOISE:
        warnings.filterwarnings("ignore", message)


@contextmanager
def logging_to(folders: Sequence[Path]) -> Iterator[None]:
    ours = logging.getLogger("ggae")
    with ExitStack() as stack:
        for folder in folders:
            handler = _LogFile(folder / "train.log", encoding="utf-8")
            handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
            ours.addHandler(handler)
            stack.callback(handler.close)
            stack.callback(ours.removeHandler, handler)
        yield
