"""Node features and labels from a table keyed by node id."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.text_table import IDS, TextTable, plain, read_table, to_numbers, warn_of_lookalikes
from ggae.errors import InputError

_LABELS = ("label", "class", "y", "category", "group", "community")


@dataclass(frozen=True)
class NodeTable:
    text: TextTable
    ids: pd.Series  # by line number
    cells: pd.DataFrame  # the other columns, by name where there is a header

    def column(self, name: str) -> Any:
        return next((c for c in self.cells if plain(str(c)) == plain(name)), None)

    def features(self, ids: np.ndarray, names: list[str]) -> np.ndarray:
        if absent := [name for name in names if self.column(name) is None]:
            raise InputError(f"{self.text.path} has no column {absent[0]!r}, as the model needs.")
        cells = self.cells[[name if name in self.cells else self.column(name) for name in names]]
        if not cells.shape[1]:
            raise InputError(f"{self.text.path} has no column of features.")
        with np.errstate(over="ignore"):
            values = to_numbers(cells, self.text.separator).astype(np.float32)
        if len(wrong := np.argwhere(~np.isfinite(values))):
            row, column = wrong[0]
            raise InputError(
                f"{self.text.path}, line {cells.index[row]}: {cells.iat[row, column]!r} in column "
                f"{cells.columns[column]} is not a finite number."
            )
        rows = pd.Index(self.ids).get_indexer(ids)
        if len(missing := ids[rows < 0]):
            raise InputError(
                f"{self.text.path} has no features for {len(missing):,} of the graph's nodes, "
                f"such as {str(missing[0])!r}."
            )
        return values[rows]

    def label_column(self) -> Any:
        named = [column for name in _LABELS if (column := self.column(name)) is not None]
        if len(columns := named[:1] or list(self.cells)) != 1:
            raise InputError(f"{self.text.path}: name the column of classes 'label'.")
        return columns[0]

    def labels(self, ids: np.ndarray, column: Any) -> np.ndarray:
        return classes(self.cells[column].set_axis(self.ids).reindex(ids))


def classes(values: Any) -> np.ndarray:
    """Class numbers in sorted order, and −1 for a node without a class."""
    series = pd.Series(values, dtype=object).replace("", None)
    numbers = pd.to_numeric(series, errors="coerce")
    keys = numbers if numbers.count() == series.count() else series.map(str, na_action="ignore")
    codes, names = pd.factorize(keys, sort=True)
    warn_of_lookalikes("The classes", map(str, names))
    return codes


def read_node_table(path: Path, known: Collection[str]) -> NodeTable:
    """The id column is named as one, or else is the first. `known` are the graph's ids."""
    text = read_table(path)
    cells = text.cells
    while len(cells) and (cells.iloc[0] != "").sum() == 1 and cells.iat[0, 0] not in known:
        if cells.iat[0, 0] == "":  # the header of a table whose index has no name
            break
        cells = cells.iloc[1:]  # a title
    if not len(cells) or cells.shape[1] < 2:
        raise InputError(f"{path} needs a column of node ids and at least one more.")
    first = list(cells.iloc[0])
    is_number = ~np.isnan(to_numbers(cells.head(50), text.separator))
    has_words = (is_number[1:].all(0) & ~is_number[0] & (cells.iloc[0] != "")).any()
    is_named = not first[0] or any(plain(cell) in IDS for cell in first)
    has_header = first[0] not in known and (is_named or has_words or not is_number[0].any())
    names: list[Any] = (
        first if has_header else text.comment or [str(k + 1) for k in range(len(first))]
    )
    cells = cells.iloc[int(has_header) :].set_axis(names, axis=1)
    if cells.columns.has_duplicates:
        raise InputError(
            f"{path} has two columns named {cells.columns[cells.columns.duplicated()][0]!r}."
        )
    candidates = [name for name in names if plain(name) in IDS] or names[:1]
    if candidates == [""] and cells[names[1]].is_unique and cells[names[1]].isin(known).all():
        candidates = [names[1]]  # the unnamed column is the row numbers of pandas or R
    candidates.sort(key=lambda name: plain(str(name)) in ("index", "name"))
    key = max(candidates, key=lambda name: cells[name].isin(known).sum())
    ids = cells[key]
    text.refuse(ids == "", "the node id is missing")
    text.refuse(ids.duplicated(), "this node has a row already")
    if not ids.isin(known).any():
        raise InputError(f"{path}: no id in column {key} is a node of the graph.")
    return NodeTable(text, ids, cells.drop(columns=[key, ""] if "" in names and key else [key]))
