"""Where a table's rows begin: below its titles, and below its header if it has one."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from ggae.data.cells import GAPS, NUMBER, counts_rows
from ggae.data.column_names import is_header_word, plain
from ggae.data.phrases import amount, listed
from ggae.data.table import Table
from ggae.errors import InputError

Row = list[str]

_PREAMBLE = 10  # a header may follow this many lines of titles
_SAMPLE = 200  # rows with which a first row is compared
_FEW_ROWS = 5  # too few to tell a row of units from a row with a slip
_SECOND = {"a": "b", "1": "2"}  # as in Gene A and Gene B, or protein1 and protein2
_TOTALS = ("total", "totals", "grandtotal")


def split_header(
    table: Table,
    is_named: Callable[[Row], bool],
    header: bool | None = None,
    known: Collection[str] = (),
    if_unclear: bool | None = None,
) -> Table:
    """The rows of data, with `header` set if there is one.

    Args:
        is_named: whether a row has the names that the caller looks for.
        header: the user's word on whether there is a header.
        known: ids, so that a row which begins with one is data.
        if_unclear: whether a row that could be either is a header. By default, the user is asked.
    """
    if table.header is not None:
        return table
    head = table.head(_PREAMBLE + _SAMPLE)
    start = None if header is False else _clear_header(table, head, is_named, known)
    comment = None if header is False else table.commented_header
    if start is None and comment and is_named(comment):
        return _checked(replace(table, header=comment), known)
    has_header: bool | None = True
    if start is None:
        start = _count_titles(table, head, known)
        has_header = header
        if header is None:
            has_header = head[start][0] not in known and _is_header(table, head, start)
    if has_header is None and (has_header := if_unclear) is None:
        first = listed(head[start], 4)
        raise InputError(
            f"{table.source}, {table.place(start)}: {first} could be a header or an edge. Set "
            "dataset.header to true or false, or give the header's names in dataset.columns."
        )
    if start:
        table = table.noting(f"skipped as a title: line {listed(table.lines[:start].tolist())}")
    table = table.after(start + has_header)
    return _checked(replace(table, header=head[start] if has_header else None), known)


def with_row_names(table: Table) -> Table:
    """R's `write.table` gives its first column, the rows' names, no cell in the header."""
    return replace(table, header=["", *(table.header or [])])


def lacks_a_name(table: Table) -> bool:
    return table.header is not None and len(table.header) == table.usual_width - 1


def _clear_header(
    table: Table, head: list[Row], is_named: Callable[[Row], bool], known: Collection[str]
) -> int | None:
    """A row near the top with the wanted names, or else the fullest, of words above numbers."""
    top = head[: _PREAMBLE + 1]
    for k, row in enumerate(top):
        if is_named(row) and row[0] not in known and not (k and _recurs(table, row, k)):
            return k
    fullest = 0
    for k, row in enumerate(top):
        if _is_number(row[0]) or row[0] in known:
            break
        if table.separator == " " and len(row) > table.usual_width:  # a title of many words
            continue
        filled = sum(map(bool, row))
        is_full = filled >= fullest and len(row) >= table.usual_width
        if is_full and _is_words_above_numbers(row, head[k + 1 :]):
            return None if any(_recurs(table, top[j], j) for j in range(k)) else k
        fullest = max(fullest, filled)
    return None


def _count_titles(table: Table, head: list[Row], known: Collection[str]) -> int:
    """A title is one cell that is no id or, between spaces, more words than a row has."""
    width = table.after(len(table) // 2).usual_width
    for k, row in enumerate(head[: min(_PREAMBLE, len(head) - 1)]):
        is_odd = len(row) == 1 < width or (table.separator == " " and len(row) > width)
        if not is_odd or _is_number(row[0]) or row[0] in known or _recurs(table, row[:1], k):
            return k
    return min(_PREAMBLE, len(head) - 1)


def _is_header(table: Table, head: list[Row], k: int) -> bool | None:
    """By how row `k` differs from the rows below it. None if that does not tell."""
    row = head[k]
    below = [other for other in head[k + 1 :] if other != row]
    numeric = _numeric_columns(below)
    if not below:
        return False
    if row[:2] == ["0", "1"] and counts_rows(row) and not {0, 1} <= numeric:  # pandas' own names
        return not any(cell in row[:2] for other in below for cell in other[:2])
    if not row[0] and counts_rows([other[0] for other in below]):  # above pandas' index
        return True
    if all(map(_is_number, row[:2])):
        return None if _gives_sizes(row, below, len(table) - k - 1) else False
    if _has_word_above_numbers(row, below) and not _recurs(table, row[:1], k):
        return True
    if len(row) > 2 + bool(row[0]) and not _is_number(row[0]) and counts_rows(row[1:]):
        return not _recurs(table, row[:1], k)
    if _recurs(table, row, k) or any(_is_number(row[c]) for c in numeric if c < len(row)):
        return False
    if any(map(is_header_word, row)):
        return True
    shapes = {_shape(cell) for other in below for cell in other}
    if {_shape(cell) for cell in row[:2]} <= shapes:  # n1, n2 above n3, n4
        return False
    words = {plain(cell) for cell in row}
    has_twins = any(len(w) > 3 and w[:-1] + _SECOND.get(w[-1], "?") in words for w in words)
    return has_twins or None


def _gives_sizes(row: Row, below: list[Row], count: int) -> bool:
    """Many programs write the numbers of nodes and of edges on the first line."""
    ids = [cell for other in below for cell in other[:2]]
    if row[-1] != str(count) or not all(cell.isdecimal() for cell in (row[0], *ids)):
        return False
    return max(*map(int, ids), _FEW_ROWS) <= int(row[0]) <= count


def _is_words_above_numbers(row: Row, below: list[Row]) -> bool:
    return not any(map(_is_number, row)) and _has_word_above_numbers(row, below)


def _has_word_above_numbers(row: Row, below: list[Row]) -> bool:
    numeric = _numeric_columns([other for other in below if other != row])
    return any(
        row[c].lower() not in GAPS and not _is_number(row[c]) for c in numeric if c < len(row)
    )


def _numeric_columns(rows: list[Row]) -> set[int]:
    with_numbers, with_words = set[int](), set[int]()
    for row in rows:
        for c, cell in enumerate(row[:100]):
            if cell.lower() not in GAPS:
                (with_numbers if _is_number(cell) else with_words).add(c)
    return with_numbers - with_words


def _recurs(table: Table, row: Row, k: int) -> bool:
    """Whether one of the row's first two cells begins a different row below, as an id would."""
    ids = {cell for cell in row[:2] if cell and not _is_number(cell)}
    found = table.holding(ids)
    others = (table.rows[j].as_py() for j in found[found > k][:1000])
    return any(ids & set(other[:2]) and set(other) != set(row) for other in others)


