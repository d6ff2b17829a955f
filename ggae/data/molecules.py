"""Molecules through RDKit. Node labels are atomic numbers; edge labels are RDKit's bond types."""

from typing import IO, Any

import numpy as np

from ggae.data.graph import Graph, simple_graph
from ggae.errors import InputError


def read_sdf(stream: IO[bytes], source: object) -> list[Graph]:
    """Atoms as the file lists them, hydrogens too, with their coordinates as node values."""
    graphs = []
    supplier = _chem().ForwardSDMolSupplier(stream, sanitize=False, removeHs=False)
    for number, molecule in enumerate(supplier, start=1):
        if molecule is None or not molecule.GetNumAtoms():
            raise InputError(f"{source}: record {number} is not a valid molecule.")
        name = molecule.GetProp("_Name").strip() or str(number)
        graphs.append(
            _graph(molecule, name=name, node_values=molecule.GetConformer().GetPositions())
        )
    if not graphs:
        raise InputError(f"{source} has no molecules.")
    return graphs


def from_smiles(smiles: str, **fields: Any) -> Graph | None:
    """The heavy atoms of a molecule, or None if the SMILES is invalid."""
    molecule = _chem().MolFromSmiles(smiles)
    return _graph(molecule, **fields) if molecule and molecule.GetNumAtoms() else None


def _graph(molecule: Any, **fields: Any) -> Graph:
    atoms = [molecule.GetAtomWithIdx(i).GetAtomicNum() for i in range(molecule.GetNumAtoms())]
    bonds = map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
    rows = [(b.GetBeginAtomIdx(), b.GetEndAtomIdx(), int(b.GetBondType())) for b in bonds]
    table = np.array(rows, np.int64).reshape(-1, 3)
    return simple_graph(
        len(atoms), table[:, :2], node_labels=atoms, edge_labels=table[:, 2], **fields
    )


def _chem() -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise ImportError(
            'Molecules need RDKit, which is an extra: pip install ".[molecules]" in the clone, '
            "or pip install rdkit."
        ) from error
    rdBase.DisableLog("rdApp.*")
    return Chem
