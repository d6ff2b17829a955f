"""Edge lists: CSV, TSV, SNAP and KONECT."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from ggae.data.text_table import SOURCES, TARGETS, TextTable, plain, read_table, to_numbers
from ggae.errors import InputError

log = logging.getLogger(__name__)

_PREAMBLE = 5  # a header may follow this many title lines


def read_pairs(
    path: Path, header: bool | None = None, known: Collection[str] = ()
) -> tuple[np.ndarray, bool]:
    """(E, 2) ids as strings, and whether the file has further columns.

    A first row of `known` ids is no header.
    """
    table = read_table(path)
    if table.cells.shape[1] < 2:
        raise InputError(f"{path}, line {table.cells.index[0]}: an edge needs two endpoints.")
    if header is None and all(cell in known for cell in table.cells.iloc[0, :2]):
        header = False
    skipped, columns = _named_columns(table) if header is not False else (0, [])
    if not columns:
        skipped, columns = _unnamed_start(table, header), [0, 1]
        if skipped and plain(table.cells.iat[skipped - 1, 1]) == "weight":
            raise InputError(f"{path}: name the endpoints' columns source and target.")
    if skipped and columns == [0, 1] and _counts_rows(table, skipped):
        above = table.cells.iloc[skipped - 1]
        if not above.iloc[0] or not above.iloc[-1]:  # the row numbers of pandas or R
            columns = [1, 2]
        elif plain(above.iloc[0]) not in SOURCES:
            raise InputError(
                f"{path}: its first column, {above.iloc[0]!r}, could be nodes or row numbers. "
                "Name the endpoints' columns source and target."
            )
    ends = table.cells.iloc[skipped:, columns]
    if not len(ends):
        raise InputError(f"{path} has a header and no edges.")
    table.refuse((ends == "").any(axis=1), "an edge needs two endpoints")
    if table.separator == " ":
        widths = (table.cells.iloc[skipped:] != "").sum(axis=1)
        further = table.cells.iloc[skipped:, 2:][widths > widths.min()].replace("", "0")
        if np.isnan(to_numbers(further, " ")).any():
            table.refuse(
                widths != widths.median(),
                "the number of columns changes; put ids with spaces in quotation marks",
            )
    return ends.to_numpy(), table.cells.shape[1] > 2


def _named_columns(table: TextTable) -> tuple[int, list[int]]:
    """How many rows precede the edges, and the endpoints' columns, if a header names them."""
    for skipped, row in enumerate([table.comment, *table.cells.head(_PREAMBLE + 1).to_numpy()]):
        names = [plain(cell) for cell in row]
        found = [[k for k, name in enumerate(names) if name in kind] for kind in (SOURCES, TARGETS)]
        # "source" and "target" win over a "start" and an "end", which may be dates.
        found = [sorted(ks, key=lambda k: names[k] not in ("source", "target")) for ks in found]
        if all(found) and not _recurs(table, skipped, [row[ks[0]] for ks in found]):
            return skipped, [ks[0] for ks in found]
    return 0, []


def _unnamed_start(table: TextTable, header: bool | None) -> int:
    """How many rows precede the edges, when no header has a name that we know."""
    cells = table.cells
    is_number = ~np.isnan(to_numbers(cells.head(200), table.separator))
    titles = 0
    while titles < min(_PREAMBLE, len(cells) - 1) and _is_title(table, titles, is_number):
        log.warning("%s, line %d: skipped as a title.", table.path.name, cells.index[titles])
        titles += 1
    if header is not None:
        return titles + header
    first, below = cells.iloc[titles], is_number[titles + 1 :]
    if is_number[titles, :2].all() or _recurs(table, titles + 1, list(first[:2])) or not len(below):
        return titles
    if (below.all(0) & ~is_number[titles] & (first != "")).any():  # words above a column of numbers
        if is_number[titles, :2].any():
            log.warning("%s, line %d: skipped as a title.", table.path.name, cells.index[titles])
        return titles + 1
    names, ids = list(first[:2]), cells.iloc[titles + 1 : titles + 200, :2].to_numpy().ravel()
    if (below.all(0) & is_number[titles]).any() or set(map(_stem, names)) <= set(map(_stem, ids)):
        return titles  # a weight like the others, or n1, n2 above n3, n4
    raise InputError(
        f"{table.path}, line {cells.index[titles]}: {names[0]!r} and {names[1]!r} could be a "
        "header or an edge. Name the columns source and target, or set header to true or false."
    )


def _is_title(table: TextTable, row: int, is_number: np.ndarray) -> bool:
    """One cell that is no id, or, between spaces, words above rows that are shorter or numeric."""
    cells = [cell for cell in table.cells.iloc[row] if cell]
    if is_number[row, 0] or _recurs(table, row + 1, cells[:1]):
        return False
    usual = (table.cells.tail(200) != "").sum(axis=1).median()
    return len(cells) == 1 or (table.separator == " " and len(cells) > usual)


def _counts_rows(table: TextTable, skipped: int) -> bool:
    """Whether the first of three or more columns reads 0, 1, 2, … or 1, 2, 3, …."""
    if not (table.cells.iloc[skipped : skipped + 1000, 2:] != "").any(axis=None):
        return False
    numbers = to_numbers(table.cells.iloc[skipped : skipped + 1000, :1], table.separator)[:, 0]
    return len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _recurs(table: TextTable, start: int, names: list[str]) -> bool:
    return bool(table.cells.iloc[start:, :2].isin(names).to_numpy().any())


def _stem(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def numbered(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each id, and the ids by number. Their order does not depend on the file's.

    Shorter ids come first, which puts whole numbers in their own order.
    """
    codes, names = pd.factorize(ids.ravel())
    if max(map(len, names)) > 256:
        raise InputError("A node id is longer than 256 characters.")
    names = names.astype(str)
    order = np.lexsort([names, np.char.str_len(names)])
    return np.argsort(order)[codes].reshape(ids.shape), names[order]
