"""Which settings are best on validation data. Nothing here reads another metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ggae.metrics import merit
from ggae.report.sweep import DATA, MODEL, SELECT, Sweep, label, varying
from ggae.report.tables import by_data_set, groups


@dataclass(frozen=True)
class Choice:
    """The best settings of one model, or of one method, on one data set."""

    runs: pd.DataFrame  # those that have these settings, a row a seed
    settings: dict[str, str]  # the keys that were chosen, with their values
    among: int  # how many settings competed

    def __getitem__(self, column: str) -> str:
        return self.runs[column].iloc[0]

    @property
    def words(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings.items())


def choose(sweep: Sweep, of: str = MODEL) -> list[Choice]:
    """A choice for each data set and each model, or method, that has a validation score."""
    keys = [part for key in sweep.settings for part in _command_line_keys(key)]
    choices = []
    for _, runs in groups(by_data_set(sweep.runs), [DATA, of]):
        if (metric := runs[SELECT].iloc[0]) not in runs:
            continue
        open_keys = varying(runs, keys)
        candidates = [part for _, part in groups(runs, open_keys) if part[metric].notna().any()]
        if candidates:
            scores = [part.groupby("seed")[metric].mean() for part in candidates]
            best = candidates[best_of([merit(metric, by_seed) for by_seed in scores])]
            values = best[open_keys].iloc[:1].dropna(axis=1)
            settings = {key: label(values[key].iloc[0]) for key in values}
            choices.append(Choice(best, settings, len(candidates)))
    return choices


def best_of(scores: Sequence[pd.Series]) -> int:
    """Which has the highest mean, of series by seed that hold NaN for a job without a score.

    Seeds differ in how hard their split is, so no candidate may win by lacking one: those with the
    fewest gaps compete, on the seeds that they share. The first wins a tie.
    """
    fewest = min(series.isna().sum() for series in scores)
    rivals = {k: series for k, series in enumerate(scores) if series.isna().sum() == fewest}
    by_seed = pd.DataFrame(rivals)
    shared = by_seed.dropna()
    return int((shared if len(shared) else by_seed).mean().idxmax())


def chosen_runs(choices: Sequence[Choice], sweep: Sweep) -> pd.DataFrame:
    """The runs of all choices, in the order of the sweep."""
    return sweep.runs.loc[sorted(index for choice in choices for index in choice.runs.index)]


def arguments(choice: Choice, sweep: Sweep) -> list[str]:
    """The words after `train.py` that run a choice again, with its seeds."""
    overrides = sweep.jobs[choice.runs.index[0]].overrides
    kept = [word for word in overrides if not word.lstrip("+").startswith(("seed=", "hydra"))]
    seeds = list(map(label, choice.runs["seed"].unique()))
    return [*(["-m"] if len(seeds) > 1 else []), *kept, f"seed={','.join(seeds)}"]


def _command_line_keys(key: str) -> tuple[str, ...]:
    return ("divergence", "q") if key == "arm" else (key,)
