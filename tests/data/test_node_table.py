import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import ggae
from ggae import InputError
from ggae.data import limits
from ggae.data.graph_file import load_graph
from ggae.data.packing import pack, unpack

SIZE = 12
PEOPLE = pd.DataFrame(
    {
        "row": range(300, 300 + 2 * SIZE, 2),
        "name": [f"Person no. {k}" for k in range(SIZE)],
        "key": [f"p{k}" for k in range(SIZE)],
        "team": ["east", "north", "west"] * 4,
        "active": [True, False] * 6,
        "age": [30, None, *range(32, 42)],
        "CD8+": [0, 1] * 6,
        "CD8-": [0] * 6 + [1] * 6,
    }
)


@pytest.fixture
def ring(save):
    return save("source,target\n" + "".join(f"p{k},p{(k + 1) % SIZE}\n" for k in range(SIZE)))


@pytest.fixture
def numbered_ring(save):
    return save("".join(f"{k} {(k + 1) % SIZE}\n" for k in range(SIZE)))


@pytest.mark.parametrize(
    "form",
    [
        lambda save: save(PEOPLE.to_csv(index=False), "n.csv"),
        lambda save: save(PEOPLE[::-1].to_csv(sep=";", decimal=",", na_rep="n/a"), "n.csv"),
        lambda save: save(
            "Staff\nMade by\tann\n" + PEOPLE.to_csv(sep="\t").replace("True", "TRUE"), "n.txt"
        ),
        lambda save: save(
            PEOPLE.set_index("key").to_csv(sep="\t", index_label=False), "from_r.csv"
        ),
        lambda save: save(PEOPLE.to_parquet(), "n.parquet"),
        lambda save: PEOPLE,
        lambda save: PEOPLE.set_index("key"),
    ],
)
def test_a_mixed_table_is_coded_as_pandas_would(ring, save, said, form):
    graph = load_graph(ring, form(save), labels="CD8-")
    expected = pd.get_dummies(PEOPLE["team"], prefix="team", prefix_sep="=").join(
        PEOPLE[["active", "age", "CD8+"]].fillna(PEOPLE["age"].mean())
    )
    assert graph.value_names == list(expected)
    np.testing.assert_allclose(graph.node_values, expected.astype(float), rtol=1e-6)
    assert graph.node_labels.tolist() == PEOPLE["CD8-"].tolist()
    for words in ("coded team as 3 categories, active as 0 or 1", "left out row, name", "1 in age"):
        assert words in said.messages[-1]
    assert unpack(pack([graph]))[0].coding == graph.coding


def test_columns_are_chosen_by_exact_or_near_name(ring):
    data = ggae.read_graph(ring, PEOPLE, id_column="KEY", feature_columns=["CD8-", "Row"])
    assert data.x.tolist() == PEOPLE[["CD8-", "row"]].to_numpy().tolist()
    with pytest.raises(
        InputError, match=r"'cd8' could be column \d, 'CD8\+', or column \d, 'CD8-'"
    ):
        load_graph(ring, PEOPLE, labels="cd8")
    with pytest.raises(InputError, match="both the labels and a feature"):
        load_graph(ring, PEOPLE, labels="team", feature_columns=["team"])
    with pytest.raises(InputError, match="no id in column name is a node"):
        load_graph(ring, PEOPLE, id_column="name")


def test_the_key_is_the_column_that_names_the_nodes(numbered_ring, save):
    order = np.random.default_rng(0).permutation(SIZE)
    table = pd.DataFrame({"id": 7000 + order, "views": 3 * order, "new_id": order.astype(float)})
    graph = load_graph(numbered_ring, save(table.to_csv(index=False), "nodes.csv"))
    assert graph.value_names == ["views"] and graph.node_values[:, 0].tolist() == [*range(0, 36, 3)]
    plain_index = pd.DataFrame({"size": order / 2})
    assert load_graph(numbered_ring, plain_index).node_values[:, 0].tolist() == list(order / 2)


