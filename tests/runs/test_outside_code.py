"""A user's own classes and functions: trust, provenance and stacking."""

import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ggae
from ggae import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
KARATE = "dataset=karate trainer.max_epochs=5"

MINE = """
import torch
from dense_model import DenseModel

import ggae
import my_constants
from ggae.ggva.model import GGVA

def w2(mu, log_sigma):
    return my_constants.SCALE * (mu.square() + (log_sigma.exp() - 1).square()).sum(-1)

class Negated(GGVA):
    def posterior(self, inputs):
        mu, log_sigma = super().posterior(inputs)
        return -mu, log_sigma

class Ordinary(GGVA):
    "With a stock layer, whose first axis is no arm."
    def __init__(self, **settings):
        super().__init__(**settings)
        self.head = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(16, 16))

    def posterior(self, inputs):
        mu, log_sigma = super().posterior(inputs)
        return self.head(mu), log_sigma

class Forgetful(DenseModel):
    def __init__(self, max_nodes, depth=2, **settings):
        super().__init__(max_nodes, **settings)

class Pinned(DenseModel):
    def __init__(self, max_nodes, **settings):
        super().__init__(max_nodes, lr=0.01, **settings)

class FromNumPy(DenseModel):
    @classmethod
    def for_data(cls, data, **settings):
        return cls(30 + data.graphs[0].degrees()[0], **settings)

class Unfinished(ggae.GraphModel):
    pass

class Stochastic(DenseModel):
    def generate(self, z):
        return super().generate(z + torch.randn_like(z))

    def reconstruction_loss(self, z, batch):
        loss, terms = super().reconstruction_loss(z, batch)
        mu, log_sigma = self.posterior(batch)
        self.log("validity", ((z - mu) / log_sigma.exp() - torch.randn_like(z)).abs().mean())
        return loss, terms
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A folder of the user's modules."""
    folder = Path(shutil.copytree(EXAMPLES, tmp_path / "code"))
    (folder / "mine.py").write_text(MINE)
    (folder / "my_constants.py").write_text("SCALE = 1\n")
    monkeypatch.syspath_prepend(folder)
    yield folder
    forget()


def forget():
    for name in ("mine", "my_constants", "residual_encoder", "dense_model"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


@pytest.mark.parametrize(
    ("words", "module"),
    [
        ("model._target_=mine.Negated", "mine"),
        ("divergence=custom divergence._target_=mine.w2", "mine"),
        ("model=gae encoder=custom encoder._target_=residual_encoder.ResidualEncoder", None),
    ],
)
def test_without_trust_nothing_is_imported(mine, train, evaluate, words, module):
    run, module = train(f"{KARATE} {words}"), module or "residual_encoder"
    forget()
    for trust in ([], ["other"], [module[:-1]]):
        with pytest.raises(InputError, match=rf"add trust=\[.*{module}\]"):
            ggae.Run(run, trust=trust)
    with pytest.raises(SystemExit, match=rf"trust=\[{module}\]"):
        evaluate(run, "task=embed")
    assert module not in sys.modules
    evaluate(run, "task=embed", f"trust=[{module}]")
    assert len(pd.read_csv(run / "embeddings.csv")) == 34


def test_trust_in_a_module_does_not_reach_through_it(mine):
    from ggae.imports import imported

    with pytest.raises(InputError, match=r"Cannot import mine\.torch"):
        imported("mine.torch.load")


def test_a_model_with_ordinary_layers_runs_singly_and_keeps_its_best(mine, train, results):
    line = "-m dataset=sbm model._target_=mine.Ordinary c=1,2 trainer.max_epochs=30"
    sweep = train(f"{line} hydra/launcher=basic")
    for folder, result in zip(sorted(sweep.glob("c=*")), results(sweep), strict=True):
        best = pd.read_csv(folder / "metrics.csv")["val_auc"].max()
        assert result["metrics"]["best/val_auc"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("words", "sizes"),
    [
        ("", [2]),
        ("model._target_=mine.Negated divergence=custom divergence._target_=mine.w2", [2]),
        ("model._target_=mine.Ordinary", [1, 1]),
        ("+trainer.gradient_clip_val=1", [1, 1]),
        ("trainer.precision=16-mixed", [1, 1]),
        ("callbacks=early_stopping", [1, 1]),
    ],
)
def test_jobs_are_stacked_only_where_nothing_couples_them(mine, words, sizes):
    from ggae.runs.compose import compose_config
    from ggae.runs.job import Job
    from ggae.runs.stacks import make_stacks

    jobs = [Job(compose_config([*f"{KARATE} {words} c={c}".split()]), mine) for c in (1, 2)]
    assert [len(stack.jobs) for stack in make_stacks(jobs)] == sizes


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Forgetful", r"does not store its setting depth.*keep_settings"),
        ("Pinned", "cannot be built again.*'lr'"),
        ("FromNumPy", "must be plain values"),
        ("Unfinished", "needs a method posterior"),
    ],
)
def test_a_model_that_would_not_reopen_is_refused_before_training(
    mine, train, tmp_path, name, message
):
    with pytest.raises(SystemExit, match=message):
        train(f"model=custom model._target_=mine.{name} dataset.limit=10", tmp_path / "run")
    assert not (tmp_path / "run" / "metrics.csv").exists()


