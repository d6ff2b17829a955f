import gzip
import unicodedata

import networkx as nx
import pytest
import scipy.io
import scipy.sparse

import ggae
from ggae import InputError

EDGES = [("007", "NA"), ("NA", "José"), ("José", "7"), ("7", "007"), ("van Dam", "NA")]
CLEAN = "source,target\n" + "".join(f"{a},{b}\n" for a, b in EDGES)
NODES = "id,age,height,label\n007,1,0.5,a\nNA,2,1.5,b\nJosé,3,2.5,a\n7,4,3.5,b\nvan Dam,5,4.5,a\n"


def quoted(text):
    return "".join(",".join(f'"{c}"' for c in line.split(",")) + "\n" for line in text.splitlines())


VARIANTS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "case": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "accents after their letters": lambda text: unicodedata.normalize("NFD", text),
    "quotes": quoted,
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,\n\n"),
    "title": lambda text: "My network of 2024\n\n" + text,
    "padded title": lambda text: "My network,\n" + text,
    "comment header": lambda text: "# " + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "shuffled": lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
}


def named_edges(data):
    return {frozenset((data.node_ids[a], data.node_ids[b])) for a, b in data.edge_index.T.tolist()}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_give_the_same_graph(save, variant):
    change = VARIANTS[variant]
    data = ggae.read_graph(save(change(CLEAN)), save(change(NODES), "nodes.csv"), labels="label")
    assert data.node_ids == ["7", "NA", "007", "José", "van Dam"]
    assert named_edges(data) == set(map(frozenset, EDGES))
    assert data.x.tolist() == [[4, 3.5], [2, 1.5], [1, 0.5], [3, 2.5], [5, 4.5]]
    assert data.y.tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n",
        "u,v\n1,2\n2,3\n",
        ",u,v\n0,1,2\n1,2,3\n",
        '"from" "to"\n"1" "3" "2"\n"2" "2" "1"\n',
        "1 2 {'weight': 4, 'colour': 'red'}\n2 3 {}\n",
        "Friendships, 2020\n1,2\n2,3\n",
        "weight,Target,Source\n9,1,2\n8,2,3\n",
        "% sym\n% 2 3 3\n1\t2 5\n2  3 6\n",
        "Edges of my graph\n1 2\n2 3\n",
        "1,2,0.5\n2,1,0.5\n2,3,1\n3,3,1",
    ],
)
def test_other_layouts(save, text):
    path = save(gzip.compress(text.encode()), "edges.txt.gz")
    assert named_edges(ggae.read_graph(path)) == {frozenset("12"), frozenset("23")}


@pytest.mark.parametrize("names", [("BOB", "Bob"), ("7", "7.0")])
def test_ids_that_look_alike_get_a_notice(save, said, names):
    assert ggae.read_graph(save("source,target\n{},x\n{},x\n".format(*names))).num_nodes == 3
    assert "{!r} and {!r} look alike".format(*names) in said.text


def test_an_unclear_first_row_is_put_to_the_user(save):
    path = save("person,friend\nann,bob\nbob,cy\n")
    with pytest.raises(InputError, match=r"line 1.*header or an edge"):
        ggae.read_graph(path)
    assert [ggae.read_graph(path, header=h).num_nodes for h in (True, False)] == [3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("edge,user,friend\n1,5,6\n2,6,7\n", r"dataset.columns=\[user,friend\]"),
        ("source,target\n", "no edges"),
        ("target,weight\na,1\nb,2\n", "name the endpoints"),
        ("source,target\n\na,b\nc\nb,d\n", "line 4: an edge needs two"),
        ("5\n1 2\n2 3\n", "line 1: an edge needs two"),
        ("a b\nb New York\nb c\nc a\n", "line 2: the number of columns"),
        ("source,target\n#ai,#ml\na,b\n", "line 2: this could be a comment"),
        ("source,target\na,é\n".encode("latin1"), "line 2: this is not UTF-8"),
        ('source,target\n"a,b\nb,c\n', "quotation mark"),
    ],
)
def test_bad_edge_lists(save, text, message):
    with pytest.raises(InputError, match=f"edges.csv.*{message}"):
        ggae.read_graph(save(text))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".5,", ".5%,", "line 2: '0.5%' in column height is no plain finite"),
        ("1.5", "1,5", "line 3: this row does not have 4 cells"),
        ("NA,", "7,", "has a row already"),
        ("NA,2,1.5,b\n", "", "no features.*'NA'"),
    ],
)
def test_bad_features(save, old, new, message):
    with pytest.raises(InputError, match=f"nodes.csv.*{message}"):
        ggae.read_graph(save(CLEAN), save(NODES.replace(old, new), "nodes.csv"), "label")


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf", "pajek"])
def test_formats_that_networkx_writes(tmp_path, kind):
    graph = nx.Graph(EDGES)
    graph.add_node("alone")
    path = tmp_path / f"graph.{'NET' if kind == 'pajek' else kind}"
    getattr(nx, f"write_{kind}")(graph, path)
    data = ggae.read_graph(path)
    assert named_edges(data) == set(map(frozenset, EDGES)) and "alone" in data.node_ids


def test_row_numbers_are_no_ids_and_labels_are_no_features(save, tmp_path):
    nodes = save(",user,x,label\n0,2,20,1\n1,0,0,0\n2,1,10,1\n", "nodes.csv")
    data = ggae.read_graph(save("0 1\n1 2\n"), nodes, f"{tmp_path}/./nodes.csv")
    assert (data.x.tolist(), data.y.tolist()) == ([[0], [10], [20]], [0, 1, 1])


def test_matrices(tmp_path):
    matrix = nx.to_scipy_sparse_array(nx.path_graph(4))
    scipy.sparse.save_npz(tmp_path / "a.npz", matrix)
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    for name in ("a.npz", "a.mtx"):
        assert ggae.read_graph(tmp_path / name).edge_index.tolist() == [
            [0, 1, 1, 2, 2, 3],
            [1, 0, 2, 1, 3, 2],
        ]


def test_a_declared_size_past_the_limit_is_refused(save):
    header = "%%MatrixMarket matrix coordinate pattern general\n2000000000 2000000000 1\n1 2\n"
    for path in (save(header, "big.mtx"), save("*Vertices 2000000000\n*Edges\n1 2\n", "big.net")):
        with pytest.raises(InputError, match="too large"):
            ggae.read_graph(path)


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("as20graph.txt", 6474, 12572),
        ("email-Eu-core.txt", 1005, 16064),
        ("out.arenas-email", 1133, 5451),
        ("moviegalaxies-edges.csv", 94, 271),
        ("football.gml", 115, 613),
        ("polblogs.gml", 1490, 16715),
        ("airlines.graphml", 235, 1297),
        ("LesMiserables.gexf", 77, 254),
        ("USAir97.net", 332, 2126),
        ("chesapeake.mtx", 39, 170),
    ],
)
def test_real_files(samples, name, nodes, edges):
    data = ggae.read_graph(samples / name)
    assert (data.num_nodes, data.num_edges) == (nodes, 2 * edges)


def test_real_files_train_with_a_probe(samples, train, results):
    email = f"email-Eu-core.txt dataset.labels={samples}/email-Eu-core-department-labels.txt"
    for file in ("football.gml dataset.labels=value", email):
        (result,) = results(train(f"dataset=graph_file dataset.path={samples}/{file}"))
        assert (
            result["metrics"]["best/probe_f1"] > 0.1 and result["metrics"]["best/test_auc"] > 0.75
        )
