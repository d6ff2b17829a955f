import functools
import http.server
import itertools
import os
import subprocess
import sys
import threading
import zipfile

import networkx as nx
import pytest

from ggae import InputError
from ggae.data import benchmarks, cache, generators
from ggae.data.packing import fingerprint


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A server on loopback that has a ring of 30 nodes. Yields the archive."""
    archive = tmp_path / "www" / "ring" / "files" / "ring.csv.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("nodes.csv", "# index\n" + "\n".join(map(str, range(30))))
        file.writestr(
            "edges.csv", "# source, target\n" + "\n".join(f"{i},{(i + 1) % 30}" for i in range(30))
        )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(benchmarks, "NETZSCHLEUDER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GGAE_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("GGAE_MIRROR")
        yield archive
        server.shutdown()


def test_a_download_is_kept(upstream):
    first = benchmarks.netzschleuder("ring", 30, 30)
    upstream.unlink()
    assert fingerprint([benchmarks.netzschleuder("ring", 30, 30)]) == fingerprint([first])


def test_a_cut_download_leaves_nothing(upstream, tmp_path):
    upstream.write_bytes(upstream.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged or incomplete"):
        benchmarks.netzschleuder("ring", 30, 30)
    assert {p.suffix for p in (tmp_path / "cache").rglob("*") if p.is_file()} <= {".lock"}


def test_without_a_copy_the_message_says_which_file_goes_where(upstream):
    upstream.unlink()
    with pytest.raises(InputError, match=r"ring.csv.zip  as  .*cache/Netzschleuder/ring.csv.zip"):
        benchmarks.netzschleuder("ring", 30, 30)


@pytest.fixture
def mishaps(upstream, monkeypatch):
    """What the server does to the next requests: a status, or "cut" for half an answer."""
    planned, usual = [], http.server.SimpleHTTPRequestHandler.do_GET

    def answer(handler):
        if not planned:
            usual(handler)
        elif (mishap := planned.pop(0)) == "cut":
            handler.send_head().close()
            handler.wfile.write(upstream.read_bytes()[:100])
        else:
            handler.send_error(mishap)

    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "do_GET", answer)
    monkeypatch.setattr(cache, "RETRY_SECONDS", (0, 0))
    return planned


def test_a_download_is_tried_again(mishaps):
    mishaps += [503, "cut"]
    assert benchmarks.netzschleuder("ring", 30, 30).num_nodes == 30


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (503, 3)])
def test_a_failed_download_names_its_status(mishaps, status, tries):
    mishaps += [status] * 5
    with pytest.raises(InputError, match=f"HTTP {status}"):
        benchmarks.netzschleuder("ring", 30, 30)
    assert len(mishaps) == 5 - tries


def test_four_processes_share_one_empty_cache(upstream):
    program = f"""
from ggae.data import benchmarks, packing
benchmarks.NETZSCHLEUDER = {benchmarks.NETZSCHLEUDER!r}
print("ready", flush=True); input()
print(packing.fingerprint([benchmarks.netzschleuder("ring", 30, 30)]))"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    processes = [subprocess.Popen([sys.executable, "-c", program], **pipes) for _ in range(4)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 4
    for process in processes:
        process.stdin.write("\n")
    found = {process.communicate()[0].strip() for process in processes}
    assert found == {fingerprint([benchmarks.netzschleuder("ring", 30, 30)])}


def test_planetoid_pickles_are_opened_only_with_the_known_hash(tmp_path, monkeypatch):
    (tmp_path / "Planetoid").mkdir()
    for part in ("allx", "ally", "tx", "ty", "graph", "test.index"):
        (tmp_path / "Planetoid" / f"ind.cora.{part}").write_text(
            f"cos\nmkdir\n(V{tmp_path}/ran\ntR."
        )
    monkeypatch.setenv("GGAE_CACHE", os.fspath(tmp_path))
    with pytest.raises(InputError, match="SHA-256"):
        benchmarks.planetoid("cora")
    assert not (tmp_path / "ran").exists()


def test_aids_has_its_published_counts(mirror):
    graphs = benchmarks.tu("AIDS", 2000)
    assert sum(g.num_nodes for g in graphs) / 2000 == pytest.approx(15.69, abs=0.01)
    assert sum(len(g.edges) for g in graphs) / 2000 == pytest.approx(16.20, abs=0.01)
    assert sum(int((g.degrees() == 0).sum()) for g in graphs) == 210


def test_no_two_family_members_are_isomorphic():
    graphs = [graph.to_networkx() for graph in generators.families()]
    assert not any(nx.is_isomorphic(*pair) for pair in itertools.combinations(graphs, 2))
