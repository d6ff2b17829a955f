"""Both SLURM launchers against a real cluster of two nodes on loopback."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
import torch

SWEEP = "-m model=ggva divergence=tsallis q=0.5,0.8"
TINY = "-m dataset=karate trainer.max_epochs=5"
HELD = "+hydra.launcher.additional_parameters.hold=true"

pytestmark = [
    pytest.mark.skipif(
        not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged")))
        or os.geteuid() != 0,
        reason="needs SLURM and munge installed, and root to start them",
    ),
    pytest.mark.xdist_group("slurm"),
]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    """Yields the environment that points SLURM's commands at it."""
    with ExitStack() as stack:
        home, host = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            socket.gethostname().split(".")[0],
        )
        (home / "key").write_bytes(os.urandom(128))
        (home / "key").chmod(0o600)
        (home / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={free_port()}
            MaxArraySize=2
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={home}/munge,cred_expire=5
            SlurmUser=root
            StateSaveLocation={home}/state
            SlurmdSpoolDir={home}/spool-%n
            SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd-%n.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_interval=2
            NodeName=DEFAULT CPUs=2 RealMemory=16384
            NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={free_port()}
            NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={free_port()}
            PartitionName=main Nodes=one,two Default=YES State=UP
        """)
        ours = {"SLURM_CONF": str(home / "slurm.conf")}
        files = {
            "socket": "munge",
            "key-file": "key",
            "pid-file": "munged.pid",
            "seed-file": "seed",
        }
        munged = [
            "munged",
            "--foreground",
            "--force",
            *(f"--{k}={home / v}" for k, v in files.items()),
        ]
        nodes = [["slurmd", "-D", "-N", name] for name in ("one", "two")]
        for command in (munged, ["slurmctld", "-D"], *nodes):
            daemon = stack.enter_context(subprocess.Popen(command, env=os.environ | ours))
            stack.callback(daemon.terminate)
            until((home / "munge").exists)
        until(lambda: slurm(ours, "sinfo", "-h", "-o", "%D %t").split() == ["2", "idle"], 30)
        stack.callback(slurm, ours, "scancel", "--partition=main")
        yield ours


def slurm(cluster, *command):
    return subprocess.run(command, env=os.environ | cluster, capture_output=True, text=True).stdout


@pytest.fixture
def login_node(cluster, tmp_path, monkeypatch):
    """This process submits, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    for name, value in (cluster | loopback).items():
        monkeypatch.setenv(name, value)
    yield
    slurm(cluster, "scancel", "--partition=main")
    until(lambda: not queue(cluster))


def queue(cluster):
    return sorted(slurm(cluster, "squeue", "-h", "--array", "-o", "%i").split())


@pytest.mark.parametrize(("launcher", "tasks"), [("submitit_slurm", 2), ("slurm_cpu", 1)])
def test_the_readmes_sweep(login_node, train, results, tmp_path, launcher, tasks):
    train(f"{SWEEP} hydra/launcher={launcher} logger=wandb", tmp_path / "sweep")
    assert [result["status"] for result in results(tmp_path)] == ["ok", "ok"]
    assert len(list(tmp_path.glob("sweep/.submitit/*/*_log.out"))) == tasks
    assert len(list(tmp_path.glob("sweep/q=*/wandb/offline-run-*"))) == 2


def test_a_sweep_is_submitted_once_and_watched_to_its_end(
    login_node, cluster, train, evaluate, results, capsys
):
    """Three tasks, for arrays of two. One is cancelled, and one is killed outright."""
    Path("stall").write_text('[ "$SLURM_ARRAY_TASK_ID" != 1 ] || sleep 600')
    Path("stall").chmod(0o755)
    line = f"{TINY} seed=0,1,2 hydra/launcher=stacked_slurm {HELD}"
    line += " hydra.launcher.setup=[./stall]"
    train(f"{line} hydra.launcher.wait=false", "sweep")
    assert "evaluate.py run=sweep" in capsys.readouterr().out
    cancelled, killed, last = tasks = queue(cluster)
    assert len({task.partition("_")[0] for task in tasks}) == 2
    train(f"{line} hydra.launcher.wait=false", "sweep")
    assert "0 jobs to run, 0 finished already, 3 in SLURM's queue" in capsys.readouterr().err
    assert queue(cluster) == tasks

    slurm(cluster, "scancel", cancelled)
    slurm(cluster, "scontrol", "release", killed)
    until(lambda: list(Path().glob(f"sweep/.submitit/{killed}/*_log.out")))
    evaluate("sweep")
    shown = capsys.readouterr().out
    assert "3 jobs: 1 queued, 1 running, 1 failed" in shown and not Path("sweep/report").exists()
    assert f"seed=0: failed. SLURM task {cancelled} left the queue. It wrote no log." in shown
    with pytest.raises(SystemExit, match="is still queued"):
        evaluate(*Path().glob("sweep/seed=2*"))

    def kill_one_and_then_release_the_other():
        until(lambda: "in SLURM's queue" in capsys.readouterr().err)
        slurm(cluster, "scancel", "--signal=KILL", "--full", killed)
        until(lambda: killed not in queue(cluster))
        slurm(cluster, "scontrol", "release", last)

    with ThreadPoolExecutor() as pool, pytest.raises(SystemExit, match="To resume"):
        pool.submit(kill_one_and_then_release_the_other)
        train(line.replace("0,1,2", "1,2"), "sweep")
    assert f"1 of 2 jobs failed:\n  seed=1: SLURM task {killed} ended" in capsys.readouterr().out
    assert [(r["config"]["seed"], r["status"]) for r in results(Path())] == [(2, "ok")]
    evaluate("sweep")
    assert "3 jobs: 1 done, 2 failed" in capsys.readouterr().out and Path("sweep/report").exists()


def test_hydras_own_launcher_need_not_wait_either(login_node, cluster, train):
    for _ in range(2):
        train(f"{TINY} hydra/launcher=submitit_slurm +hydra.launcher.wait=false {HELD}", "sweep")
        assert len(queue(cluster)) == 1


def test_a_refused_submission_shows_slurms_message_once(login_node, train, capfd):
    with pytest.raises(SystemExit) as stop:
        train(f"{TINY} seed=0,1 hydra/launcher=slurm_cpu hydra.launcher.partition=nope", "sweep")
    shown = "".join(capfd.readouterr()) + str(stop.value)
    assert shown.count("invalid partition specified: nope") == 1 and "jobs failed" not in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [("", "set hydra.launcher.tasks_per_node"), ("trainer.devices=4", "tasks_per_node=4")],
)
def test_ddp_needs_a_task_for_each_device(login_node, train, words, message):
    with pytest.raises(SystemExit, match=message):
        train(f"-m model=geogae trainer=ddp hydra/launcher=slurm_cpu {words}", "sweep")


