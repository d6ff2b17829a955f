"""`task=decode`, `interpolate` and `sample`: those methods of `Run`, as GraphML or SMILES."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import networkx as nx
import numpy as np
from pydantic import Field

from ggae.atomic import replacing
from ggae.data.chemistry import to_smiles
from ggae.data.column_names import Column
from ggae.data.graph import Graph, as_graphs
from ggae.data.vectors import read_vectors
from ggae.errors import InputError
from ggae.graphs.molecule_pictures import molecule_grid
from ggae.graphs.pictures import strip
from ggae.graphs.sampling import distances, molecule_shares
from ggae.report.tables import ABSENT, Table, number
from ggae.runs.run import GraphCount
from ggae.spreadsheet import write_csv
from ggae.tasks.request import Outcome, Request

MAX_DRAWN = 24
_SMILES_FILES = (".smi", ".csv")


def decode(request: Request, input: str) -> Outcome:
    run, out = request.run, _output(request, "decoded")
    names, vectors = read_vectors(Path(input), run.model.settings["latent_dim"])
    found = as_graphs(run.decode(vectors, smiles=False))
    return Outcome(_write(request, found, names, out, "decoded.png" if run.has_smiles else None))


def interpolate(
    request: Request,
    between: Annotated[list[int | str], Field(min_length=2, max_length=2)] | None,
    k: Annotated[int, Field(ge=2, le=64)],
    input: str | None,
    smiles_column: Column | None,
) -> Outcome:
    out, (first, last) = _output(request, "interpolated"), between or (None, None)
    found = request.run.interpolate(
        first, last, k, input, smiles=False, smiles_column=smiles_column
    )
    names = [f"t = {share:.2f}" for share in np.linspace(0, 1, k)]
    return Outcome(_write(request, as_graphs(found), names, out, "interpolation.png", drawn=k))


def sample(
    request: Request,
    k: GraphCount,
    seed: Annotated[int, Field(ge=0, lt=2**32)],
    towards: str | int | None,
    prior: bool | None,
) -> Outcome:
    run, out = request.run, _output(request, "samples")
    found = as_graphs(run.sample(k, seed, towards, prior, smiles=False))
    train, test = run.data.part("train"), run.data.part("test")
    ours, theirs = distances(found, test), distances(train, test)
    rows = [
        [f"{name}: distance from the test set", number(ours[name]), number(theirs[name])]
        for name in ours
    ]
    if run.has_smiles:
        rows = [
            [name, number(v), ABSENT] for name, v in molecule_shares(found, train).items()
        ] + rows
    columns = {}
    if towards is not None:
        columns = run.predict(found).filter(["prediction", "probability"]).to_dict("list")
    names = [str(index) for index in range(len(found))]
    message = _write(request, found, names, out, "samples.png", columns=columns)
    if columns:
        what, values = list(columns.items())[-1]
        message += (
            f".\nTheir {what} runs from {values[0]:.3g} to {values[-1]:.3g}. That is the probe's "
            "guess, which extrapolates, and nothing keeps them stable or easy to make."
        )
    return Outcome(message, Table("The samples", ["", "samples", "training set"], rows))


def _output(request: Request, default: str) -> Path:
    """A folder of GraphML files, or for molecules also a file of SMILES, with a picture."""
    request.run.require("graph")
    if request.out and request.out.suffix.lower() in _SMILES_FILES:
        if not request.run.has_smiles:
            raise InputError(
                "SMILES need a run on molecules whose model decodes their atoms, as seqgae does."
            )
        request.check_free(request.out.with_suffix(".png"))
    return request.output(default, "", *_SMILES_FILES)


def _write(
    request: Request,
    graphs: Sequence[Graph],
    names: Sequence[str],
    out: Path,
    picture_name: str | None,
    drawn: int = MAX_DRAWN,
    columns: dict[str, list[float]] | None = None,
) -> str:
    is_file = out.suffix.lower() in _SMILES_FILES
    if not is_file:
        _write_graphml(graphs, names, out)
    message = f"Wrote {len(graphs):,} graphs to {out}"
    if request.run.has_smiles:
        invalid = _write_smiles(
            graphs, names, out if is_file else out / "molecules.smi", columns or {}
        )
        message += f"; {invalid:,} of them are no valid molecule, and have no SMILES" * bool(
            invalid
        )
    if picture_name:
        if columns:
            values = list(columns.values())[-1]
            names = [f"{name}: {value:.3g}" for name, value in zip(names, values, strict=True)]
        picture = out.with_suffix(".png") if is_file else out / picture_name
        with replacing(picture) as scratch:
            if request.run.has_smiles:
                molecule_grid(graphs[:drawn], names[:drawn]).save(scratch, "png")
            else:
                strip(graphs[:drawn], names[:drawn]).savefig(scratch, format="png", dpi=150)
        message += f", with {picture.name}" + f" of the first {drawn}" * (len(graphs) > drawn)
    return message


def _write_smiles(
    graphs: Sequence[Graph], names: Sequence[str], file: Path, columns: dict[str, list[float]]
) -> int:
    """Returns the number of invalid molecules. A table has an empty cell for each; .smi no line."""
    smiles = list(map(to_smiles, graphs))
    if file.suffix.lower() == ".csv":
        write_csv(
            file, ["id", "smiles", *columns], zip(names, smiles, *columns.values(), strict=True)
        )
    else:
        lines = [
            f"{s}\t{' '.join(name.split())}\n" for s, name in zip(smiles, names, strict=True) if s
        ]
        with replacing(file) as scratch:
            scratch.write_text("".join(lines), "utf-8")
    return smiles.count(None)


def _write_graphml(graphs: Sequence[Graph], names: Sequence[str], folder: Path) -> None:
    for earlier in folder.glob(f"graph_{'[0-9]' * 6}.graphml"):
        earlier.unlink()
    for index, (graph, name) in enumerate(zip(graphs, names, strict=True)):
        network = graph.to_networkx()
        network.name = name
        with replacing(folder / f"graph_{index:06}.graphml") as scratch:
            nx.write_graphml(network, scratch)
