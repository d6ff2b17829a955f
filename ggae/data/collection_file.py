"""A collection of graphs from a user's file or folder."""

import io
import logging
import os
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from ggae.data.graph import Graph, report_changes, simple_graph
from ggae.data.graph_file import PathLike, parse_file, stored_attributes
from ggae.data.graph_formats import FORMATS
from ggae.data.molecules import from_smiles, read_sdf
from ggae.data.node_table import classes
from ggae.data.text_table import plain, read_table, read_text, suffix_of, to_numbers
from ggae.data.tu import holds_tu, read_tu
from ggae.errors import InputError

log = logging.getLogger(__name__)

MAX_UNPACKED = 4 * 2**30
_GRAPH_FILES = {*FORMATS, ".csv", ".tsv", ".txt", ".edges", ".edgelist"}
_NAMES = ("id", "name", "molid", "compoundid")
_MAX_CLASSES = 20  # a target of whole numbers with more values than this is a quantity


def read_graphs(path: PathLike, target: str | None = None) -> list[Any]:
    """PyG graphs from a TU folder or zip, graph6, a folder of graph files, SDF or a SMILES table.

    `target` names the table's column that becomes each graph's `y`.
    """
    return [graph.to_data() for graph in load_graphs(os.fspath(path), target)]


def load_graphs(path: str, target: str | None = None) -> list[Graph]:
    file = Path(path).expanduser()
    suffix = suffix_of(file)
    if not file.exists():
        raise InputError(f"{file} does not exist.")
    if target and (file.is_dir() or suffix in (".zip", ".g6", ".graph6", ".sdf", *FORMATS)):
        raise InputError(f"target names a column of a SMILES table, and {file} is none.")
    try:
        if file.is_dir():
            return read_tu(file) if holds_tu(file) else _from_files(_graph_files(file), file)
        if suffix == ".zip":
            return _from_zip(file)
        if suffix in (".g6", ".graph6"):
            return _from_graph6(file)
        if suffix == ".sdf":
            return read_sdf(io.BytesIO(f"{read_text(file).rstrip()}\n".encode()), file)
        return _from_files([file], file) if suffix in FORMATS else _from_smiles_table(file, target)
    except ImportError as error:
        raise InputError(str(error)) from error


def _from_zip(file: Path) -> list[Graph]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise InputError(f"{file} unpacks to more than 4 GiB, which is the limit.")
        return read_tu(file)
    except (zipfile.BadZipFile, EOFError, OSError, zlib.error) as error:
        raise InputError(f"{file} is damaged or is no zip file ({error}).") from error


def _graph_files(folder: Path) -> list[Path]:
    files = [f for f in sorted(folder.iterdir()) if f.is_file() and not f.name.startswith(".")]
    graphs = [f for f in files if suffix_of(f) in _GRAPH_FILES and f.stem.lower() != "readme"]
    if not graphs:
        raise InputError(f"{folder} holds no graph files and no TU data set.")
    if others := sorted(set(files) - set(graphs)):
        log.warning(
            "%s: skipped %d files that are no graphs, such as %s.",
            folder,
            len(others),
            others[0].name,
        )
    return graphs


def _from_files(files: list[Path], source: Path) -> list[Graph]:
    graphs, pairs, offset, weighted = [], [], 0, False
    for file in files:
        parsed = parse_file(file)
        fields = stored_attributes(parsed)
        try:
            graphs.append(
                simple_graph(
                    len(parsed.ids), parsed.pairs, ids=parsed.ids, name=file.name, **fields
                )
            )
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        pairs.append(parsed.pairs + offset)
        offset += len(parsed.ids)
        weighted |= parsed.weighted and not any(name.startswith("edge") for name in fields)
    report_changes(source.name, np.concatenate(pairs), offset, weighted)
    return graphs


def _from_graph6(file: Path) -> list[Graph]:
    graphs: list[Graph] = []
    for number, line in enumerate(read_text(file).split("\n"), start=1):
        if code := line.strip().removeprefix(">>graph6<<").encode():
            try:
                if min(code) < 63:
                    raise ValueError("it has a character below '?'")
                graph = nx.from_graph6_bytes(code)
                graphs.append(
                    simple_graph(len(graph), list(graph.edges), name=str(len(graphs) + 1))
                )
            except (nx.NetworkXError, ValueError, IndexError) as error:
                raise InputError(f"{file}, line {number}: this is not graph6 ({error}).") from error
    return graphs


def _from_smiles_table(file: Path, target: str | None) -> list[Graph]:
    table = read_table(file)
    for start, row in enumerate([table.comment, *table.cells.head(6).to_numpy()]):
        names = [plain(cell) for cell in row]
        found = [k for k, cell in enumerate(row) if "smiles" in names[k] and len(cell.split()) < 3]
        is_title = sum(map(bool, names)) == 1 and "smiles" not in names and table.cells.shape[1] > 1
        if found and not is_title:
            cells = table.cells.iloc[start:]
            break
    else:
        raise InputError(
            f"{file} has no column named smiles. For one graph, use dataset=graph_file."
        )
    if not len(cells):
        raise InputError(f"{file} has a header and no molecules.")
    smiles = cells[names.index("smiles") if "smiles" in names else found[0]]
    titles = next((cells[names.index(name)] for name in _NAMES if name in names), smiles)
    graphs = []
    for line, text, title in zip(cells.index, smiles, titles, strict=True):
        if (graph := from_smiles(text, name=title or text)) is None:
            raise InputError(f"{file}, line {line}: {text!r} is not a valid SMILES.")
        graphs.append(graph)
    if target is None:
        return graphs
    if plain(target) not in names:
        raise InputError(f"{file} has no column {target!r}. It has {', '.join(row)}.")
    column = cells[names.index(plain(target))]
    table.refuse(column == "", f"{target} is missing")
    values = to_numbers(column.to_frame(), table.separator).astype(np.float32)
    if np.isfinite(values).any():
        table.refuse(
            column.isin(column[~np.isfinite(values[:, 0])]), f"{target} is not a finite number"
        )
    is_class = np.isnan(values).all() or (
        (values % 1 == 0).all() and column.nunique() <= _MAX_CLASSES
    )
    targets = classes(column)[:, None] if is_class else values
    return [replace(graph, target=y) for graph, y in zip(graphs, targets, strict=True)]
