"""Ctrl-C and SIGTERM as one exception."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

STOPS = (signal.SIGINT, signal.SIGTERM)
_RESEND_SECONDS = 0.05


class Interrupted(BaseException):
    """Not a KeyboardInterrupt, which Lightning would turn into an exit."""


def interrupt(number: int, frame: Any = None) -> None:
    raise Interrupted(number)


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[..., None]) -> Iterator[dict[int, Any]]:
    """Use `handler` inside the block. Yields the handlers that it displaces."""
    if threading.current_thread() is not threading.main_thread():
        numbers = ()  # signals reach only the main thread
    previous = {number: signal.signal(number, handler) for number in numbers}
    usual_hook = sys.unraisablehook

    def send_again(lost: Any) -> None:
        """Python drops an exception that is raised while some object's `__del__` runs."""
        if isinstance(lost.exc_value, Interrupted):
            threading.Timer(_RESEND_SECONDS, os.kill, (os.getpid(), lost.exc_value.args[0])).start()
        else:
            usual_hook(lost)

    try:
        if previous:
            sys.unraisablehook = send_again
        yield previous
    finally:
        if previous:
            sys.unraisablehook = usual_hook
        for number, old in previous.items():
            signal.signal(number, old)


@contextmanager
def postponing_stops() -> Iterator[None]:
    """Ctrl-C and SIGTERM take effect after the block."""
    arrived = []
    try:
        with handling(STOPS, lambda number, frame: arrived.append(number)):
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])
