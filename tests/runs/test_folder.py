"""Nothing is lost or miscounted: the user's files, edited data, copies and damage."""

import json
import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest
import torch
from filelock import FileLock

import ggae
from ggae.runs import fit
from ggae.runs.saver import Saver

RUN = "dataset=graph_file dataset.path=k.csv trainer.max_epochs=4"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_ring(30)


def write_ring(size):
    Path("k.csv").write_text(
        "".join(f"{i},{(i + k) % size}\n" for i in range(size) for k in (1, 2))
    )


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["data.npz", "metrics.csv", "result.json", "last.ckpt"])
def test_the_users_own_files_are_never_replaced(train, name):
    Path(name).write_text('{"format": 1, "mine": true}')
    before = contents(".")
    with pytest.raises(SystemExit, match=f"holds {name}, which this run did not write"):
        train(RUN, ".")
    with pytest.raises(ggae.InputError, match=f"holds {name}"):
        ggae.fit("k.csv", "trainer.max_epochs=2", out=".")
    assert contents(".") == before


def test_a_run_may_share_a_folder_with_other_files(train):
    Path(".hydra").mkdir()
    Path(".hydra/config.yaml").write_text("another: program")
    Path(".lock").write_text("another program's")
    before = contents(".")
    train(RUN, ".")
    assert before.items() < contents(".").items()


def test_an_empty_folder_of_the_users_outlives_a_mistake(train):
    Path("mine").mkdir()
    os.utime("mine", (0, 0))
    with pytest.raises(SystemExit):
        train("q=0", "mine")
    assert Path("mine").is_dir()


def test_a_task_does_not_write_over_its_run(train, evaluate):
    train(RUN, "run")
    Path("run/.lock").unlink(missing_ok=True)  # as in a copy
    with pytest.raises(SystemExit, match="belongs to a run"):
        evaluate("run", "task=embed", "out=run/metrics.csv", "overwrite=true")


def test_a_file_edited_while_a_sweep_waits_is_not_trained_on(train, evaluate, monkeypatch):
    def edit_first(*arguments, **options):
        write_ring(31)
        ggae.runs.build._graphs.cache_clear()  # as in another process
        usual(*arguments, **options)

    line, usual = f"-m {RUN} seed=0,1 hydra/launcher=basic", fit.run_in_sweep
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="To resume"):
        patch.setattr(fit, "run_in_sweep", edit_first)
        train(line, "sweep")
    errors = [json.loads(p.read_text())["error"] for p in Path().glob("sweep/*/result.json")]
    assert len(errors) == 2 and all("data has changed" in error for error in errors)
    train(line, "sweep")
    evaluate("sweep")
    table = pd.read_csv("sweep/report/results.csv")
    assert table["seed"].tolist() == [0, 1] and set(table["status"]) == {"ok"}


def test_each_call_of_fit_reads_the_file_as_it_is():
    for size in (30, 31):
        write_ring(size)
        assert len(ggae.fit("k.csv", "model=ggva", "trainer.max_epochs=1").embed()) == size


def test_a_copied_job_is_not_another_seed(train, evaluate):
    train(f"-m {RUN} seed=0,1 hydra/launcher=basic", "sweep")
    first = min(Path("sweep").glob("seed=*"))
    shutil.copytree(first, "sweep/backup")
    shutil.copytree(first, "sweep/bare", ignore=shutil.ignore_patterns(".*"))
    evaluate("sweep")
    assert pd.read_csv("sweep/report/results.csv")["seed"].tolist() == [0, 1]


def test_a_copy_without_its_hidden_folder_is_still_that_run(train):
    train(RUN, "run")
    shutil.copytree("run", "copy", ignore=shutil.ignore_patterns(".*"))
    before = contents("copy")
    with pytest.raises(SystemExit, match=r"other settings or data: it has model\.lr=0\.01"):
        train(f"{RUN} model.lr=0.5", "copy")
    write_ring(31)
    with pytest.raises(SystemExit, match=r"other settings or data\."):
        train(RUN, "copy")
    assert contents("copy") == before
    write_ring(30)
    train(RUN.replace("k.csv", "./k.csv"), "copy")
    assert before.items() < contents("copy").items()


