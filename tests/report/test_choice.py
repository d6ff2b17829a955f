import json
import shutil

import pytest

from ggae.report.answer import answers, best_table, main_table
from ggae.report.choice import arguments, choose
from ggae.report.collect import collect
from ggae.report.sweep import DATA, METHOD, MODEL

RATES = {"model.lr": [0.1, 0.2, 0.3], "seed": [0, 1]}


def chosen(folder):
    return [(choice[DATA], choice[MODEL], choice.words) for choice in choose(collect(folder))]


def test_each_model_and_data_set_has_its_choice_by_its_own_metric(made_up):
    def metrics(job):
        rate = job["model.lr"] if job["dataset"] == "sbm" else -job["model.lr"]
        return {"val_auc": rate, "val_mrr": -rate, "test_auc": -rate + job["seed"] / 10}

    grid = {"dataset": ["sbm", "karate"], **RATES}
    made_up({"model": ["ggva"], **grid}, metrics)
    folder = made_up({"model": ["gae"], "model.select": ["val_mrr"], **grid}, metrics)
    assert chosen(folder) == [
        ("SBM", "GGVA", "model.lr=0.3"),
        ("SBM", "GAE", "model.lr=0.1"),
        ("Karate", "GGVA", "model.lr=0.1"),
        ("Karate", "GAE", "model.lr=0.3"),
    ]
    sweep = collect(folder)
    table = best_table(sweep, choices := choose(sweep))
    assert table.rows[0][table.header.index("Test AUC")].startswith("-0.250 ±")
    assert arguments(choices[0], sweep) == [
        "-m",
        "model=ggva",
        "dataset=sbm",
        "model.lr=0.3",
        "seed=0,1",
    ]
    assert answers(sweep)[0].startswith(
        "GGVA on SBM: the best of 3 on validation data is model.lr=0.3"
    )
    assert {"Validation AUC", "Validation MRR"} < set(main_table(sweep).header)


def test_no_setting_wins_by_lacking_a_hard_seed(made_up):
    def metrics(job):
        has_failed = (job["model.lr"], job["seed"]) == (0.1, 1)
        return None if has_failed else {"val_auc": 0.9 - job["seed"] / 2 + job["model.lr"] / 100}

    made_up(RATES, metrics)
    folder = made_up({"model.lr": [0.05], "seed": [0]}, metrics)
    assert chosen(folder) == [("SBM", "GGVA", "model.lr=0.3")]
    table = main_table(collect(folder))
    assert [row[1] for row in table.rows] == ["1, 1 failed", "2", "2", "1"]
    assert table.bold == {(2, table.header.index("Validation AUC"))}


@pytest.mark.parametrize(("key", "values"), [("split.seed", [3, 4]), ("split.val", ["null", 0.2])])
def test_another_split_is_another_problem(made_up, key, values):
    folder = made_up({key: values, **RATES}, lambda job: {"val_auc": job["model.lr"]})
    assert [words for *_, words in chosen(folder)] == ["model.lr=0.3"] * 2
    assert chosen(folder)[1][0] == f"SBM, {key}={values[1]}"


def test_a_users_data_goes_by_its_files_name(made_up):
    def add(paths, seed=0, **more):
        grid = {"dataset": ["graph_file"], "dataset.path": paths, "seed": [seed]}
        return collect(made_up(grid, lambda _: {"val_auc": 0.5}, **more)).runs[DATA].tolist()

    assert add(["in/mail.csv"]) == ["mail.csv"]
    assert add(["./in/mail.csv"], seed=1) == ["mail.csv"] * 2
    assert add(["a/k.csv", "b/k.csv"])[2:] == ["k.csv, a/k.csv", "k.csv, b/k.csv"]
    edited = add(["a/k.csv"], seed=1, data={"fingerprint": "edited"})
    assert len(set(edited)) == 4 and edited[-1].endswith("version edited")


def test_a_copied_job_is_no_seed(made_up):
    folder = made_up({"seed": [0, 1]}, lambda job: {"val_auc": job["seed"]})
    shutil.copytree(folder / "001", folder / "backup")
    assert collect(folder).runs["folder"].tolist() == ["000", "001"]


def test_a_seed_on_an_edited_split_is_no_further_seed(made_up):
    folder = made_up({"seed": [0, 1]}, lambda _: {"val_auc": 0.5})
    listed = {}
    for name in ("old", "new"):
        for run in sorted(folder.glob("00*")):
            shutil.copytree(run, copy := folder / f"{name}{run.name}")
            config = json.loads((run / "result.json").read_text())["config"]
            listed[copy.name] = {"folder": copy.name, "name": "", "overrides": [], "config": config}
    (folder / "sweep.json").write_text(json.dumps({"format": 2, "jobs": listed}))
    assert collect(folder).runs[DATA].tolist() == ["SBM, version 1"] * 2 + ["SBM, version 2"] * 2


def test_named_settings_make_methods_and_numbers_are_chosen_for_each(made_up):
    def metrics(job):
        return {"val_auc": job["model.lr"] * (1 if job["encoder"] == "gcn" else -1)}

    sweep = collect(made_up({"model": ["gae"], "encoder": ["gcn", "sage"], **RATES}, metrics))
    methods = [(choice[METHOD], choice.words) for choice in choose(sweep, of=METHOD)]
    assert methods == [("GCN", "model.lr=0.3"), ("GraphSAGE", "model.lr=0.1")]
    assert chosen(sweep.folder) == [("SBM", "GAE", "encoder=gcn model.lr=0.3")]


def test_a_change_of_the_users_code_is_said(made_up):
    for seed, digest in enumerate("ab"):
        code = {"outside": {"mine.Encoder": {"sha256": digest}, "mine.w2": {"sha256": "c"}}}
        folder = made_up({"seed": [seed]}, lambda _: {"val_auc": 0.5}, code=code)
    (caution,) = answers(collect(folder))
    assert "mine.Encoder changed between jobs" in caution
