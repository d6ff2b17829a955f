"""A sweep's processes and devices. There is no GPU here, so only its count is made up."""

import json
from pathlib import Path

import pytest
import torch
from lightning.pytorch.utilities import rank_zero_only

from ggae.runs import hardware, workers
from ggae.runs.compose import compose_config
from ggae.runs.job import Job
from ggae.runs.stacks import Stack, make_stacks

GIB = 2**30
# As after a device-side assert, a process that has failed once fails ever after.
POISON = """
import os
from lightning import Callback

class Poison(Callback):
    has_struck = False

    def on_train_start(self, trainer, model):
        Poison.has_struck |= model.seed == 0
        if Poison.has_struck:
            raise RuntimeError("CUDA error: device-side assert triggered")
        if model.seed == 2:
            os.kill(os.getpid(), 9)
"""


def stacks(*lines):
    return [Stack([Job(compose_config(line.split()), Path(line))], GIB) for line in lines]


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_a_one_device_run_in_slurms_second_task(train, results, monkeypatch, capsys):
    monkeypatch.setenv("SLURM_PROCID", "1")
    monkeypatch.setenv("SLURM_NTASKS", "4")
    monkeypatch.setattr(rank_zero_only, "rank", 1)  # which Lightning reads as it is imported
    assert results(train("dataset=karate trainer.max_epochs=2"))[0]["status"] == "ok"
    assert "Files:" in capsys.readouterr().out and rank_zero_only.rank == 1


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used", "unlimited"),
    [
        ("0::/job/step", ".", "memory.max", "anon", "max"),
        ("4:memory:/job/step", "memory", "memory.limit_in_bytes", "total_rss", str(2**63)),
    ],
    ids=["v2", "v1"],
)
def test_workers_fit_the_cgroups_memory(
    tmp_path, monkeypatch, line, folder, limit, used, unlimited
):
    (tmp_path / "own").write_text(f"3:cpu:/\n{line}\n")
    for group, value in {"job": 7 * GIB, "job/step": unlimited}.items():
        (tmp_path / folder / group).mkdir(parents=True)
        (tmp_path / folder / group / limit).write_text(f"{value}\n")
        (tmp_path / folder / group / "memory.stat").write_text(f"file {GIB}\n{used} {2 * GIB}\n")
    monkeypatch.setattr(hardware, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(hardware, "CGROUPS", tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("", (), {"available": 512 * GIB}))
    assert len(workers.slots_for(stacks("seed=0") * 8)) == 2  # 5 GiB are left, for 2 GiB each


def test_a_named_gpu_keeps_its_number(two_gpus):
    def places(*lines):
        return [
            (slot.environment.get("CUDA_VISIBLE_DEVICES"), len(slot.waiting))
            for slot in workers.slots_for(stacks(*(f"trainer=gpu {line}" for line in lines)))
        ]

    assert places("", "", "") == [("0", 3), ("1", 3)]
    assert places("trainer.devices=[1]", "trainer.devices=[1]") == [(None, 2)]
    assert places("trainer.devices=[1]", "trainer.devices=[0]", "") == [(None, 1), (None, 2)]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where a kernel fails")
def test_a_gpu_that_runs_no_kernel_is_refused_before_the_sweep(
    two_gpus, train, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr("ggae.commands.sweep.build_trainer", lambda config: None)
    with pytest.raises(SystemExit, match=r"GPU 1 cannot run a kernel.*\n.*driver 580 or later"):
        train("-m trainer=gpu trainer.devices=[1]", tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


def test_a_worker_that_failed_or_died_is_replaced(train, tmp_path, monkeypatch):
    (tmp_path / "poison.py").write_text(POISON)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # one worker
    line = "-m dataset=karate trainer.max_epochs=2 seed=0,1,2,3 +callbacks.p._target_=poison.Poison"
    with pytest.raises(SystemExit, match="To resume"):
        train(line, tmp_path / "sweep")
    errors = [json.loads(p.read_text())["error"] for p in sorted(tmp_path.rglob("result.json"))]
    assert [error is None for error in errors] == [False, True, False, True], errors
    assert "CUDA error" in errors[0] and "was killed" in errors[2]


@pytest.mark.parametrize(
    ("nodes", "workers", "sizes"),
    [(2000, 1, [7]), (2000, 3, [3, 2, 2]), (2000, 16, [2, 2, 2, 1]), (50, 4, [7])],
)
def test_stacks_are_evened_out_over_the_workers(nodes, workers, sizes, tmp_path):
    words = [f"dataset.nodes={nodes}", "dataset.within=0.01", "dataset.between=0.001"]
    config = compose_config(words if nodes > 50 else ["dataset=karate"])
    jobs = [Job(config, tmp_path / str(arm)) for arm in range(7)]
    stacks = make_stacks(jobs, workers)
    assert [len(stack.jobs) for stack in stacks] == sizes
    assert sorted(job.folder for stack in stacks for job in stack.jobs) == [j.folder for j in jobs]
