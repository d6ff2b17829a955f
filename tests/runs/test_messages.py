"""A mistake or a mishap ends in one message, and in a command that works."""

import os
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import ggae.cli
from ggae.runs import fit
from ggae.runs.signals import STOPS, Interrupted, handling, interrupt

ROOT = Path(__file__).parents[2]
RUN = "dataset=karate trainer.max_epochs=2"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("~seed", "needs seed="),
        ("-m ~q divergence=kl", "needs q="),
        ("~trainer.devices", "needs trainer.devices="),
        ("~logger.name logger=wandb", "needs logger.name="),
        ("~divergence", "needs divergence="),
        ("model=gae ~encoder._target_", "needs encoder._target_="),
        ("trainer=null", "takes the name of a choice"),
        ("dataset.level=null", "dataset.level must be 'node' or 'graph'"),
        ("dataset._target_=3", "dataset._target_ must be a valid string"),
        ("logger.project=[a]", "logger.project must be a valid string"),
        ("model=gae encoder.dropout_rate=0.5", r"(?s)no setting encoder\.dropout_rate.*a plus"),
    ],
)
def test_a_null_removed_or_mistyped_key(train, words, message):
    with pytest.raises(SystemExit, match=message):
        train(words)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("~trust", "needs trust="),
        ("out=[1]", "out must be"),
        ("task=null", "takes the name of a choice"),
        ("task=links ~task.k", "missing a required argument: 'k'"),
        ("task=links ~task._target_", "needs task._target_="),
    ],
)
def test_the_same_in_evaluating(evaluate, tmp_path, words, message):
    with pytest.raises(SystemExit, match=message):
        evaluate(tmp_path, *words.split())


@pytest.mark.parametrize("flag", ["", "-m"], ids=["run", "sweep"])
def test_a_folder_that_cannot_be_written(train, tmp_path, flag):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match=r"^Error: .*file/out: Not a directory\.$"):
        train(f"{flag} {RUN}", tmp_path / "file" / "out")


@pytest.mark.parametrize("flag", ["", "-m"], ids=["run", "sweep"])
def test_a_full_disk(train, results, tmp_path, monkeypatch, capsys, flag):
    def fill_the_disk(job, data):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, usual[1]))
        fit.log.debug("More than fits.")

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(fit, "keep_data", fill_the_disk)
        try:
            train(f"{flag} {RUN}", tmp_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    stop.match(r"^Error: .*result\.json: File too large\.\nTo resume: .*$")
    assert "Traceback" not in capsys.readouterr().err and not list(tmp_path.rglob("*.partial"))
    assert results(train(f"{flag} {RUN}", tmp_path))[0]["status"] == "ok"


def test_a_closed_pipe(train, results, tmp_path, monkeypatch, capsys):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", closed)
        with pytest.raises(SystemExit, match="141"):
            train(RUN, tmp_path)
    assert capsys.readouterr().err == "Error: The output was closed before its end.\n"
    assert results(tmp_path)[0]["status"] == "ok"


@pytest.mark.skipif(sys.platform != "linux", reason="watches the libraries being loaded")
@pytest.mark.parametrize("library", ["_yaml", "libtorch_cpu"])
def test_ctrl_c_during_start_up(tmp_path, library):
    process = psutil.Popen(
        [sys.executable, ROOT / "train.py", "-m", "seed=0,1", "logger=csv"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while library not in Path(f"/proc/{process.pid}/maps").read_text() and process.poll() is None:
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGINT)  # a terminal sends it to the helpers too
    assert (process.communicate(timeout=120)[1], process.returncode) == ("Interrupted.\n", 130)


def test_a_signal_that_arrives_in_a_finalizer_is_not_lost():
    class Unlucky:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Interrupted), handling(STOPS, interrupt):
        Unlucky()
        time.sleep(10)


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("1e3", "'1e3'"),
        ("""it's "a,b" [é]=$HOME""", r"""'it\'s "a,b" [é]=$HOME'"""),
        ("${now}\\", r"'\${now}\\'"),
    ],
    ids=["number", "quotes", "interpolation"],
)
@pytest.mark.parametrize("flag", ["", "-m"], ids=["run", "sweep"])
def test_the_resume_command_survives_any_folder_name(
    train, tmp_path, monkeypatch, capsys, flag, name, word
):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(fit, "keep_data", lambda *_: interrupt(signal.SIGTERM))
        train(f"{flag} {RUN}", word)
    monkeypatch.setattr(sys, "argv", shlex.split(capsys.readouterr().err.split(": python ")[1]))
    ggae.cli.train()
    assert list(Path().iterdir()) == [Path(name)]
    assert len(list(Path(name).rglob("result.json"))) == 1
