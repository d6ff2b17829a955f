import json
import struct

import pandas as pd
import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

BLOCK = 32768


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


def test_a_server_that_does_not_answer_means_offline(start, closed_port, tiny_geogae, tmp_path):
    account = {"WANDB_API_KEY": "0" * 40, "WANDB_BASE_URL": closed_port}
    process = start(f"{tiny_geogae} trainer.max_epochs=2 hydra.run.dir=run", tmp_path, **account)
    output = process.communicate(timeout=240)[0]
    assert process.returncode == 0 and "W&B does not answer" in output and "wandb sync" in output, (
        output
    )
    assert "best/test_f1" in read_offline(tmp_path / "run")["summary"]
    assert list(tmp_path.glob("run/wandb/offline-run-*/files/media/images/reconstructions*.png"))


def test_a_logging_failure_costs_no_run(train, results, monkeypatch):
    monkeypatch.setattr(wandb, "init", lambda **_: 1 / 0)
    assert results(train("logger.mode=offline trainer.max_epochs=2"))[0]["status"] == "ok"
