"""A sweep as one table with a row a job.

The keys that a sweep varies are of four kinds. Some say what the *problem* is: the data and its
split. Some name the model. The seed repeats a job. All others are *settings*, to choose among.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ggae.runs.job import Job

STUDY = "search.json"  # in the folder of a search

# Columns that name a job for a reader. A method is a model with its named settings, as its arm.
DATA, MODEL, METHOD = "Data set", "Model", "Method"
SELECT = "Validation metric"

_OF_THE_MODEL = ("model", "model.name", "model._target_", "model.select")
_SETTINGS_IN_DATA_SET = ("dataset.dim", "dataset.latent_dim")


def is_problem(key: str) -> bool:
    return key.partition(".")[0] in ("dataset", "split") and key not in _SETTINGS_IN_DATA_SET


def is_setting(key: str) -> bool:
    return not (is_problem(key) or key in (*_OF_THE_MODEL, "seed"))


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: list[Job]  # by the index of `runs`
    runs: pd.DataFrame  # keys, `arm`, `folder`, `status`, `error`, the metrics, the names above
    settings: list[str]  # those that vary; in a grid, `arm` stands for the divergence and q
    is_search: bool
    mixed_code: list[str]  # the user's classes and functions that changed between jobs

    @cached_property
    def ok(self) -> pd.DataFrame:
        return self.runs[self.runs["status"] == "ok"]

    def has(self, metric: str) -> bool:
        return metric in self.runs and bool(self.ok[metric].notna().any())

    def varying(self, *columns: str) -> list[str]:
        return varying(self.runs, columns)

    @property
    def factors(self) -> list[str]:
        """All that tells jobs apart, the seed aside."""
        return [*self.varying(DATA, MODEL), *self.settings]

    @property
    def variants(self) -> list[str]:
        """The settings that make a method of their own. A search chooses among all of its."""
        return [] if self.is_search else [k for k in self.settings if not is_number(self.runs[k])]

    @property
    def tuned(self) -> list[str]:
        """The settings that are chosen for each method."""
        return [key for key in self.settings if key not in self.variants]

    @property
    def validation_metrics(self) -> list[str]:
        return [metric for metric in self.runs[SELECT].unique() if self.has(metric)]

    def swept_numbers(self) -> dict[str, list[str]]:
        """Each number that a grid varies, with the keys that tell its curves apart."""
        methods = self.varying(METHOD)
        found = {x: [*methods, *(key for key in self.tuned if key != x)] for x in self.tuned}
        if "arm" in self.settings and self.runs["q"].nunique() > 1:  # here a curve joins methods
            variants = ["divergence" if key == "arm" else key for key in self.variants]
            found["q"] = [*self.varying(MODEL), *variants, *self.tuned]
        return found


def varying(runs: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if runs[column].nunique(dropna=False) > 1]


def is_number(column: pd.Series) -> bool:
    return pd.api.types.is_any_real_numeric_dtype(column)


def label(value: Any) -> str:
    if pd.isna(value):
        return "–"
    return f"{value:.10g}" if isinstance(value, float) else str(value)
