"""Tables of text, and the sweep's main one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ggae.report.collect import Sweep
from ggae.report.statistics import interval

HEADLINE = (
    *("best/test_auc", "best/test_ap", "final/kl", "final/probe_f1"),
    *("best/test_f1", "best/test_f1_novel", "best/test_f1_noisy"),
    *("best/test_size_error", "best/probe_score"),
)
ABSENT = "–"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many columns name the row
    note: str = ""


def number(value: float, like: float | None = None) -> str:
    """With the decimals that suit `like`, or the value itself."""
    if math.isnan(value):
        return ABSENT
    size = abs(value if like is None else like)
    return f"{value:.{3 if size < 10 else 2 if size < 100 else 1}f}"


def estimate(values: Sequence[float] | pd.Series) -> str:
    mean, half = interval(values)
    return number(mean) if math.isnan(half) else f"{number(mean)} ± {number(half, like=mean)}"


def label(value: Any) -> str:
    if pd.isna(value):
        return ABSENT
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def groups(runs: pd.DataFrame, keys: Sequence[str]) -> Iterator[tuple[list[str], pd.DataFrame]]:
    """Runs that agree on `keys`, in the order of the sweep, with their labels."""
    if not keys:
        yield [], runs
        return
    for values, part in runs.groupby(list(keys), sort=False, dropna=False):
        yield [label(value) for value in values], part


def shortfall(runs: pd.DataFrame) -> list[str]:
    """The jobs that a mean over `runs` lacks, in words."""
    statuses = runs["status"].tolist()
    return [f"{statuses.count(s)} {s}" for s in ("failed", "missing") if s in statuses]


def metric_table(title: str, metrics: Mapping[str, float]) -> Table:
    return Table(title, ["metric", "value"], [[name, number(v)] for name, v in metrics.items()])


def main_table(sweep: Sweep) -> Table:
    keys = sweep.factors or ["model", "dataset"]
    metrics = [metric for metric in HEADLINE if sweep.has(metric)]
    if "warmup" in keys and sweep.has("final/test_auc"):  # the best epoch may precede the penalty
        metrics.insert(1, "final/test_auc")
    rows = []
    for names, part in groups(sweep.runs, keys):
        seeds = ", ".join([str((part["status"] == "ok").sum()), *shortfall(part)])
        rows.append([*names, seeds, *(estimate(part[metric]) for metric in metrics)])
    has_intervals = any("±" in cell for row in rows for cell in row[len(keys) :])
    how = "mean ± 95% t-interval over seeds" if has_intervals else "one seed, so no intervals"
    return Table(f"Results ({how})", [*keys, "seeds", *metrics], rows, len(keys))
