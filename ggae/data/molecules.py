"""Molecules through RDKit. Node labels are atomic numbers; edge labels are RDKit's bond types."""

import re
from typing import Any

import numpy as np

from ggae.data.graph import Graph, simple_graph
from ggae.data.parsed import report
from ggae.data.phrases import listed
from ggae.errors import InputError

_SPACED = re.compile(r"\S+\s+[^|\s]")  # only a CXSMILES goes on after a space, with a bar


def read_sdf(text: str, source: object) -> list[Graph]:
    """Atoms as the file lists them, hydrogens too, with their coordinates as node values.

    Each record is parsed alone, so that an unreadable one takes no other with it.
    """
    records = re.split(r"(?m)^\$\$\$\$.*\n?", text)
    records = records if records[-1].strip() else records[:-1]
    if not records:
        raise InputError(f"{source} has no molecules.")
    chem, graphs, invalid, line = _chem(), [], [], 1
    for number, record in enumerate(records, start=1):
        molecule = chem.MolFromMolBlock(record, sanitize=False, removeHs=False)
        if molecule is None or not molecule.GetNumAtoms():
            invalid.append(f"record {number} (line {line})")
        else:
            name = molecule.GetProp("_Name").strip() or str(number)
            positions = molecule.GetConformer().GetPositions()
            graphs.append(_graph(molecule, name=name, node_values=positions))
        line += record.count("\n") + 1
    notes = skipped_note(source, invalid, len(records), "a valid molecule")
    report(source, f"{len(graphs):,} molecules", notes)
    return graphs


def from_smiles(smiles: str, **fields: Any) -> Graph | None:
    """The heavy atoms of a molecule, or None if the SMILES is invalid."""
    if not smiles.isascii() or _SPACED.match(smiles):  # RDKit would read only their beginning
        return None
    molecule = _chem().MolFromSmiles(smiles)
    return _graph(molecule, **fields) if molecule and molecule.GetNumAtoms() else None


def skipped_note(source: object, invalid: list[str], total: int, what: str) -> list[str]:
    """Invalid entries are skipped and named, unless they are most of the file."""
    if 2 * len(invalid) > total:
        raise InputError(
            f"{source}: {len(invalid):,} of {total:,} entries are not {what}: {listed(invalid, 3)}."
        )
    return [f"skipped {len(invalid):,} without {what}: {listed(invalid, 10)}"] if invalid else []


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
