import json

import pandas as pd
import pytest
import scipy.stats

from ggae.report.collect import collect
from ggae.report.comparisons import paired_differences, rank_tests
from ggae.report.tables import main_table

TINY = "-m hydra/launcher=basic trainer.max_epochs=3"


@pytest.fixture(scope="module")
def sweep(train):
    return train(f"{TINY} dataset=karate,sbm,ba arm=kl,tsallis_0.5,renyi_0.5 seed=0,1")


def text_of(folder, pattern):
    return "".join(path.read_text("utf-8") for path in folder.rglob(pattern))


def test_a_report_has_every_part(sweep, evaluate, tmp_path):
    evaluate(sweep, f"out={tmp_path}")
    assert len(pd.read_csv(tmp_path / "results.csv")) == 18
    page = (tmp_path / "report.html").read_text("utf-8")
    for part in (
        "Beside the paper: GGVA Table 2",
        "multiple of the KL",
        "Paired difference",
        "Ranks by",
    ):
        assert part in page
    assert "http" not in page.split("base64")[0]
    assert (
        page.count("<img")
        == len(list(tmp_path.glob("figures/*.pdf")))
        == len(list(tmp_path.glob("figures/*.png")))
        > 0
    )
    with pytest.raises(SystemExit, match="overwrite=true"):
        evaluate(sweep, f"out={tmp_path}")
    (tmp_path / "figures" / "01_mine.png").touch()
    evaluate(sweep, f"out={tmp_path}", "overwrite=true")
    assert (tmp_path / "figures" / "01_mine.png").exists()


def test_differences_are_paired_by_seed(sweep):
    found = collect(sweep)
    scores = found.runs.query("dataset == 'sbm'").pivot(
        index="seed", columns="arm", values="best/test_auc"
    )
    low, high = scipy.stats.ttest_rel(scores["Tsallis 0.5"], scores["KL"]).confidence_interval()
    (table,) = paired_differences(found)
    mean, half = map(float, table.rows[0][table.header.index("sbm")].split("±"))
    assert (mean - half, mean + half) == pytest.approx((low, high), abs=2e-3)


def test_failed_and_missing_jobs_are_shown(sweep, copy_of):
    folder = copy_of(sweep)
    missing, failed = sorted(folder.glob("dataset=ba*/result.json"))[:2]
    missing.unlink()
    failed.write_text(
        json.dumps(
            json.loads(failed.read_text()) | {"status": "failed", "error": "x", "metrics": {}}
        )
    )
    found = collect(folder)
    assert ["ba", "KL", "0, 1 failed, 1 missing", "–"] in [
        row[:4] for row in main_table(found).rows
    ]
    table, tests = rank_tests(found)
    assert not tests and "needs" in table.note


def test_names_stay_text(train, evaluate):
    names = """dataset.name="<b>a_b & c</b>","=1+1","$x^$" """.strip()
    folder = train([*TINY.split(), "dataset=karate", names, "c=1,10"])
    evaluate(folder)
    page, latex = text_of(folder, "report.html"), text_of(folder, "*.tex")
    assert "&lt;b&gt;a_b &amp; c&lt;/b&gt;" in page and "<b>" not in page + latex + text_of(
        folder, "*.md"
    ).replace(r"\<", "")
    assert r"\textless{}b\textgreater{}a\_b \& c" in latex
    assert set(pd.read_csv(folder / "report" / "results.csv")["dataset"]) == {
        "<b>a_b & c</b>",
        "'=1+1",
        "$x^$",
    }


def test_a_graph_level_report(train, evaluate):
    folder = train("-m hydra/launcher=basic model=cloud_pca dataset.limit=40 model.latent_dim=4,16")
    evaluate(folder)
    page = text_of(folder, "report.html")
    for part in (
        "best/test_f1 against model.latent_dim",
        "F1 by graph size",
        "Reconstructions: families, 16",
        "one seed",
    ):
        assert part in page
