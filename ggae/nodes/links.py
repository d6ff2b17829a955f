"""The likeliest missing edges of a graph, from and to the user's ids."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.column_names import IDS, plain
from ggae.data.edge_list import read_pairs
from ggae.data.graph import Graph
from ggae.data.text_table import read_table
from ggae.errors import InputError
from ggae.nodes.module import LinkModel
from ggae.spreadsheet import guarded

MAX_OVERALL_NODES = 250_000  # the search over all pairs takes quadratic time
MAX_ROWS = 10_000_000


def find_links(
    model: LinkModel, graph: Graph, k: int, nodes: Any, pairs: Any, header: bool | None
) -> pd.DataFrame:
    """Columns `source`, `target` and `score`. Everything is checked before the model runs."""
    index = _index(graph)
    if pairs is not None:
        found = _numbers(_listed_pairs(pairs, header, index), index).reshape(-1, 2)
    elif nodes is not None:
        sources = _numbers(list(dict.fromkeys(_listed_nodes(nodes, index))), index)
        _check_rows(len(sources) * min(k, graph.num_nodes))
    elif graph.num_nodes > MAX_OVERALL_NODES:
        raise InputError(f"Above {MAX_OVERALL_NODES:,} nodes, give task.nodes or task.pairs.")
    else:
        _check_rows(min(k, graph.num_nodes**2 // 2))
    with model.evaluating():
        scorer = model.inference(graph).scorer
        if nodes is not None:
            found = scorer.best_for(graph, sources, k)
        elif pairs is None:
            found = scorer.best_overall(graph, k).pairs
        scores = scorer.reported(scorer.pairs(found)).numpy()
    source, target = graph.id_array[found].T
    return pd.DataFrame({"source": source, "target": target, "score": scores})


def _index(graph: Graph) -> dict[str, int]:
    """Each id's node, also as a spreadsheet's guard wrote it."""
    ids = graph.node_ids
    return {guarded(name): k for k, name in enumerate(ids)} | {
        name: k for k, name in enumerate(ids)
    }


def _listed_pairs(pairs: Any, header: bool | None, index: Mapping[str, int]) -> list[str]:
    if isinstance(pairs, str | os.PathLike):
        return read_pairs(Path(pairs), header, known=index.keys())[0].ravel().tolist()
    if isinstance(pairs, pd.DataFrame) and {"source", "target"} <= set(pairs.columns):
        pairs = pairs[["source", "target"]]
    ends = np.array(pairs if isinstance(pairs, pd.DataFrame) else list(pairs), object)
    if ends.ndim != 2 or ends.shape[1] != 2:
        raise InputError("pairs must be pairs of ids, or a table with columns source and target.")
    return [str(name) for name in ends.ravel()]


def _listed_nodes(nodes: Any, index: Mapping[str, int]) -> list[str]:
    if isinstance(nodes, str | os.PathLike) and nodes not in index and Path(nodes).is_file():
        names = read_table(Path(nodes)).column(0).to_pylist()
        names = names[1:] if names[0] not in index and plain(names[0]) in IDS else names
    else:
        names = [str(node) for node in (nodes if pd.api.types.is_list_like(nodes) else [nodes])]
    if not names:
        raise InputError("The list of nodes is empty.")
    return names


def _numbers(names: Sequence[str], index: Mapping[str, int]) -> np.ndarray:
    if unknown := [name for name in names if name not in index]:
        raise InputError(f"{unknown[0]!r} is not a node of the graph.")
    return np.array([index[name] for name in names], np.int64)


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"That is {count:,} pairs, and the limit is {MAX_ROWS:,}. Lower k.")
