"""Edge lists: CSV, TSV, SNAP, KONECT, Parquet and DataFrames."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ggae.data.adjacency import refuse_lists
from ggae.data.cells import counts_rows, is_boolean, matching, read_times, to_booleans, to_numbers
from ggae.data.column_names import Column, is_header_word, matches, plain, subject
from ggae.data.endpoints import Pair, choose_endpoints, named_pair, names_two_kinds, spoken
from ggae.data.header import lacks_a_name, split_header, with_row_names
from ggae.data.limits import check_counts
from ggae.data.node_ids import numbered
from ggae.data.parsed import Parsed, two_kinds
from ggae.data.phrases import amount, listed
from ggae.data.table import Cells, Table
from ggae.data.text_table import read_table
from ggae.errors import InputError

_SAMPLE = 1000  # rows
_IN_BRACKETS = re.compile(r"[\[(]+[^\])\n]*\n.*[\])]", re.DOTALL)  # as Python prints (1, 2)
_LABELS = ("label", "y", "exists", "link", "isedge")  # of pairs that are edges, and that are not


@dataclass(frozen=True)
class EdgeOptions:
    """The user's settings of these names."""

    header: bool | None = None
    columns: Sequence[Column] | None = None
    bipartite: bool | None = None
    time: Column | None = None


def read_pairs(
    source: Path | pd.DataFrame,
    header: bool | None = None,
    known: Collection[str] = (),
    columns: Sequence[Column] | None = None,
) -> tuple[np.ndarray, list[str]]:
    """(rows, 2) ids as text, with no row left out, and the names of their two columns.

    A first row that begins with a `known` id is no header.
    """
    table, ends = _locate(read_table(source), EdgeOptions(header, columns), known)
    cells = _endpoint_cells(table, ends)
    return cells.to_numpy().reshape(-1, 2), [table.names[k] for k in ends]


def parse_edge_list(table: Table, options: EdgeOptions) -> Parsed:
    table, ends = _locate(table, options)
    check_counts(table.source, edges=len(table))
    time = None if options.time is None else table.find(options.time)
    is_edge, notes = _edge_rows(table, {*ends, time})
    others = [name for k, name in enumerate(table.names) if name and k not in (*ends, time)]
    if others:
        notes.append(f"ignored column {listed(others, 5)}")
    layout = f"columns {spoken(table, ends)}" + ("" if table.header else " (no header)")
    if time is not None:
        layout += f", times in {table.names[time]}"
    parsed = _numbered_ends(table, ends, options.bipartite, layout)
    times = None if time is None else read_times(table, time)[is_edge]
    notes = [*parsed.notes, *table.notes, *notes]
    return replace(parsed, pairs=parsed.pairs[is_edge], times=times, notes=tuple(notes))


def _locate(table: Table, options: EdgeOptions, known: Collection[str] = ()) -> tuple[Table, Pair]:
    """The rows of edges, and the columns of their endpoints."""
    if options.columns is not None and len(options.columns) != 2:
        raise InputError("dataset.columns needs two columns, as in [source,target] or [1,3].")
    wanted = [
        name for name in options.columns or () if isinstance(name, str) and not name.isdecimal()
    ]

    def is_named(row: list[str]) -> bool:
        return all(matches(row, name) for name in wanted) if wanted else bool(named_pair(row))

    if all(len(row) < 2 for row in table.head(_SAMPLE)):
        raise InputError(f"{table.source}, {table.place(0)}: an edge needs two endpoints.")
    table = split_header(table, is_named, options.header, known)
    if not len(table):
        raise InputError(f"{table.source} has a header and no edges.")
    if table.header is None and any(map(is_header_word, table.commented_header or [])):
        table = replace(table, header=table.commented_header)
    if lacks_a_name(table) and _has_row_numbers(table):
        table = with_row_names(table)
    if options.columns is None:
        refuse_lists(table)
        if all(_IN_BRACKETS.fullmatch("\n".join(row)) for row in table.head(_SAMPLE)):
            raise InputError(f"{table.source}: remove the brackets around each row.")
        table.refuse(table.widths < 2, "an edge needs two endpoints")
        taken = [] if options.time is None else [table.find(options.time)]
        return table, choose_endpoints(table, taken)
    first, second = map(table.find, options.columns)
    if first == second:
        raise InputError("dataset.columns names the same column twice.")
    return table, (first, second)


