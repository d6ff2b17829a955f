"""From a sweep's folders to its table, with names for its problems, models and methods."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ggae.errors import InputError
from ggae.metrics import title, validation_metric
from ggae.report.names import arm_name, data_set_name, model_name, variant_name
from ggae.report.sweep import (
    DATA,
    METHOD,
    MODEL,
    SELECT,
    STUDY,
    Sweep,
    is_problem,
    is_setting,
    label,
)
from ggae.runs.catalogue import read_yaml
from ggae.runs.folder import read_result
from ggae.runs.identity import DataKey, identity
from ggae.runs.job import Job, setting, varied
from ggae.runs.sweep import read_jobs

_ALWAYS = ("model", "dataset", "divergence", "q", "c", "warmup", "seed")
_PLACE = ("trainer", "trainer.accelerator", "trainer.devices")

Result = dict[str, Any]


def collect(folder: Path) -> Sweep:
    jobs, results = _jobs_and_results(folder)
    keys = [key for key in varied(jobs) if key not in (*_ALWAYS, "arm")]
    if "trainer" in keys:  # of all that a trainer's file sets, only this changes a result
        keys = list(dict.fromkeys([*keys, "trainer.precision"]))
    runs = pd.DataFrame([_row(job, keys, r) for job, r in zip(jobs, results, strict=True)])
    runs[DATA] = _problem_names(runs, jobs, results, list(filter(is_problem, keys)))
    runs[MODEL] = [model_name(job.config["model"]) for job in jobs]
    runs[SELECT] = [validation_metric(job.config) for job in jobs]
    targets = pd.Series([job.config["model"]["_target_"] for job in jobs])
    runs[MODEL] = _told_apart(runs[MODEL], targets, str)
    runs[MODEL] = _told_apart(runs[MODEL], runs[SELECT], lambda metric: f"by {title(metric)}")
    is_search = (folder / STUDY).exists()
    settings = _settings(runs, keys, ["divergence", "q"] if is_search else ["arm"])
    # Whatever else sets two jobs of one seed apart, such as an edited split, they are not seeds.
    versions = runs.groupby([DATA, MODEL, *settings, "seed"], dropna=False).cumcount() + 1
    runs[DATA] = _told_apart(runs[DATA], versions, "version {}".format)
    sweep = Sweep(folder, jobs, runs, settings, is_search, _mixed_code(results))
    runs[METHOD] = _method_names(runs, sweep.variants)
    if "final/kl" in runs and "arm" in settings and (is_kl := runs["divergence"] == "kl").any():
        alike = [runs[key] for key in (DATA, MODEL, *settings) if key != "arm"]
        base = runs["final/kl"].where(is_kl).groupby(alike, dropna=False).transform("mean")
        runs["kl_ratio"] = runs["final/kl"] / base.where(base > 0)
    return sweep


def _jobs_and_results(folder: Path) -> tuple[list[Job], list[Result]]:
    """Jobs come from `sweep.json`, and from any other run folder inside that repeats none."""
    jobs = list(read_jobs(folder).values())
    results = [read_result(job.folder) or {} for job in jobs]
    listed = {job.folder for job in jobs}
    if others := sorted({file.parent for file in folder.glob("*/result.json")} - listed):
        seen = {_identity(result) for result in results if result}
        found = {path: result for path in others if (result := read_result(path))}
        for path, result in sorted(found.items(), key=lambda item: item[1]["status"] != "ok"):
            if _identity(result) not in seen:
                seen.add(_identity(result))
                words = path / ".hydra" / "overrides.yaml"
                overrides = list(map(str, read_yaml(words))) if words.exists() else []
                jobs.append(Job(result["config"], path, overrides))
                results.append(result)
    if not jobs:
        raise InputError(f"{folder} holds no runs.")
    return jobs, results


def _identity(result: Result) -> str:
    return identity(result["config"], DataKey(result["data"].get("fingerprint", ""), ""))


def _settings(runs: pd.DataFrame, keys: list[str], divergence: list[str]) -> list[str]:
    """Not those that differ only because each model, data set or ablation has its own value."""
    own = [key for key in keys if is_setting(key) and key not in _PLACE]
    penalty = [*divergence, "c", "warmup"]
    alike = runs.groupby([DATA, MODEL])
    settings = [key for key in own if alike[key].nunique(dropna=False).max() > 1]
    alike = runs.groupby([DATA, MODEL, *{"ablation"}.intersection(keys)], dropna=False)
    return settings + [key for key in penalty if alike[key].nunique().max() > 1]


def _mixed_code(results: list[Result]) -> list[str]:
    hashes = defaultdict(set)
    for result in results:
        for target, record in result.get("code", {}).get("outside", {}).items():
            hashes[target].add(record["sha256"])
    return [target for target, found in hashes.items() if len(found) > 1]


def _row(job: Job, keys: list[str], result: Result) -> dict[str, Any]:
    row = {key: setting(job, key) for key in (*_ALWAYS, *keys)}
    result = result or {"status": "missing", "error": None, "fit_seconds": None, "metrics": {}}
    row |= {"arm": arm_name(row["divergence"], row["q"]), "folder": job.folder.name}
    return (
        row | {key: result[key] for key in ("status", "error", "fit_seconds")} | result["metrics"]
    )


def _problem_names(
    runs: pd.DataFrame, jobs: list[Job], results: list[Result], keys: list[str]
) -> pd.Series:
    """Runs on two splits, on two files of one name or on two versions of a file are not seeds."""
    names = pd.Series([data_set_name(job.config["dataset"]) for job in jobs])
    contents = pd.Series([result.get("data", {}).get("fingerprint") for result in results])
    for key in keys:
        if key == "dataset.path":  # however it is spelt, a file with the same content is the same
            is_ambiguous = contents.groupby(names).transform("nunique") > 1
            names = _told_apart(names, runs[key].where(is_ambiguous), str)
        else:
            names = _told_apart(names, runs[key], partial(_assignment, key))
    contents = contents.groupby(names).ffill().groupby(names).bfill()  # of jobs without a result
    return _told_apart(names, contents, lambda content: f"version {content[:6]}")


def _assignment(key: str, value: Any) -> str:
    return f"{key}={label(value)}"


def _method_names(runs: pd.DataFrame, variants: list[str]) -> pd.Series:
    names = runs[MODEL]
    for key in variants:
        names = _told_apart(names, runs[key], partial(variant_name, key))
    if variants and runs[MODEL].nunique() == 1:
        return names.str.removeprefix(f"{runs[MODEL].iloc[0]}, ")
    return names


def _told_apart(names: pd.Series, values: pd.Series, word: Callable[[Any], str]) -> pd.Series:
    """`names`, with a word on the value added wherever one name has several values."""
    is_shared = (values.groupby(names).transform("nunique", dropna=False) > 1) & values.notna()
    rows = zip(names, values, is_shared, strict=True)
    return pd.Series([f"{name}, {word(value)}" if add else name for name, value, add in rows])
