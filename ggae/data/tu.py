"""The TU format (Morris et al. 2020), from a folder or straight from a zip."""

import re
import zipfile
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.cells import GAPS, to_numbers
from ggae.data.files import text_blocks
from ggae.data.graph import Graph, simple_graph
from ggae.data.parsed import report, simple_edges
from ggae.data.phrases import amount
from ggae.data.table import Table
from ggae.data.text_table import table_parts
from ggae.errors import InputError

_PEEK = 4096  # bytes
_TITLES = 10  # lines of text that may stand above the numbers
_ATTRIBUTES = {
    "node_labels": ("node_labels", np.int64),
    "node_values": ("node_attributes", np.float32),
    "edge_labels": ("edge_labels", np.int64),
    "edge_values": ("edge_attributes", np.float32),
}


def read_tu(path: Path) -> list[Graph]:
    """An archive is read in place and never unpacked, so it cannot write anywhere."""
    files = _Files(path)
    owner = files.require("graph_indicator", np.int64)[:, 0]
    pairs = files.require("A", np.int32) - 1
    if pairs.shape[1] != 2:
        raise InputError(f"{files.name('A')}: each line needs two node numbers.")
    files.refuse("graph_indicator", np.diff(owner, prepend=owner[0]) < 0, "graphs are not in order")
    files.refuse("A", ((pairs < 0) | (pairs >= len(owner))).any(1), "there is no such node")
    numbers, starts, owner = np.unique(owner, return_index=True, return_inverse=True)
    edge_owner = owner.astype(np.int32)[pairs]
    files.refuse("A", edge_owner[:, 0] != edge_owner[:, 1], "the edge joins two graphs")

    order = np.argsort(edge_owner[:, 0], kind="stable")
    edge_ends = np.cumsum(np.bincount(edge_owner[:, 0], minlength=len(starts)))[:-1]
    columns: dict[str, Any] = {"name": [str(number) for number in numbers]}
    for field, (part, dtype) in _ATTRIBUTES.items():
        on_nodes = field.startswith("node")
        table = files.read(part, dtype, rows=len(owner) if on_nodes else len(pairs))
        if table is not None:
            table = table[:, 0] if field.endswith("labels") else table
            columns[field] = (
                np.split(table, starts[1:]) if on_nodes else np.split(table[order], edge_ends)
            )
    for part, dtype in (("graph_attributes", np.float32), ("graph_labels", np.int64)):
        if (table := files.read(part, dtype, rows=len(starts))) is not None:
            columns["target"] = table
    sizes = np.diff(starts, append=len(owner)).tolist()
    graphs = [
        simple_graph(sizes[i], edges - starts[i], **{k: v[i] for k, v in columns.items()})
        for i, edges in enumerate(np.split(pairs[order], edge_ends))
    ]
    dropped = simple_edges(pairs[pairs[:, 0] <= pairs[:, 1]], len(owner))[1]  # TU lists both ways
    edge_count = sum(len(graph.edges) for graph in graphs)
    summary = f"TU format: {len(graphs):,} graphs, {len(owner):,} nodes, {edge_count:,} edges"
    report(path, summary, [*dropped, *files.notes])
    return graphs


def holds_tu(folder: Path) -> bool:
    return any(file.name.lower().endswith("_a.txt") for file in folder.rglob("*"))


class _Files:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[str, np.ndarray] = {}  # of the rows of each part that has been read
        self.separators: dict[str, str | None] = {}
        self.notes: list[str] = []
        found: list[Any]
        if path.is_dir():
            found = sorted(path.rglob("*"))
        else:
            archive = zipfile.ZipFile(path)
            found = [zipfile.Path(archive, name) for name in archive.namelist()]
        self.files = [file for file in found if not file.name.startswith(".")]

    def find(self, part: str) -> Any:
        matches = [f for f in self.files if f.name.lower().endswith(f"_{part}.txt".lower())]
        if len(matches) > 1:
            raise InputError(f"{self.path} holds more than one *_{part}.txt; give one data set.")
        return matches[0] if matches else None

    def name(self, part: str) -> str:
        return str(self.find(part))

    def read(self, part: str, dtype: Any, rows: int | None = None) -> np.ndarray | None:
        if (file := self.find(part)) is None:
            return None
        with file.open("rb") as stream:
            parts = table_parts(text_blocks(stream, file), str(file), self._separator(file))
            first = self._without_titles(next(parts))
            self.separators[part] = first.separator
            blocks = [
                (_numbers(t, first.usual_width, dtype), t.lines) for t in chain([first], parts)
            ]
        table, self.lines[part] = map(np.concatenate, zip(*blocks, strict=True))
        if rows is not None and len(table) != rows:
            raise InputError(f"{file} has {len(table)} lines; the other files call for {rows}.")
        if part.endswith(("labels", "indicator")) and table.shape[1] > 1:
            if len(table) > 2 and (np.diff(table[:, 0]) == 1).all():
                raise InputError(f"{file}: remove the first column, which numbers the rows.")
            self.notes.append(f"ignored all columns of {file.name} but the first")
        return table

    def _separator(self, file: Any) -> str | None:
        """Where the edges have semicolons, a lone `0,5` is one number."""
        with file.open("rb") as stream:
            is_lone = not re.search(rb"[.\t ]", stream.read(_PEEK))
        return ";" if is_lone and self.separators.get("A") == ";" else None

    def _without_titles(self, table: Table) -> Table:
        def is_title(row: list[str]) -> bool:
            is_word = np.isnan(to_numbers(pa.array(row, pa.string()), table.separator))
            is_unlike = is_word.all() or (is_word[0] and len(row) != table.usual_width)
            return is_unlike and row[0].lower() not in GAPS

        if titles := list(takewhile(is_title, table.head(min(_TITLES, len(table) - 1)))):
            name = Path(table.source).name
            self.notes.append(f"skipped {amount(len(titles), 'line')} of text in {name}")
        return table.after(len(titles))

    def require(self, part: str, dtype: Any) -> np.ndarray:
        if (table := self.read(part, dtype)) is None:
            raise InputError(f"{self.path} has no *_{part}.txt, which a TU data set needs.")
        return table

    def refuse(self, part: str, wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            raise InputError(
                f"{self.name(part)}, line {self.lines[part][wrong.argmax()]}: {cause}."
            )


def _numbers(table: Table, width: int, dtype: Any) -> np.ndarray:
    """(rows, width)."""
    table.refuse(table.widths != width, f"this line does not have {width} numbers, as others do")
    values = to_numbers(pc.list_flatten(table.rows), table.separator).reshape(-1, width)
    with np.errstate(over="ignore", invalid="ignore"):
        typed = values.astype(dtype)
    if typed.dtype.kind == "i":
        table.refuse((typed != values).any(1), "expected whole numbers")
    table.refuse(~np.isfinite(typed).all(1), "a value is missing or is not a finite number")
    return typed
