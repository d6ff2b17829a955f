"""Progress bars, drawn only on a terminal or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

console = Console(stderr=True)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield `update(completed, note="")`."""
    with Progress(
        escape(title),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "{task.description}",
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=console.quiet or not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda completed, note="": bar.update(task, completed=completed, description=note)
