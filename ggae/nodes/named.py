"""The nodes and the pairs that a user names, as node numbers."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.column_names import is_header_word, is_id_name
from ggae.data.edge_list import read_pairs
from ggae.data.files import composed
from ggae.data.graph import Graph
from ggae.data.text_table import read_table
from ggae.errors import InputError
from ggae.spreadsheet import guarded


def named_nodes(graph: Graph, nodes: Any, kind: str | None = None) -> np.ndarray:
    """From an id, a list or a file of ids. In a bipartite graph, of the first kind or of `kind`."""
    if kind is not None and kind not in (graph.kind_names or ()):
        has = " and ".join(graph.kind_names) if graph.kind_names else "only one"
        raise InputError(f"{kind!r} is no kind of node. The graph has {has}.")
    side = graph.kind_names.index(kind) if graph.kind_names and kind is not None else 0
    index = _index(graph, side)
    if isinstance(nodes, str | os.PathLike) and nodes not in index and Path(nodes).is_file():
        names = _read_ids(Path(nodes), index)
    else:
        names = [str(node) for node in (nodes if pd.api.types.is_list_like(nodes) else [nodes])]
    if not names:
        raise InputError("The list of nodes is empty.")
    return pd.unique(_numbers(graph, side, index, names))


def named_pairs(graph: Graph, pairs: Any, **options: Any) -> np.ndarray:
    """(rows, 2), from a list of pairs, a DataFrame or a file, with the `options` of `read_pairs`.

    In a bipartite graph the first column is the first kind, unless the header says otherwise.
    """
    if isinstance(pairs, str | os.PathLike | pd.DataFrame):
        source = pairs if isinstance(pairs, pd.DataFrame) else Path(pairs).expanduser()
        ends, names = read_pairs(source, known=set(graph.node_ids), **options)
        ends = ends[:, ::-1] if tuple(names[::-1]) == graph.kind_names else ends
    else:
        ends = np.array(list(pairs), object)
        if ends.ndim != 2 or ends.shape[1] != 2:
            raise InputError("pairs must be pairs of ids, or a table with a column for each end.")
    first = _index(graph, 0)
    indexes = first, first if graph.node_kinds is None else _index(graph, 1)
    return np.column_stack([_numbers(graph, k, indexes[k], map(str, ends[:, k])) for k in (0, 1)])


def _index(graph: Graph, side: int) -> dict[str, int]:
    """Each id's node, also as a spreadsheet's guard wrote it."""
    ids, kinds = graph.node_ids, graph.node_kinds
    nodes = range(len(ids)) if kinds is None else np.flatnonzero(kinds == side).tolist()
    return {guarded(ids[k]): k for k in nodes} | {ids[k]: k for k in nodes}


def _read_ids(path: Path, index: Mapping[str, int]) -> list[str]:
    """One id a line, which may hold spaces, or else the first column of a table."""
    names = read_table(path, separator="\t").column(0).to_pylist()
    if names[-1] not in index:
        names = read_table(path).column(0).to_pylist()
    is_header = names[0] not in index and (is_id_name(names[0]) or is_header_word(names[0]))
    return names[is_header:]


def _numbers(graph: Graph, side: int, index: Mapping[str, int], names: Iterable[str]) -> np.ndarray:
    try:
        return np.array([index[n if n in index else composed(n)] for n in names], np.int64)
    except KeyError as error:
        what = f"{graph.kind_names[side]} node" if graph.kind_names else "node"
        raise InputError(f"{error} is not a {what} of the graph.") from None