def _has_row_numbers(table: Table) -> bool:
    """Not so if the column without a name is the last, and holds weights."""
    last = table.first(_SAMPLE).column(table.usual_width - 1)
    return counts_rows(table.first(_SAMPLE).column(0)) and not matching(last, r"^-?\d*\.\d+$").any()


def _endpoint_cells(table: Table, ends: Pair) -> Cells:
    """Two for each row."""
    cells = table.column(*ends)
    if pc.any(is_empty := pc.equal(cells, "")).as_py():
        table.refuse(np.reshape(is_empty, (-1, 2)).any(1), "an edge needs two endpoints")
    _refuse_split_ids(table, ends)
    return cells


def _refuse_split_ids(table: Table, ends: Pair) -> None:
    """A row with too many cells may hold `Doe, J.` without quotes, or else an optional weight.

    It is refused if it would bring a new id, and the next cell could be the true endpoint.
    """
    usual = table.widths.min() if table.separator == " " else len(table.names)
    if not (is_wide := table.widths > usual).any():
        return
    wide = table.where(is_wide)
    ids = table.where(~is_wide).column(*ends).unique()
    is_known = [np.asarray(pc.is_in(wide.column(k), ids)) for k in (*ends, max(ends) + 1)]
    is_number = ~np.isnan(to_numbers(wide.column(max(ends) + 1), table.separator))
    could_be_id = ~is_number | (is_known[2] & (table.header is not None))
    wide.refuse(
        ~(is_known[0] & is_known[1]) & could_be_id,
        "the number of columns changes; put an id that holds the separator in quotation marks",
    )


def _edge_rows(table: Table, used: Collection[int | None]) -> tuple[np.ndarray | slice, list[str]]:
    """A row of weight 0, or of label 0 beside labels 1, is a pair that is no edge."""
    for k, name in enumerate(table.header or []):
        if k in used:
            continue
        if plain(name) == "weight":
            is_zero = to_numbers(table.column(k), table.separator) == 0
        elif plain(name) in _LABELS:
            cells = pc.replace_substring_regex(table.column(k), r"[.,]0+$", "")
            is_zero = (to_booleans(cells) == 0) & is_boolean(cells)
        else:
            continue
        if is_zero.any() and not is_zero.all():
            note = f"dropped {amount(is_zero.sum(), 'row')} with {name} 0 (rename it to keep them)"
            return ~is_zero, [note]
    return slice(None), []


def _numbered_ends(table: Table, ends: Pair, bipartite: bool | None, layout: str) -> Parsed:
    cells = _endpoint_cells(table, ends)
    names = [table.names[k] for k in ends]
    if bipartite:
        (left, firsts), (right, seconds) = (numbered(table.source, [table.column(k)]) for k in ends)
        is_named = table.header is not None and all(names) and names[0] != names[1]
        kinds = (names[0], names[1]) if is_named else ("source", "target")
        return two_kinds(firsts, seconds, np.column_stack([left, right]), kinds, layout=layout)
    numbers, ids = numbered(table.source, [cells])
    parsed = Parsed(ids, numbers.reshape(-1, 2), layout)
    if bipartite is not None:
        return parsed
    is_source = np.zeros(len(ids), bool)
    is_source[parsed.pairs[:, 0]] = True
    is_shared = is_source[parsed.pairs[:, 1]]
    if not is_shared.any():
        note = "the columns share no id: for two kinds of node, set dataset.bipartite=true"
        return replace(parsed, notes=(note,) if len(table) > 1 else ())
    is_konect_bipartite = any(re.match(r"bip\b", " ".join(line)) for line in table.comments[:1])
    if names_two_kinds(*names) or is_konect_bipartite:
        shared = str(ids[parsed.pairs[is_shared.argmax(), 1]])
        first, second = map(subject, names) if table.header else ("source", "target")
        raise InputError(
            f"{table.source}: is {first} {shared!r} the same node as {second} {shared!r}? Set "
            "dataset.bipartite=true for two kinds of node, or dataset.bipartite=false for one."
        )
    return parsed
