import json
import multiprocessing
import shlex
import signal
import time

import pandas as pd
import psutil
import pytest

from ggae.runs.folder import wandb_id
from ggae.runs.workers import warm_up

GRID = "-m dataset=karate trainer.max_epochs=20"

# `train.py`, which saves after each epoch, and signals itself at the end of the eighth.
STOP = """
import os, sys, ggae.cli, ggae.runs.saver as saver
saver.SAVE_SECONDS, plain = {seconds}, saver.Saver.on_train_epoch_end
def hook(self, trainer, *rest):
    if trainer.current_epoch == 7:
        os.kill(os.getpid(), {number})
    plain(self, trainer, *rest)
saver.Saver.on_train_epoch_end = hook
sys.argv = ["train.py", *{line!r}.split()]
ggae.cli.train()
"""


def exit_code_of(program):
    """In a process forked from the workers' server, which has the libraries loaded."""
    warm_up()
    process = multiprocessing.get_context("forkserver").Process(target=exec, args=(program, {}))
    process.start()
    process.join(timeout=240)
    return process.exitcode


def histories(folder):
    return [pd.read_csv(path) for path in sorted(folder.glob("*/metrics.csv"))]


@pytest.mark.parametrize("model", ["ggva", "ggva model.non_edges=fresh", "ggva_plus"])
def test_a_stacked_job_matches_the_job_alone(train, model):
    line = f"{GRID} model={model} divergence=none,kl,tsallis q=0.5 warmup=0,0.5"
    stacked, alone = train(line), train(f"{line} hydra/launcher=basic")
    assert "stack of 5" in next(stacked.glob("*/train.log")).read_text()
    for ours, theirs in zip(histories(stacked), histories(alone), strict=True):
        assert ours["loss"].tolist() == pytest.approx(theirs["loss"].tolist(), abs=1e-4)


def test_on_cora_a_stacked_job_ends_where_it_would_alone(mirror, train, results):
    line = "-m dataset=cora divergence=kl,tsallis"
    both = (results(train(f"{line} hydra/launcher={name}")) for name in ("stacked", "basic"))
    stacked, alone = ([result["metrics"]["final/kl"] for result in found] for found in both)
    assert stacked == pytest.approx(alone, rel=0.02)


@pytest.mark.parametrize("launcher", ["stacked", "basic"])
def test_a_failed_job_fails_alone_and_is_retried(train, results, tmp_path, capsys, launcher):
    line = f"{GRID} divergence=renyi q=0.5,50,0.8 hydra/launcher={launcher}"
    for to_run in (3, 1):
        with pytest.raises(SystemExit, match="To resume"):
            train(line, tmp_path)
        shown = capsys.readouterr()
        assert (
            f"{to_run} jobs to run" in shown.err
            and "1 of 3 jobs failed:\n  q=50: The loss" in shown.out
        )
    assert [result["status"] for result in results(tmp_path)] == ["ok", "ok", "failed"]


def test_a_widened_grid_runs_only_what_is_new(train, results, capsys):
    sweep = train(f"{GRID} divergence=kl q=0.5,0.8 c=1000,1e3")
    assert "3 of 4 jobs repeat" in capsys.readouterr().err
    (first,) = sweep.glob("*/result.json")
    written = first.stat().st_mtime_ns
    train(f"{GRID} divergence=tsallis,kl c=1e3", sweep)
    assert len(results(sweep)) == 2 and first.stat().st_mtime_ns == written


def test_cut_files_are_never_taken_for_results(train, results):
    sweep = train(GRID)
    (before,) = results(sweep)
    for path in [*sweep.glob("*/result.json"), *sweep.glob("*/last.ckpt")]:
        path.write_bytes(path.read_bytes()[:300])
    assert results(train(GRID, sweep))[0]["metrics"] == before["metrics"]


def test_an_edited_file_is_a_new_job(train, results, tmp_path):
    line = f"-m dataset=graph_file dataset.path={tmp_path}/g.txt trainer.max_epochs=2"
    for size in (30, 31):
        (tmp_path / "g.txt").write_text("".join(f"{i} {i + 1}\n" for i in range(size)))
        train(line, tmp_path / "out")
    assert sorted(result["data"]["edges"] for result in results(tmp_path)) == [30, 31]


@pytest.mark.parametrize(
    ("model", "launcher", "number"),
    [
        ("ggva", "stacked", signal.SIGKILL),
        ("ggva", "stacked", signal.SIGTERM),
        ("geogae", "basic", signal.SIGKILL),
    ],
)
def test_a_killed_sweep_ends_like_an_uninterrupted_one(
    train, results, tiny_geogae, tmp_path, model, launcher, number
):
    grid = GRID if model == "ggva" else f"-m {tiny_geogae} trainer.max_epochs=10 divergence=renyi"
    line, sweep = f"{grid} q=0.5,0.8 hydra/launcher={launcher}", tmp_path / "sweep"
    stop = STOP.format(
        line=f"{line} logger=csv hydra.sweep.dir={sweep}",
        number=int(number),
        seconds=0 if number == signal.SIGKILL else 999,
    )
    assert exit_code_of(stop) == (-9 if number == signal.SIGKILL else 143)
    assert not results(sweep)
    ids = {job: wandb_id(job) for job in sweep.glob("q=*")}

    train(line, sweep)
    whole, tolerance = train(line), 1e-4 if launcher == "stacked" else 0
    assert (
        f"from epoch {7 if number == signal.SIGKILL else 8}"
        in min(sweep.glob("*/train.log")).read_text()
    )
    assert len(ids) == 2 and all(wandb_id(job) == before for job, before in ids.items())
    for ours, theirs in zip(results(sweep), results(whole), strict=True):
        assert ours["metrics"] == pytest.approx(theirs["metrics"], rel=tolerance, abs=tolerance)
    for ours, theirs in zip(histories(sweep), histories(whole), strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=tolerance, atol=tolerance)


def test_ctrl_c_reaches_the_workers_and_prints_the_command(start, tmp_path):
    process = start("-m dataset=karate seed=0,1 trainer.max_epochs=1000000 logger=csv", tmp_path)
    try:
        while not list(tmp_path.glob("multirun/*/*/train.log")) and process.poll() is None:
            time.sleep(0.2)
        time.sleep(5)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=120)[0]
    finally:
        process.kill()
    (sweep,) = (tmp_path / "multirun").iterdir()
    assert process.returncode == 130 and "Traceback" not in output, output
    assert (
        shlex.split(output.partition("To resume: ")[2])[-1]
        == f"hydra.sweep.dir=multirun/{sweep.name}"
    )
    assert list(sweep.glob("*/last.ckpt"))
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(family, timeout=5)[1])


def test_workers_and_joblib_give_the_same_results(train, results):
    ours, theirs = (
        [result["metrics"] for result in results(train(f"{GRID} seed=0,1 hydra/launcher={name}"))]
        for name in ("stacked", "joblib")
    )
    assert len(ours) == 2 and ours == theirs


def test_an_experiment_can_be_narrowed(train):
    sweep = train("experiment=ggva_paper dataset=karate c=100 seed=0 trainer.max_epochs=2")
    jobs = json.loads((sweep / "sweep.json").read_text())["jobs"].values()
    assert len({json.dumps(job["config"]["divergence"]) for job in jobs}) == len(jobs) == 6
