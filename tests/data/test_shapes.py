"""One graph in the shapes that people bring: each is read, or asks and is then read."""

import gzip
import json
import re
import tracemalloc
import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io

import ggae
from ggae import InputError
from ggae.data import limits, text_table
from ggae.data.edge_list import read_pairs
from ggae.data.graph_file import load_graph

GRAPH = nx.connected_watts_strogatz_graph(14, 4, 0.4, seed=3)
EDGES = list(GRAPH.edges)
NAMED = nx.relabel_nodes(GRAPH, "v{}".format)
ABSENT = list(nx.non_edges(GRAPH))[:6]
MATRIX = nx.to_pandas_adjacency(NAMED, dtype=int)


def rows(form, edges=EDGES):
    """A line for each edge, with its ends `a` and `b`, its row `k` and a time `t`."""
    return "".join(
        form.format(a=a, b=b, k=k, t=1_650_000_000 + 61 * k, r=["binds", "blocks"][k % 2]) + "\n"
        for k, (a, b) in enumerate(edges)
    )


def xml_graph(nodes, edges, edge='<edge source="v{a}" target="v{b}"/>'):
    return "".join(f'<node id="v{node}"/>' for node in nodes) + rows(edge, edges)


def gexf(namespace, edge='<edge source="v{a}" target="v{b}"/>'):
    nodes, edges = xml_graph(GRAPH, []), xml_graph([], EDGES[:5], edge) + xml_graph([], EDGES[5:])
    body = f"<nodes>{nodes}</nodes><edges>{edges}</edges>"
    return f'<gexf xmlns="{namespace}"><graph defaultedgetype="undirected">{body}</graph></gexf>'


def assert_is(found, name="v{}"):
    expected, ids = nx.relabel_nodes(GRAPH, name if callable(name) else name.format), found.node_ids
    assert sorted(ids) == sorted(expected)
    edges = {frozenset((ids[a], ids[b])) for a, b in found.edges.tolist()}
    assert edges == set(map(frozenset, expected.edges))


def from_one(node):
    return str(node + 1)


