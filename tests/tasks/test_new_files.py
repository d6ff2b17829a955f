"""Two kinds of node, awkward ids and coded tables, from a file through a run to its tasks."""

import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import ggae
from ggae import InputError

RATINGS = pd.DataFrame(
    [(user, film - 12) for user, film in nx.bipartite.gnmk_random_graph(12, 15, 60, seed=1).edges],
    columns=["user", "film"],
)
ODD_IDS = ["1_2", "+44", "44", "1e3", "true", "CC(=O)O", "C/C=C\\C", "[NH4+]", "van Dam", "José"]
KARATE = nx.to_pandas_edgelist(nx.relabel_nodes(nx.karate_club_graph(), dict(enumerate(ODD_IDS))))
KARATE = KARATE[["source", "target"]].astype(str)


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def ratings(train, tmp_path_factory):
    RATINGS.to_csv(path := tmp_path_factory.mktemp("ratings") / "ratings.csv", index=False)
    return train(
        f"dataset=graph_file dataset.path={path} dataset.bipartite=true trainer.max_epochs=3"
    )


def test_two_kinds_with_one_id_have_their_own_vectors(ratings, evaluate, tmp_path):
    evaluate(ratings, "task=embed", f"out={tmp_path}/z.csv")
    evaluate(ratings, "task=embed", f"out={tmp_path}/z.npy")
    table = read(tmp_path / "z.csv")
    assert list(table)[:3] == ["id", "kind", "z0"]
    assert table.groupby("kind").size().to_dict() == RATINGS.nunique().to_dict()
    assert read(tmp_path / "z.ids.csv").equals(table[["id", "kind"]])
    assert np.array_equal(np.load(tmp_path / "z.npy"), table.iloc[:, 2:].astype(np.float32))
    weights = ggae.load(ratings).hparams["feature_names"]
    assert len(set(weights)) == len(table)


def test_a_new_file_keeps_the_kinds_whatever_its_column_order(ratings, tmp_path):
    run = ggae.Run(ratings)
    RATINGS[["film", "user"]].to_csv(tmp_path / "new.csv", index=False)
    pd.testing.assert_frame_equal(run.embed(tmp_path / "new.csv"), run.embed())
    data = ggae.read_graph(RATINGS, bipartite=True)
    pd.testing.assert_frame_equal(run.embed(data), run.embed())


def test_nodes_and_pairs_are_named_by_kind(ratings, evaluate, tmp_path):
    run = ggae.Run(ratings)
    assert set(run.links(2, nodes=[3])["source"]) == {"3"}
    pairs = run.links(pairs=[(3, 14)])
    assert pairs.equals(run.links(pairs=pd.DataFrame({"film": [14], "user": [3]})))
    with pytest.raises(InputError, match="'14' is not a user node"):
        run.links(nodes=[14])
    with pytest.raises(InputError, match="The graph has user and film"):
        run.links(nodes=[3], kind="movie")
    evaluate(ratings, "task=links", "task.nodes=[14]", "task.kind=film", f"out={tmp_path}/l.csv")
    found = read(tmp_path / "l.csv")
    unseen = set(RATINGS["user"]) - set(RATINGS.query("film == 14")["user"])
    assert set(found["target"]) == {"14"} and set(found["source"].astype(int)) == unseen


@pytest.fixture(scope="module")
def people():
    ids = sorted(set(KARATE.to_numpy().ravel()))
    teams = [["red", "green", "blue"][k % 3] for k in range(len(ids))]
    return pd.DataFrame({"key": ids, "team": teams, "age": np.arange(len(ids)) % 7 / 7})


@pytest.fixture(scope="module")
def club(train, tmp_path_factory, people):
    folder = tmp_path_factory.mktemp("club")
    KARATE.to_csv(folder / "edges.csv", index=False)
    people.to_csv(folder / "nodes.csv", index=False)
    files = f"dataset.path={folder}/edges.csv dataset.features={folder}/nodes.csv"
    return train(f"dataset=graph_file {files} trainer.max_epochs=3")


def test_ids_on_the_command_line_stay_text(club, evaluate, tmp_path):
    typed = unicodedata.normalize("NFD", ",".join(ODD_IDS))
    evaluate(club, "task=links", f"task.nodes=[{typed}]", "task.k=1", f"out={tmp_path}/a.csv")
    assert read(tmp_path / "a.csv")["source"].tolist() == ODD_IDS
    evaluate(club, "task=links", "task.nodes=1_2", "task.k=1", f"out={tmp_path}/b.csv")
    assert read(tmp_path / "b.csv")["source"].tolist() == ["1_2"]
    (tmp_path / "ids.txt").write_text("node\nvan Dam\n")
    assert ggae.Run(club).links(1, tmp_path / "ids.txt")["source"].tolist() == ["van Dam"]


def test_a_new_table_is_coded_as_in_training(club, people):
    run = ggae.Run(club)
    new = people.assign(team=people["team"].replace({"blue": "amber"}), age=people["age"] + 1)
    new.loc[0, "age"] = np.nan
    by_hand = ggae.read_graph(KARATE)
    rows = new.set_index("key").loc[by_hand.node_ids]
    columns = [rows["team"] == team for team in ("blue", "green", "red")]
    x = np.column_stack([*columns, rows["age"].fillna(people["age"].mean())])
    by_hand.x = torch.tensor(x, dtype=torch.float32)
    found = run.embed(KARATE, features=new[["age", "key", "team"]])
    np.testing.assert_allclose(found, run.embed(by_hand), atol=1e-6)
    with pytest.raises(InputError, match="other categories than the model's"):
        run.embed(ggae.read_graph(KARATE, new))
    with pytest.raises(InputError, match="no column 'team', as the model needs"):
        run.embed(KARATE, features=new.drop(columns="team"))


def test_a_task_asks_for_its_own_setting(club, people, evaluate, tmp_path):
    KARATE.assign(at=range(1000, 1078)).iloc[:, ::-1].to_csv(
        tmp_path / "e", index=False, header=False
    )
    people.to_csv(tmp_path / "n.csv", index=False)
    words = (
        f"task=embed task.input={tmp_path}/e task.features={tmp_path}/n.csv out={tmp_path}/z.csv"
    )
    with pytest.raises(SystemExit, match=r"task.columns=\[2,3\]"):
        evaluate(club, *words.split())
    evaluate(club, *words.split(), "task.columns=[2,3]")
    assert len(read(tmp_path / "z.csv")) == len(people)
