"""Graphs in tables that are no edge lists: matrices, lists of neighbours, SIF and two long rows."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from ggae.data.cells import counts_rows, matching, to_numbers
from ggae.data.endpoints import named_pair
from ggae.data.files import read_text
from ggae.data.limits import check_counts
from ggae.data.node_ids import numbered
from ggae.data.parsed import Parsed, two_kinds
from ggae.data.phrases import amount
from ggae.data.table import Table
from ggae.data.text_table import read_table
from ggae.errors import InputError

_SAMPLE = 200  # rows
_STARTS = 50_000  # rows in which an edge list would surely repeat a source
_MOSTLY = 0.7  # some neighbours have no row of their own
_WIDE = 5  # columns; fewer are more likely an edge list
_LONG_ROW = 6  # cells in each of two rows; fewer are more likely two edges


def from_matrix(
    source: object,
    matrix: Any,
    rows: np.ndarray,
    columns: np.ndarray,
    bipartite: bool | None,
    layout: str = "adjacency matrix",
) -> Parsed:
    """Each entry that is not 0 is an edge. `rows` and `columns` are ids."""
    matrix = scipy.sparse.coo_array(matrix)
    matrix.eliminate_zeros()
    pairs = np.column_stack(matrix.coords)
    notes = ("ignored weights",) if (matrix.data != 1).any() else ()
    if bipartite:
        return two_kinds(rows, columns, pairs, ("row", "column"), layout=layout, notes=notes)
    if len(rows) != len(columns):
        raise InputError(
            f"{source} is a {len(rows)} × {len(columns)} matrix; an adjacency matrix is square. "
            "If its rows and columns are two kinds of node, set dataset.bipartite=true."
        )
    if not np.array_equal(rows, columns):
        if set(rows) != set(columns):
            raise InputError(
                f"{source}: the matrix names its rows and columns differently. Name them alike, "
                "or set dataset.bipartite=true for two kinds of node."
            )
        order = np.argsort(rows)
        pairs[:, 1] = order[np.searchsorted(rows, columns, sorter=order)][pairs[:, 1]]
    return Parsed(rows, pairs, layout, notes)


def counted(count: int, first: int) -> np.ndarray:
    """Ids for nodes that have only a position."""
    return np.arange(first, first + count).astype(f"U{len(str(count))}")


def parse_matrix(table: Table, bipartite: bool | None) -> Parsed | None:
    """A table of numbers that is square, binary or mostly 0, with or without names. Else None."""
    if table.header is None:
        table = _split_column_names(table)
    width = len(table.names)
    if width < 3 or len(table) < 2 or named_pair(table.header or []):
        return None
    top = table.first(_SAMPLE)
    has_row_names = _has_row_names(table)
    if not _is_matrix(top, has_row_names, len(table), width - has_row_names):
        return None

    header = table.header
    if header is not None and has_row_names and len(header) < width:  # R leaves out the corner
        header = ["", *header]
    is_ragged = table.widths > width if header else table.widths != width
    table.refuse(is_ragged, f"this row of the matrix does not have {width} cells")
    cells, rows, columns = table.flattened()
    values = to_numbers(pc.if_else(pc.equal(cells, ""), "0", cells), table.separator)
    is_entry = (columns >= has_row_names) & (values != 0)
    is_wrong = np.zeros(len(table), bool)
    is_wrong[rows[is_entry & np.isnan(values)]] = True
    table.refuse(is_wrong, "a cell of the matrix is no number")
    shape = len(table), width - has_row_names
    entries = values[is_entry], (rows[is_entry], columns[is_entry] - has_row_names)

    across = None if header is None else np.array(header[has_row_names:], str)
    down = np.array(table.column(0).to_pylist(), str) if has_row_names else None
    if shape[0] == shape[1] and not bipartite:  # one set of names serves both sides
        is_positional = down is None or (across is not None and _only_counts(down, across))
        down = across if is_positional else down
        across = down if across is None else across
    down = counted(shape[0], 0) if down is None else down
    across = counted(shape[1], 0) if across is None else across
    if any(len(set(names) - {""}) < len(names) for names in (down, across)):
        raise InputError(f"{table.source}: each row and column of the matrix needs its own name.")
    matrix = scipy.sparse.coo_array(entries, shape)
    parsed = from_matrix(table.source, matrix, down, across, bipartite)
    return replace(parsed, notes=(*table.notes, *parsed.notes))


def _only_counts(down: np.ndarray, across: np.ndarray) -> bool:
    return set(down) != set(across) and counts_rows(down.tolist())


def _split_column_names(table: Table) -> Table:
    """The first row names the columns if it has words, or counts where the next row does not."""
    titles = int(np.argmax([len(row) >= table.usual_width - 1 for row in table.head(10)]))
    first, *_ = table.after(titles).head(1) or [[]]
    if len(first) < 3:
        return table
    if titles:
        table = table.after(titles).noting(f"skipped {amount(titles, 'line')} as a title")
    has_words = np.isnan(to_numbers(pa.array(first[1:]), table.separator)).all()
    down = table.after(1).column(0)[: len(first)].to_pylist()
    are_names = has_words or not first[0] or set(first[1:]) == set(down) or counts_rows(first)
    return (
        replace(table.after(1), header=first)
        if are_names and len(set(first)) == len(first)
        else table
    )


def _has_row_names(table: Table) -> bool:
    """A column of a matrix repeats its 0. One of names repeats nothing."""
    cells = table.column(0)[:_SAMPLE]
    is_square = len(table.names) == len(table) and matching(cells, r"\.").any()
    return len(cells.unique()) == len(cells) and not is_square


def _is_matrix(top: Table, has_row_names: bool, height: int, width: int) -> bool:
    cells, _, columns = top.flattened()
    is_entry = columns >= has_row_names
    values = to_numbers(pc.if_else(pc.equal(cells, ""), "0", cells), top.separator)
    if not is_entry.any() or np.isnan(values[is_entry]).mean() > 0.1:
        return False
    zeros = len(top) * width - int(np.count_nonzero(values[is_entry]))
    is_binary = bool(np.isin(values[is_entry], (0, 1)).all())
    if height == width >= _WIDE:
        return zeros >= len(top) or width >= 2 * _WIDE
    if height == width >= 3 and is_entry.sum() == width**2:  # or a few edges with attributes
        square = values[is_entry].reshape(width, width)
        return is_binary or (np.array_equal(square, square.T) and not square.diagonal().any())
    is_filled = (columns == 1) & (values != 0)  # in an edge list, these would be targets
    is_sparse = 2 * zeros >= len(top) * width and 2 * is_filled.sum() <= len(top)
    return width >= _WIDE and bool(is_sparse or is_binary)


def parse_edge_index(table: Table, bipartite: bool | None) -> Parsed | None:
    """PyG's layout: a row of sources above a row of targets. None for any other table."""
    if len(table) != 2 or table.widths[0] != table.widths[1] or table.widths[0] < _LONG_ROW:
        return None
    sources, targets = table.head(2)
    if named_pair(sources) or "" in sources or "" in targets:
        return None
    is_number = [~np.isnan(to_numbers(pa.array(row))) for row in (sources, targets)]
    if not is_number[0].any() and is_number[1].any():  # a header above one edge
        return None
    ends = [pa.chunked_array([row]) for row in (sources, targets)]
    return _from_ends(table, ends, bipartite, "a row of sources above a row of targets")