INNER = [edge for edge in EDGES if min(edge) > 8]
READ = {
    "times first.csv": ("time,sender,receiver\n" + rows("{t},v{a},v{b}"), "v{}"),
    "relations.sif": (rows("v {a}\t{r}\tv {b}"), "v {}"),
    "several targets.sif": (
        re.sub(r"(?m)^(\S+) ", r"\1 pp ", "\n".join(nx.generate_adjlist(NAMED))),
        "v{}",
    ),
    "named matrix.csv": (MATRIX.to_csv(), "v{}"),
    "titled matrix.csv": ("Who knows whom\n" + MATRIX.to_csv(index_label="from/to"), "v{}"),
    "shuffled matrix.csv": (MATRIX.iloc[:, ::-1].to_csv(), "v{}"),
    "blanks for zeros.csv": (MATRIX.replace(0, None).to_csv(sep=";"), "v{}"),
    "matrix with a header.csv": (MATRIX.to_csv(index=False), "v{}"),
    "matrix from R.txt": (MATRIX.to_csv(sep=" ", index_label=False), "v{}"),
    "numbered matrix.csv": (pd.DataFrame(MATRIX.to_numpy()).to_csv(), "{}"),
    "matrix from pandas.csv": (pd.DataFrame(MATRIX.to_numpy()).to_csv(index=False), "{}"),
    "bare matrix.csv": (MATRIX.to_csv(index=False, header=False), "{}"),
    "savetxt.txt": (
        MATRIX.astype(float).to_csv(sep=" ", index=False, header=False, float_format="%.18e"),
        "{}",
    ),
    "lists.adjlist": ("# by NetworkX\n" + "\n".join(nx.generate_adjlist(GRAPH)), "{}"),
    "colons.adjlist": ("".join(f"{n}: {', '.join(map(str, GRAPH[n]))}\n" for n in GRAPH), "{}"),
    "edge_index.txt": (
        "\n".join(" ".join(map(str, ends)) for ends in zip(*EDGES, strict=True)),
        "{}",
    ),
    "non-edges.csv": (
        "source,target,label\n" + rows("{a},{b},1") + rows("{a},{b},0", ABSENT),
        "{}",
    ),
    "zero weights.csv": ("u,v,Weight\n" + rows("{a},{b},0.0", ABSENT) + rows("{a},{b},2"), "{}"),
    "classes of edges.csv": ("source,target,label\n" + rows("{a},{b},{k}"), "{}"),
    "float ids.csv": ("source,target\n" + rows("{a},{b}.0"), "{}"),
    "exponents.csv": ("source,target\n" + rows("{a:.2E},{b}"), "{}"),
    "joined.csv": (
        "".join(
            "\ufeffw,source,target\n" + rows("1,{a},{b}", part) for part in (EDGES[:4], EDGES[4:])
        ),
        "{}",
    ),
    "spaced ids.csv": ("source,target\n" + rows("030 7{a},030 7{b}"), "030 7{}"),
    "spaced ids.tsv": (rows("030 7{a}\t030 7{b}"), "030 7{}"),
    "inches.tsv": ("source\ttarget\tnote\n" + rows('v{a}\tv{b}\t12" disc'), "v{}"),
    "titled.csv": ("My friends\n" + rows("v{a}, v{b}"), "v{}"),
    "joined again.csv": ("from,to\n" + rows("{a},{b}") + "From,To\n" + rows("{b},{a}"), "{}"),
    "tags.csv": ("source,target,tags\n" + rows("v{a},v{b},x;y"), "v{}"),
    "optional weights.csv": (rows("{a},{b}", EDGES[:20]) + rows("{a},{b},0.5", EDGES[20:]), "{}"),
    "margin.csv": ("sep=;\n;Gene A;Gene B\n" + rows(";v{a};v{b}"), "v{}"),
    "metadata.csv": ("Exported by,ann\nRows,all\nego,alter\n" + rows("{a},{b}"), "{}"),
    "networkx.json": (json.dumps(nx.node_link_data(NAMED)), "v{}"),
    "links.json": (json.dumps(nx.node_link_data(GRAPH, edges="links")), "{}"),
    "d3.json": (
        json.dumps(
            {
                "nodes": [{"name": n} for n in NAMED],
                "links": [{"source": a, "target": b} for a, b in EDGES],
            }
        ),
        "v{}",
    ),
    "first version.gexf": (gexf("http://www.gephi.org/gexf"), "v{}"),
    "mixed.gexf": (
        gexf("http://gexf.net/1.3", '<edge source="v{a}" target="v{b}" type="directed"/>'),
        "v{}",
    ),
    "nested.graphml": (
        f'<graphml><graph>{xml_graph(range(8), [])}<node id="v8"><graph>'
        f"{xml_graph(range(9, 14), INNER)}</graph></node>"
        f"{xml_graph([], set(EDGES) - set(INNER))}</graph></graphml>",
        "v{}",
    ),
    "ampersand.graphml": (
        "\n".join(nx.generate_graphml(nx.relabel_nodes(GRAPH, "R&D {}".format))),
        "R&D {}",
    ),
    "long ids.gml": (
        "graph [\n"
        + "".join(f"node [ id 123456789012345678{n} ]\n" for n in GRAPH)
        + rows("edge [ source 123456789012345678{a} target 123456789012345678{b} ]")
        + "]",
        "123456789012345678{}",
    ),
    "relations.net": (
        '*Vertices 14\n*Arcs :1 "likes"\n'
        + rows("{a} {b}", np.add(EDGES[:9], 1))
        + '*Edges :2 "knows"\n'
        + rows("{a} {b}", np.add(EDGES[9:], 1)),
        from_one,
    ),
    "one.s6": (nx.to_sparse6_bytes(GRAPH), "{}"),
}