def test_a_sweeps_job_trains_on_two_nodes(login_node, train, evaluate, results, tiny_geogae):
    line = f"-m {tiny_geogae} trainer.max_epochs=3 trainer=ddp trainer.accelerator=cpu"
    train(f"{line} hydra/launcher=stacked_slurm hydra.launcher.nodes=2", "sweep")
    (result,), (last,) = results(Path()), Path().rglob("last.ckpt")
    assert result["status"] == "ok" and torch.load(last)["world_size"] == 2
    assert "Training from" in last.with_name("train.log").read_text()
    evaluate(last.parent, "out=again.json")
    assert json.loads(Path("again.json").read_text())["metrics"] == pytest.approx(result["metrics"])


def test_a_requeued_stack_resumes_from_its_checkpoints(
    login_node, cluster, train, results, tmp_path
):
    line = f"{SWEEP} dataset=karate hydra/launcher=stacked_slurm trainer.max_epochs=1500"
    train(f"{line} hydra.launcher.wait=false", "sweep")
    until(lambda: len(list(tmp_path.glob("sweep/*/train.log"))) == 2)
    time.sleep(1)
    (job,) = queue(cluster)
    slurm(cluster, "scancel", "--signal=USR2", job)
    until(lambda: "PD" in slurm(cluster, "squeue", "-h", "-o", "%t"))
    # A node refuses a job that starts again in the second in which it was ended.
    slurm(cluster, "scontrol", "update", f"JobId={job}", "StartTime=now+2")
    train(line, "sweep")
    assert len(results(tmp_path)) == 2 and len(list(tmp_path.rglob("*_log.out"))) == 1
    for log in tmp_path.glob("sweep/*/train.log"):
        assert log.read_text().count("Training from epoch") == 2
        assert log.read_text().count("from epoch 0,") == 1
        assert pd.read_csv(log.with_name("metrics.csv"))["epoch"].tolist() == list(range(1500))
