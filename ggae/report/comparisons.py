"""Tables that compare: across data sets, against the baseline, and by rank."""

from collections.abc import Iterator

import pandas as pd

from ggae.report.collect import Sweep
from ggae.report.statistics import MIN_ARMS, MIN_DATA_SETS, Friedman, friedman
from ggae.report.tables import ABSENT, Table, estimate, groups, number, shortfall

BY_DATA_SET = {
    "best/test_auc": "Test AUC",
    "final/kl": "Retained KL, in nats a node",
    "kl_ratio": "Retained KL as a multiple of the KL arm's",
    "final/probe_f1": "Probe macro-F1",
    "final/probe_nmi": "Clustering NMI",
    "final/effective_rank": "Effective rank",
    "best/test_f1": "Test F1",
    "best/test_size_error": "Size error, in nodes",
}


def by_data_set(sweep: Sweep) -> Iterator[Table]:
    for metric, title in BY_DATA_SET.items():
        if sweep.has(metric) and ("dataset" in sweep.factors or metric == "kl_ratio"):
            yield _across(sweep, sweep.runs, metric, f"{title} ({metric})")


def paired_differences(sweep: Sweep) -> Iterator[Table]:
    """Runs of one seed share their split, so their difference is steadier than either."""
    if not (key := sweep.compared):
        return
    for metric in sweep.scores:
        is_base = sweep.runs[key] == sweep.baseline
        others = [k for k in (*sweep.factors, "seed") if k != key]
        base = sweep.runs[is_base].drop_duplicates(others)[[*others, metric]]
        pairs = sweep.runs[~is_base].merge(base, "left", others, suffixes=("", " base"))
        pairs["difference"] = pairs[metric] - pairs[f"{metric} base"]
        if pairs["difference"].notna().any():
            title = f"Paired difference in {metric} from {key} = {sweep.baseline}"
            yield _across(sweep, pairs, "difference", title)


def rank_tests(sweep: Sweep) -> tuple[Table, list[tuple[str, Friedman]]]:
    """Friedman's test for each setting of the other factors, on data sets where no job is amiss."""
    key, tests, rows = sweep.compared, [], []
    others = [factor for factor in sweep.factors if factor not in ("dataset", key)]
    for metric in sweep.scores if key else []:
        for names, part in groups(sweep.runs, others):
            means = part.groupby(["dataset", key], sort=False)[metric].agg(
                lambda v: v.mean(skipna=False)
            )
            scores = means.unstack().dropna()
            if len(scores) >= MIN_DATA_SETS and scores.shape[1] >= MIN_ARMS:
                test = friedman(scores)
                where = " ".join([metric, *map("{}={}".format, others, names)])
                ranks = ", ".join(
                    f"{arm} {rank:.2f}" for arm, rank in test.ranks.sort_values().items()
                )
                figures = map(number, (test.chi_squared, test.p, test.critical_difference))
                rows.append([where, ranks, str(test.data_sets), *figures])
                tests.append((where, test))
    header = ["metric", "mean ranks (1 is best)", "data sets", "χ²", "p", "critical difference"]
    too_few = f"The test needs {MIN_ARMS} arms and {MIN_DATA_SETS} complete data sets."
    note = "The critical difference is Nemenyi's, at the 5% level." if rows else too_few
    return Table("Friedman's test over data sets", header, rows, 2, note), tests


def troubles(sweep: Sweep) -> Iterator[Table]:
    amiss = sweep.runs[sweep.runs["status"] != "ok"]
    if len(amiss):
        rows = amiss[["folder", "status", "error"]].fillna("It has not ended.").to_numpy().tolist()
        yield Table("Failed and missing jobs", ["folder", "status", "cause"], rows, 3)


def _across(sweep: Sweep, runs: pd.DataFrame, metric: str, title: str) -> Table:
    keys = [key for key in sweep.factors if key not in ("dataset", sweep.compared)]
    keys += [sweep.compared or "model"]
    names = [
        name for name, part in runs.groupby("dataset", sort=False) if part[metric].notna().any()
    ]
    rows = []
    for _, block in groups(runs, keys[:-1]):
        for labels, part in groups(block, keys):
            cells = {
                name: ", ".join([estimate(cell[metric]), *shortfall(cell)])
                for name, cell in part.groupby("dataset")
            }
            rows.append([*labels, *(cells.get(name, ABSENT) for name in names)])
    has_intervals = any("±" in cell for row in rows for cell in row[len(keys) :])
    note = "Mean ± 95% t-interval over seeds." if has_intervals else "An interval needs two seeds."
    return Table(title, [*keys, *map(str, names)], rows, len(keys), note)