@pytest.mark.parametrize("name", READ)
def test_read_without_a_setting(save, said, name):
    text, ids = READ[name]
    assert_is(load_graph(save(text, name)), ids)
    (line,) = said.messages
    assert line.startswith(name) and "14 nodes of one kind, 28 edges" in line


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (rows("v{a}\t{r}\tv{b}"), [1, 3]),
        ("Interaction ID\tPartner A\tPartner B\tSystem\n" + rows("1{k}0\tv{a}\tv{b}\tY2H"), [2, 3]),
        (rows("{t} v{a} v{b}"), [2, 3]),
        ("ego,alter,start,end\n" + rows("v{a},v{b},19{a:02},19{b:02}"), ["ego", "alter"]),
        ("from,to,ego,alter\n" + rows("2020-01-{a:02},2021-01-05,v{a},v{b}"), ["ego", "alter"]),
    ],
)
def test_doubtful_columns_are_put_to_the_user(save, text, columns):
    setting = f"dataset.columns=[{','.join(map(str, columns))}]"
    with pytest.raises(InputError, match=re.escape(f"Choose with {setting}")):
        load_graph(save(text))
    assert_is(load_graph(save(text), columns=columns))


def test_lists_of_neighbours_ask_for_their_ending(save):
    text = "\n".join(nx.generate_adjlist(NAMED, ";"))
    with pytest.raises(InputError, match=r"save it as \.adjlist"):
        load_graph(save(text))
    assert_is(load_graph(save(text, "edges.adjlist")))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "e.csv",
            "source,target\n" + rows("v{a},v{b}") + "Roe, R.,v1\n",
            "line 30: the number of columns",
        ),
        (
            "e.tsv",
            'source\ttarget\tnote\na\tb\t"big\n' + rows("{a}\t{b}\tok") + 'b\tc\t7"\n',
            "line 2: a quotation mark",
        ),
        (
            "e.csv",
            "source,target,w\na,b,1\nw,source,target\n1,b,c\n",
            "line 3: the header comes again",
        ),
        ("e.csv", "u,v\n" + rows("{a},{b}") + "Total,91\n", "line 30: remove this row of totals"),
        (
            "e.csv",
            "source,target,w\n-,-,(kg)\n" + rows("{a},{b},1"),
            "line 2: this row has words above",
        ),
        ("e.csv", "source,target\n1.23457E+11,5\n", "spreadsheet has rounded"),
        ("e.csv", "smiles,logS\nCC,0.5\nCO,1.5\n", "two columns of node ids"),
        (
            "e.csv",
            "node,friends\n" + "".join(f'{n},"{list(GRAPH[n])}"\n' for n in GRAPH),
            "neighbours",
        ),
        ("e.csv", MATRIX.iloc[:9].to_csv(), "9 × 14 matrix.*dataset.bipartite=true"),
        ("e.txt", "14 28\n" + rows("{a} {b}"), "line 1: 14, 28 could be a header"),
        ("e.txt", rows("({a}, {b})"), "remove the brackets"),
        ("e.sif", "a pp b\nb c\n", "line 2: SIF has"),
        ("e.json", '{"elements": []}', "is not node-link JSON"),
        (
            "e.json",
            '{"nodes": [{"id": "a"}], "links": [{"source": "a", "target": "b"}]}',
            "names 'b'",
        ),
        ("e.gexf", "<graphml/>", "begins with <graphml>"),
        (
            "e.graphml",
            '<graphml><graph><node id="é"/><node id="e\u0301"/></graph></graphml>',
            "two nodes with the id 'é'",
        ),
        ("e.parquet", "source,target\n", "not a valid Parquet"),
        ("e.s6", ":~~~~~~~~\n", "too large"),
    ],
)
def test_refusals_name_their_cause(save, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_graph(save(text, name))


@pytest.mark.parametrize(
    ("columns", "message"),
    [([0, 1], "Positions count from 1"), (["a"], "two columns"), ([1, "A"], "same column twice")],
)
def test_bad_columns(save, columns, message):
    with pytest.raises(InputError, match=message):
        load_graph(save("a,b\n1,2\n2,3\n"), columns=columns)


def test_three_edges_with_an_attribute_are_no_matrix(save):
    assert load_graph(save("0 1 0\n0 2 0\n1 3 0\n")).edges.tolist() == [[0, 1], [0, 2], [1, 3]]
    assert load_graph(save("0 2 0\n2 0 1\n0 1 0\n")).edges.tolist() == [[0, 1], [1, 2]]


def test_what_is_skipped_is_said(save, said):
    first = xml_graph(GRAPH, EDGES) + '<hyperedge><endpoint node="v1"/></hyperedge>'
    text = f'<graphml><graph>{first}</graph><graph><node id="x"/></graph></graphml>'
    assert_is(load_graph(save(text, "two.graphml")))
    assert "skipped 1 hyperedge; skipped 1 further graph" in said.text
    gml = "\n".join(nx.generate_gml(NAMED))
    assert_is(load_graph(save(f"{gml}\ngraph [ node [ id 1 ] ]", "two.gml")))
    assert "skipped 1 further graph" in said.messages[-1]
    load_graph(save("My graph\nsource,target,note\na,b,x\nb,a,x\na,b,x\nc,c,x\n"))
    assert said.messages[-1] == (
        "edges.csv: columns source and target: 3 nodes of one kind, 1 edge; dropped 1 self-loop, "
        "1 repeated edge, 1 reverse direction; skipped as a title: line 1; ignored column note."
    )


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf], ids=["graphml", "gexf"])
def test_typed_attributes_equal_networkx(tmp_path, write):
    graph = NAMED.copy()
    for k, node in enumerate(graph):
        graph.nodes[node].update(size=k / 4, on=k % 2 == 0, team="ab"[k % 2], id=f"other{k}")
    nx.set_edge_attributes(graph, {edge: k for k, edge in enumerate(graph.edges)}, "year")
    path = tmp_path / f"graph.{write.__name__.split('_')[1]}"
    if write is nx.write_gexf:  # there NetworkX takes the attribute `id` for the node's id
        [values.pop("id") for values in graph.nodes.values()]
    write(graph, path)
    found = load_graph(path, ["size", "on", "team"], "team", time="year")
    assert found.node_ids == list(graph)
    assert found.node_values.tolist() == [[k / 4, 1 - k % 2, 1 - k % 2, k % 2] for k in range(14)]
    years = [graph.edges[found.ids[edge]]["year"] for edge in found.edges]
    assert found.edge_times.tolist() == years