def parse_lists(path: Path, bipartite: bool | None, has_relation: bool = False) -> Parsed:
    """A node and its neighbours on each line. SIF has a relation between them."""
    text = re.sub(r"(?m)^[#%].*", "", read_text(path)[:100_000])
    has_colons = not has_relation and re.match(r"\s*\S+:\s", text)  # as in `1: 2, 3`
    options = "" if has_colons else "\t" if has_relation else "\t;,"
    table = read_table(path, next((s for s in options if s in text), " "))
    first = 1 + has_relation
    if has_relation:
        table.refuse(table.widths == 2, "SIF has a node, a relation and then other nodes")
    heads = pc.utf8_rtrim(table.column(0), ":") if has_colons else table.column(0)
    table.refuse(pc.equal(heads, ""), "the first node is missing")
    table.refuse(pc.equal(table.column(1), "{}"), "save a multiline adjacency list as an edge list")
    cells, rows, columns = table.flattened()
    cells = pc.utf8_rtrim(cells, ",") if has_colons else cells
    is_neighbour = (columns >= first) & np.asarray(pc.not_equal(cells, ""))
    neighbours, rows = cells.filter(is_neighbour), rows[is_neighbour]
    check_counts(path, edges=len(rows))
    layout = "SIF" if has_relation else "adjacency lists"
    parsed = _from_ends(table, [heads, neighbours], bipartite, layout, rows)
    return replace(parsed, notes=("ignored the relations",) * has_relation)


def _from_ends(
    table: Table, ends: list[Any], bipartite: bool | None, layout: str, rows: Any = slice(None)
) -> Parsed:
    """`rows` gives the source of each target."""
    if bipartite and len(ends[1]):
        (left, firsts), (right, seconds) = (numbered(table.source, [cells]) for cells in ends)
        pairs = np.column_stack([left[rows], right])
        return two_kinds(firsts, seconds, pairs, ("source", "target"), layout=layout)
    numbers, ids = numbered(table.source, ends)
    left, right = np.split(numbers, [len(ends[0])])
    return Parsed(ids, np.column_stack([left[rows], right]), layout)


def refuse_lists(table: Table) -> None:
    """Each node begins one row, and further cells name nodes too: it may be adjacency lists."""
    starts = table.first(_STARTS).column(0)
    if len(starts) < 4 or len(starts.unique()) < len(starts):
        return
    rows = table.head(_SAMPLE)
    widths = {len(row) for row in rows}
    in_one_cell = [re.findall(r"[^][,;|' ]+", "".join(row[1:2])) for row in rows]
    if 2 * sum(len(parts) > 1 for parts in in_one_cell) > len(rows):
        further = [part for parts in in_one_cell for part in parts]
    elif max(widths) > len(table.header or []) and (len(widths) > 1 or max(widths) > 3):
        further = [cell for row in rows for cell in row[2:] if cell]
    else:  # the header names all columns, or there is one more than the endpoints: a weight
        return
    nodes = {node.rstrip(":") for node in starts.to_pylist()}
    nodes.update(row[1] for row in rows if len(row) > 1)
    is_ragged = len(widths) > 2 and table.header is None
    is_varied = len(set(further)) > max(2, len(rows) / 4)  # unlike weights from 1 to 5
    if is_varied and (is_ragged or np.mean([cell in nodes for cell in further]) > _MOSTLY):
        raise InputError(
            f"{table.source} may list each node with all its neighbours. If so, save it as "
            ".adjlist, with a node a line and no header. If not, give the endpoints in "
            "dataset.columns."
        )
