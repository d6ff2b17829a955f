import networkx as nx
import numpy as np
import pytest

import ggae
from ggae.data.graph import as_graph
from ggae.data.vectors import read_vectors
from ggae.geogae import start


@pytest.fixture(scope="module")
def run(train):
    return train("model=cloud_pca")


def test_a_copied_run_takes_new_graphs_there_and_back(
    run, copy_of, evaluate, tmp_path, monkeypatch
):
    monkeypatch.setenv("GGAE_CACHE", str(tmp_path / "empty"))
    monkeypatch.delenv("GGAE_MIRROR", raising=False)
    folder, graphs = copy_of(run), [nx.cycle_graph(9), nx.star_graph(5)]
    (tmp_path / "new.g6").write_bytes(b"".join(map(nx.to_graph6_bytes, graphs)))
    for name in ("z.csv", "z.npy"):
        evaluate(folder, "task=embed", f"task.input={tmp_path}/new.g6", f"out={tmp_path / name}")
        evaluate(folder, "task=decode", f"task.input={tmp_path / name}", "overwrite=true")
        decoded = map(nx.read_graphml, sorted((folder / "decoded").iterdir()))
        assert all(nx.is_isomorphic(*pair) for pair in zip(graphs, decoded, strict=True))


def test_vectors_are_found_by_column_name(tmp_path):
    (path := tmp_path / "z.csv").write_text("Z1,note,z0,ID\n2,fine,1,007\n")
    names, vectors = read_vectors(path, 2)
    assert (names, vectors.tolist()) == (["007"], [[1, 2]])


def test_interpolation_runs_from_one_graph_to_the_other(run, evaluate, tmp_path):
    evaluate(run, "task=interpolate", "task.between=[0,100]", "task.k=4", f"out={tmp_path}")
    sizes = [len(nx.read_graphml(path)) for path in sorted(tmp_path.glob("*.graphml"))]
    assert len(sizes) == 4 and sizes[0] == 5 < sizes[-1] and sizes == sorted(sizes)
    assert (tmp_path / "interpolation.png").stat().st_size > 1000


def test_samples_have_attributes_and_can_be_read_again(
    train, evaluate, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(start, "POOL_GRAPHS", 40)
    for size in range(4, 16):
        graph = nx.path_graph(size)
        nx.set_node_attributes(graph, {node: 5 + node % 2 for node in graph}, "node_label")
        nx.set_edge_attributes(graph, 0.5, "edge_attr0")
        nx.write_graphml(graph, tmp_path / f"{size}.graphml")
    model = "model=geogae_plus model.token_dim=8 model.layers=1 model.latent_dim=8"
    model += " model.attributes=decode trainer.max_epochs=1"
    folder = train(f"{model} divergence=kl dataset=collection_file dataset.path={tmp_path}")
    evaluate(folder, "task=sample", "task.k=3")
    assert "clustering" in capsys.readouterr().out
    graphs = ggae.read_graphs(folder / "samples")
    assert len(graphs) == 3 and all(set(as_graph(g).node_labels) <= {5, 6} for g in graphs)
    assert ggae.load(folder).encode(graphs).shape == (3, 8)


def test_bad_requests(run, evaluate, tmp_path):
    np.save(tmp_path / "narrow.npy", np.zeros((2, 5)))
    (tmp_path / "gap.csv").write_text("id,z0,z1\na,1,2\nb,nan,2\n")
    requests = {
        f"task=decode task.input={tmp_path}/narrow.npy": "narrow.npy has vectors of 5 numbers",
        f"task=decode task.input={tmp_path}/gap.csv": "gap.csv, line 3",
        "task=sample task.prior=true": "needs a model with a divergence",
        f"task=sample out={tmp_path}/new.smi": "SMILES need a run on molecules",
        "task=links": "needs a run of a node-level",
        "task=interpolate task.between=[0,9999]": "'9999' is no graph",
    }
    for arguments, message in requests.items():
        with pytest.raises(SystemExit, match=message):
            evaluate(run, *arguments.split())