def test_frames_and_parquet_follow_the_same_rule(tmp_path):
    frame = pd.DataFrame(EDGES, columns=["sender", "receiver"]).astype({"receiver": float})
    frame.insert(0, "time", pd.date_range("2024-01-01", periods=len(frame)))
    frame.to_parquet(tmp_path / "edges.parquet")
    for source in (frame, frame[::-1], frame.set_index("sender"), tmp_path / "edges.parquet"):
        assert_is(found := load_graph(source, time="time"), "{}")
        assert found.edge_times.min() == pd.Timestamp("2024-01-01").timestamp()
    assert_is(load_graph(MATRIX))
    assert_is(load_graph(pd.DataFrame(np.insert(EDGES, 0, 7, axis=1)), columns=[1, 2]), "{}")
    with pytest.raises(InputError, match="row 2: an edge needs two"):
        ggae.read_graph(pd.DataFrame({"source": ["a", "b", None], "target": ["b", "c", "a"]}))


def test_accents_are_one_node_in_a_frame_too():
    frame = pd.DataFrame({"source": ["é", unicodedata.normalize("NFD", "é")], "target": ["a", "b"]})
    assert load_graph(frame).node_ids == ["a", "b", "é"]


def test_pairs_keep_every_row(save):
    ends, names = read_pairs(save("label,to,from\n0,a,b\n1,a,b\n1,c,c\n"))
    assert ends.tolist() == [["b", "a"], ["b", "a"], ["c", "c"]] and names == ["from", "to"]


