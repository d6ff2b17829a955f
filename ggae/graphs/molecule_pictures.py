"""RDKit's drawings of molecules."""

from collections.abc import Sequence
from typing import Any

from ggae.data.chemistry import valid_molecule
from ggae.data.graph import Graph

COLUMNS, CELL = 6, (240, 200)  # pixels


def molecule_grid(graphs: Sequence[Graph], titles: Sequence[str]) -> Any:
    """A PIL image. An invalid molecule leaves its cell empty."""
    from rdkit.Chem import Draw, RemoveHs

    molecules = [molecule and RemoveHs(molecule) for molecule in map(valid_molecule, graphs)]
    legends = [t if m else f"{t} (not valid)" for m, t in zip(molecules, titles, strict=True)]
    columns = min(len(graphs), COLUMNS)
    options = Draw.MolDrawOptions()
    options.drawMolsSameScale = False  # or one large molecule would shrink all the others
    return Draw.MolsToGridImage(
        molecules, columns, CELL, legends, returnPNG=False, drawOptions=options
    )
