"""From graphs back to molecules: SMILES, scaffolds, and the skeleton that a decoder writes.

A *skeleton* is a molecule as a plain labelled graph that is valid whenever no node exceeds its
valence. Its edge labels are Kekulé bond types, and a node's label holds its element and charge.
Hydrogens are left to the valence rules, and are in the label only where those would not give them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ggae.data.graph import Graph
from ggae.data.molecules import from_molecule, load_rdkit

AROMATIC, DATIVE = 12, 17  # RDKit's bond types
_NON_METALS = {1, 5, 6, 7, 8, 9, 14, 15, 16, 17, 33, 34, 35, 52, 53}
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


def written_like(known: Sequence[Graph], graphs: list[Graph]) -> list[Graph]:
    """`graphs` with hydrogens and rings as `known` has them. An SDF file has hydrogens as nodes and
    Kekulé bonds, and a SMILES has neither."""
    if not graphs or not all(map(is_molecule, [known[0], *graphs])):
        return graphs
    has_coordinates = known[0].node_values is not None and graphs[0].node_values is not None
    has_hydrogens, is_aromatic = _notation(known)
    if has_coordinates or (has_hydrogens, is_aromatic) == _notation(graphs):
        return graphs
    chem, found = load_rdkit(), []
    for graph in graphs:
        if molecule := valid_molecule(graph):
            molecule = chem.AddHs(molecule) if has_hydrogens else chem.RemoveHs(molecule)
            if not is_aromatic:
                chem.Kekulize(molecule, clearAromaticFlags=True)
            graph = from_molecule(molecule, name=graph.name, target=graph.target)
        found.append(graph)
    return found


def _notation(graphs: Sequence[Any]) -> tuple[bool, bool]:
    """Whether most hydrogens are nodes, and whether any bond is aromatic."""
    as_nodes = sum(np.count_nonzero(graph.node_labels == 1) for graph in graphs)
    as_counts = sum(int(graph.node_hydrogens.sum()) for graph in graphs)
    return bool(as_nodes > as_counts), any(
        AROMATIC in g.edge_labels for g in graphs if len(g.edges)
    )


def scaffold(graph: Graph) -> str:
    """Its rings and what links them (Bemis and Murcko 1996); empty for a molecule without rings."""
    chem, molecule = load_rdkit(), valid_molecule(graph)
    if molecule is None:
        return ""
    return chem.MolToSmiles(chem.MurckoDecompose(chem.RemoveHs(molecule)))


def unseen_atoms(known: Sequence[Any], graphs: Sequence[Any]) -> list[str]:
    """For each of `graphs`, the elements and ions that none of `known` has, as in "Si [Cl-]"."""

    def kinds(graph: Any) -> set[tuple[int, int]]:
        return set(zip(graph.node_labels.tolist(), graph.node_charges.tolist(), strict=True))

    seen = set().union(*map(kinds, known))
    return [" ".join(_atom_name(*kind) for kind in sorted(kinds(g) - seen)) for g in graphs]


def element_name(number: int) -> str:
    return load_rdkit().GetPeriodicTable().GetElementSymbol(number) if number else "*"


def skeleton_label_name(label: int) -> str:
    return _atom_name(label % _CHARGE, label % _HYDROGENS // _CHARGE - _NEUTRAL)


def _atom_name(element: int, charge: int) -> str:
    sign = {1: "+", -1: "-"}.get(charge, f"{charge:+d}")
    return f"[{element_name(element)}{sign}]" if charge else element_name(element)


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
        # An edge has no direction, and a dative bond points at the metal.
        is_reversed = bond == DATIVE and graph.node_labels[a] not in _NON_METALS
        molecule.AddBond(*((b, a) if is_reversed else (a, b)), types[bond])
    molecule.UpdatePropertyCache(strict=False)
    return molecule
