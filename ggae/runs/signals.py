"""Ctrl-C and SIGTERM as one exception."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

STOPS = (signal.SIGINT, signal.SIGTERM)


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
    try:
        yield previous
    finally:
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