def test_a_few_unreadable_cells_are_gaps_and_more_are_refused(ring, save, said):
    table = PEOPLE[["key", "row"]].rename(columns={"row": "size"}).astype(str)
    table.loc[3, "size"] = "#DIV/0!"
    graph = load_graph(ring, save(table.to_csv(index=False), "n.csv"))
    assert graph.node_values[3, 0] == pytest.approx(PEOPLE["row"].drop(3).mean())
    assert "'#DIV/0!' (line 5)" in said.text
    for form in ("{},000", "({})", "{} kg"):
        with pytest.raises(InputError, match="in column size is no plain finite number"):
            load_graph(ring, table.assign(size=PEOPLE["row"].map(form.format)))


def test_thousands_beside_decimal_commas_are_refused(ring, save):
    text = "key;share;income\n" + "".join(f"p{k};0,5;{k + 1}.250\n" for k in range(SIZE))
    with pytest.raises(InputError, match=r"line 2: '1\.250' in column income"):
        load_graph(ring, save(text, "n.csv"))


def test_a_missing_class_among_numbers_is_no_class(ring):
    labels = PEOPLE[["key"]].assign(label=["10", "9", "NA"] * 4)
    assert load_graph(ring, labels=labels).node_labels.tolist() == [1, 0, -1] * 4


def test_sparse_features(ring, save, tmp_path):
    lists = {f"p{k}": [k % 3, 10] for k in reversed(range(SIZE + 1))}
    graph = load_graph(ring, save(json.dumps(lists), "features.json"))
    assert graph.node_ids[-1] == "p12" and graph.value_names[-1] == "feature=10"
    assert graph.node_values.tolist() == [[*np.eye(3)[k % 3], 1] for k in range(SIZE + 1)]
    new = save(json.dumps({name: [2, 99] for name in lists}), "new.json")
    assert load_graph(ring, new, coding=graph.coding).node_values[0].tolist() == [0, 0, 1, 0]
    with pytest.raises(InputError, match="Give vectors as a table"):
        load_graph(ring, save(json.dumps({name: [0, 1, 0] for name in lists}), "dense.json"))


@pytest.mark.parametrize("first", [0, 1])
def test_the_rows_of_an_npz_are_the_numbered_nodes(save, tmp_path, first):
    matrix = scipy.sparse.csr_array(np.eye(SIZE, 5, dtype=np.float32) * 2)
    scipy.sparse.save_npz(tmp_path / "x.npz", matrix)
    edges = save("".join(f"{k + first} {k + first + 1}\n" for k in range(SIZE - 1)))
    assert np.array_equal(load_graph(edges, tmp_path / "x.npz").node_values, matrix.toarray())
    with pytest.raises(InputError, match="numbered from 0 to 11 or from 1 to 12"):
        load_graph(save("1 2\n2 3\n"), tmp_path / "x.npz")


def test_too_many_features_are_refused(ring, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FEATURE_VALUES", 50)
    with pytest.raises(InputError, match="7 features for 12 nodes"):
        load_graph(ring, PEOPLE)


def test_the_table_of_a_bipartite_graph_says_which_kind_it_describes(save):
    ratings = save("userId,movieId\n1,1\n1,2\n2,2\n")
    movies = pd.DataFrame({"movieId": [2, 1], "year": [20, 10]})
    graph = load_graph(ratings, movies, bipartite=True)
    assert graph.node_values[:, 0].tolist() == [15, 15, 10, 20]
    both = pd.DataFrame({"id": [1, 2, 1, 2, 3], "kind": ["movieId"] * 2 + ["userId"] * 3, "x": 0.5})
    graph = load_graph(ratings, both.assign(x=range(10, 15)), bipartite=True)
    assert graph.node_values[:, 0].tolist() == [12, 13, 14, 10, 11]
    assert graph.node_kinds.tolist() == [0, 0, 0, 1, 1]
    assert graph.edges.tolist() == [[0, 3], [0, 4], [1, 4]]
    with pytest.raises(InputError, match="both kinds of node have this id"):
        load_graph(ratings, movies.rename(columns={"movieId": "id"}), bipartite=True)
