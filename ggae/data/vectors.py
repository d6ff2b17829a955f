"""Vectors from a table or an npy file, such as `task=embed` writes."""

import io
import re
from pathlib import Path

import numpy as np

from ggae.data.text_table import IDS, plain, read_bytes, read_table, suffix_of, to_numbers
from ggae.errors import InputError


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
    cells = table.cells
    while len(cells) > 1 and (cells.iloc[0] != "").sum() == 1 < cells.shape[1]:
        cells = cells.iloc[1:]  # a title
    names = [plain(cell) for cell in cells.iloc[0]]
    ours = [f"z{k}" for k in range(sum(bool(re.fullmatch(r"z\d+", name)) for name in names))]
    if ours and set(ours) <= set(names):  # as `embed` names them, in any order and among others
        cells = cells.iloc[:, [names.index(name) for name in ("id", *ours) if name in names]]
    first = to_numbers(cells.head(1), table.separator)[0]
    has_header = np.isnan(first[1:]).all() or plain(cells.iat[0, 0]) in (*IDS, "")
    has_header |= np.array_equal(first, np.arange(len(first)))  # as pandas names columns
    has_ids = plain(cells.iat[0, 0]) in (*IDS, "") if has_header else np.isnan(first[0])
    cells = cells.iloc[int(has_header) :]
    with np.errstate(over="ignore"):
        vectors = to_numbers(cells.iloc[:, int(has_ids) :], table.separator).astype(np.float32)
    if len(wrong := cells.index[~np.isfinite(vectors).all(1)]):
        raise InputError(f"{path}, line {wrong[0]}: a value is missing or is not a finite number.")
    return cells.iloc[:, 0].tolist() if has_ids else [], vectors
