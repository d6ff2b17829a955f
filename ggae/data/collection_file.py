"""A collection of graphs from a user's file, folder or DataFrame."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.column_names import Column
from ggae.data.edge_list import EdgeOptions
from ggae.data.files import PathLike, read_text, suffix_of
from ggae.data.graph import ATOM_FIELDS, EDGE_FIELDS, NODE_FIELDS, Graph, simple_graph
from ggae.data.graph6 import GRAPH6, parse_graph6
from ggae.data.graph_file import ignored, parse_file
from ggae.data.graph_formats import FORMATS
from ggae.data.molecules import read_sdf
from ggae.data.parsed import Parsed, keeping_reports, report, simple_edges
from ggae.data.phrases import amount, listed
from ggae.data.smiles_table import read_smiles_table
from ggae.data.text_table import PARQUET
from ggae.data.tu import holds_tu, read_tu
from ggae.errors import InputError

MAX_UNPACKED = 4 * 2**30
_GRAPH_FILES = {*FORMATS, *PARQUET, ".csv", ".tsv", ".txt", ".edges", ".edgelist"}


def read_graphs(
    path: PathLike | pd.DataFrame,
    target: Column | None = None,
    *,
    smiles_column: Column | None = None,
) -> list[Any]:
    """PyG graphs from a TU folder or zip, graph6, a folder of graph files, SDF or a SMILES table.

    `target` names the table's column that becomes each graph's `y`, and `smiles_column` the one
    that holds the molecules, where that is unclear.
    """
    source = path if isinstance(path, pd.DataFrame) else os.fspath(path)
    return [graph.to_data() for graph in load_graphs(source, target, smiles_column)]


def load_graphs(
    path: str | Path | pd.DataFrame,
    target: Column | None = None,
    smiles_column: Column | None = None,
) -> list[Graph]:
    with keeping_reports() as read_as:
        return [replace(graph, read_as=read_as) for graph in _read(path, target, smiles_column)]


def _read(
    path: str | Path | pd.DataFrame, target: Column | None, smiles_column: Column | None
) -> list[Graph]:
    try:
        if isinstance(path, pd.DataFrame):
            return read_smiles_table(path, target, smiles_column)
        file = Path(path).expanduser()
        suffix = suffix_of(file)
        if not file.exists():
            raise InputError(f"{file} does not exist.")
        if not file.is_dir() and suffix not in (".zip", ".sdf", *GRAPH6, *FORMATS):
            return read_smiles_table(file, target, smiles_column)
        if target or smiles_column:
            setting = "target" if target else "smiles_column"
            raise InputError(f"{setting} names a column of a SMILES table, and {file} is none.")
        if file.is_dir():
            return read_tu(file) if holds_tu(file) else _from_folder(file)
        if suffix == ".zip":
            return _from_zip(file)
        if suffix == ".sdf":
            return read_sdf(read_text(file), file)
        if suffix in GRAPH6:
            return _from_graph6(file)
        return _collected(file, {file: parse_file(file, EdgeOptions())})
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


def _from_graph6(file: Path) -> list[Graph]:
    numbered = {Path(str(k)): parsed for k, parsed in enumerate(parse_graph6(file), start=1)}
    return [replace(graph, ids=None) for graph in _collected(file, numbered)]


def _from_folder(folder: Path) -> list[Graph]:
    files = [f for f in sorted(folder.iterdir()) if f.is_file() and not f.name.startswith(".")]
    graphs = [f for f in files if suffix_of(f) in _GRAPH_FILES and f.stem.lower() != "readme"]
    if any(suffix_of(f) != ".json" for f in graphs):  # beside other formats, JSON is metadata
        graphs = [f for f in graphs if suffix_of(f) != ".json"]
    if not graphs:
        raise InputError(f"{folder} holds no graph files and no TU data set.")
    others = [file.name for file in sorted(set(files) - set(graphs))]
    notes = [f"skipped {amount(len(others), 'other file')}: {listed(others, 3)}"] if others else []
    options = EdgeOptions(bipartite=False)
    return _collected(folder, {file: parse_file(file, options) for file in graphs}, notes)


def _collected(source: Path, files: dict[Path, Parsed], notes: Sequence[str] = ()) -> list[Graph]:
    if not files:
        raise InputError(f"{source} holds no graph.")
    graphs, pairs, offset, skipped = [], [], 0, dict.fromkeys(notes)
    for file, parsed in files.items():
        fields = _stored_attributes(parsed)
        try:
            graphs.append(
                simple_graph(
                    len(parsed.ids), parsed.pairs, ids=parsed.ids, name=file.name, **fields
                )
            )
        except InputError as error:
            raise InputError(f"{file}: {error}") from error
        pairs.append(parsed.pairs + np.int64(offset))
        offset += len(parsed.ids)
        skipped |= dict.fromkeys([*parsed.notes, *ignored(parsed, list(EDGE_FIELDS.values()))])
    edges, dropped = simple_edges(np.concatenate(pairs), offset)
    layouts = listed(list(dict.fromkeys(parsed.layout for parsed in files.values())), 3)
    summary = f"{layouts}: {len(graphs):,} graphs, {offset:,} nodes, {len(edges):,} edges"
    report(source, summary, [*dropped, *list(skipped)[:8]])
    return graphs


def _stored_attributes(parsed: Parsed) -> dict[str, Any]:
    """The fields that a file holds under the names that `Graph.to_networkx` gives them."""
    fields = {}
    for names, found in ((NODE_FIELDS, parsed.nodes), (EDGE_FIELDS, parsed.edges)):
        for ours, theirs in names.items():
            if (ours.endswith("labels") or ours in ATOM_FIELDS) and theirs in found:
                fields[ours] = found[theirs]
            elif columns := [found[k] for i in range(len(found)) if (k := f"{theirs}{i}") in found]:
                fields[ours] = np.transpose(columns)
    return fields
