"""The Makefile, the Dockerfile and the documented `docker run`, short of installing anything."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Answers with its version, and makes a venv as Python does: an old interpreter there stays.
PYTHON = """#!/bin/sh
[ "$1" = -c ] && echo {version} && exit
[ "$3" = --clear ] && rm -rf .venv
mkdir -p .venv/bin && printf '#!/bin/sh\\n' >.venv/bin/pip && chmod +x .venv/bin/pip
[ -e .venv/bin/python ] || cp "$0" .venv/bin/python
"""


def program(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_replaces_a_venv_of_the_wrong_python(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for name, version in {"python3": "3.10", "python3.12": "3.12", "python3.13": "3.13"}.items():
        program(tmp_path / name, PYTHON.format(version=version))

    def make(*words):
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        command = ["make", ".venv/.ready", *words]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        kept = subprocess.check_output([tmp_path / ".venv/bin/python", "-c"], text=True).strip()
        return kept, done.stderr.decode()

    subprocess.run(["./python3", "-m", "venv", ".venv"], cwd=tmp_path, check=True)
    assert "make PYTHON=" in make()[1]
    assert make("PYTHON=python3.12") == make() == ("3.12", "")
    assert make("PYTHON=python3.13") == ("3.13", "")


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("useradd"),
    reason="needs useradd, and root to run it",
)
def test_the_image_gets_its_user_where_the_id_is_taken(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "passwd").write_text("ubuntu:x:1000:1000::/home/ubuntu:/bin/bash\n")
    (tmp_path / "etc" / "group").write_text("ubuntu:x:1000:\n")
    (arguments,) = re.findall(r"useradd (.*)", (ROOT / "Dockerfile").read_text())
    subprocess.run(["useradd", "--prefix", tmp_path, *shlex.split(arguments)], check=True)
    assert "ggae:" in (tmp_path / "etc" / "passwd").read_text()
    assert (tmp_path / "home" / "ggae").stat().st_uid == 1000


def test_the_documented_container_keeps_the_caches_and_gets_the_key(tmp_path):
    page = (ROOT / "docs" / "clusters.md").read_text("utf-8")
    block = re.search(r"    docker build.*\n((?:    .*\n)+)", page)[1]
    program(tmp_path / "docker", '#!/bin/sh\nprintf "%s\\n" "$@"')
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    shown = subprocess.check_output(["sh", "-ec", block], cwd=tmp_path, env=environment, text=True)
    outside = {inner: Path(outer) for outer, inner in re.findall(r"^-v\n(.*):(.*)$", shown, re.M)}
    variables = dict(re.findall(r"^-e\n(\w+)=?(.*)$", shown, re.M))
    assert outside[variables["GGAE_CACHE"]].is_dir() and outside[variables["HOME"]].is_dir()
    assert "WANDB_API_KEY" in variables
