"""Rows of text cells: the one form that delimited text, Parquet and DataFrames are read in."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.column_names import Column, find_column
from ggae.data.files import composed
from ggae.data.limits import check_counts
from ggae.errors import InputError

Cells: TypeAlias = pa.ChunkedArray  # of strings

_CELLS_A_CHUNK = 2**18
_WIDTH_SAMPLE = 100_000  # rows


@dataclass(frozen=True)
class Table:
    """A row is as long as its last cell, so one wide row costs the others no memory."""

    source: Path | str
    rows: pa.ChunkedArray  # a list of stripped strings for each row
    lines: np.ndarray  # (rows,) the line of the file on which each begins
    separator: str | None = None  # None unless read from text
    header: list[str] | None = None  # once it is told apart from the rows
    comments: tuple[list[str], ...] = ()  # those above the rows, in cells
    notes: tuple[str, ...] = ()  # what was skipped on the way here

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def widths(self) -> np.ndarray:
        return pc.list_value_length(self.rows).to_numpy()

    @cached_property
    def usual_width(self) -> int:
        """The most common width, and of equally common ones the least."""
        widths = pc.list_value_length(self.rows[:_WIDTH_SAMPLE]).to_numpy()
        return int(np.bincount(widths, minlength=1).argmax())

    @cached_property
    def names(self) -> list[str]:
        """Of all columns. One without a header is named by its position."""
        header = self.header or []
        return [*header, *(str(k + 1) for k in range(len(header), self.usual_width))]

    @property
    def commented_header(self) -> list[str] | None:
        """The last comment above the rows, if it has a word for each column."""
        last = self.comments[-1] if self.comments else []
        return last if last and self.usual_width <= len(last) <= self.widths.max() else None

    def find(self, wanted: Column) -> int:
        return find_column(self.source, self.names, wanted)

    def head(self, count: int) -> list[list[str]]:
        return self.rows[:count].to_pylist()

    def column(self, *columns: int) -> Cells:
        """With "" where a row is too short. Several columns are interleaved, row by row."""
        parts = []
        for chunk in self.rows.chunks:
            offsets = chunk.offsets.to_numpy()
            if columns == tuple(range(len(columns))) and (np.diff(offsets) == len(columns)).all():
                parts.append(chunk.flatten())  # without a copy
                continue
            positions = offsets[:-1, None] + np.array(columns, np.int32)
            is_absent = (positions >= offsets[1:, None]).ravel()
            cells = chunk.values.take(pa.array(positions.ravel(), mask=is_absent))
            parts.append(cells.fill_null("") if cells.null_count else cells)
        return pa.chunked_array(parts, pa.string())

    def flattened(self) -> tuple[Cells, np.ndarray, np.ndarray]:
        """Every cell, with its row and its column."""
        rows = np.repeat(np.arange(len(self), dtype=np.int32), self.widths)
        starts = np.cumsum(self.widths, dtype=np.int32) - self.widths
        return pc.list_flatten(self.rows), rows, np.arange(len(rows), dtype=np.int32) - starts[rows]

    def holding(self, texts: Collection[str]) -> np.ndarray:
        """The numbers of the rows that have one of `texts` in a cell, in any case of A to Z."""
        wanted = [text.encode().lower() for text in texts if text]

        def within(chunk: pa.ListArray) -> np.ndarray:
            content = bytes(chunk.values.buffers()[2] or b"").lower()
            if not any(text in content for text in wanted):  # far faster than the look-up
                return np.empty(0, np.int64)
            is_wanted = pc.is_in(pc.ascii_lower(chunk.flatten()), pa.array(wanted, pa.string()))
            return np.unique(pc.list_parent_indices(chunk).filter(is_wanted))

        starts = np.cumsum([0, *map(len, self.rows.chunks)])
        found = [start + within(c) for start, c in zip(starts, self.rows.chunks, strict=False)]
        return np.concatenate([np.empty(0, np.int64), *found])

    def first(self, count: int) -> "Table":
        return replace(self, rows=self.rows[:count], lines=self.lines[:count])

    def after(self, count: int) -> "Table":
        return replace(self, rows=self.rows[count:], lines=self.lines[count:])

    def where(self, is_kept: np.ndarray) -> "Table":
        return replace(self, rows=self.rows.filter(is_kept), lines=self.lines[is_kept])

    def sample(self, count: int) -> "Table":
        """At most `count` rows from all over the table, since many files are sorted."""
        if len(self) <= count:
            return self
        is_kept = np.zeros(len(self), bool)
        is_kept[np.random.default_rng(0).integers(len(self), size=count)] = True
        return self.where(is_kept)

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def place(self, row: Any) -> str:
        return f"{'line' if self.separator else 'row'} {self.lines[row]}"

    def refuse(self, is_wrong: Any, cause: str) -> None:
        if (is_wrong := np.asarray(is_wrong)).any():
            raise InputError(f"{self.source}, {self.place(is_wrong.argmax())}: {cause}.")


def from_frame(frame: pd.DataFrame, source: Path | str = "The DataFrame") -> Table:
    """An index counts as a first column, unless it is unnamed whole numbers."""
    check_counts(source, edges=len(frame))
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[n or "" for n in frame.index.names], allow_duplicates=True)
    count, width = frame.shape
    if not count or not width:
        raise InputError(f"{source} is empty.")
    columns = [_as_text(frame.iloc[:, k]) for k in range(width)]
    chunks = []
    for start, end in pairwise([*range(0, count, _CELLS_A_CHUNK // width + 1), count]):
        by_column = pa.concat_arrays([column[start:end] for column in columns])
        by_row = by_column.take(np.arange(len(by_column)).reshape(width, -1).T.ravel())
        chunks.append(pa.ListArray.from_arrays(np.arange(0, len(by_row) + 1, width), by_row))
    header = [composed(str(name)).strip() for name in frame.columns]
    return Table(source, pa.chunked_array(chunks), np.arange(count), header=header)


def _as_text(values: pd.Series) -> pa.Array:
    """Whole numbers lose their `.0`: a gap makes pandas hold a column of ids as floats."""
    if values.dtype.kind in "iuf":
        numbers = pa.chunked_array([pa.array(values, from_pandas=True)])
        if values.dtype.kind == "f":
            is_whole = (values.dropna() % 1 == 0).all() and not (values.abs() >= 2**53).any()
            numbers = numbers.cast(pa.int64() if is_whole else pa.float64())
        return numbers.cast(pa.string()).fill_null("").combine_chunks()
    cells = pa.table({"cells": values.astype("string").fillna("").array})["cells"]
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string())).combine_chunks()
    is_ascii = pc.all(pc.string_is_ascii(cells)).as_py()
    return cells if is_ascii else pa.array(map(composed, cells.to_pylist()), pa.string())
