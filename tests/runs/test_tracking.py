"""W&B: offline records, and a server of our own on loopback."""

import base64
import json
import os
import shutil
import struct
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

from ggae.runs import fit, tracking
from ggae.runs.saver import Saver
from ggae.runs.signals import interrupt

from .wandb_server import WandbServer

BLOCK = 32768
KEY = "5" * 40
RUN = "dataset=karate trainer.max_epochs=6 logger=wandb"
SWEEP = f"-m {RUN} q=0.5,0.8"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The only W&B that a test can reach, and a user who is logged in to it."""
    wandb.teardown()  # it reads its settings once
    monkeypatch.chdir(tmp_path)
    with WandbServer() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", KEY)
        for name in ("NETRC", "WANDB_DATA_DIR", "WANDB_CREDENTIALS_FILE"):
            monkeypatch.setenv(name, str(tmp_path / name))
        yield server
        server.start_status = server.stream_status = 200
        wandb.teardown()


def run_printed_sync(shown):
    command = shown.partition("To upload: ")[2].splitlines()[0]
    outside = {key: value for key, value in os.environ.items() if key != "WANDB_SERVICE"}
    outside["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{outside['PATH']}"
    done = subprocess.run(command, shell=True, env=outside, capture_output=True, timeout=60)
    assert done.returncode == 0 and b"ERROR" not in done.stderr, done.stderr


def assert_arrived(run, folder):
    history = pd.read_csv(folder / "metrics.csv")
    rows = [row for row in run.history if "epoch" in row]
    assert [row["epoch"] for row in rows] == history["epoch"].tolist()
    for name in ("loss", "val_auc"):
        assert [row[name] for row in rows] == pytest.approx(history[name].tolist())
    metrics = json.loads((folder / "result.json").read_text())["metrics"]
    assert {name: run.summary[name] for name in metrics} == pytest.approx(metrics)
    assert run.exit_code == 0


def interrupt_at(epoch, train, line, folder):
    def stopping(self, trainer, *rest):
        if trainer.current_epoch == epoch:
            os.kill(os.getpid(), 15)
        usual(self, trainer, *rest)

    usual = Saver.on_train_epoch_end
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(Saver, "on_train_epoch_end", stopping)
        train(line, folder)


def read_offline(folder):
    """What an offline run holds. Its file is LevelDB's log format after a 7-byte header."""
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    content, at, pending = path.read_bytes(), 7, b""
    found = {"history": [], "summary": {}}

    def values(items):
        return {
            item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items
        }

    while at + 7 <= len(content):
        if BLOCK - at % BLOCK < 7:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", content, at)
        pending, at = pending + content[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            record, pending = Record.FromString(pending), b""
            if record.HasField("run"):
                found |= {"run": record.run, "config": values(record.run.config.update)}
            found["history"] += [values(record.history.item)] if record.HasField("history") else []
            found["summary"] |= values(record.summary.update)
    return found


def test_a_sweep_records_a_run_a_job_and_a_summary(start, tmp_path):
    process = start("-m model=ggva divergence=tsallis q=0.5,0.8 hydra.sweep.dir=mine", tmp_path)
    output = process.communicate(timeout=240)[0]
    assert process.returncode == 0 and output.count("wandb sync") == 1, output
    assert "wandb:" not in output and "Warning" not in output
    folders = sorted(path.parent for path in tmp_path.glob("mine/*/result.json"))
    for q, folder in zip((0.5, 0.8), folders, strict=True):
        found = read_offline(folder)
        assert (found["run"].display_name, found["run"].run_group) == (f"q={q}", "mine")
        columns = {
            "q": q,
            "c": 100,
            "seed": 0,
            "model": "ggva",
            "divergence": "tsallis",
            "dataset": "sbm",
        }
        assert columns.items() <= found["config"].items()
        history = pd.read_csv(folder / "metrics.csv")
        for name in ("reconstruction", "penalty", "val_auc", "kl"):
            assert [row[name] for row in found["history"]] == pytest.approx(history[name].tolist())
        assert (
            json.loads((folder / "result.json").read_text())["metrics"].items()
            <= found["summary"].items()
        )
    summary = read_offline(tmp_path / "mine")
    assert summary["run"].run_group == "mine" and summary["summary"]["jobs/ok"] == 2
    assert {"results", "final/kl against q_table"} <= {
        key.partition(".")[0] for key in summary["history"][0]
    }


def test_a_server_that_does_not_answer_means_offline(
    server, train, closed_port, tiny_geogae, monkeypatch, capsys
):
    monkeypatch.setenv("WANDB_BASE_URL", closed_port)
    run = train(f"{tiny_geogae} trainer.max_epochs=2 logger=wandb")
    shown = capsys.readouterr()
    assert "W&B does not answer" in shown.err and "wandb sync" in shown.out
    assert "best/test_f1" in read_offline(run)["summary"]
    assert list(run.glob("wandb/offline-run-*/files/media/images/reconstructions*.png"))


def test_a_logging_failure_costs_no_run(train, results, monkeypatch):
    monkeypatch.setattr(wandb, "init", lambda **_: 1 / 0)
    assert results(train("logger.mode=offline trainer.max_epochs=2"))[0]["status"] == "ok"


def test_a_sweep_arrives_online(server, train, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_PROJECT", "thesis")
    monkeypatch.setenv("WANDB_ENTITY", "lab")
    sweep = train(SWEEP, tmp_path / "mine")
    for q, folder in zip((0.5, 0.8), sorted(sweep.glob("q=*")), strict=True):
        run = server.named(f"q={q}")
        assert_arrived(run, folder)
        assert (run.config["q"], run.config["settings"]["trainer"]["max_epochs"]) == (q, 6)
        assert [run.facts[key] for key in ("project", "entity", "groupName")] == [
            "thesis",
            "lab",
            "mine",
        ]
    assert server.named("summary of mine").summary["jobs/ok"] == 2 and len(server.runs) == 3
    assert "wandb sync" not in "".join(capsys.readouterr())


def test_a_stacks_runs_open_side_by_side(server, train):
    def meet_the_other(kind):
        if kind == "RunResumeStatus" and not met:
            met.append(both.wait())

    both, met = threading.Barrier(2, timeout=10), []
    server.on_request = meet_the_other
    train(SWEEP)
    assert sorted(met) == [0, 1]


@pytest.mark.parametrize("login", ["host and port", "older host", "token file"])
def test_every_kind_of_login_counts(server, train, tmp_path, monkeypatch, login):
    monkeypatch.delenv("WANDB_API_KEY")
    expected = "Basic " + base64.b64encode(f"api:{KEY}".encode()).decode()
    if login == "token file":
        (tmp_path / "token").write_text("signed")
        monkeypatch.setenv("WANDB_IDENTITY_TOKEN_FILE", str(tmp_path / "token"))
        expected = "Bearer exchanged"
    else:
        host = "former.invalid" if login == "older host" else server.url.removeprefix("http://")
        (tmp_path / "NETRC").write_text(f"machine {host} login user password {KEY}")
        # In reading netrc, and only there, our server has a former name as W&B's own does.
        renamed = SimpleNamespace(forge_upstream_url=lambda url: "https://former.invalid")
        monkeypatch.setattr("wandb.sdk.lib.wbauth.wbnetrc.urls", renamed)
    folder = train(RUN)
    (run,) = server.runs.values()
    assert_arrived(run, folder)
    assert server.credentials == {expected} and run.facts["project"] == "ggae"
    assert run.summary["map"]["_type"] == "image-file"


@pytest.mark.parametrize("how", ["offline", "disabled", "dryrun", "logged out"])
def test_nothing_is_uploaded_against_the_users_will(server, train, tmp_path, monkeypatch, how):
    if how == "dryrun":
        monkeypatch.setenv("WANDB_MODE", how)
    elif how == "logged out":
        monkeypatch.delenv("WANDB_API_KEY")
    else:
        from wandb.cli.cli import cli

        cli([how], standalone_mode=False)
        wandb.teardown()
    folder = train(RUN)
    assert not server.asked
    assert len(list(folder.glob("wandb/offline-run-*"))) == (how != "disabled")
    if how == "offline":
        train(f"{RUN} logger.mode=online logger.project=asked")
        train(RUN)
        assert [run.facts["project"] for run in server.runs.values()] == ["asked"]


@pytest.mark.parametrize("status", [403, 429])
def test_after_a_refused_start_everything_can_be_synced(
    server, train, tmp_path, capsys, monkeypatch, status
):
    monkeypatch.setattr(tracking, "START_SECONDS", 1 if status == 429 else 15)
    server.start_status = status
    sweep = train(SWEEP, tmp_path / "mine")
    shown = capsys.readouterr()
    assert shown.err.count("W&B did not start the run") == 1
    server.start_status = 200
    assert not (tmp_path / "WANDB_DATA_DIR").exists()  # the tables wait in the sweep's folder
    run_printed_sync(shown.out)
    for q, folder in zip((0.5, 0.8), sorted(sweep.glob("q=*")), strict=True):
        assert_arrived(server.named(f"q={q}"), folder)
    assert "results" in server.named("summary of mine").summary and server.asked["CreateArtifact"]


def test_later_jobs_do_not_ask_a_server_that_refused(server, train, monkeypatch):
    usual = fit.run_in_sweep
    monkeypatch.setattr(fit, "run_in_sweep", lambda jobs, **_: usual(jobs))  # one after the other
    server.start_status = 403
    sweep = train(f"{SWEEP} hydra/launcher=basic")
    assert server.asked["UpsertBucket"] == 1
    assert all(len(read_offline(job)["history"]) == 6 for job in sweep.glob("q=*"))


def test_a_rate_limit_holds_up_neither_the_result_nor_the_machine(
    server, train, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(tracking, "FINISH_SECONDS", 3)
    folder, had_result = tmp_path / "run", []
    server.stream_status = 429
    server.on_request = lambda kind: had_result.append((folder / "result.json").exists())
    train(RUN, folder)
    shown = capsys.readouterr()
    assert "did not take the whole run" in shown.err and had_result[-1]
    server.stream_status = 200
    run_printed_sync(shown.out)
    assert_arrived(*server.runs.values(), folder)


@pytest.mark.parametrize("first", ["online", "offline"])
def test_a_resumed_run_has_each_epoch_once(server, train, tmp_path, capsys, first):
    interrupt_at(2, train, f"{RUN} logger.mode={first}", tmp_path / "run")
    train(RUN, tmp_path / "run")
    assert_arrived(*server.runs.values(), tmp_path / "run")
    assert "wandb sync" not in capsys.readouterr().out
    assert not list(tmp_path.glob("run/wandb/offline-run-*"))  # a sync would undo the run


def test_a_run_whose_process_died_before_its_upload_is_sent_later(server, train, tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(tracking.Tracker, "_deliver", lambda self: tracking._room.release())
        patch.setattr(tracking.Tracker, "finish", lambda *_, **__: interrupt(15))
        train(RUN, tmp_path / "run")
    written = (tmp_path / "run" / "result.json").stat().st_mtime_ns
    train(RUN, tmp_path / "run")
    assert_arrived(*server.runs.values(), tmp_path / "run")
    assert (tmp_path / "run" / "result.json").stat().st_mtime_ns == written


def test_other_records_are_neither_deleted_nor_offered(server, train, tmp_path, capsys):
    theirs = tmp_path / "run" / "wandb" / "offline-run-20250101_120000-k3x9abcd"
    theirs.mkdir(parents=True)
    latest = theirs.with_name("latest-run")
    latest.symlink_to(theirs.name)
    train(f"{RUN} logger.mode=offline", tmp_path / "run")
    (ours,) = set(theirs.parent.glob("offline-run-*")) - {theirs}
    assert latest.resolve(strict=True) == theirs
    assert capsys.readouterr().out.endswith(f"wandb sync run/wandb/{ours.name}\n")

    # The release left this behind when a run began offline and ended online.
    shutil.copytree(ours, ours.with_name(f"run-29990101_120000-{ours.name[-12:]}"))
    train(f"{RUN} logger.mode=offline", tmp_path / "run")
    assert "wandb sync" not in capsys.readouterr().out
