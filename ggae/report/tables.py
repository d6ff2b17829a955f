"""Tables of text, and what their cells are made of."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ggae.metrics import METRICS, describe
from ggae.report.statistics import interval
from ggae.report.sweep import DATA, label

ABSENT = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many columns name the row
    note: str = ""
    name: str = ""  # of its files and its LaTeX label; without one it is only on the page
    bold: frozenset[tuple[int, int]] = frozenset()  # rows and columns


def number(value: float, like: float | None = None) -> str:
    """With the decimals that suit `like`, or the value itself."""
    if math.isnan(value):
        return ABSENT
    size = abs(value if like is None else like)
    return f"{value:z.{3 if size < 10 else 2 if size < 100 else 1}f}"


def estimate(values: Sequence[float] | pd.Series) -> str:
    mean, half = interval(values)
    return number(mean) if math.isnan(half) else f"{number(mean)} ± {number(half, like=mean)}"


def spread(runs: pd.DataFrame, keys: Sequence[str]) -> str:
    """What the estimates are, of runs that agree on `keys`, as the start of a sentence."""
    counts = {part["seed"].nunique() for _, part in groups(runs, keys)}
    if counts == {1}:
        return "One seed, so no intervals"
    return f"Mean ± 95% t-interval over {f'{max(counts)} ' if len(counts) == 1 else ''}seeds"


def groups(runs: pd.DataFrame, keys: Sequence[str]) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """Runs that agree on `keys`, in the order of the sweep, with their labels."""
    if not keys:
        yield [], runs
        return
    for values, part in runs.groupby(list(keys), sort=False, dropna=False):
        yield [label(value) for value in values], part


def by_data_set(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(part for _, part in groups(runs, [DATA]))


def shortfall(runs: pd.DataFrame) -> list[str]:
    """The jobs that a mean over `runs` lacks, in words."""
    statuses = runs["status"].tolist()
    return [f"{statuses.count(s)} {s}" for s in ("failed", "missing") if s in statuses]


def seed_counts(parts: Sequence[pd.DataFrame]) -> list[str] | None:
    """A column that says how many seeds each row has, unless all have the same and lack none."""
    cells = [", ".join([str((p["status"] == "ok").sum()), *shortfall(p)]) for p in parts]
    return None if len(set(cells)) == 1 and cells[0].isdigit() else cells


def metric_table(title: str, metrics: Mapping[str, float]) -> Table:
    """One run's metrics, with a column a checkpoint."""
    checkpoints = list(dict.fromkeys(name.partition("/")[0] for name in metrics))
    stored = [name.partition("/")[2] for name in metrics]
    rows = [
        [
            describe(what).title,
            what,
            *(number(metrics.get(f"{checkpoint}/{what}", math.nan)) for checkpoint in checkpoints),
        ]
        for what in dict.fromkeys([*(what for what in METRICS if what in stored), *stored])
    ]
    return Table(title, ["Metric", "Name", *checkpoints], rows, 2, name="metrics")
