"""Molecules through RDKit. Node labels are atomic numbers; edge labels are RDKit's bond types."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from ggae.data.graph import ATOM_FIELDS, Graph, simple_graph
from ggae.data.parsed import report
from ggae.data.phrases import listed
from ggae.errors import InputError

_STEREO = re.compile(r"[@/\\]|\[\d")
_SPACED = re.compile(r"\S+\s+[^|\s]")  # only a CXSMILES goes on after a space, with a bar


def read_sdf(text: str, source: object) -> list[Graph]:
    """Atoms as the file lists them, hydrogens too, with their coordinates as node values.

    Each record is parsed alone, so that an unreadable one takes no other with it.
    """
    records = re.split(r"(?m)^\$\$\$\$.*\n?", text)
    records = records if records[-1].strip() else records[:-1]
    if not records:
        raise InputError(f"{source} has no molecules.")
    chem, graphs, invalid, line = load_rdkit(), [], [], 1
    for number, record in enumerate(records, start=1):
        molecule = chem.MolFromMolBlock(record, sanitize=False, removeHs=False)
        if molecule is None or not molecule.GetNumAtoms():
            invalid.append(f"record {number} (line {line})")
        else:
            name = molecule.GetProp("_Name").strip() or str(number)
            molecule.UpdatePropertyCache(strict=False)
            positions = molecule.GetConformer().GetPositions()
            graphs.append(from_molecule(molecule, name=name, node_values=positions))
        line += record.count("\n") + 1
    notes = skipped_note(source, invalid, len(records), "a valid molecule")
    report(source, f"{len(graphs):,} molecules", [*notes, "stereochemistry is only in coordinates"])
    return graphs


def from_smiles(smiles: str, **fields: Any) -> Graph | None:
    """The heavy atoms of a molecule, or None if the SMILES is invalid."""
    if not smiles.isascii() or _SPACED.match(smiles):  # RDKit would read only their beginning
        return None
    molecule = load_rdkit().MolFromSmiles(smiles)
    return from_molecule(molecule, **fields) if molecule and molecule.GetNumAtoms() else None


def stereo_note(smiles: Iterable[str]) -> list[str]:
    """A graph holds neither stereochemistry nor isotopes."""
    count = sum(bool(_STEREO.search(text)) for text in smiles)
    return [f"dropped the stereochemistry or isotopes of {count:,}"] if count else []


def skipped_note(source: object, invalid: list[str], total: int, what: str) -> list[str]:
    """Invalid entries are skipped and named, unless they are most of the file."""
    if 2 * len(invalid) > total:
        raise InputError(
            f"{source}: {len(invalid):,} of {total:,} entries are not {what}: {listed(invalid, 3)}."
        )
    return [f"skipped {len(invalid):,} without {what}: {listed(invalid, 10)}"] if invalid else []


def from_molecule(molecule: Any, **fields: Any) -> Graph:
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    facts = [(atom.GetAtomicNum(), atom.GetFormalCharge(), atom.GetTotalNumHs()) for atom in atoms]
    fields |= zip(("node_labels", *ATOM_FIELDS), np.array(facts).T, strict=True)
    bonds = map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
    rows = [(b.GetBeginAtomIdx(), b.GetEndAtomIdx(), int(b.GetBondType())) for b in bonds]
    table = np.array(rows, np.int64).reshape(-1, 3)
    return simple_graph(len(facts), table[:, :2], edge_labels=table[:, 2], **fields)


@cache
def load_rdkit() -> Any:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise ImportError(
            'Molecules need RDKit, which is an extra: pip install ".[molecules]" in the clone, '
            "or pip install rdkit."
        ) from error
    rdBase.DisableLog("rdApp.*")
    return Chem
