"""How the columns of a node table become numbers. A run keeps this, and codes new tables alike."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.cells import GAPS, check_unreadable, is_among, is_boolean, read_numbers, to_booleans
from ggae.data.column_names import is_id_name
from ggae.data.limits import check_features
from ggae.data.node_ids import warn_of_lookalikes
from ggae.data.phrases import listed
from ggae.data.table import Table
from ggae.errors import InputError

MAX_CATEGORIES = 256


class Code(NamedTuple):
    """Of one column. A category or a sparse feature is a feature that is 1 or 0."""

    column: str
    kind: Literal["number", "boolean", "category", "sparse"] = "number"
    fill: float | None = None  # for a gap: the training table's mean, or if None the new table's
    categories: Sequence[str] = []


def feature_names(coding: Iterable[Code]) -> list[str]:
    names = ([f"{c.column}={name}" for name in c.categories] or [c.column] for c in coding)
    return list(chain.from_iterable(names))


def fit_coding(
    table: Table, columns: Sequence[int], is_chosen: bool
) -> tuple[dict[int, Code], list[str]]:
    """A code for each column that makes a feature, and notes. Chosen columns are all coded."""
    codes, left_out = {}, []
    for k in columns:
        if (code := _fit(table, k, is_chosen)) is not None:
            codes[k] = code
        elif table.names[k]:
            left_out.append(table.names[k])
    if not codes:
        raise InputError(f"{table.source} has no column of features.")
    coded = [
        f"{code.column} as {len(code.categories)} categories"
        if code.categories
        else f"{code.column} as 0 or 1"
        for code in codes.values()
        if code.kind != "number"
    ]
    notes = [f"coded {listed(coded)}"] if coded else []
    if left_out:
        notes.append(f"left out {listed(left_out)} (ids, names or other text)")
    return codes, notes


def encode(table: Table, codes: dict[int, Code]) -> tuple[np.ndarray, list[str]]:
    """(rows + 1, features) float32, and notes. The last row is that of a node with only gaps."""
    widths = [len(code.categories) or 1 for code in codes.values()]
    check_features(table.source, len(table), sum(widths))
    values = np.zeros((len(table) + 1, sum(widths)), np.float32, order="F")
    notes: list[str] = []
    gaps = {}
    for (k, code), start in zip(codes.items(), np.cumsum([0, *widths]), strict=False):
        if code.kind == "category":
            found, gaps[code.column] = _category_numbers(table, k, code, notes)
            values[np.flatnonzero(found >= 0), start + found[found >= 0]] = 1
        else:
            column = _numbers(table, k, code, notes)
            gaps[code.column] = int(np.isnan(column).sum())
            fill = _mean(column) if code.fill is None else code.fill
            values[:, start] = np.nan_to_num(np.append(column, np.nan), nan=fill)
    if filled := [f"{count:,} in {name}" for name, count in gaps.items() if count]:
        notes.append(f"filled gaps with the mean, or with no category: {listed(filled)}")
    return values, notes


def _fit(table: Table, k: int, is_chosen: bool) -> Code | None:
    name, numbers = table.names[k], read_numbers(table, k)
    if numbers.is_numeric:
        values = numbers.values[~np.isnan(numbers.values)]
        is_id = is_id_name(name) and (values % 1 == 0).all() and pd.Index(values).is_unique
        return None if is_id and not is_chosen else Code(name, "number", _mean(values))
    cells = table.column(k)
    if is_boolean(cells):
        return Code(name, "boolean", _mean(to_booleans(cells)))
    names, counts = pc.value_counts(cells.filter(~is_among(cells, GAPS))).flatten()
    is_unique = 2 * np.count_nonzero(counts.to_numpy() == 1) > counts.to_numpy().sum()
    is_constant = counts.to_pylist() == [len(table)]
    if 0 < len(names) <= MAX_CATEGORIES and (is_chosen or not (is_unique or is_constant)):
        warn_of_lookalikes(f"{table.source}: in column {name},", names)
        return Code(name, "category", categories=sorted(names.to_pylist()))
    if is_chosen:
        raise InputError(
            f"{table.source}: column {name} has {len(names):,} different texts, and a feature "
            f"may have from 1 to {MAX_CATEGORIES}."
        )
    return None


def _numbers(table: Table, k: int, code: Code, notes: list[str]) -> np.ndarray:
    if code.kind == "boolean":
        values = to_booleans(table.column(k))
        is_unreadable = np.isnan(values) & ~is_among(table.column(k), GAPS)
    else:
        values, is_unreadable, _ = read_numbers(table, k)
    notes += check_unreadable(table, k, is_unreadable)
    return values


def _category_numbers(table: Table, k: int, code: Code, notes: list[str]) -> tuple[np.ndarray, int]:
    """The category of each row or −1, and the number of gaps."""
    cells = table.column(k)
    found = np.asarray(pc.index_in(cells, pa.array(code.categories)).fill_null(-1))
    is_gap = is_among(cells, GAPS)
    if unseen := cells.filter((found < 0) & ~is_gap).unique().to_pylist():
        notes.append(
            f"gave no category to {listed(unseen, 3)} in {code.column}, unseen in training"
        )
    return found, int(is_gap.sum())


def _mean(values: np.ndarray) -> float:
    return 0.0 if np.isnan(values).all() else float(np.nanmean(values))