def _without_repeats(table: Table) -> Table:
    """Joining two files leaves the header of the second among the rows."""
    header = [name.casefold() for name in table.header or []]
    words = [name for name in table.header or [] if name and not _is_number(name)] or header
    is_repeat = np.zeros(len(table), bool)
    for k in table.holding(words[:1]):
        if (row := [cell.casefold() for cell in table.rows[k].as_py()]) == header:
            is_repeat[k] = True
        elif sorted(row) == sorted(header):
            raise InputError(
                f"{table.source}, {table.place(k)}: the header comes again, in another order."
            )
    if not is_repeat.any():
        return table
    return table.where(~is_repeat).noting(f"skipped {amount(is_repeat.sum(), 'repeated header')}")


def _checked(table: Table, known: Collection[str]) -> Table:
    """Without repeated headers. A spreadsheet's row of units or of sums is refused."""
    if table.header is not None and len(table) > _FEW_ROWS:
        first, *below = table.head(_SAMPLE)
        is_new = first != table.header and not any(cell in known for cell in first)
        if is_new and _is_words_above_numbers(first, below) and not _recurs(table, first, 0):
            raise InputError(
                f"{table.source}, {table.place(0)}: this row has words above numbers, like a "
                "second header. Remove it."
            )
    table = table if table.header is None else _without_repeats(table)
    last = table.rows[-1].as_py()[:1] if len(table) > 1 else []
    if last and plain(last[0]) in _TOTALS and len(table.holding(last)) == 1:
        raise InputError(f"{table.source}, {table.place(-1)}: remove this row of totals.")
    return table


def _is_number(cell: str) -> bool:
    text = unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-")
    return re.match(NUMBER, text) is not None


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
