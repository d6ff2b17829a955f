"""Molecules from a table with a column of SMILES, and perhaps one of targets."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ggae.data.cells import GAPS, check_unreadable, is_among, is_boolean, read_numbers
from ggae.data.column_names import Column, matches, plain
from ggae.data.files import read_text, suffix_of
from ggae.data.graph import Graph
from ggae.data.header import lacks_a_name, split_header, with_row_names
from ggae.data.molecules import from_smiles, skipped_note, stereo_note
from ggae.data.node_table import classes
from ggae.data.parsed import report
from ggae.data.table import Table
from ggae.data.text_table import read_table
from ggae.errors import InputError

SMILES_FILES = (".smi", ".smiles", ".ism")

_NAMES = ("id", "name", "molid", "compoundid")
_MAX_CLASSES = 20  # a target of whole numbers with more values than this is a quantity
_FEW_ROWS = 5  # so few may well each have a class of their own
_SAMPLE = 50  # rows by which the column of SMILES is found


def read_smiles_table(
    source: Path | pd.DataFrame, target: Column | None, smiles_column: Column | None
) -> list[Graph]:
    is_smi = isinstance(source, Path) and suffix_of(source) in SMILES_FILES
    table = _rows_below_header(source, is_smi, smiles_column)
    column = _find_smiles(table) if smiles_column is None else table.find(smiles_column)
    target_column = None if target is None else table.find(target)
    if target_column is not None:
        _refuse_shifted(table, target_column)

    texts = table.column(column).to_pylist()
    titles = _titles(table, is_smi) or texts
    molecules = [from_smiles(s, name=title or s) for s, title in zip(texts, titles, strict=True)]
    is_valid = np.array([molecule is not None for molecule in molecules])
    invalid = [f"{table.place(k)} ({texts[k][:40]!r})" for k in np.flatnonzero(~is_valid)]
    notes = [*table.notes, *skipped_note(table.source, invalid, len(table), "a valid SMILES")]
    notes += stereo_note(np.array(texts, object)[is_valid])
    graphs = [molecule for molecule in molecules if molecule is not None]
    summary = f"{len(graphs):,} molecules from column {table.names[column]}"
    if target_column is not None:
        targets, kind, more = _targets(table.where(is_valid), target_column)
        words = table.where(is_valid).column(target_column).to_pylist()
        graphs = [
            replace(graph, target=y, class_name=None if kind == "numbers" or y is None else word)
            for graph, y, word in zip(graphs, targets, words, strict=True)
        ]
        gaps = sum(y is None for y in targets)
        summary += (
            f", {len(graphs) - gaps:,} with a target in {table.names[target_column]} ({kind})"
        )
        notes += [*more, f"{gaps:,} without a target"] if gaps else more
    report(table.source, summary, notes)
    return graphs


def _rows_below_header(
    source: Path | pd.DataFrame, is_smi: bool, smiles_column: Column | None
) -> Table:
    separator = None
    if isinstance(source, Path) and is_smi:  # what follows the SMILES; names may hold commas
        after = re.findall(r"(?m)^[^#\s,;]+([\t ,;])", read_text(source)[:20_000])
        separator = max("\t ,;", key=after.count)
    table = read_table(source, separator)

    def is_named(row: list[str]) -> bool:
        if isinstance(smiles_column, str):
            return bool(matches(row, smiles_column))
        is_title = len(row) == 1 < table.usual_width and plain(row[0]) != "smiles"
        return not is_title and bool(_named_smiles(row))

    # A row with a molecule is data, and of the others only a .smi file's need not be a header.
    data = {row[0] for row in table.head(_SAMPLE) if any(map(_is_molecule, row))} - {""}
    table = split_header(table, is_named, known=data, if_unclear=not is_smi)
    if not len(table):
        raise InputError(f"{table.source} has a header and no molecules.")
    if lacks_a_name(table) and pc.all(pc.ascii_is_decimal(table.column(0))).as_py():
        table = with_row_names(table) if _named_smiles(table.names) == [0] else table
    return table


def _named_smiles(names: list[str]) -> list[int]:
    found = [k for k, name in enumerate(names) if "smiles" in plain(name) and len(name.split()) < 3]
    return sorted(found, key=lambda k: plain(names[k]) != "smiles")


def _is_molecule(text: str) -> bool:
    """Of more than one atom, since N and C are also answers and grades, and CN is a country."""
    graph = from_smiles(text)
    return graph is not None and graph.num_nodes > 1 and not (text.isalpha() and len(text) < 3)


def _find_smiles(table: Table) -> int:
    """The column of that name, or else the only one that holds molecules."""
    named = _named_smiles(table.names)
    if named and plain(table.names[named[0]]) == "smiles":
        return named[0]
    sample, found = table.sample(_SAMPLE), []
    for k in range(len(table.names)):
        cells = [cell for cell in sample.column(k).to_pylist() if cell]
        valid = [cell for cell in cells if from_smiles(cell)]
        if 2 * len(valid) >= len(cells) and any(map(_is_molecule, valid)):
            found.append(k)
    if likeliest := [k for k in named if k in found] or (found if len(found) == 1 else named):
        return likeliest[0]
    if found:
        first, second = (table.names[k] for k in found[:2])
        raise InputError(
            f"{table.source}: columns {first} and {second} both hold SMILES. Choose one with "
            "dataset.smiles_column."
        )
    raise InputError(
        f"{table.source} has no column named smiles, and none that holds SMILES. For one graph, "
        "use dataset=graph_file."
    )


def _titles(table: Table, is_smi: bool) -> list[str]:
    if table.header is None and is_smi:
        is_spaced = table.separator == " "
        return [" ".join(row[1:] if is_spaced else row[1:2]) for row in table.rows.to_pylist()]
    named = [k for name in _NAMES for k in matches(table.names, name)]
    return table.column(named[0]).to_pylist() if named else []


def _refuse_shifted(table: Table, target: int) -> None:
    """Surplus cells are harmless only if they come from a last column of free text."""
    width = len(table.header or table.names)
    if (is_wide := table.widths > width).any() and (
        target >= width - 1 or read_numbers(table, width - 1).is_numeric
    ):
        table.refuse(
            is_wide,
            f"this row has more than {width} cells; put text that holds the separator in "
            "quotation marks",
        )


def _targets(table: Table, k: int) -> tuple[list[np.ndarray | None], str, list[str]]:
    """The target of each row, what kind of target it is, and notes."""
    name, numbers, notes = table.names[k], read_numbers(table, k), []
    if numbers.is_numeric:
        notes = check_unreadable(table, k, numbers.is_unreadable)
        values = numbers.values.astype(np.float32)
        distinct = np.unique(values[~np.isnan(values)])
        if (distinct % 1).any() or len(distinct) > _MAX_CLASSES:
            return [None if np.isnan(y[0]) else y for y in values[:, None]], "numbers", notes
        codes = classes(numbers.values).codes
    else:
        cells = table.column(k)
        words = (pc.utf8_lower(cells) if is_boolean(cells) else cells).to_numpy()
        codes = classes(np.where(is_among(cells, GAPS), "", words)).codes
    count, rows = codes.max() + 1, np.count_nonzero(codes >= 0)
    if not count:
        raise InputError(f"{table.source}: column {name} is empty.")
    if count > max(_MAX_CLASSES, rows / 2) or count == rows > _FEW_ROWS:
        raise InputError(
            f"{table.source}: column {name} holds neither numbers nor classes, but {count:,} "
            f"different texts, such as {table.column(k)[int(codes.argmax())].as_py()!r}."
        )
    return [None if y[0] < 0 else y for y in codes[:, None]], f"{count} classes", notes
