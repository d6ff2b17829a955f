"""A table with a row for each node: its key, its features and its classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.cells import GAPS, counts_rows, is_among
from ggae.data.coding import Code, encode, fit_coding
from ggae.data.column_names import IDS, ROW_NUMBERS, Column, is_id_name, matches, plain, subject
from ggae.data.header import lacks_a_name, split_header, with_row_names
from ggae.data.node_ids import warn_of_lookalikes
from ggae.data.parsed import Parsed
from ggae.data.table import Cells, Table, from_frame
from ggae.data.text_table import read_table
from ggae.errors import InputError

_LABELS = ("label", "class", "y", "category", "group", "community")
_SAMPLE = 1000  # rows by which columns that cannot be the key are told


class Classes(NamedTuple):
    codes: np.ndarray  # numbers in the sorted order of the names, and −1 for a gap
    names: list[str]


@dataclass(frozen=True)
class NodeTable:
    table: Table
    key: int  # the column of ids
    ids: np.ndarray  # (rows,) as the graph spells them
    kinds: np.ndarray | None = None  # (rows,) in a bipartite graph: 0, 1, or −1 if unknown
    kind_column: int | None = None

    @property
    def other_columns(self) -> list[int]:
        own = (self.key, self.kind_column)
        return [k for k, name in enumerate(self.table.names) if name and k not in own]

    def rows_of(self, graph: Parsed) -> np.ndarray:
        """The row of each node, or −1."""
        return _keys(self.ids, self.kinds).get_indexer(_keys(graph.ids, graph.kinds))

    def label_column(self) -> int:
        others = self.other_columns
        named = [k for name in _LABELS for k in matches(self.table.names, name) if k in others]
        if len(columns := named[:1] or others) != 1:
            raise InputError(f"{self.table.source}: name the column of classes 'label'.")
        return columns[0]

    def labels(self, graph: Parsed, column: int) -> Classes:
        cells = np.append(self.table.column(column).to_numpy(), "")
        return classes(cells[self.rows_of(graph)])


def table_features(
    table: Table, columns: Sequence[int], is_chosen: bool, coding: Sequence[Code] | None
) -> tuple[np.ndarray, list[Code], list[str]]:
    """What `encode` gives, with the coding: the given one, or else one fitted to `columns`."""
    if coding is None:
        codes, notes = fit_coding(table, columns, is_chosen)
    elif absent := [code.column for code in coding if not matches(table.names, code.column)]:
        raise InputError(f"{table.source} has no column {absent[0]!r}, as the model needs.")
    else:
        codes, notes = {table.find(code.column): code for code in coding}, []
    values, more = encode(table, codes)
    return values, list(codes.values()), notes + more


def classes(values: Any) -> Classes:
    series = pd.Series(values, dtype=object).replace("", None)
    numbers = pd.to_numeric(series, errors="coerce")
    words = series[numbers.isna()].dropna().map(str)
    is_numeric = words.empty or (numbers.count() > 0 and words.str.lower().isin(GAPS).all())
    keys = numbers if is_numeric else series.map(str, na_action="ignore")
    codes, names = pd.factorize(keys, sort=True)
    warn_of_lookalikes("The classes", pa.array(map(str, names), pa.string()))
    return Classes(codes, [f"{name:.12g}" if is_numeric else name for name in names])


def read_node_table(
    source: Path | pd.DataFrame, graph: Parsed, id_column: Column | None = None
) -> NodeTable:
    known = set(graph.ids.tolist())
    table = _rows_below_header(source, known, id_column)
    ids = pa.array(graph.ids)
    key = _find_key(table, ids) if id_column is None else table.find(id_column)
    cells = _spelled_as(table.column(key), ids)
    is_known = np.asarray(pc.is_in(cells, ids))
    table.refuse(is_among(cells, ("", "-", "nan")) & ~is_known, "the node id is missing")
    if not is_known.any():
        raise InputError(
            f"{table.source}: no id in column {table.names[key]} is a node of the graph, such as "
            f"{ids[0].as_py()!r}. Name the column of ids with dataset.id_column."
        )
    nodes = NodeTable(table, key, cells.to_numpy().astype(str))
    nodes = nodes if graph.kinds is None else _with_kinds(nodes, graph)
    table.refuse(_keys(nodes.ids, nodes.kinds).duplicated(), "this node has a row already")
    return nodes


def _rows_below_header(
    source: Path | pd.DataFrame, known: set[str], id_column: Column | None
) -> Table:
    if isinstance(source, pd.DataFrame):  # even a plain index may hold the ids
        names = [name or "index" for name in source.index.names]
        is_plain = not any(source.index.names)
        return from_frame(
            source.reset_index(names=[""] if is_plain else names, allow_duplicates=True)
        )

    def is_named(row: list[str]) -> bool:
        if isinstance(id_column, str):
            return bool(matches(row, id_column))
        return len(row) >= table.usual_width and any(plain(cell) in IDS for cell in row)

    table = read_table(source)
    table = split_header(table, is_named, known=known, if_unclear=True)
    table = replace(table, header=table.header or table.commented_header)
    if not len(table) or len(table.names) < 2:
        raise InputError(f"{source} needs a column of node ids and at least one more.")
    if lacks_a_name(table):  # between commas, the cell too many may be half of a 0,5
        is_keyed = table.separator == "," or plain(table.names[0]) in IDS - {"name"}
        table = table if is_keyed and not counts_rows(table.column(0)) else with_row_names(table)
    width = len(table.header or table.names)
    is_shifted = table.widths != width if table.separator == " " else table.widths > width
    table.refuse(
        is_shifted,
        f"this row does not have {width} cells; quote any text that holds the separator",
    )
    return table


def _find_key(table: Table, ids: pa.StringArray) -> int:
    """The column that names the most nodes, of those that seldom repeat a value.

    Between equals, its name decides, and then its place.
    """
    sample = table.sample(_SAMPLE)
    found = {}
    for k in range(len(table.names)):
        distinct = sample.column(k).unique()
        is_fraction = pc.match_substring_regex(distinct, r"^-?\d*\.\d*[1-9]")
        if not k or (2 * len(distinct) >= len(sample) and not pc.all(is_fraction).as_py()):
            cells = _spelled_as(table.column(k), ids)
            found[k] = len(cells.filter(pc.is_in(cells, ids)).unique())

    def rank(k: int) -> tuple[int, int, float]:
        word = plain(table.names[k])
        if word in ROW_NUMBERS:  # of pandas or R, if the next column holds ids as well
            return -found[k], 3, k + 1.5
        preferences = (
            word in IDS - {"index", "name"},
            is_id_name(table.names[k]) and word != "name" and word != "index",
            word in IDS,
            True,
        )
        return -found[k], preferences.index(True), k

    return min(found, key=rank)


def _spelled_as(cells: Cells, ids: pa.StringArray) -> Cells:
    """`2.0` names the node `2`."""
    if not pc.any(pc.ends_with(cells, ".0")).as_py():
        return cells
    whole = pc.replace_substring_regex(cells, r"^(-?\d+)\.0$", r"\1")
    return whole if not pc.any(pc.ends_with(ids, ".0")).as_py() else cells


def _with_kinds(nodes: NodeTable, graph: Parsed) -> NodeTable:
    """A column `kind` tells a row's kind, or else the key's name, or else the id itself."""
    table, names = nodes.table, [subject(name) for name in graph.kind_names or ()]
    either = " or ".join(graph.kind_names or ())
    for k in matches(table.names, "kind"):
        kinds = pd.Index(graph.kind_names).get_indexer(table.column(k).to_numpy())
        table.refuse(kinds < 0, f"the kind must be {either}")
        return replace(nodes, kinds=kinds, kind_column=k)
    if names.count(about := subject(table.names[nodes.key])) == 1:
        return replace(nodes, kinds=np.full(len(table), names.index(about)))
    first, second = (pd.Index(nodes.ids).isin(graph.ids[graph.kinds == k]) for k in (0, 1))
    table.refuse(
        first & second,
        f"both kinds of node have this id. Name the column of ids {either}, or add a column kind",
    )
    return replace(nodes, kinds=np.select([first, second], [0, 1], -1))


def _keys(ids: np.ndarray, kinds: np.ndarray | None) -> pd.Index:
    return pd.Index(ids) if kinds is None else pd.MultiIndex.from_arrays([kinds, ids])
