"""Results on the terminal. Everything is printed as text, never as Rich markup."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import rich.box
import rich.table
from rich.console import Console

from ggae.report.tables import Table
from ggae.runs.compose import override
from ggae.runs.job import Job
from ggae.runs.state import NAMES, State
from ggae.runs.sweep import MANIFEST, read_jobs
from ggae.runs.wandb_files import sync_command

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
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    with console.capture() as drawn:  # Rich would end the process on a closed pipe
        console.print(view)
    say(drawn.get().removesuffix("\n"))
    if len(table.rows) > MAX_ROWS:
        say(f"The report has {len(table.rows) - MAX_ROWS} more rows.")


def show_states(jobs: Sequence[Job], states: Sequence[State]) -> None:
    counts = Counter(state.name for state in states)
    say(f"{len(jobs)} jobs: " + ", ".join(f"{counts[n]} {n}" for n in NAMES if n in counts))
    pairs = sorted(zip(states, jobs, strict=True), key=lambda pair: pair[0].name != "failed")
    lines = [
        f"  {job.name}: {state.name}. {state.cause}".removesuffix(". ")
        for state, job in pairs
        if state.name != "done"
    ]
    say(*lines[:MAX_ROWS], *([f"  and {len(lines) - MAX_ROWS} more"] if lines[MAX_ROWS:] else []))


def show_files(folder: Path) -> None:
    folder = _short(folder)
    say(f"Files: {folder}")
    is_sweep = (folder / MANIFEST).exists() and not (folder / "result.json").exists()
    say(f"Report: {command_on(folder)}{'' if is_sweep else ' task=report'}")
    jobs = read_jobs(folder).values() if is_sweep else []
    if sync := sync_command(folder, [job.folder for job in jobs]):
        say(f"W&B recorded offline. To upload: {sync}")


def resume_note(key: str, folder: Path) -> str:
    words = [word for word in sys.argv[1:] if not word.lstrip("+").startswith(f"{key}=")]
    overrides = [i for i, word in enumerate(words) if "=" in word and not word.startswith("-")]
    place = max(overrides, default=-1) + 1  # Hydra wants overrides side by side
    words.insert(place, override(key, str(_short(folder))))
    return f"To resume: {command('train')} {shlex.join(words)}"


def command_on(folder: Path) -> str:
    """The command that evaluates a run or a sweep."""
    text = str(_short(folder))
    word = override("run", f"./{text}" if text.startswith("~") else text)
    return f"{command('evaluate')} {shlex.quote(word)}"


def command(name: str) -> str:
    """`train` or `evaluate`, in the way that this process was started."""
    script = Path(sys.argv[0])
    if script.suffix != ".py":
        return f"ggae-{name}"
    return f"python {shlex.quote(str(script.with_name(f'{name}.py')))}"


def _short(folder: Path) -> Path:
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
