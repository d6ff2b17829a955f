import json
import os

import pytest
import torch

import ggae
from ggae import InputError


@pytest.fixture(scope="module")
def run(train):
    return train("dataset=karate trainer.max_epochs=10")


def test_the_folder_and_its_result(run, results):
    files = {"result.json", "metrics.csv", "best.ckpt", "last.ckpt", "train.log", ".hydra"}
    assert files <= {path.name for path in run.iterdir()}
    (result,) = results(run)
    assert list(result) == [
        "format",
        "status",
        "error",
        "config",
        "data",
        "versions",
        "fit_seconds",
        "metrics",
        "code",
    ]
    names = "val_auc test_auc test_ap kl active_units sigma effective_rank saturation"
    names += " probe_f1 probe_nmi val_mrr test_mrr test_hits10 test_precision100"
    assert set(result["metrics"]) == {
        f"{when}/{name}" for when in ("best", "final") for name in names.split()
    }


def test_a_run_ends_with_its_verdict_and_the_way_to_its_report(run, train, capsys):
    train("dataset=karate trainer.max_epochs=10", run)
    shown = capsys.readouterr().out
    assert "the best heuristic's" in shown and f"evaluate.py run={run} task=report" in shown


def test_the_result_has_the_counts_that_training_adds(train, results):
    (result,) = results(train("model=cloud_pca dataset.limit=30 model.latent_dim=4"))
    assert result["data"]["graphs"] == 30 and "inexact_clouds" in result["data"]


def test_evaluate_repeats_the_metrics(run, evaluate, results, tmp_path):
    evaluate(run, f"out={tmp_path / 'again.json'}")
    assert (
        json.loads((tmp_path / "again.json").read_text())["metrics"] == results(run)[0]["metrics"]
    )


def test_another_job_cannot_take_the_folder(run, train):
    before = (run / "result.json").read_bytes()
    with pytest.raises(SystemExit, match="other settings"):
        train("dataset=karate trainer.max_epochs=11", run)
    assert (run / "result.json").read_bytes() == before


def test_a_loss_that_is_not_finite_fails_the_run_with_its_cause(train, results, tmp_path):
    with pytest.raises(SystemExit, match="The run failed"):
        train("dataset=karate divergence=renyi q=50", tmp_path)
    (result,) = results(tmp_path)
    assert result["status"] == "failed" and "σ² reached q/(q − 1)" in result["error"]


def test_prepare_fills_the_cache_and_stops(train, tmp_path, monkeypatch):
    monkeypatch.setenv("GGAE_CACHE", str(tmp_path / "cache"))
    train("model=geogae dataset.limit=10 prepare=true", tmp_path / "out")
    assert list(tmp_path.glob("cache/clouds-1/*/*.npz")) and not (tmp_path / "out").exists()


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_loading_refuses_what_it_cannot_trust(run, copy_of, tmp_path):
    folder = copy_of(run)
    path = folder / "best.ckpt"
    whole, stored = path.read_bytes(), torch.load(path)
    changes = {
        "more than weights": {"extra": Trap(tmp_path / "ran")},
        "Upgrade": {"format": 99},
        "trust=.os.": {"target": "os.system"},
    }
    for message, change in changes.items():
        torch.save(stored | change, path)
        with pytest.raises(InputError, match=message):
            ggae.load(folder)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"best\.ckpt is damaged"):
        ggae.load(folder)
    with pytest.raises(InputError, match="is no run"):
        ggae.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_stored_target_is_never_called(run, copy_of, evaluate, tmp_path):
    folder = copy_of(run)
    result = json.loads((folder / "result.json").read_text())
    result["config"]["dataset"] |= {"_target_": "os.mkdir", "path": str(tmp_path / "ran")}
    (folder / "result.json").write_text(json.dumps(result))
    with pytest.raises(SystemExit, match="missing or damaged"):
        evaluate(folder)
    assert not (tmp_path / "ran").exists()


def test_two_processes_make_one_run(start, tiny_geogae, results, evaluate, tmp_path):
    process = start(
        f"{tiny_geogae} trainer.max_epochs=3 trainer=ddp trainer.accelerator=cpu trainer.devices=2",
        tmp_path,
        GLOO_SOCKET_IFNAME="lo0" if os.uname().sysname == "Darwin" else "lo",
    )
    output = process.communicate(timeout=240)[0]
    assert process.returncode == 0 and output.count(" test_f1 ") == 1, output
    (folder,) = (tmp_path / "outputs").iterdir()
    assert len(list(folder.glob("wandb/offline-run-*"))) == 1
    assert len(json.loads((folder / "details.json").read_text())["test_sizes"]) == 4
    evaluate(folder, f"out={tmp_path / 'again.json'}")
    again = json.loads((tmp_path / "again.json").read_text())["metrics"]
    assert again == pytest.approx(results(folder)[0]["metrics"])
