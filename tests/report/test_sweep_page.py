import html
import re

import pandas as pd
import pytest


def page_of(folder):
    return re.sub(r"base64,[^\"]*", "", (folder / "report.html").read_text("utf-8"))


def headings(page):
    return re.findall(r"<h2[^>]*>(.*?)</h2>", page)


def test_a_sweeps_page_leads_with_the_answer(train, evaluate, tmp_path, capsys):
    sweep = train("-m dataset=karate arm=kl,renyi_0.5 c=10,30 trainer.max_epochs=3")
    printed = capsys.readouterr().out
    assert "Validation AUC" in printed and "GGVA on Karate: the best of 4" in printed
    evaluate(sweep, f"out={tmp_path}")
    results, page = pd.read_csv(tmp_path / "results.csv"), page_of(tmp_path)
    assert (
        results["chosen"].tolist() == (results.index == results["best/val_auc"].idxmax()).tolist()
    )
    assert headings(page) == ["Best on validation data", "Methods compared", "Every setting"]
    lead = page.partition("Methods compared</h2>")[0]
    assert f"{results.query('chosen')['best/test_mrr'].item():.3f}" in lead
    assert lead.count("<table") == 1 and 1 <= lead.count("<img") <= 2 and "http" not in page
    files = [len(list(tmp_path.glob(f"figures/*.{kind}"))) for kind in ("png", "pdf")]
    assert files == [page.count("<img")] * 2


def test_a_refreshed_report_removes_only_its_own_files(made_up, evaluate):
    folder = made_up({"model": ["ggva_plus", "gae"]}, lambda _: {"val_auc": 0.5, "test_auc": 0.5})
    evaluate(folder)
    with pytest.raises(SystemExit, match="overwrite=true"):
        evaluate(folder)
    (folder / "report" / "tables" / "mine.tex").touch()
    (folder / "001" / "result.json").unlink()
    evaluate(folder, "overwrite=true")
    assert {path.stem for path in folder.glob("report/tables/*")} == {"best", "mine"}
    assert headings(page_of(folder / "report")) == ["Results"]  # all else would repeat it


def test_failed_jobs_and_a_users_own_metric_are_shown(made_up, evaluate):
    folder = made_up({"model.lr": [1]}, lambda _: None)
    evaluate(folder)
    assert "No job has a validation score" in page_of(folder / "report")
    made_up({"model.lr": [2, 3]}, lambda job: {"val_auc": 0.5, "mine": job["model.lr"] / 8})
    evaluate(folder, "overwrite=true")
    for part in ("It diverged.", "0, 1 failed", ">mine<", "0.375"):
        assert part in page_of(folder / "report")


def test_names_stay_text(made_up, evaluate):
    names = ["<b>a_b & c", "=1+1", "$x^$"]
    grid = {"dataset.name": [f"'{name}'" for name in names], "c": [1, 10]}
    folder = made_up(grid, lambda job: {"val_auc": job["c"]})
    evaluate(folder)
    page = page_of(folder / "report")
    latex, markdown = ((folder / f"report/tables/best.{s}").read_text() for s in ("tex", "md"))
    assert "&lt;b&gt;a_b &amp; c" in page and "<b>" not in page + latex + markdown
    assert r"\textless{}b\textgreater{}a\_b \& c" in latex
    assert set(pd.read_csv(folder / "report/results.csv")["dataset"]) == {
        name.replace("=", "'=") for name in names
    }


def test_a_graph_level_sweep(train, evaluate):
    folder = train("-m hydra/launcher=basic model=cloud_pca dataset.limit=40 model.latent_dim=4,16")
    evaluate(folder)
    page = html.unescape(page_of(folder / "report"))
    for part in ("Validation F1 against model.latent_dim", "another's z", "F1 by graph size"):
        assert part in page
    assert page.count('alt="Test graphs and their reconstructions') == 1
