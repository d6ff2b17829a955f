"""One graph from a user's file, with features and labels from tables or node attributes."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ggae.data.edge_list import numbered, read_pairs
from ggae.data.graph import EDGE_FIELDS, NODE_FIELDS, Graph, report_changes, simple_graph
from ggae.data.graph_formats import FORMATS, Parsed, check_counts, parse
from ggae.data.node_table import classes, read_node_table
from ggae.data.text_table import suffix_of, warn_of_lookalikes
from ggae.errors import InputError

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def read_graph(
    path: PathLike,
    features: PathLike | list[str] | None = None,
    labels: PathLike | None = None,
    header: bool | None = None,
) -> Any:
    """A simple undirected PyG graph with `node_ids`, and with `x` and `y` if asked for.

    Args:
        path: an edge list, or a GML, GraphML, GEXF, Pajek, Matrix Market or sparse npz file.
        features: a table keyed by node id, or names of the file's node attributes.
        labels: such a table, or a column of the features table, or a node attribute.
        header: whether an edge list's first row names its columns, where that is unclear.
    """
    named = features if features is None or isinstance(features, list) else os.fspath(features)
    data = load_graph(
        os.fspath(path), named, os.fspath(labels) if labels else None, header
    ).to_data()
    if "node_label" in data:
        data.y = data.node_label
    return data


def load_graph(
    path: str,
    features: str | list[str] | None = None,
    labels: str | None = None,
    header: bool | None = None,
    columns: list[str] | None = None,
) -> Graph:
    """`columns` picks and orders the columns of a features table, as a trained model needs."""
    file = Path(path).expanduser()
    parsed = parse_file(file, header)
    report_changes(file.name, parsed.pairs, len(parsed.ids), parsed.weighted)
    ids, known = parsed.ids, set(parsed.ids.tolist())
    values, names, found = None, None, None
    if isinstance(features, str) and features not in parsed.nodes:
        table = read_node_table(_table_path(features, parsed, file), known)
        if extra := sorted(set(table.ids) - known, key=lambda name: (len(name), name)):
            log.warning("%s: %d nodes without edges join the graph.", features, len(extra))
            ids = np.concatenate([ids, extra])
        is_same = labels and Path(labels).expanduser().resolve() == table.text.path.resolve()
        column = table.label_column() if is_same else table.column(labels) if labels else None
        found = None if column is None else table.labels(ids, column)
        # Classes among the features would inflate the probe.
        left_out = {column, table.column("label") if labels else None}
        names = columns or [name for name in table.cells if name not in left_out]
        values = table.features(ids, names)
    elif features:
        names = [features] if isinstance(features, str) else features
        values = np.column_stack([_numbers(parsed, name, file) for name in names])
    if found is None and labels in parsed.nodes:
        found = classes([*parsed.nodes[labels], *[None] * (len(ids) - len(parsed.ids))])
    elif found is None and labels:
        other = read_node_table(_table_path(labels, parsed, file), known)
        found = other.labels(ids, other.label_column())
    fields = {"node_values": values, "node_labels": found, "value_names": names}
    return simple_graph(len(ids), parsed.pairs, ids=ids, **fields)


def parse_file(file: Path, header: bool | None = None) -> Parsed:
    if file.is_dir() or suffix_of(file) in (".g6", ".graph6", ".sdf", ".zip"):
        raise InputError(f"{file} is a collection, not one graph. Use dataset=collection_file.")
    if suffix_of(file) in FORMATS:
        parsed = parse(file)
    else:
        ends, weighted = read_pairs(file, header)
        pairs, ids = numbered(ends)
        warn_of_lookalikes(f"{file.name}: the ids", ids.tolist())
        parsed = Parsed(ids, pairs, weighted, {}, {})
    check_counts(file, len(parsed.ids), len(parsed.pairs))
    return parsed


def stored_attributes(parsed: Parsed) -> dict[str, Any]:
    """The fields that a file holds under the names that `Graph.to_networkx` gives them."""
    fields = {}
    for names, found in ((NODE_FIELDS, parsed.nodes), (EDGE_FIELDS, parsed.edges)):
        for ours, theirs in names.items():
            if not ours.endswith("values") and theirs in found:
                fields[ours] = found[theirs]
            elif columns := [found[k] for i in range(len(found)) if (k := f"{theirs}{i}") in found]:
                fields[ours] = np.transpose(columns)
    return fields


def _table_path(name: str, parsed: Parsed, file: Path) -> Path:
    if not (path := Path(name).expanduser()).is_file():
        raise InputError(f"{name!r} is neither a file nor a node attribute. {_has(parsed, file)}")
    return path


def _numbers(parsed: Parsed, name: str, file: Path) -> np.ndarray:
    if name not in parsed.nodes:
        raise InputError(f"{name!r} is not a node attribute. {_has(parsed, file)}")
    values = pd.to_numeric(pd.Series(parsed.nodes[name]), errors="coerce").to_numpy(float)
    if len(wrong := parsed.ids[~np.isfinite(values)]):
        raise InputError(f"{file}: {name!r} is missing or not finite at node {str(wrong[0])!r}.")
    return values


def _has(parsed: Parsed, file: Path) -> str:
    return f"{file} has {', '.join(sorted(parsed.nodes)) or 'none'}."
