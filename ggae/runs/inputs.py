"""What a user hands to `fit` or to a `Run`: a path, a DataFrame, a graph, or graphs."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ggae.data.collection_file import load_graphs
from ggae.data.files import read_bytes, suffix_of
from ggae.data.graph import Graph, as_graphs
from ggae.data.graph6 import GRAPH6
from ggae.data.graph_file import load_graph
from ggae.data.smiles_table import SMILES_FILES
from ggae.errors import InputError

_COLLECTION_SUFFIXES = (*GRAPH6, *SMILES_FILES, ".sdf", ".zip")
_HEAD_BYTES = 4096


def is_table_or_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | pd.DataFrame)


def is_smiles_list(data: Any) -> bool:
    return isinstance(data, list | tuple | pd.Series) and {type(item) for item in data} == {str}


def holds_collection(data: str | os.PathLike[str] | pd.DataFrame) -> bool:
    """By its kind of file, or by a column of SMILES."""
    if isinstance(data, pd.DataFrame):
        return any("smiles" in str(name).lower() for name in data.columns)
    path = Path(data).expanduser()
    if path.is_dir() or suffix_of(path) in _COLLECTION_SUFFIXES:
        return True
    return b"smiles" in read_bytes(path)[:_HEAD_BYTES].lower()


def one_graph(data: Any, **options: Any) -> Graph:
    """`options` are those of `read_graph`. Whole numbers in memory stay numbers as ids."""
    if isinstance(data, str | os.PathLike):
        return load_graph(os.fspath(data), **options)
    if isinstance(data, pd.DataFrame):
        graph = load_graph(data, **options)
        has_numbers = len(data.select_dtypes("integer").columns) >= 2
    else:
        refuse_options(options)
        if len(graphs := as_graphs(data)) != 1:
            raise InputError(f"A node-level model takes one graph, and there are {len(graphs):,}.")
        graph = graphs[0]
        has_numbers = isinstance(data, nx.Graph) and all(
            isinstance(n, int | np.integer) for n in data
        )
    if has_numbers and graph.ids is not None:
        with suppress(ValueError, OverflowError):
            if ((numbers := graph.ids.astype(np.int64)).astype(str) == graph.ids).all():
                return replace(graph, ids=numbers)
    return graph


def many_graphs(data: Any, **options: Any) -> list[Graph]:
    """`options` are those of `read_graphs`. A list or a Series of strings holds SMILES."""
    if is_smiles_list(data):
        data = pd.DataFrame({"smiles": list(data)})
    if is_table_or_file(data):
        return load_graphs(data if isinstance(data, pd.DataFrame) else os.fspath(data), **options)
    refuse_options(options)
    return as_graphs(data)


def refuse_options(options: dict[str, Any]) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{given[0]} says how to read a file or a DataFrame, and this is neither.")
