"""Both SLURM launchers against a real one-node cluster on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

SWEEP = "-m model=ggva divergence=tsallis q=0.5,0.8 hydra.sweep.dir=sweep"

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
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={home}/munge,cred_expire=5
            SlurmUser=root
            StateSaveLocation={home}/state
            SlurmdSpoolDir={home}/spool
            SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_interval=2
            NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16384
            PartitionName=main Nodes={host} Default=YES State=UP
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
        for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemon = stack.enter_context(subprocess.Popen(command, env=os.environ | ours))
            stack.callback(daemon.terminate)
            until((home / "munge").exists)
        until(lambda: "idle" in slurm(ours, "sinfo", "-h"))
        stack.callback(slurm, ours, "scancel", "--partition=main")
        yield ours


def slurm(cluster, *command):
    return subprocess.run(command, env=os.environ | cluster, capture_output=True, text=True).stdout


@pytest.mark.parametrize(("launcher", "tasks"), [("submitit_slurm", 2), ("slurm_cpu", 1)])
def test_the_readmes_sweep(cluster, start, results, tmp_path, launcher, tasks):
    process = start(f"{SWEEP} hydra/launcher={launcher}", tmp_path, **cluster)
    try:
        output = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    assert process.returncode == 0, output
    assert [result["status"] for result in results(tmp_path)] == ["ok", "ok"]
    assert len(list(tmp_path.glob("sweep/.submitit/*/*_log.out"))) == tasks


def test_a_requeued_stack_resumes_from_its_checkpoints(cluster, start, results, tmp_path):
    line = f"{SWEEP} hydra/launcher=stacked_slurm trainer.max_epochs=2500 logger=csv"
    process = start(line, tmp_path, **cluster)
    try:
        until(lambda: len(list(tmp_path.glob("sweep/*/train.log"))) == 2)
        time.sleep(1)
        (job,) = slurm(cluster, "squeue", "-h", "-o", "%i").split()
        slurm(cluster, "scancel", "--signal=USR2", job)
        until(lambda: "PD" in slurm(cluster, "squeue", "-h", "-o", "%t"))
        slurm(cluster, "scontrol", "update", f"JobId={job}", "StartTime=now")
        output = process.communicate(timeout=300)[0]
    finally:
        process.kill()
    assert process.returncode == 0 and len(results(tmp_path)) == 2, output
    for log in tmp_path.glob("sweep/*/train.log"):
        assert log.read_text().count("Training from epoch") == 2
        assert log.read_text().count("from epoch 0,") == 1
        assert pd.read_csv(log.with_name("metrics.csv"))["epoch"].tolist() == list(range(2500))
