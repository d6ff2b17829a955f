"""Tables from files: delimited text with its comments, empty rows and quotes, and Parquet.

Text is parsed a block at a time by PyArrow's string kernels, which allow rows of any width and
runs of spaces, as its CSV reader does not. Lines that quote a separator go through `csv`.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ggae.data.cells import matching
from ggae.data.column_names import is_header_word
from ggae.data.files import count_lines, opened, read_bytes, size_of, suffix_of, text_blocks
from ggae.data.limits import MAX_EDGES, check_bytes, check_counts
from ggae.data.separator import find_layout, split_line
from ggae.data.table import Table, from_frame
from ggae.data.threads import threaded_map
from ggae.errors import InputError

PARQUET = (".parquet", ".pq")

_SAMPLE = 200  # lines by which the separator is chosen
_SPARE_LINES = 1000  # for headers and comments, beyond the limit on edges
_COMMENT = r"^[ \t]*[#%]"
_NO_ROW = rf'{_COMMENT}|^[ \t,;|"]*\n|^```'
_BEGINS_A_ROW = np.array([bytes([byte]).isalnum() for byte in range(256)])
_NETWORKX_ATTRIBUTES = re.compile(r"(?m)(?<=[ \t,;])\{('.*)?\}$")


class _OpenQuote(InputError):
    """The text ended within a quoted cell."""


@dataclass(frozen=True)
class _Block:
    source: Path | str
    separator: str
    comments: tuple[list[str], ...]
    lines: pa.StringArray  # a row each
    numbers: np.ndarray  # of these lines in the file
    quoted: dict[int, list[str]]  # further rows, already in cells, by their line

    def table(self) -> Table:
        rows, numbers = _split(self.lines, self.separator), self.numbers
        if self.quoted:
            numbers = np.concatenate([numbers, list(self.quoted)], dtype=np.int32)
            rows = pa.concat_arrays([rows, pa.array(self.quoted.values(), rows.type)])
            rows, numbers = rows.take(np.argsort(numbers)), np.sort(numbers)
        rows = pa.chunked_array([rows])
        return Table(self.source, rows, numbers, self.separator, comments=self.comments)


def read_table(source: Path | pd.DataFrame, separator: str | None = None) -> Table:
    """The header of a text file is still among its rows."""
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    if suffix_of(source) in PARQUET:
        return _read_parquet(source)
    # Count the lines first, unless the file is too small to hold too many.
    if source.suffix.lower() == ".gz" or size_of(source) > MAX_EDGES * len("1 2\n"):
        check_counts(source, edges=count_lines(source) - _SPARE_LINES)
    with opened(source) as file:
        parts = list(table_parts(text_blocks(file, source), source, separator))
    rows = pa.chunked_array([chunk for part in parts for chunk in part.rows.chunks])
    table = replace(parts[0], rows=rows, lines=np.concatenate([part.lines for part in parts]))
    while _has_margin(table):
        table = replace(table, rows=pc.list_slice(table.rows, 1))
    return table


def table_parts(
    texts: Iterable[str], source: Path | str, separator: str | None = None
) -> Iterator[Table]:
    """A table for each block of text, so that a caller need not hold them all."""
    return threaded_map(_Block.table, _blocks(texts, source, separator))


def _blocks(texts: Iterable[str], source: Path | str, separator: str | None) -> Iterator[_Block]:
    """Text that has no row, or that ends within quotes, is put before the next."""
    first_line, width, pending = 1, 0, ""
    for more in chain(texts, [""]):
        pending = _tidied(pending + more)
        lines = _lines(pending)
        is_row = _are_rows(lines)
        if not is_row.any():
            continue
        if not width:
            separator, width = find_layout(lines.filter(is_row)[:_SAMPLE].to_pylist(), separator)
        assert separator is not None
        numbers = np.arange(first_line, first_line + len(lines), dtype=np.int32)
        comments = _comments_above(source, lines, numbers, is_row, separator, width)
        if not is_row.all():
            lines, numbers = lines.filter(is_row), numbers[is_row]
        block = _Block(source, separator, comments, lines, numbers, {})
        try:
            block = _unquoted(block, width) if '"' in pending else block
        except _OpenQuote:
            if more:
                continue
            raise
        yield block
        first_line, pending = first_line + len(is_row), ""
    if not width:
        is_commented = re.search(_COMMENT, pending, re.MULTILINE)
        raise InputError(f"{source} {'has only comments' if is_commented else 'is empty'}.")


def _has_margin(table: Table) -> bool:
    """An empty first column, as where a sheet's table begins in column B."""
    if any(row[:1] != [""] for row in table.head(1)):
        return False
    return table.widths.min() > 1 and pc.all(pc.equal(table.column(0), "")).as_py()


