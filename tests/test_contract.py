"""What holds for every model that ships, and for the examples. A new model joins `MODELS`."""

import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

import ggae
from ggae.geogae import plus, start
from ggae.runs.catalogue import shipped
from ggae.runs.saver import Saver

EXAMPLES = Path(__file__).parents[1] / "examples"
EPOCHS = 6
NODES = "dataset=sbm dataset.nodes=60 dataset.within=0.4"
GRAPHS = "dataset=families dataset.limit=40 model.latent_dim=8"
SMALL_GRAPHS = "+dataset.max_nodes=12 dataset.limit=14 model.latent_dim=8 model.lr=0.01"
GEOGAE = "token_dim=8 encoder_hidden=8 decoder_hidden=8 encoder_layers=1 decoder_layers=1"

TRAINED = {
    "ggva": f"model=ggva {NODES}",
    "ggva_plus": f"model=ggva_plus {NODES} model.latent_dim=16",
    "gae": f"model=gae {NODES} encoder=gat encoder.dropout=0.3 decoder=mlp",
    "gae in batches": f"model=gae {NODES} model.batch_size=100 model.num_neighbors=[3,2]",
    "link_ranker": f"model=link_ranker {NODES}",
    "geogae": f"model=geogae {GRAPHS} " + " ".join(f"model.{size}" for size in GEOGAE.split()),
    "geogae_plus": f"model=geogae_plus {GRAPHS} model.token_dim=8 model.layers=1",
    "seqgae": f"model=seqgae {GRAPHS} model.hidden_dim=8",
    "regae": f"model=regae {GRAPHS} model.encoder_hidden=[16] model.decoder_hidden=[16] "
    "model.copies=2 model.batch_size=32 model.lr=0.01",
    "pigvae": f"model=pigvae {SMALL_GRAPHS} model.hidden_dim=8 model.mlp_hidden=8 "
    "model.heads=1 model.layers=2 model.batch_size=8 divergence=none",
    "grale": f"model=grale {SMALL_GRAPHS} model.layers=1 model.node_dim=8 model.pair_dim=4",
    "example encoder": f"model=gae {NODES} encoder=custom "
    "encoder._target_=residual_encoder.ResidualEncoder +encoder.dropout=0.5",
    "example decoder": f"model=gae {NODES} decoder=custom "
    "decoder._target_=distance_decoder.DistanceDecoder",
    "example divergence": f"model=ggva {NODES} divergence=custom "
    "divergence._target_=wasserstein.w2 +divergence.floor=0.1",
    "example model": "model=custom model._target_=dense_model.DenseModel dataset.limit=40 "
    "+model.hidden=16 +model.lr=0.03 +model.batch_size=8",
}
MODELS = TRAINED | {
    "wl": f"model=wl {GRAPHS}",
    "cloud_pca": f"model=cloud_pca {GRAPHS}",
    "heuristic": f"model=heuristic {NODES}",
}
TRUST = [file.stem for file in EXAMPLES.glob("*.py")]

pytestmark = pytest.mark.usefixtures("brief_ranker")

GRADIENT_NORM = """
import lightning, torch

class GradientNorm(lightning.Callback):
    def on_train_batch_end(self, trainer, model, *_):
        grads = [p.grad for p in model.parameters() if p.grad is not None]
        norm = torch.nn.utils.get_total_norm(grads)
        model.log("grad_norm", norm, on_step=False, on_epoch=True, batch_size=1, reduce_fx="max")
"""


@pytest.fixture(scope="module", autouse=True)
def outside(tmp_path_factory):
    """The examples in a folder outside the checkout, and a small `geogae_plus`."""
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("user") / "code")
    (folder / "watching.py").write_text(GRADIENT_NORM)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.chdir(folder)
        patch.setattr(start, "POOL_GRAPHS", 40)
        patch.setattr(plus, "STEPS_PER_EPOCH", 2)
        patch.setattr("ggae.seqgae.model.MAX_STEPS_AN_EPOCH", 2)
        yield
    for name in TRUST:
        sys.modules.pop(name, None)


def line_of(name):
    return MODELS[name] + (f" trainer.max_epochs={EPOCHS}" if name in TRAINED else "")


def history(folder):
    return pd.read_csv(folder / "metrics.csv")


@pytest.fixture(scope="module")
def run_of(train):
    runs = {}

    def run(name):
        if name not in runs:
            runs[name] = ggae.Run(train(line_of(name)), trust=TRUST)
        return runs[name]

    return run


