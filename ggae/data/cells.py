"""What the text of a column means: numbers, booleans, times and gaps."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.phrases import amount, listed
from ggae.data.table import Cells, Table

GAPS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
TRUE, FALSE = ("true", "yes"), ("false", "no")

_NUMBER_GAPS = (*GAPS, "none", "-", "–", "—", ".")  # among words, these may be classes

# Meant as a number, though not readable as one: 1,234.5 or (0.5) or <10 or 12% or 5 nM.
_DRESSED_NUMBER = r"^[(<>~≤≥$€£ +-]*(\d+|\d{1,3}([,. '’]\d{3})+)([.,]\d+)?([)%€ -]*| [\pL°/]{1,6})$"
# With a mark for M: 1,234 may be a whole number, and 0,5 may not.
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}M\d{3}$"
_FRACTION = r"^[+-]?(0M\d+|\d{4,}M\d+|\d+M(\d{1,2}|\d{4,})([eE].*)?)$"
_SAMPLE = 200  # rows that show which mark is the decimal point
_FEW = 0.1  # the share of a column's cells that may be unreadable


class Numbers(NamedTuple):
    values: np.ndarray  # (rows,) float64, NaN where a cell is a gap or is unreadable
    is_unreadable: np.ndarray  # (rows,)
    is_numeric: bool  # whether most cells that are no gaps are meant as numbers


def matching(cells: Cells, pattern: str) -> np.ndarray:
    return np.array(pc.match_substring_regex(cells, pattern), bool)


def is_among(cells: Cells, words: tuple[str, ...]) -> np.ndarray:
    """In any letter case."""
    return np.array(pc.is_in(pc.utf8_lower(cells), pa.array(words)), bool)


def to_numbers(cells: Cells, separator: str | None = None) -> np.ndarray:
    """NaN where a cell is no number.

    A comma is a decimal point beside semicolons, and where a cell such as `0,5` shows it to be.
    """
    try:
        return np.array(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "^[−–]", "-")
    if separator == ";" or matching(cells, _FRACTION.replace("M", ",")).any():
        cells = pc.replace_substring(cells, ",", ".")
    readable = pc.if_else(pc.match_substring_regex(cells, NUMBER), pc.utf8_ltrim(cells, "+"), "nan")
    return np.array(readable.cast(pa.float64()))


def read_numbers(table: Table, k: int) -> Numbers:
    cells = table.column(k)
    values = to_numbers(cells, table.separator)
    is_read = (np.abs(values) <= np.finfo(np.float32).max) & ~_may_be_thousands(table, cells)
    if is_read.all():
        return Numbers(values, ~is_read, True)
    is_unreadable = ~is_read & ~is_among(cells, _NUMBER_GAPS)
    meant = np.count_nonzero(is_read | matching(pc.utf8_normalize(cells, "NFKC"), _DRESSED_NUMBER))
    is_numeric = meant > 0 and 2 * meant >= np.count_nonzero(is_read | is_unreadable)
    return Numbers(np.where(is_read, values, np.nan), is_unreadable, bool(is_numeric))


def _may_be_thousands(table: Table, cells: Cells) -> np.ndarray:
    """Beside semicolons, 1.234 is unclear if fractions have only commas, and the reverse."""
    if table.separator == ";":
        top = pc.list_flatten(table.rows[:_SAMPLE])
        unused = [m for m in ("[.]", ",") if not matching(top, _FRACTION.replace("M", m)).any()]
        if len(unused) == 1:
            return matching(cells, _THOUSANDS.replace("M", unused[0]))
    return np.zeros(len(cells), bool)


def check_unreadable(table: Table, k: int, is_unreadable: np.ndarray) -> list[str]:
    """A few unreadable cells become gaps, with this note. More are refused."""
    if not len(rows := np.flatnonzero(is_unreadable)):
        return []
    cells, name = table.column(k), table.names[k]
    if len(rows) > max(_FEW * len(table), 2):
        table.refuse(
            is_unreadable,
            f"{cells[rows[0]].as_py()!r} in column {name} is no plain finite number, nor are "
            f"{len(rows) - 1:,} more of its cells. Write them plainly, as in 1234.5",
        )
    shown = [f"{cells[row].as_py()!r} ({table.place(row)})" for row in rows[:100]]
    return [f"took {amount(len(rows), 'unreadable cell')} of {name} as missing: {listed(shown, 3)}"]


def to_booleans(cells: Cells) -> np.ndarray:
    """1 and 0, and NaN where a cell is neither."""
    return np.select(
        [is_among(cells, (*TRUE, "1")), is_among(cells, (*FALSE, "0"))], [1, 0], np.nan
    )


def is_boolean(cells: Cells) -> bool:
    is_gap = is_among(cells, GAPS)
    return not is_gap.all() and bool((is_gap | ~np.isnan(to_booleans(cells))).all())


def read_times(table: Table, k: int) -> np.ndarray:
    """Numbers as they are, and ISO 8601 dates as seconds since 1970. No zone means UTC."""
    cells = table.column(k)
    times = to_numbers(cells, table.separator)
    if np.isnan(times).mean() > 0.5:
        dates = pd.to_datetime(cells.to_pandas(), format="ISO8601", utc=True, errors="coerce")
        times = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    if (is_wrong := ~np.isfinite(times)).any():
        table.refuse(
            is_wrong,
            f"{cells[is_wrong.argmax()].as_py()!r} in column {table.names[k]} is no time. Write "
            "a number, or a date as in 2024-01-31 or 2024-01-31T09:30:00",
        )
    return times


def counts_rows(cells: Any) -> bool:
    """Whether the cells read 0, 1, 2, … or 1, 2, 3, …."""
    numbers = to_numbers(pa.array(cells, pa.string()) if isinstance(cells, list) else cells)
    return len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
