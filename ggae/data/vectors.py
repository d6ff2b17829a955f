"""Vectors from a table or an npy file, such as `task=embed` writes."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ggae.data.cells import to_numbers
from ggae.data.column_names import IDS, plain
from ggae.data.files import read_bytes, suffix_of
from ggae.data.text_table import read_table
from ggae.errors import InputError

_TITLES = 10  # lines of one cell that may stand above the table


def read_vectors(path: Path, width: int) -> tuple[list[str], np.ndarray]:
    """Names, and an array of shape (count, width)."""
    names, vectors = _from_npy(path) if suffix_of(path) == ".npy" else _from_table(path)
    if vectors.ndim != 2 or vectors.shape[1] != width:
        raise InputError(
            f"{path} has vectors of {vectors.shape[-1]} numbers; the model's have {width}."
        )
    if not len(vectors):
        raise InputError(f"{path} has no vectors.")
    return names or [str(index) for index in range(len(vectors))], vectors


def _from_npy(path: Path) -> tuple[list[str], np.ndarray]:
    content = io.BytesIO(read_bytes(path))
    try:
        vectors = np.atleast_2d(np.load(content, allow_pickle=False).astype(np.float32))
    except (ValueError, OSError, EOFError, AttributeError, MemoryError) as error:
        raise InputError(f"{path} is not an npy file of numbers.") from error
    if not np.isfinite(vectors).all():
        raise InputError(f"{path} has a value that is not finite.")
    return [], vectors


def _from_table(path: Path) -> tuple[list[str], np.ndarray]:
    table = read_table(path)
    if table.header is None:
        table = table.after(int((table.widths[:_TITLES] > 1).argmax()))
        first = table.head(1)[0]
        is_word = np.isnan(to_numbers(pa.array(first), table.separator))
        is_counted = first == [str(k) for k in range(len(first))]  # as pandas names columns
        if is_word[1:].all() or plain(first[0]) in (*IDS, "") or is_counted:
            table = replace(table.after(1), header=first)
    if not len(table):
        raise InputError(f"{path} has no vectors.")
    names = [plain(name) for name in table.names]
    ours = [f"z{k}" for k in range(sum(bool(re.fullmatch(r"z\d+", name)) for name in names))]
    columns = list(range(len(names)))
    if ours and set(ours) <= set(names):  # as `embed` names them, in any order and among others
        columns = [names.index(name) for name in ("id", *ours) if name in names]
    leading = table.column(columns[0])
    is_word = np.isnan(to_numbers(leading[:1], table.separator))
    has_ids = names[columns[0]] in (*IDS, "") if table.header else bool(is_word[0])
    columns = [k for k in columns[has_ids:] if pc.any(pc.not_equal(table.column(k), "")).as_py()]
    with np.errstate(over="ignore"):
        values = [to_numbers(table.column(k), table.separator) for k in columns]
        vectors = np.array(values, np.float32).reshape(-1, len(table)).T
    table.refuse(
        ~np.isfinite(vectors).all(1) | (table.widths > len(names)),
        "a value is missing or is not a finite number",
    )
    return leading.to_pylist() if has_ids else [], np.ascontiguousarray(vectors)
