"""Features that are mostly 0: a SciPy matrix, or JSON that lists each node's features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.adjacency import counted
from ggae.data.coding import Code
from ggae.data.files import read_json, suffix_of
from ggae.data.graph_formats import read_npz
from ggae.data.limits import check_counts, check_features
from ggae.data.phrases import amount
from ggae.errors import InputError

SPARSE = (".npz", ".json")


def read_sparse_features(
    path: Path, node_ids: np.ndarray, coding: Sequence[Code] | None
) -> tuple[np.ndarray, np.ndarray, list[Code], list[str]]:
    """The id of each row, (rows, features) float32, the coding, and notes."""
    if coding is not None and coding[0].kind != "sparse":
        raise InputError(f"The model needs a table with the column {coding[0].column!r}.")
    if suffix_of(path) == ".json":
        return _from_lists(path, coding)
    matrix = read_npz(path)
    check_counts(path, nodes=matrix.shape[0])
    check_features(path, *matrix.shape)
    names = counted(matrix.shape[1], 0).tolist()
    if coding is not None and list(coding[0].categories) != names:
        raise InputError(f"{path} has {len(names):,} columns, which are not the model's features.")
    with np.errstate(over="ignore"):
        values = matrix.astype(np.float32).toarray()
    if not np.isfinite(values).all():
        raise InputError(f"{path} has a value that is not finite.")
    return _row_ids(path, len(values), node_ids), values, [_code(names)], []


def _row_ids(path: Path, count: int, node_ids: np.ndarray) -> np.ndarray:
    """The graph must have the first or the last number, or it could count either way."""
    for first, proof in ((0, 0), (1, count)):
        ids = counted(count, first)
        if str(proof) in node_ids and pd.Index(node_ids).isin(ids).all():
            return ids
    raise InputError(
        f"{path} has {count:,} rows and no ids, so the graph's nodes must be numbered from 0 to "
        f"{count - 1} or from 1 to {count}. For other ids, give JSON or a table."
    )


def _from_lists(
    path: Path, coding: Sequence[Code] | None
) -> tuple[np.ndarray, np.ndarray, list[Code], list[str]]:
    content = read_json(path)
    lists: list[Any] = list(content.values()) if isinstance(content, dict) else [None]
    are_ids = all(
        isinstance(items, list) and all(type(item) in (int, str) for item in items)
        for items in lists
    )
    # Vectors such as [0, 1, 0] have one length, and repeat their numbers.
    if not are_ids or (len(set(map(len, lists))) == 1 and all(len(set(v)) < len(v) for v in lists)):
        raise InputError(
            f'{path} must list the ids of each node\'s features, as in {{"ann": [3, 17]}}. '
            "Give vectors as a table."
        )
    found = [str(item) for items in lists for item in items]
    names = coding[0].categories if coding else sorted(set(found), key=lambda s: (len(s), s))
    if not names:
        raise InputError(f"{path} lists no feature.")
    check_features(path, len(lists), len(names))
    rows = np.repeat(np.arange(len(lists)), [len(items) for items in lists])
    columns = pd.Index(names).get_indexer(found)
    values = np.zeros((len(lists), len(names)), np.float32)
    values[rows[columns >= 0], columns[columns >= 0]] = 1
    unseen = len(set(found) - set(names))
    notes = [f"ignored {amount(unseen, 'feature')} unseen in training"] if unseen else []
    return np.array([key.strip() for key in content], str), values, [_code(names)], notes


def _code(names: Sequence[str]) -> Code:
    return Code("feature", "sparse", categories=list(names))
