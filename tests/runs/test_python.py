"""`ggae.fit` and `ggae.Run`."""

import runpy
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import InMemoryDataset
from torch_geometric.utils import from_networkx

import ggae
from ggae import InputError

QUICK = ("model=ggva", "trainer.max_epochs=3")
KARATE = nx.Graph(nx.karate_club_graph().edges)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_data_set(graphs):
    data_set = InMemoryDataset()
    data_set.data, data_set.slices = data_set.collate([from_networkx(g) for g in graphs])
    return data_set


def test_the_notebook_runs(brief_ranker, monkeypatch, capsys):
    monkeypatch.setattr("ggae.geogae.samples.AUTO_DIMS", range(3, 17))  # 2 takes long to give up
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "notebook.py"))
    assert "Javert" in capsys.readouterr().out


def test_every_form_of_one_graph_gives_the_same_run():
    ordered = nx.empty_graph(34)
    ordered.add_edges_from(KARATE.edges)
    frame = nx.to_pandas_edgelist(KARATE)
    frame.to_csv(file := "it's ${my}, edges.csv", index=False)
    forms = [ordered, frame, file, Path(file), from_networkx(ordered), as_data_set([ordered])]
    runs = [ggae.fit(form, *QUICK) for form in forms]
    assert all(run.metrics == runs[0].metrics for run in runs)
    assert [run.embed().index[7] for run in runs] == [7, 7, "7", "7", 7, 7]
    assert not list(Path().rglob("wandb"))


def test_links_take_and_give_the_users_ids():
    run = ggae.fit(nx.to_pandas_edgelist(KARATE) * 10, *QUICK)
    top = run.links(5)
    assert list(top)[:3] == ["source", "target", "score"] and top["score"].is_monotonic_decreasing
    assert not any(KARATE.has_edge(a // 10, b // 10) for a, b in top.iloc[:, :2].to_numpy())
    for pairs in (top, zip(top["source"], top["target"], strict=True)):
        pd.testing.assert_frame_equal(run.links(pairs=pairs), top)
    assert run.links(2, nodes=pd.Series([330, 10]))["source"].tolist() == [330, 330, 10, 10]
    z = run.embed()
    assert top["score"][0] == pytest.approx(z.loc[top["source"][0]] @ z.loc[top["target"][0]], 1e-4)


def test_labels_of_shape_n_by_one_reach_the_probe():
    data = from_networkx(KARATE)
    data.y = (torch.arange(34) % 2)[:, None]
    assert "best/probe_f1" in ggae.fit(data, *QUICK).metrics


def test_collections_go_there_and_back():
    graphs = [nx.ladder_graph(n) for n in range(2, 14)]
    run = ggae.fit(as_data_set(graphs), "model=cloud_pca", "dataset.dim=3")
    z = run.embed()
    assert z.shape == (12, 192) and np.allclose(run.embed(graphs[3]), z.iloc[[3]], atol=1e-4)
    assert [graph.num_nodes for graph in run.decode(z.iloc[:3])] == [4, 6, 8]
    assert [graph.num_nodes for graph in run.interpolate("0", graphs[5], k=2)] == [4, 14]


def test_a_finished_folder_is_opened_and_the_callers_state_is_kept():
    torch.manual_seed(5)
    expected = torch.rand(1)
    torch.manual_seed(5)
    first = ggae.fit("karate", *QUICK, out="run")
    assert torch.rand(1) == expected
    written = Path("run/result.json").stat().st_mtime_ns
    found = []
    thread = threading.Thread(target=lambda: found.append(ggae.fit("karate", *QUICK, out="run")))
    thread.start()
    thread.join()
    assert found[0].metrics == first.metrics
    assert Path("run/result.json").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("data", "words", "message"),
    [
        ([KARATE, KARATE], QUICK, "takes one graph, and there are 2"),
        (KARATE, ["model=geogae"], "needs 7 graphs"),
        (KARATE, ["modle=gae"], "modle"),
        (KARATE, ["dataset.features=nodes.csv"], "how to read a file"),
        (KARATE, ["dataset=cora"], "takes no dataset"),
        ("nowhere.csv", [], "nowhere.csv"),
        (7, [], "not int"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(data, words, message):
    with pytest.raises(InputError, match=message):
        ggae.fit(data, *words)
    assert not list(Path().iterdir())


def test_dir_lists_the_public_names():
    assert {"fit", "Run", "load", "read_graph", "divergences"} <= set(dir(ggae))
    assert all(getattr(ggae, name) for name in dir(ggae))


def test_a_device_is_used_or_refused(train, evaluate):
    folder = train("dataset=karate trainer.max_epochs=2")
    assert ggae.Run(folder, device="cpu:0").links(3).equals(ggae.Run(folder).links(3))
    for name in ("gpu", "cuda:99", "meta"):
        with pytest.raises(SystemExit, match=f"cannot use device={name}"):
            evaluate(folder, f"device={name}")