def test_a_models_own_random_numbers_are_seeded_and_are_not_the_noise_on_z(mine):
    words = "model=custom model._target_=mine.Stochastic divergence=kl trainer.max_epochs=2"
    run = ggae.fit("families", *words.split(), "dataset.limit=20", out=mine / "run")
    assert run.score() == run.metrics
    assert (pd.read_csv(run.folder / "metrics.csv")["validity"] > 0.5).all()


@pytest.mark.parametrize(
    "words",
    [
        "model=custom model._target_=dense_model.DenseModel dataset.limit=30 +model.lr=0.05 "
        "divergence=kl callbacks=early_stopping callbacks.early_stopping.patience=2",
        "model=gae dataset=sbm trainer.max_epochs=15 +callbacks.ema.decay=0.8 "
        "+callbacks.ema._target_=lightning.pytorch.callbacks.EMAWeightAveraging",
    ],
)
def test_best_is_the_best_epoch_under_a_callback_too(mine, train, words):
    run = ggae.Run(train(words), trust=["dense_model"])
    scores = pd.read_csv(run.folder / "metrics.csv")[run.model.select]
    assert run.metrics[f"best/{run.model.select}"] == pytest.approx(scores.max())


def test_a_key_that_reaches_nothing_gets_a_notice(train, capsys):
    train(f"{KARATE} +dropout=0.5")
    assert "dropout is no setting" in capsys.readouterr().err


def test_a_sweep_says_when_outside_code_has_changed(mine, train, results, capsys):
    git = ["git", "-C", mine, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    line = f"-m {KARATE} divergence=custom divergence._target_=mine.w2 c=1,2"
    sweep = train(line)
    assert results(sweep)[0]["code"]["outside"]["mine.w2"]["commit"] == commit
    train(line, sweep)
    assert "has changed" not in capsys.readouterr().err
    (mine / "my_constants.py").write_text("SCALE = 20\n")  # a module that `mine` imports
    train(line, sweep)
    said = capsys.readouterr().err
    assert "mine.w2 has changed since 2 of these jobs" in said and "0 jobs to run" in said


def test_where_a_job_runs_is_no_part_of_its_identity(train, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.txt").write_text("".join(f"n{i} n{i + 1}\n" for i in range(30)))
    line = "-m dataset=graph_file trainer.max_epochs=2 dataset.path="
    sweep = train(f"{line}k.txt")
    train(f"{line}./k.txt trainer.accelerator=auto +trainer.profiler=simple", sweep)
    assert "0 jobs to run" in capsys.readouterr().err
    Path("k.txt").write_text(Path("k.txt").read_text().replace("n", "m"))  # other ids
    train(f"{line}k.txt", sweep)
    assert len(json.loads((sweep / "sweep.json").read_text())["jobs"]) == 2


def test_an_outside_recipe_is_never_served_from_the_cache():
    import networkx as nx
    import numpy as np

    from ggae.data.graph import as_graph
    from ggae.geogae.samples import make_samples

    class Constant:
        def __init__(self, value):
            self.value = value

        def __repr__(self):
            return "Constant"

        def __call__(self, graph):
            return np.arange(graph.num_nodes), np.full((1, 1), self.value, np.float32), True

    graphs = [as_graph(nx.path_graph(3))]
    found = [make_samples(graphs, Constant(value), cached=True)[0].tokens for value in (1, 2)]
    assert np.ravel(found).tolist() == [1, 2]


def test_the_examples_sweep_and_report_in_worker_processes(mine, train, results, evaluate):
    words = "model=gae encoder=custom encoder._target_=residual_encoder.ResidualEncoder"
    words += " decoder=custom decoder._target_=distance_decoder.DistanceDecoder"
    words += " divergence=custom divergence._target_=wasserstein.w2 +encoder.dropout=0.1,0.2"
    assert len(results(train(f"-m {KARATE} {words}", mine / "sweep"))) == 2
    evaluate(mine / "sweep")
    assert pd.read_csv(mine / "sweep/report/results.csv")["encoder.dropout"].tolist() == [0.1, 0.2]


def test_the_encoder_example_is_short_and_stands_alone():
    text = (EXAMPLES / "residual_encoder.py").read_text("utf-8")
    assert len(text.splitlines()) < 20 and "ggae" not in text
