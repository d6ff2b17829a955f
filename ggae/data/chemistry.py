"""From graphs back to molecules: SMILES, scaffolds, and the skeleton that a decoder writes.

A *skeleton* is a molecule as a plain labelled graph that is valid whenever no node exceeds its
valence. Its edge labels are Kekulé bond types, and a node's label holds its element and charge.
Hydrogens are left to the valence rules, and are in the label only where those would not give them.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ggae.data.graph import Graph
from ggae.data.molecules import from_molecule, load_rdkit

AROMATIC = 12  # RDKit's bond type
_CHARGE, _HYDROGENS, _NEUTRAL = 128, 128 * 32, 16  # the places in a skeleton's node label


def is_molecule(graph: Graph) -> bool:
    return graph.node_charges is not None


def to_smiles(graph: Graph) -> str | None:
    """Canonical SMILES, or None if the graph is no valid molecule."""
    molecule = valid_molecule(graph)
    return molecule and load_rdkit().MolToSmiles(load_rdkit().RemoveHs(molecule))


def valid_molecule(graph: Graph) -> Any:
    """An RDKit molecule, or None. Without the fields of an atom, RDKit's rules fill them in."""
    try:
        load_rdkit().SanitizeMol(molecule := _unchecked(graph))
    except (ValueError, RuntimeError, KeyError):
        return None
    return molecule


def scaffold(graph: Graph) -> str:
    """Its rings and what links them (Bemis and Murcko 1996); empty for a molecule without rings."""
    chem, molecule = load_rdkit(), valid_molecule(graph)
    if molecule is None:
        return ""
    return chem.MolToSmiles(chem.MurckoDecompose(chem.RemoveHs(molecule)))


def element_name(number: int) -> str:
    return load_rdkit().GetPeriodicTable().GetElementSymbol(number) if number else "*"


def skeleton_label_name(label: int) -> str:
    charge = label % _HYDROGENS // _CHARGE - _NEUTRAL
    return element_name(label % _CHARGE) + (f"{charge:+d}" if charge else "")


def bond_order(label: int) -> int:
    return label if label in (1, 2, 3) else 1


def in_smiles_order(graph: Graph) -> Graph:
    """Renumbered as in its canonical SMILES, which is a depth-first order."""
    chem, molecule = load_rdkit(), _unchecked(graph)
    chem.FastFindRings(molecule)
    chem.MolToSmiles(molecule)
    order = molecule.GetProp("_smilesAtomOutputOrder").strip("[,]").split(",")
    return graph.reordered(np.array(order, int))


def to_skeleton(graph: Graph) -> Graph:
    """With the same numbering, which decides between equal Kekulé forms."""
    assert graph.node_labels is not None and graph.edge_labels is not None
    assert graph.node_charges is not None and graph.node_hydrogens is not None
    molecule, bonds = _unchecked(graph), graph.edge_labels
    if (bonds == AROMATIC).any():
        with suppress(ValueError):  # a ring that has no Kekulé form keeps its aromatic bonds
            load_rdkit().Kekulize(molecule, clearAromaticFlags=True)
            bonds = np.array(
                [int(molecule.GetBondWithIdx(k).GetBondType()) for k in range(len(bonds))]
            )
    by_rule = []
    for atom in map(molecule.GetAtomWithIdx, range(graph.num_nodes)):
        atom.SetNoImplicit(False)
        atom.SetNumExplicitHs(0)
        atom.UpdatePropertyCache(strict=False)
        by_rule.append(atom.GetTotalNumHs())
    stated = np.where(graph.node_hydrogens == by_rule, 0, graph.node_hydrogens.astype(int) + 1)
    labels = graph.node_labels + _CHARGE * (graph.node_charges.astype(int) + _NEUTRAL)
    return Graph(graph.num_nodes, graph.edges, None, labels + _HYDROGENS * stated, None, bonds)


def from_skeleton(skeleton: Graph, aromatic: bool) -> Graph:
    """With `aromatic`, rings get aromatic bonds, as they do from SMILES. A label of 0 is `*`."""
    assert skeleton.node_labels is not None
    labels, chem = skeleton.node_labels, load_rdkit()
    charges = np.where(labels > 0, labels % _HYDROGENS // _CHARGE - _NEUTRAL, 0)
    atoms = {"node_labels": labels % _CHARGE, "node_charges": charges}
    molecule = _unchecked(replace(skeleton, **atoms, node_hydrogens=labels // _HYDROGENS - 1))
    if aromatic:
        chem.SanitizeMol(molecule, catchErrors=True)
        molecule.UpdatePropertyCache(strict=False)
    return from_molecule(molecule)


def _unchecked(graph: Graph) -> Any:
    """A negative number of hydrogens leaves them to the valence rules."""
    assert graph.node_labels is not None
    chem, size = load_rdkit(), graph.num_nodes
    molecule = chem.RWMol()
    charges = [0] * size if graph.node_charges is None else graph.node_charges.tolist()
    hydrogens = [-1] * size if graph.node_hydrogens is None else graph.node_hydrogens.tolist()
    for element, charge, count in zip(graph.node_labels.tolist(), charges, hydrogens, strict=True):
        atom = chem.Atom(element)
        if charge:
            atom.SetFormalCharge(charge)
        if count >= 0:
            atom.SetNoImplicit(True)
            atom.SetNumExplicitHs(count)
        molecule.AddAtom(atom)
    bonds = [1] * len(graph.edges) if graph.edge_labels is None else graph.edge_labels.tolist()
    types = chem.BondType.values
    for (a, b), bond in zip(graph.edges.tolist(), bonds, strict=True):
        molecule.AddBond(a, b, types[bond])
    molecule.UpdatePropertyCache(strict=False)
    return molecule
