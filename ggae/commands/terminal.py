"""Results on the terminal. Everything is printed as text, never as Rich markup."""

import shlex
import sys
from pathlib import Path

import rich.box
import rich.table
from rich.console import Console

from ggae.report.tables import Table
from ggae.runs.tracking import sync_command

MAX_ROWS = 60


def say(*lines: str) -> None:
    print("\n".join(lines), flush=True)


def show_table(table: Table) -> None:
    if not table.rows:
        return
    view = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(table.header):
        view.add_column(name, justify="left" if index < table.labels else "right", overflow="fold")
    for row in table.rows[:MAX_ROWS]:
        view.add_row(*row)
    say(table.title)
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(view)
    if len(table.rows) > MAX_ROWS:
        say(f"The report has {len(table.rows) - MAX_ROWS} more rows.")


def show_files(folder: Path) -> None:
    folder = _short(folder)
    say(f"Files: {folder}")
    if (folder / "sweep.json").exists():
        say(f"Report: {_command('evaluate')} {shlex.quote(_override('run', folder))}")
    if command := sync_command(folder):
        say(f"W&B recorded offline. To upload: {command}")


def resume_note(key: str, folder: Path) -> str:
    arguments = [argument for argument in sys.argv[1:] if not argument.startswith(f"{key}=")]
    last = max((i + 1 for i, argument in enumerate(arguments) if "=" in argument), default=0)
    arguments.insert(last, _override(key, _short(folder)))  # Hydra wants overrides side by side
    return f"To resume: {_command('train')} {shlex.join(arguments)}"


def _command(name: str) -> str:
    script = Path(sys.argv[0])
    if script.suffix != ".py":
        return f"ggae-{name}"
    return f"python {shlex.quote(str(script.with_name(f'{name}.py')))}"


def _override(key: str, folder: Path) -> str:
    text = str(folder)
    is_plain = text.isascii() and all(letter.isalnum() or letter in "/._-" for letter in text)
    return f"{key}={text}" if is_plain else f'{key}="{text}"'


def _short(folder: Path) -> Path:
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
