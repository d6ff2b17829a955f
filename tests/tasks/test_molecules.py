"""Molecules there and back, against RDKit."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import ggae
from ggae.data import chemistry
from ggae.data.molecules import from_smiles

Chem = pytest.importorskip("rdkit.Chem")

HARD = [
    *("CC(=O)O", "CC(=O)[O-]", "c1cc[nH]c1", "C[NH3+].[Cl-]", "O=[N+]([O-])c1ccccc1"),
    *("c1ccc2ccccc2c1", "C[n+]1ccccc1", "O=c1cc[nH]cc1", "[CH3]", "[Na+].[OH-]", "C[SH2]C"),
]
HEADS = ["C", "CC", "CCC", "CCCC", "CC(C)", "c1ccccc1", "C1CCCC1", "Clc1ccccc1", "OCC", "NC"]
TAILS = ["O", "N", "Cl", "C(=O)O", "C(=O)[O-]", "OC", "c1cc[nH]c1", "C#N", "C", "CCl", "c1ccncc1"]


def canonical(smiles):
    return Chem.MolToSmiles(Chem.MolFromSmiles(smiles))


def log_p(smiles):
    from rdkit.Chem import Crippen

    return Crippen.MolLogP(Chem.MolFromSmiles(smiles))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    smiles = sorted({canonical(a + b) for a, b in itertools.product(HEADS, TAILS)})
    found = pd.DataFrame({"smiles": smiles, "logp": map(log_p, smiles)})
    found["kind"] = np.where(found["logp"] > 1, "oily", "watery")
    found.loc[::10, "logp"] = np.nan
    found.to_csv(path := tmp_path_factory.mktemp("molecules") / "table.csv", index=False)
    return path


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    words = "dataset.target=logp", "model.hidden_dim=64", "trainer.max_epochs=25"
    return ggae.fit(table, *words, out=tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("smiles", HARD)
def test_a_skeleton_holds_the_whole_molecule_whatever_its_numbering(smiles):
    graph = from_smiles(smiles)
    shuffled = graph.reordered(np.random.RandomState(0).permutation(graph.num_nodes))
    first, second = (chemistry.to_skeleton(chemistry.in_smiles_order(g)) for g in (graph, shuffled))
    assert nx_form(first) == nx_form(second) and chemistry.AROMATIC not in first.edge_labels
    assert chemistry.to_smiles(chemistry.from_skeleton(first, aromatic=True)) == canonical(smiles)


def nx_form(graph):
    network = graph.to_networkx()
    return dict(network.nodes), list(network.edges(data=True))


def test_new_molecules_come_back_and_an_unseen_element_is_named(run, capsys):
    smiles = ["CCCCCC(=O)[O-]", "CCCCCC(=O)O", "Cc1cc(Cl)[nH]c1", "CCO.CC"]
    assert run.decode(run.embed(smiles)) == list(map(canonical, smiles))
    assert run.decode(run.embed(["CC[Si](C)(C)C"])) == [canonical("CC*(C)(C)C")]
    assert "no training graph has: Si" in capsys.readouterr().err
    assert run.predict(["CCO", "C[SiH3].[Cl-]"])["unseen"].tolist() == ["", "Si [Cl-]"]
    run.embed("C" * 50)
    assert "With model.latent_dim=306 it would hold" in capsys.readouterr().err


def test_samples_and_midpoints_are_valid(run, evaluate, tmp_path, capsys):
    evaluate(run.folder, "task=sample", "task.k=200", f"out={tmp_path}/new.smi")
    lines = (tmp_path / "new.smi").read_text().splitlines()
    assert len(lines) == 200 and all(Chem.MolFromSmiles(line.split()[0]) for line in lines)
    assert (tmp_path / "new.png").exists() and "novel" in capsys.readouterr().out
    assert run.sample(5) == run.sample(5) != run.sample(5, seed=1)
    evaluate(run.folder, "task=interpolate", "task.between=[OCCCCC,3]", f"out={tmp_path}/path.csv")
    path = pd.read_csv(tmp_path / "path.csv")["smiles"]
    assert path.notna().all() and (path[0], path[7]) == ("CCCCCO", run.embed().index[3])


def test_predictions_follow_the_property_and_samples_can_seek_it(run, evaluate, tmp_path, capsys):
    (tmp_path / "new.smi").write_text("CCCCCCl oily\nOCC(=O)[O-] watery\n")
    evaluate(run.folder, "task=predict", f"task.input={tmp_path}/new.smi", f"out={tmp_path}/y.csv")
    found = pd.read_csv(tmp_path / "y.csv", index_col="id")["prediction"]
    assert found["oily"] > 1 > -0.5 > found["watery"]
    assert f"R² is {run.metrics['best/probe_score']:.3f}" in capsys.readouterr().out
    train = [graph.name for graph in run.data.part("train")]
    high, low = run.sample(20, towards="high"), run.sample(20, towards="low")
    assert len(set(high) - set(train)) == 20
    assert np.mean(list(map(log_p, high))) > np.percentile(list(map(log_p, train)), 90)
    assert np.mean(list(map(log_p, low))) < np.percentile(list(map(log_p, train)), 25)


def test_classes_are_predicted_in_the_users_words(table, tmp_path):
    run = ggae.fit(table, "model=wl", "dataset.target=kind", out=tmp_path)
    assert run.predict(["CCCCc1ccccc1Cl", "NCC(=O)[O-]"])["prediction"].tolist() == [
        "oily",
        "watery",
    ]
    assert run.predict()["part"].value_counts().to_dict() == {"train": 75, "val": 15, "test": 15}


def test_a_class_is_sought_by_its_name(table, tmp_path):
    words = "dataset.target=kind", "model.hidden_dim=32", "trainer.max_epochs=3"
    run = ggae.fit(table, *words, out=tmp_path)
    for kind in ("oily", "watery"):
        assert set(run.predict(run.sample(5, towards=kind))["prediction"]) == {kind}
    with pytest.raises(ggae.InputError, match="towards takes one: oily, watery"):
        run.sample(5, towards="high")


def test_smiles_and_sdf_serve_each_others_runs(run, table, tmp_path):
    smiles = list(pd.read_csv(table)["smiles"][:40])
    with Chem.SDWriter(sdf := str(tmp_path / "all.sdf")) as writer:
        for text in smiles:
            writer.write(Chem.AddHs(Chem.MolFromSmiles(text)))
    assert np.allclose(run.embed(sdf), run.embed(smiles), atol=1e-5)
    of_sdf = ggae.fit(sdf, "model=wl", out=tmp_path / "run")
    nearest = cdist(of_sdf.embed(smiles), of_sdf.embed()).argmin(1)
    assert np.mean(nearest == np.arange(40)) > 0.9  # a ring may get its other Kekulé form


def test_a_run_reads_the_graphml_that_it_wrote(run, evaluate, tmp_path):
    evaluate(run.folder, "task=sample", "task.k=6", f"out={tmp_path}/new")
    assert np.allclose(run.embed(tmp_path / "new"), run.embed(run.sample(6)), atol=1e-5)


def test_the_probe_of_predict_reads_the_graphs_that_have_a_target(table, tmp_path, monkeypatch):
    monkeypatch.setattr("ggae.graphs.probe.MAX_GRAPHS", 30)
    run = ggae.fit(table, "model=wl", "dataset.target=logp", out=tmp_path)
    assert run.predict(["CCO"]).attrs["test_score"] == pytest.approx(
        run.metrics["best/probe_score"], abs=1e-4
    )


def test_a_dative_bond_points_at_its_metal():
    for smiles in ("N->[Pt](Cl)(Cl)<-N", "[Fe]<-N(C)(C)C"):
        assert chemistry.to_smiles(from_smiles(smiles)) == canonical(smiles)


def test_a_scaffold_split_keeps_each_scaffold_in_one_part(table, tmp_path):
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    data = ggae.fit(table, "model=wl", "split=scaffold", out=tmp_path).data
    parts = [{MurckoScaffoldSmiles(g.name) for g in data.part(p)} for p in ("train", "val", "test")]
    assert all(parts) and sum(map(len, parts)) == len(set().union(*parts))


def test_what_is_dropped_or_ignored_is_said(tmp_path, capsys):
    smiles = ["C[C@H](N)O", "F/C=C/F", *HARD]
    ggae.fit(pd.DataFrame({"smiles": smiles}), "model=cloud_pca", "dataset.dim=3", out=tmp_path)
    said = capsys.readouterr().err
    assert "stereochemistry or isotopes of 2" in said and "not their elements" in said