def test_a_sweep_copied_without_hidden_files_goes_on(train, results, capsys):
    line = f"-m {RUN} seed=0,1 hydra/launcher=basic"
    before = results(train(line, Path("sweep")))
    shutil.copytree("sweep", "copy", ignore=shutil.ignore_patterns(".*"))
    min(Path().glob("copy/*/result.json")).unlink()
    after = results(train(line, Path("copy")))
    assert "1 jobs to run, 1 finished" in capsys.readouterr().err
    assert [result["metrics"] for result in after] == [result["metrics"] for result in before]


@pytest.mark.parametrize("flag", ["", "-m"], ids=["run", "sweep"])
def test_repeating_a_command_repairs_its_files(train, evaluate, results, flag):
    train(f"{flag} {RUN}", Path("out"))
    (folder,) = [path.parent for path in Path("out").rglob("result.json")]
    metrics, history = results(folder)[0]["metrics"], (folder / "metrics.csv").read_text()
    for name, trainings in {"best.ckpt": 1, "data.npz": 1, "last.ckpt": 2}.items():
        damaged = bytearray((folder / name).read_bytes())
        damaged[len(damaged) // 2 : len(damaged) // 2 + 200] = bytes(range(200))
        (folder / name).write_bytes(damaged)
        (folder / "metrics.csv").unlink()
        with pytest.raises(SystemExit, match=f"{name} is .*damaged.* To repair it, repeat"):
            evaluate(folder)
        train(f"{flag} {RUN}", "out")
        assert ggae.Run(folder).score() == results(folder)[0]["metrics"] == metrics
        assert (folder / "metrics.csv").read_text() == history
        assert (folder / "train.log").read_text().count("from epoch 0,") == trainings


def test_a_checkpoint_that_names_other_code_is_not_resumed(train, results, capsys):
    train(f"{RUN} model=gae", Path("run"))
    stored = torch.load("run/last.ckpt")
    stored["hyper_parameters"]["encoder"]["_target_"] = "planted.Encoder"
    torch.save(stored, "run/last.ckpt")
    Path("run/result.json").unlink()
    train(f"{RUN} model=gae", "run")
    assert "names planted.Encoder. The job starts again" in capsys.readouterr().err


def test_a_run_goes_on_only_with_as_many_processes_as_it_had(train):
    train(RUN, "run")
    torch.save(torch.load("run/last.ckpt") | {"world_size": 4}, "run/last.ckpt")
    Path("run/result.json").unlink()
    with pytest.raises(SystemExit, match="began on 4 processes"):
        train(RUN, "run")


def test_evaluating_an_unfinished_run_says_which_it_is(train, evaluate, monkeypatch):
    def stopping(*arguments):
        os.kill(os.getpid(), signal.SIGTERM)
        usual(*arguments)

    usual = Saver.on_train_epoch_end
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(Saver, "on_train_epoch_end", stopping)
        train(RUN, "stopped")
    with pytest.raises(SystemExit, match=r"was interrupted\. To go on, .*hydra\.run\.dir=stopped"):
        evaluate("stopped")
    assert ggae.load("stopped").embed(ggae.read_graph("k.csv")).isfinite().all()
    with FileLock("stopped/.lock"), pytest.raises(SystemExit, match="is still running"):
        evaluate("stopped", "task=embed")
    with pytest.raises(SystemExit, match="The run failed"):
        train("dataset=karate divergence=renyi q=50", "diverged")
    with pytest.raises(SystemExit, match=r"failed: The loss.*\nTo try again, repeat"):
        evaluate("diverged")