RATINGS = [(user + 1, film - 6) for user, film in nx.bipartite.gnmk_random_graph(7, 9, 40, 1).edges]


@pytest.mark.parametrize("top", ["userId,movieId,rating,timestamp\n", "% bip weighted\n"])
def test_two_kinds_keep_separate_ids(save, top):
    path = save(top + rows("{a},{b},4.5,{t}", RATINGS))
    with pytest.raises(InputError, match=r"same node as.*dataset.bipartite=true"):
        load_graph(path)
    graph = load_graph(path, bipartite=True, time=4)
    assert graph.node_kinds.tolist() == [0] * 7 + [1] * 9
    assert (graph.node_kinds[graph.edges] == [0, 1]).all()
    expected = {pair: 1_650_000_000 + 61 * k for k, pair in enumerate(RATINGS)}
    pairs = map(tuple, graph.ids[graph.edges].astype(int).tolist())
    assert dict(zip(pairs, graph.edge_times, strict=True)) == expected
    assert load_graph(path, bipartite=False).num_nodes == 9


def test_two_kinds_without_a_shared_id_are_read_as_before(save, said):
    graph = load_graph(save("user,item\n" + rows("u{a},i{b}", RATINGS)))
    assert graph.node_kinds is None and graph.num_nodes == 16 and "share no id" in said.text


def test_two_kinds_in_matrices_and_graph_formats(tmp_path):
    graph = nx.bipartite.gnmk_random_graph(7, 9, 40, 1)
    matrix = nx.bipartite.biadjacency_matrix(graph, range(7))
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    pd.DataFrame(matrix.toarray()).add_prefix("film").to_csv(tmp_path / "a.csv")
    backwards = nx.Graph()
    backwards.add_nodes_from(sorted(graph.nodes(data=True), key=lambda node: -node[1]["bipartite"]))
    backwards.add_edges_from(graph.edges)
    nx.write_graphml(backwards, tmp_path / "a.graphml")
    for name in ("a.mtx", "a.csv", "a.graphml"):
        found = load_graph(tmp_path / name, bipartite=True)
        assert found.edges.tolist() == sorted(map(list, graph.edges)), name
        assert found.node_kinds.tolist() == [0] * 7 + [1] * 9


def test_times_are_numbers_or_iso_dates(save):
    text = "source,target,at\na,b,2024-01-02\nb,a,2024-01-01T02:00:00+02:00\nb,c,1970-01-02\n"
    assert load_graph(save(text), time="AT").edge_times.tolist() == [1_704_067_200, 86_400]
    with pytest.raises(InputError, match="line 4: '01/02/2024' in column at is no time"):
        load_graph(save(text.replace("1970-01-02", "01/02/2024")), time="at")


def peak_bytes(read):
    """Of Python and NumPy. What Arrow holds is the caller's to add."""
    tracemalloc.start()
    try:
        read()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_one_wide_row_costs_the_others_nothing(save):
    path = save(
        "source,target\n" + rows("{a},{b}") * 300 + "{},{}".format(*EDGES[0]) + "," * 20_000 + "x\n"
    )
    before = pa.total_allocated_bytes()
    table = text_table.read_table(path)
    assert len(table) > 8000 and pa.total_allocated_bytes() - before < 2**21
    assert peak_bytes(lambda: assert_is(load_graph(path), "{}")) < 2**24


def test_too_many_edges_are_refused_before_parsing(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_EDGES", 10_000)
    path = save(gzip.compress(b"1 2\n" * 10**7, 1), "edges.txt.gz")

    def refused():
        with pytest.raises(InputError, match="too large"):
            load_graph(path)

    assert peak_bytes(refused) < 2**23  # of 40 MB of text
