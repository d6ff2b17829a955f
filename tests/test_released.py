"""Both promises, against what release e3390df offered and stored. Never regenerate its files."""

import json
import re
import shutil
import sys
from pathlib import Path

import lightning
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import yaml

import ggae
from ggae.geogae import start

RELEASED = Path(__file__).parent / "released" / "e3390df"
STORED = sorted((Path(__file__).parent / "stored" / "1").iterdir())
VECTORS = dict(np.load(RELEASED / "vectors.npz"))
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A copy of the release's files as the working folder, with its module importable."""
    folder = Path(shutil.copytree(RELEASED, tmp_path / "released"))
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("subclasses", None)


def overrides_of(run):
    return yaml.safe_load((run / ".hydra" / "overrides.yaml").read_text())


def test_its_python_page_runs_unchanged(released, train):
    train("dataset=karate trainer.max_epochs=5", released / "outputs" / "karate")
    train("model=cloud_pca", released / "outputs" / "families")
    blocks = re.findall(r"```python\n(.*?)```", Path("python.md").read_text("utf-8"), re.S)
    assert len(blocks) == 5
    exec("\n".join(blocks), {})


def test_its_node_level_subclass_still_stacks(released, train, results):
    line = "-m dataset=karate model._target_=subclasses.OneHop divergence=kl,tsallis"
    sweep = train(f"{line} trainer.max_epochs=5")
    assert [result["status"] for result in results(sweep)] == ["ok", "ok"]
    assert "stack of 2" in next(sweep.glob("*/train.log")).read_text()


def test_its_graph_level_subclass_trains_as_it_did(released):
    from subclasses import MeanDegree

    from ggae.geogae.datamodule import CollectionDataModule

    data = CollectionDataModule([nx.path_graph(n) for n in range(2, 22)], dim=4)
    model = MeanDegree.for_data(data)
    lightning.Trainer(max_epochs=20, **QUIET).fit(model, data)
    scores = model.score(data)
    assert (scores["test_f1"], scores["test_size_error"]) == pytest.approx((0.088664, 13 / 3), 1e-4)


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.name)
def test_its_runs_give_the_same_vectors(run):
    model, karate = ggae.load(run), nx.karate_club_graph()
    is_node_level = run.name.startswith("ggva")
    z = model.embed(karate) if is_node_level else model.encode([karate, nx.wheel_graph(7)])
    np.testing.assert_allclose(z, VECTORS[run.name], atol=1e-4)


def test_its_run_on_molecules_gives_the_same_vectors(released):
    z = ggae.load("attributes").encode(ggae.read_graphs("molecules.csv"))
    np.testing.assert_allclose(z, VECTORS["attributes"], atol=1e-4)


@pytest.mark.parametrize("name", ["ggva", "geogae", "geogae_plus"])
def test_its_interrupted_runs_go_on_as_they_would_have(released, train, monkeypatch, name):
    monkeypatch.setattr(start, "POOL_GRAPHS", 200)
    run = released / "interrupted" / name
    train(overrides_of(run), run)
    assert (run / "train.log").read_text().count("from epoch 0,") == 1
    whole, resumed = pd.read_csv(run.with_suffix(".csv")), pd.read_csv(run / "metrics.csv")
    tolerance = 0.02 if name == "geogae_plus" else 1e-3  # 100 steps amplify a machine's rounding
    assert resumed["loss"].tolist() == pytest.approx(whole["loss"].tolist(), rel=tolerance)


@pytest.mark.parametrize(
    ("sweep", "line"),
    [
        (
            "sweep",
            "dataset=graph_file dataset.path=edges.csv model.hidden_dim=4 model.latent_dim=2 "
            "divergence=kl,tsallis trainer.max_epochs=3",
        ),
        (
            "molecule_sweep",
            "model=cloud_pca dataset=collection_file dataset.path=molecules.csv "
            "dataset.target=size model.latent_dim=4",
        ),
    ],
)
def test_its_sweeps_are_not_run_again(released, train, evaluate, capsys, sweep, line):
    before = {path: path.read_bytes() for path in (released / sweep).glob("*/result.json")}
    train(f"-m {line}", released / sweep)
    assert f"0 jobs to run, {len(before)} finished" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in (released / sweep).glob("*/result.json")} == before
    assert len(json.loads((released / sweep / "sweep.json").read_text())["jobs"]) == len(before)
    evaluate(released / sweep)
    assert len(pd.read_csv(released / sweep / "report" / "results.csv")) == len(before)


def test_its_run_of_a_subclass_opens_only_as_that_subclass(released):
    with pytest.raises(ggae.InputError, match=r"trust=\[subclasses\]"):
        ggae.load("subclass")
    z = ggae.load("subclass", trust=["subclasses"]).embed(nx.karate_club_graph())
    np.testing.assert_allclose(z, VECTORS["subclass"], atol=1e-4)
