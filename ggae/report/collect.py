"""A sweep's folders as one table with a row a job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import OmegaConf

from ggae.errors import InputError
from ggae.runs.folder import read_result
from ggae.runs.job import Job, setting, varied
from ggae.runs.sweep import read_jobs

_ALWAYS = ("model", "dataset", "divergence", "q", "c", "warmup", "seed")
_NAMES = {"kl": "KL", "renyi": "Rényi", "tsallis": "Tsallis", "none": "none"}


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: list[Job]
    runs: pd.DataFrame  # settings, `arm`, `status`, `error`, `folder`, then the metrics
    factors: list[str]  # what varies, seeds aside; `arm` stands for the divergence and q

    @property
    def ok(self) -> pd.DataFrame:
        return self.runs[self.runs["status"] == "ok"]

    def has(self, metric: str) -> bool:
        return metric in self.runs and bool(self.ok[metric].notna().any())

    @property
    def scores(self) -> list[str]:
        """The metric by which runs are compared, for each level that the sweep has."""
        return [metric for metric in ("best/test_auc", "best/test_f1") if self.has(metric)]

    @property
    def compared(self) -> str | None:
        """The factor whose values are ranked against each other."""
        others = [key for key in self.factors if key != "dataset"]
        return next((k for k in ("model", "ablation", "arm", *others) if k in others), None)

    @property
    def baseline(self) -> Any:
        values = self.runs[self.compared].dropna().tolist()
        usual = ("cloud_pca", "ggva", "base", "KL", "Tsallis 1", "Rényi 1")
        return next((value for value in usual if value in values), values[0])

    def axes(self) -> list[tuple[str, list[str]]]:
        """Each swept number, with the factors that tell its lines apart."""
        axes = []
        for x in [*self.factors, *{"q"}.intersection(varied(self.jobs))]:
            if pd.api.types.is_any_real_numeric_dtype(self.runs[x]) and self.runs[x].nunique() > 1:
                others = [key for key in self.factors if key != x]
                axes.append((x, ["divergence" if (x, k) == ("q", "arm") else k for k in others]))
        return axes


def collect(folder: Path) -> Sweep:
    """Jobs come from `sweep.json`, and from any other run folder inside, such as a copied one."""
    jobs = {job.folder: job for job in read_jobs(folder).values()}
    paths = dict.fromkeys([*jobs, *sorted(file.parent for file in folder.glob("*/result.json"))])
    results = {path: read_result(path) for path in paths}
    for path, result in results.items():
        if path not in jobs and result:
            jobs[path] = Job(result["config"], path, _stored_overrides(path))
    if not jobs:
        raise InputError(f"{folder} holds no runs.")
    others = [key for key in varied(list(jobs.values())) if key not in (*_ALWAYS, "arm")]
    runs = pd.DataFrame([_row(job, others, results[path]) for path, job in jobs.items()])
    _tell_apart_edited_data(runs, [(results[path] or {}).get("data", {}) for path in jobs])
    factors = [key for key in ("dataset", "model", *others) if runs[key].nunique(dropna=False) > 1]
    factors += [key for key in ("arm", "c", "warmup") if runs[key].nunique() > 1]
    for cause in {"model", "ablation"}.intersection(factors):  # such as each model's own default c
        follows = runs.groupby(cause, dropna=False)[["arm", "c", "warmup"]].nunique().max() <= 1
        factors = [key for key in factors if not follows.get(key, False)]
    if "final/kl" in runs and "arm" in factors and (is_kl := runs["divergence"] == "kl").any():
        alike = [runs[key] for key in ("dataset", *factors) if key != "arm"]
        base = runs["final/kl"].where(is_kl).groupby(alike, dropna=False).transform("mean")
        runs["kl_ratio"] = runs["final/kl"] / base.where(base > 0)
    return Sweep(folder, list(jobs.values()), runs, factors)


def arm_name(divergence: str, q: float | None) -> str:
    name = _NAMES.get(divergence, divergence)
    return name if q is None else f"{name} {q:g}"


def _row(job: Job, others: list[str], result: dict[str, Any] | None) -> dict[str, Any]:
    row = {key: setting(job, key) for key in (*_ALWAYS, *others)}
    result = result or {"status": "missing", "error": None, "fit_seconds": None, "metrics": {}}
    row |= {"arm": arm_name(row["divergence"], row["q"]), "folder": job.folder.name}
    return (
        row | {key: result[key] for key in ("status", "error", "fit_seconds")} | result["metrics"]
    )


def _tell_apart_edited_data(runs: pd.DataFrame, data: list[dict[str, Any]]) -> None:
    """Runs on two versions of one file are not seeds of each other."""
    settings = list(runs.columns[: runs.columns.get_loc("arm")])
    repeated = runs["dataset"].isin(runs["dataset"][runs.duplicated(settings)])
    version = pd.Series([str(facts.get("fingerprint", ""))[:6] for facts in data])
    if version[repeated].nunique() > 1:
        runs.loc[repeated, "dataset"] = runs["dataset"].astype(str) + " " + version


def _stored_overrides(folder: Path) -> list[str]:
    path = folder / ".hydra" / "overrides.yaml"
    return (
        list(map(str, OmegaConf.to_container(OmegaConf.load(path)) or [])) if path.exists() else []
    )