def every(names):
    """A model's tests share its run, so they stay in one process."""
    groups = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("name", groups)


def test_every_shipped_model_is_here():
    assert shipped("model").keys() <= MODELS.keys()


@every(MODELS)
def test_the_seed_decides_the_result(name, run_of, train, results):
    torch.manual_seed(123)  # the caller's generator does not
    sweep = train(f"-m {line_of(name)} seed=0,1 hydra/launcher=basic")
    same, other = (result["metrics"] for result in results(sweep))
    assert same == run_of(name).metrics != other


@every(MODELS)
def test_a_reopened_run_gives_the_stored_metrics(name, run_of):
    run = run_of(name)
    assert run.score() == pytest.approx(run.metrics, abs=1e-5)
    assert len(run.embed() if run.level == "graph" else run.links(3)) >= 3


@every(TRAINED)
def test_best_is_the_best_epoch(name, run_of, train):
    folder = train(f"{line_of(name)} +trainer.check_val_every_n_epoch=1")
    run = ggae.Run(folder, trust=TRUST)
    scores = history(folder)[run.model.select]
    assert scores.notna().all() and scores.nunique() > 1
    best = run.metrics[f"best/{run.model.select}"]
    assert best >= scores.max() - 1e-6
    assert best == pytest.approx(scores.max(), abs=1e-6) or run.model.starts_fitted
    # Validating, and Lightning's own loop for it, change nothing in training.
    unwatched = history(run_of(name).folder)
    pd.testing.assert_series_equal(history(folder)["loss"], unwatched["loss"])
    validated = unwatched[run.model.select].dropna()
    assert validated.tolist() == pytest.approx(scores[validated.index].tolist())


@every(TRAINED)
def test_a_resumed_run_equals_an_uninterrupted_one(name, run_of, train, results, tmp_path):
    check_resuming(name, "", run_of, train, results, tmp_path)


@every(["ggva", "gae", "link_ranker", "geogae_plus"])
def test_a_callback_resumes_too(name, run_of, train, results, tmp_path):
    check_resuming(name, "callbacks=early_stopping", run_of, train, results, tmp_path)


def check_resuming(name, more, run_of, train, results, tmp_path):
    def interrupt(saver, trainer, *rest, plain=Saver.on_train_epoch_end):
        if trainer.current_epoch == 2:
            signal.raise_signal(signal.SIGTERM)
        plain(saver, trainer, *rest)

    line = f"{line_of(name)} {more}"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(Saver, "on_train_epoch_end", interrupt)
        train(line, tmp_path)
    assert len(history(tmp_path)) == 3 and not results(tmp_path)
    with pytest.MonkeyPatch.context() as patch:  # nor is a search for the start repeated
        patch.setattr(type(run_of(name).model), "for_data", None)
        train(line, tmp_path)
    whole = train(line) if more else run_of(name).folder
    assert results(tmp_path)[0]["metrics"] == results(whole)[0]["metrics"]
    pd.testing.assert_frame_equal(history(tmp_path), history(whole))


@every(TRAINED)
def test_max_steps_clipping_and_a_callback_work(name, train):
    watchers = "+callbacks.norm._target_=watching.GradientNorm"
    watchers += " +callbacks.lr._target_=lightning.pytorch.callbacks.LearningRateMonitor"
    folder = train(
        f"{MODELS[name]} trainer.max_epochs=500 +trainer.max_steps=7 {watchers} "
        "+trainer.gradient_clip_val=0.001"
    )
    rows = history(folder)
    assert torch.load(folder / "last.ckpt")["global_step"] == 7
    assert rows["grad_norm"].tolist() == pytest.approx([0.001] * len(rows), rel=0.01)
    rates = rows.filter(like="lr-").iloc[:, 0]
    assert (rates >= 0).all() and rates.iloc[-1] <= rates.iloc[1]  # a schedule fits into the steps
    assert rows.filter(like="val_").iloc[-1].notna().all()


@every(TRAINED)
def test_early_stopping_works(name, train):
    stop = "callbacks.early_stopping.patience=2 callbacks.early_stopping.min_delta=5"
    folder = train(f"{MODELS[name]} trainer.max_epochs=50 callbacks=early_stopping {stop}")
    assert len(history(folder)) == 3
    (folder / "result.json").unlink()  # as if it was killed while it was scored
    train(f"{MODELS[name]} trainer.max_epochs=50 callbacks=early_stopping {stop}", folder)
    assert len(history(folder)) == 3 and (folder / "result.json").exists()