def _tidied(text: str) -> str:
    """Without Excel's `sep=;`, joined files' byte-order marks and NetworkX's attributes."""
    text = text[len("sep=;") :] if re.match(r"sep=.\n", text) else text
    text = text.replace("\ufeff", "")
    return _NETWORKX_ATTRIBUTES.sub("{}", text) if "}" in text else text


def _are_rows(lines: pa.StringArray) -> np.ndarray:
    """Most lines begin with a letter or a digit, and need no closer look."""
    _, offsets, content = lines.buffers()
    first = np.frombuffer(content, np.uint8)[np.frombuffer(offsets, np.int32, len(lines))]
    is_row = _BEGINS_A_ROW[first]
    is_row[~is_row] = ~matching(lines.filter(~is_row), _NO_ROW)
    return is_row


def _lines(text: str) -> pa.StringArray:
    """Each with its line feed."""
    content = text.encode()
    ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
    offsets = np.concatenate([[0], ends], dtype=np.int32)
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(content))


def _comments_above(
    source: object,
    lines: pa.StringArray,
    numbers: np.ndarray,
    is_row: np.ndarray,
    separator: str,
    width: int,
) -> tuple[list[str], ...]:
    """The cells of the comments above the first row. Any that could be a row is refused."""
    above, first_row, others = [], is_row.argmax(), np.flatnonzero(~is_row)
    for k, line in zip(others, lines.take(others).to_pylist(), strict=True):
        if not re.match(_COMMENT, line):
            continue
        cells = split_line(line, separator)
        is_tag = re.match(r"[#%]\w", cells[0])  # `#python,#rust` may join two hashtags
        if is_tag and len(cells) == width > 1 and not any(map(is_header_word, cells)):
            raise InputError(
                f"{source}, line {numbers[k]}: this could be a comment or a row. Put a space after "
                f"{cells[0][0]} for a comment, or put an id that begins with it in quotation marks."
            )
        if k < first_row:
            above.append(split_line(line.lstrip("#% \t"), separator))
    return tuple(above)


def _unquoted(block: _Block, width: int) -> _Block:
    """Quotation marks that enclose no separator simply go. Other quoted rows are parsed here."""
    if block.separator == " ":
        divider, cell = "[ \t]", '("[^" \t]+"|[^" \t]*)'
    else:
        divider = re.escape(block.separator)
        cell = f'( *"[^"{divider}]*" *|[^"{divider}]*)'
    is_plain = matching(block.lines, rf"^{cell}({divider}{cell})*\n?$")
    quoted = {}
    for start, end, cells in _quoted_rows(block, np.flatnonzero(~is_plain).tolist(), width):
        quoted[block.numbers[start]] = cells
        is_plain[start:end] = False
    lines = pc.replace_substring(block.lines.filter(is_plain), '"', "")
    return replace(block, lines=lines, numbers=block.numbers[is_plain], quoted=quoted)


def _split(lines: pa.StringArray, separator: str) -> pa.ListArray:
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        rows = pc.split_pattern(pc.ascii_rtrim(lines, f"{separator} \t\n"), separator)
    if np.frombuffer(rows.values.buffers()[2] or b"", np.int8).min(initial=127) > ord(" "):
        return rows  # only visible ASCII characters
    return pa.ListArray.from_arrays(rows.offsets, pc.utf8_trim_whitespace(rows.values))


def _quoted_rows(
    block: _Block, starts: list[int], width: int
) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, the line after and the cells of each row: a cell may hold line breaks."""
    lines, separator = block.lines.to_pylist() if starts else [], block.separator
    start = end = 0

    def not_closed() -> str:
        place = f"{block.source}, line {block.numbers[start]}"
        return f"{place}: a quotation mark is not closed. Close it or remove it."

    def onward() -> Iterator[str]:
        nonlocal end
        while end < len(lines):
            line, end = lines[end], end + 1
            yield line.replace("\t", " ").lstrip() if separator == " " else line
        raise _OpenQuote(not_closed())

    reader = csv.reader(onward(), delimiter=separator, skipinitialspace=True)
    for start in starts:
        if start < end:
            continue
        end = start
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:  # the cell has grown past the module's limit
            raise InputError(not_closed()) from error
        if end > start + 1:  # a stray mark takes in whole rows, up to the next stray mark
            whole = sum(find_layout([line], separator)[1] >= width for line in lines[start:end])
            if 2 * whole > end - start:
                raise InputError(not_closed())
        while cells and not cells[-1]:
            cells.pop()
        yield start, end, cells


def _read_parquet(path: Path) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(read_bytes(path)))
        check_counts(path, edges=file.metadata.num_rows)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(path, sum(group.total_byte_size for group in groups))
        return from_frame(file.read().to_pandas(), path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a valid Parquet file: {error}") from error
