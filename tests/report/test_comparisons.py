import shutil
import subprocess

import numpy as np
import pytest
import scipy.stats

from ggae.report import comparisons
from ggae.report.answer import headline
from ggae.report.choice import choose, chosen_runs
from ggae.report.collect import collect
from ggae.report.latex import latex
from ggae.report.published import beside_published
from ggae.report.sweep import METHOD
from ggae.report.tables import Table

ARMS = {"dataset": ["karate", "sbm", "ba"], "arm": ["tsallis_0.5", "kl", "renyi_0.5"]}


def noise(seed=0):
    random = np.random.RandomState(seed)
    return lambda _: dict(zip(("val_auc", "test_auc"), random.rand(2).tolist(), strict=True))


def test_differences_are_paired_by_seed(made_up):
    runs = collect(made_up({**ARMS, "seed": range(4)}, noise())).runs
    scores = runs.query("dataset == 'sbm'").pivot(index="seed", columns="arm")["best/test_auc"]
    low, high = scipy.stats.ttest_rel(scores["Tsallis 0.5"], scores["KL"]).confidence_interval()
    (table,) = comparisons.paired_differences(runs[::-1], "best/test_auc")
    mean, half = map(float, table.rows[1][table.header.index("SBM")].split("±"))
    assert table.rows[1][0] == "Tsallis 0.5" and table.title.endswith("from KL")
    assert (mean - half, mean + half) == pytest.approx((low, high), abs=2e-3)


def test_a_data_set_with_a_failed_job_is_not_ranked(made_up):
    grid = {**ARMS, "c": [1, 10], "seed": [0, 1]}
    bad, scores = {"dataset": "ba", "arm": "kl", "c": 1, "seed": 1}, noise()
    runs = collect(made_up(grid, lambda job: None if job == bad else scores(job))).runs
    (table,) = comparisons.rank_table(comparisons.rank_tests(runs, "best/test_auc", ["c"]), "")
    assert table.header == ["Method", "Test AUC, c=10"]
    means = runs.query("c == 10").pivot_table("best/test_auc", "dataset", "arm")
    ranks = means.rank(axis=1, ascending=False).mean()
    assert table.rows[0] == [ranks.idxmin(), f"{ranks.min():.2f}"] and (0, 1) in table.bold
    assert dict(table.rows)["p"] == f"{scipy.stats.friedmanchisquare(*means.T.values).pvalue:.3f}"


def test_the_papers_table_has_methods_down_and_the_best_in_bold(made_up):
    def metrics(job):
        if job == {"model": "geogae", "dataset": "aids", "seed": 1}:
            return None
        high = 0.75 if job["model"] == "geogae" else 0.25
        return {"val_f1": 0.5, "test_f1": high, "test_size_error": high}

    grid = {"model": ["cloud_pca", "geogae"], "dataset": ["mutag", "aids"], "seed": [0, 1]}
    sweep = collect(made_up(grid, metrics))
    runs = chosen_runs(choose(sweep, of=METHOD), sweep)
    f1, error = comparisons.method_tables(sweep, runs, ["best/test_f1", "best/test_size_error"])
    assert (f1.bold, error.bold) == ({(1, 1), (1, 2)}, {(0, 1), (0, 2)})
    for line in (
        r"Method & MUTAG & AIDS \\",
        r"GeoGAE & \textbf{0.750 $\pm$ 0.000} & \textbf{0.750$^\dagger$} \\",
        r"\caption{Test F1. Mean $\pm$ 95\% t-interval over 2 seeds.",
        r"\label{tab:test-f1}",
    ):
        assert line in latex(f1)


@pytest.mark.parametrize(
    ("more", "is_shown"),
    [
        ({}, True),
        ({"split.seed": [7], "trainer": ["gpu"]}, True),
        ({"model": ["ggva_plus"], "c": [100]}, False),
        ({"c": [30]}, False),
        ({"model.lr": [0.5]}, False),
        ({"trainer.max_epochs": [3]}, False),
        ({"dataset.blocks": [5]}, False),
        ({"split.test": [0.3]}, False),
        ({"model.select": ["val_mrr"]}, False),
        ({"callbacks": ["early_stopping"]}, False),
    ],
)
def test_only_the_papers_model_at_its_settings_stands_beside_it(made_up, more, is_shown):
    sweep = collect(made_up({"arm": ["kl"], **more}, lambda _: {"val_auc": 1, "test_auc": 0.5}))
    rows = [table.rows for table in beside_published(sweep)]
    assert rows == [[["Test AUC", "SBM", "0.500", "0.738 (sd 0.070)"]]] * is_shown


def test_an_ablation_stands_beside_its_own_figure(made_up):
    grid = {"model": ["geogae"], "dataset": ["mutag"], "ablation": ["base", "one_pass", "bundle_8"]}
    tables = beside_published(collect(made_up(grid, lambda _: {"val_f1": 1, "test_f1": 0.5})))
    found = {row[2]: row[-1] for table in tables for row in table.rows}
    assert found == {"base": "0.613 (sd 0.054)", "one_pass": "0.517"}


def test_each_baseline_stands_beside_its_figure_and_each_f1_beside_its_control(made_up):
    def metrics(given):
        what = "f1" if given["model"] == "regae" else "f1_matched"
        return {f"val_{what}": 1, f"test_{what}": 0.5, f"test_{what}_swapped": 0.25}

    grid = {"model": ["regae", "pigvae", "grale"], "dataset": ["mutag", "aids"]}
    sweep = collect(made_up(grid, metrics))
    (published,) = beside_published(sweep)
    assert [row[-2] for row in published.rows].count("0.250") == 6 == len(published.rows) / 2
    plain, matched = comparisons.method_tables(sweep, sweep.runs, headline(sweep))
    assert plain.rows == [["ReGAE", *["0.500", "0.250"] * 2]] and len(matched.rows) == 2
    assert "from the input" in matched.note and "from the input" not in plain.note


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_table_compiles_and_fits_the_page(tmp_path):
    names = [
        "[a]_b & c%",
        r"\input{x} #$^~<>|" + '"',
        "Erdős–Rényi χ² 图 ǖ ðą\x01",
        "*",
        "word " * 40,
    ]
    tables = [
        Table(names[1], ["a", *names], [[name, *names] for name in names], 1, names[2], "text"),
        Table("Long", list("abcdefghijkl"), [["-0.123 ± 0.456"] * 12] * 90, 2, "", "long"),
    ]
    document = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(
        document + "\n" + "".join(map(latex, tables)) + r"\end{document}", "utf-8"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout and "too large" not in done.stdout
