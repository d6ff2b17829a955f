import numpy as np
import pandas as pd
import pytest

import ggae
from ggae import InputError
from ggae.data.collection_file import load_graphs

Chem = pytest.importorskip("rdkit.Chem")

SMILES = ["OCC", "c1ccncc1", "CC(N)=O", "N", "C[O-]", "ClCCl", "N#CC", "C1CC1", "CS", "CCCC"]
ATOMS = [[atom.GetAtomicNum() for atom in Chem.MolFromSmiles(s).GetAtoms()] for s in SMILES]


def rows(form):
    return "".join(form.format(s=s, k=k, y=k / 4) + "\n" for k, s in enumerate(SMILES))


def targets(graphs):
    return [None if graph.target is None else graph.target.item() for graph in graphs]


@pytest.mark.parametrize(
    ("name", "text", "first_name"),
    [
        ("m.smi", rows("{s} 1,2-compound no {k}"), "1,2-compound no 0"),
        ("m.smi", rows("{s}"), "OCC"),
        ("m.smi", "SMILES\tName\n" + rows("{s}\tno {k}"), "no 0"),
        ("m.csv", "mol,CID,Class\n" + rows("{s},B_{k},N"), "OCC"),
        ("m.csv", "Assay 7\n\nid;structure;y\n" + rows("m{k};{s};1,5"), "m0"),
        ("m.csv", "smiles_length,canonical_smiles\n" + rows("{k},{s}"), "OCC"),
        ("m.csv", rows("m{k},{s},{y}"), "OCC"),
        ("m.txt", '"smiles" "y"\n' + rows('"{k}" "{s}" {y}'), "OCC"),
    ],
)
def test_the_molecules_are_found(save, name, text, first_name):
    graphs = load_graphs(save(text, name))
    assert [graph.node_labels.tolist() for graph in graphs] == ATOMS
    assert graphs[0].name == first_name


def test_two_columns_of_molecules_are_put_to_the_user():
    frame = pd.DataFrame({"solvent": "CCO", "solute": SMILES, "y": np.arange(10) / 4})
    with pytest.raises(InputError, match=r"solvent and solute.*dataset.smiles_column"):
        ggae.read_graphs(frame)
    graphs = ggae.read_graphs(frame, "y", smiles_column="solute")
    assert [graph.node_label.tolist() for graph in graphs] == ATOMS and graphs[3].y == 0.75


def test_invalid_rows_are_skipped_and_gaps_kept(save, said):
    text = "smiles,y\n" + rows("{s},{y}").replace("0.5", "") + "C(,1\n,2\nC C O,3\n"
    graphs = load_graphs(save(text), "y")
    assert targets(graphs) == [None if k == 2 else k / 4 for k in range(10)]
    assert "10 molecules from column smiles, 9 with a target" in said.text
    assert "skipped 3 without a valid SMILES: line 12 ('C('), line 13 (''), line 14" in said.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"−{k}.5" for k in range(10)], [-k - 0.5 for k in range(10)]),
        ([">9", *(f"{k}.5" for k in range(9))], [None, *(k + 0.5 for k in range(9))]),
        (["10", "9.0", "NA", "9", "10"] * 2, [1, 0, None, 0, 1] * 2),
        (["TRUE", "False", "", "true", "false"] * 2, [1, 0, None, 1, 0] * 2),
        (["toxic", "safe"] * 5, [1, 0] * 5),
    ],
)
def test_numbers_and_classes(cells, expected):
    assert targets(load_graphs(pd.DataFrame({"smiles": SMILES, "y": cells}), "y")) == expected


@pytest.mark.parametrize(("count", "kind"), [(20, "i"), (21, "f")])
def test_at_most_twenty_whole_values_are_classes(count, kind):
    graphs = load_graphs(pd.DataFrame({"smiles": "C", "y": np.arange(60) % count}), "y")
    assert graphs[0].target.dtype.kind == kind


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("{s},{k},5", "line 2: this row has more than 2 cells"),
        ("{s},({y})", "is no plain finite number"),
        ("{s},batch{k}", "neither numbers nor classes"),
        ("{s},", "column y is empty"),
    ],
)
def test_bad_targets(save, form, message):
    with pytest.raises(InputError, match=message):
        load_graphs(save("smiles,y\n" + rows(form)), "y")


def test_an_unreadable_record_takes_no_other_with_it(save, said):
    records = [Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) for smiles in SMILES]
    records[1] = records[1][:150]
    graphs = load_graphs(save("".join(f"{record}\n$$$$\n" for record in records), "m.sdf"))
    assert [graph.node_labels.tolist() for graph in graphs] == [ATOMS[0], *ATOMS[2:]]
    assert "skipped 1 without a valid molecule: record 2" in said.text
