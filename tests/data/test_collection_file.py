import re
import zipfile

import networkx as nx
import pytest

import ggae
from ggae import InputError

TU = {
    "A": "1, 2\n2, 1\n3, 4\n4, 3\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "graph_labels": "1\n-1\n",
}


def sizes(graphs):
    return [(graph.num_nodes, graph.num_edges // 2) for graph in graphs]


def test_a_tu_zip_is_read_in_place(tmp_path):
    (tmp_path / "inner").mkdir()
    with zipfile.ZipFile(path := tmp_path / "inner" / "toy.zip", "w") as archive:
        archive.writestr("../escaped.txt", "x")
        for part, text in TU.items():
            archive.writestr(f"toy/toy_{part}.txt", text)
    graphs = ggae.read_graphs(path)
    assert sizes(graphs) == [(2, 1), (3, 2)] and [int(g.y) for g in graphs] == [1, -1]
    assert [p for p in tmp_path.rglob("*") if p.is_file()] == [path]


def test_a_tu_edge_between_graphs_names_its_line(tmp_path):
    for part, text in (TU | {"A": "1, 2\n2, 3\n"}).items():
        (tmp_path / f"toy_{part}.txt").write_text(text)
    with pytest.raises(InputError, match=r"toy_A.txt, line 2: the edge joins two graphs"):
        ggae.read_graphs(tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(", ", ";").replace(".", ","),
        lambda text: text.replace(", ", "\t"),
        lambda text: "My export\n" + text.replace("\n", ",\n"),
        lambda text: re.sub(r"[-\d.]+", r'"\g<0>"', text),
    ],
)
def test_a_tu_folder_saved_again(tmp_path, change):
    for part, text in (TU | {"node_attributes": "0.5\n1.5\n2.5\n3.5\n4.5\n"}).items():
        (tmp_path / f"toy_{part}.txt").write_bytes(change(text).encode())
    graphs = ggae.read_graphs(tmp_path)
    assert sizes(graphs) == [(2, 1), (3, 2)] and [int(g.y) for g in graphs] == [1, -1]
    assert graphs[1].x.tolist() == [[2.5], [3.5], [4.5]]


def test_row_numbers_are_no_tu_labels(tmp_path):
    for part, text in (TU | {"node_labels": "0,7\n1,7\n2,8\n3,7\n4,8\n"}).items():
        (tmp_path / f"toy_{part}.txt").write_text(text)
    with pytest.raises(InputError, match="numbers the rows"):
        ggae.read_graphs(tmp_path)


def test_a_folder_of_graph_files(tmp_path):
    nx.write_gml(nx.cycle_graph(4), tmp_path / "a.gml")
    (tmp_path / "b.csv").write_text("source,target\nx,y\n")
    graphs = ggae.read_graphs(tmp_path)
    assert sizes(graphs) == [(4, 4), (2, 1)] and graphs[1].node_ids == ["x", "y"]


def test_graph6(tmp_path):
    (path := tmp_path / "g.g6").write_bytes(nx.to_graph6_bytes(nx.petersen_graph()) + b"\r\nA_\n")
    assert sizes(ggae.read_graphs(path)) == [(10, 15), (2, 1)]
    path.write_bytes(nx.to_sparse6_bytes(nx.cycle_graph(70)) * 2)
    assert sizes(ggae.read_graphs(path)) == [(70, 70)] * 2
    path.write_text("A_\nnot a graph\n")
    with pytest.raises(InputError, match="line 2"):
        ggae.read_graphs(path)


def test_smiles_and_sdf(tmp_path):
    chem = pytest.importorskip("rdkit.Chem")
    (path := tmp_path / "m.csv").write_text(
        'Solubility\nName;SMILES;logS\n"a, b";CCO;0,5\n\nc;C;-1\n'
    )
    graphs = ggae.read_graphs(path, target="logs")
    assert sizes(graphs) == [(3, 2), (1, 0)] and [float(g.y) for g in graphs] == [0.5, -1]
    path.write_text("smiles\nCC\nC(C\nC)C\n")
    with pytest.raises(InputError, match=r"2 of 3 entries are not a valid SMILES: line 3"):
        ggae.read_graphs(path)
    with chem.SDWriter(str(tmp_path / "m.sdf")) as writer:
        writer.write(chem.MolFromSmiles("C=O"))
    (tmp_path / "m.sdf").write_text((tmp_path / "m.sdf").read_text() + " \n\n", newline="\r")
    (molecule,) = ggae.read_graphs(tmp_path / "m.sdf")
    assert molecule.node_label.tolist() == [6, 8] and molecule.edge_label.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("name", "count"), [("sr251256.g6", 15), ("PTC_MR", 344), ("freesolv_SAMPL.csv", 643)]
)
def test_real_collections(samples, name, count):
    assert len(ggae.read_graphs(samples / name)) == count


@pytest.mark.parametrize("name", ["PTC_MR", "freesolv_SAMPL.csv dataset.target=expt"])
def test_real_collections_train(samples, train, results, tiny_geogae, name):
    line = f"{tiny_geogae} trainer.max_epochs=2 model.attributes=decode dataset=collection_file"
    (result,) = results(train(f"{line} dataset.dim=6 dataset.path={samples}/{name}"))
    assert {"best/test_f1", "best/test_node_f1", "best/probe_score"} <= result["metrics"].keys()
