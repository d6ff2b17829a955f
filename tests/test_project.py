"""The project as a whole: its layers, its docs, its wheel and its stored formats."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ggae

ROOT = Path(__file__).parents[1]
# A package may import those on a lower line. All other modules are the ground.
ORDER = ["cli", "commands", "tasks", "search", "report", "runs", "ranker"]
ORDER += ["ggva geogae seqgae baselines", "nodes graphs"]
LAYERS = {name: len(ORDER) - k for k, line in enumerate(ORDER) for name in line.split()}
LEVELS = {"nodes": "nodes ggva ranker", "graphs": "graphs geogae seqgae baselines"}
TASKS = {name: task for task, names in LEVELS.items() for name in names.split()}


def test_imports_point_one_way():
    for file in set((ROOT / "ggae").rglob("*.py")) - {ROOT / "ggae" / "__init__.py"}:
        own = file.relative_to(ROOT / "ggae").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                package, other, *_ = [*name.split("."), ""]
                if package == "ggae" and other != own and other in LAYERS:
                    assert LAYERS[other] < LAYERS.get(own, 0), (file, name)
                    if other in TASKS:  # a model stays with its task, and `runs` knows no model
                        assert TASKS.get(own, other) == TASKS[other], (file, name)
                if package in ("hydra", "omegaconf", "wandb"):
                    assert LAYERS.get(own, 0) >= LAYERS["runs"], (file, name)


def test_the_python_page_runs(brief_ranker, tmp_path, monkeypatch, train):
    monkeypatch.chdir(tmp_path)
    train("dataset=karate trainer.max_epochs=5", tmp_path / "outputs" / "karate")
    train("model=cloud_pca", tmp_path / "outputs" / "families")
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.S
    )
    assert len(blocks) >= 4
    exec("\n".join(blocks), {})


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


def test_the_wheel_trains_outside_the_checkout(tmp_path):
    def run(*command, **options):
        return subprocess.run([sys.executable, *map(str, command)], check=True, **options)

    run("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    run("-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path / "site")
    program = "import ggae.cli, ggae.runs.catalogue as c; assert c.CONF.match('site/ggae/conf')"
    program += "; ggae.cli.train()"
    run(
        "-c",
        program,
        "-m",
        "dataset=karate",
        "trainer.max_epochs=2",
        "logger=csv",
        cwd=tmp_path / "site",
    )
    assert len(list(tmp_path.glob("site/multirun/*/*/result.json"))) == 1


@pytest.mark.parametrize(
    "run",
    sorted((ROOT / "tests" / "stored").glob("*/*/")),
    ids=lambda p: f"{p.parent.name}-{p.name}",
)
def test_stored_runs_open_and_score_as_they_did(run, evaluate, tmp_path):
    evaluate(run, f"out={tmp_path / 'again.json'}")
    stored, again = (
        json.loads(p.read_text())["metrics"] for p in (run / "result.json", tmp_path / "again.json")
    )
    steady = [name for name in stored if "probe" not in name]
    assert {k: again[k] for k in steady} == pytest.approx({k: stored[k] for k in steady}, abs=1e-4)
    opened = ggae.Run(run)
    found = opened.links(3)["score"] if opened.level == "node" else opened.embed()
    assert found.size and np.isfinite(found).all(axis=None)
