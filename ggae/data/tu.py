"""The TU format (Morris et al. 2020), from a folder or straight from a zip."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.graph import Graph, report_changes, simple_graph
from ggae.errors import InputError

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
    report_changes(path.name, pairs[pairs[:, 0] <= pairs[:, 1]], len(owner), weighted=False)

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
    return [
        simple_graph(sizes[i], edges - starts[i], **{k: v[i] for k, v in columns.items()})
        for i, edges in enumerate(np.split(pairs[order], edge_ends))
    ]


def holds_tu(folder: Path) -> bool:
    return any(file.name.lower().endswith("_a.txt") for file in folder.rglob("*"))


class _Files:
    def __init__(self, path: Path) -> None:
        self.path = path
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
        try:
            with file.open("rb") as stream:
                table = pd.read_csv(stream, header=None, dtype=dtype).to_numpy()
        except ValueError as error:
            raise InputError(f"{file}: expected numbers separated by commas ({error}).") from error
        if rows is not None and len(table) != rows:
            raise InputError(f"{file} has {len(table)} lines; the other files call for {rows}.")
        self.refuse(part, ~np.isfinite(table).all(1), "a value is missing or not finite")
        return table

    def require(self, part: str, dtype: Any) -> np.ndarray:
        if (table := self.read(part, dtype)) is None:
            raise InputError(f"{self.path} has no *_{part}.txt, which a TU data set needs.")
        return table

    def refuse(self, part: str, wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            raise InputError(f"{self.name(part)}, line {wrong.argmax() + 1}: {cause}.")
