"""Give a graph's nodes their features and classes, from tables or from its own attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ggae.data.coding import Code
from ggae.data.column_names import Column, matches
from ggae.data.files import suffix_of
from ggae.data.node_table import Classes, NodeTable, classes, read_node_table, table_features
from ggae.data.parsed import Parsed, report
from ggae.data.phrases import amount, listed
from ggae.data.sparse_features import SPARSE, read_sparse_features
from ggae.data.table import from_frame
from ggae.errors import InputError

Source: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class NodeOptions:
    """The user's settings of these names, and the coding of a trained model."""

    features: Source | list[str] | None = None
    labels: Source | None = None
    id_column: Column | None = None
    feature_columns: Sequence[Column] | None = None
    coding: Sequence[Code] | None = None


@dataclass(frozen=True)
class Described:
    graph: Parsed  # with the nodes that only the features name
    values: np.ndarray | None = None  # (N, k)
    coding: list[Code] | None = None
    labels: Classes | None = None


def describe_nodes(graph: Parsed, options: NodeOptions) -> Described:
    features, labels = options.features, options.labels
    if isinstance(features, str) and features in graph.nodes:
        features = [features]
    source = None if features is None or isinstance(features, list) else _found(features, graph)
    is_sparse = isinstance(source, Path) and suffix_of(source) in SPARSE
    if options.feature_columns is not None and (source is None or is_sparse):
        raise InputError("dataset.feature_columns chooses from a table in dataset.features.")
    if isinstance(source, Path) and is_sparse:
        described = _from_sparse(graph, source, options.coding)
    elif source is not None:
        described = _from_table(graph, source, options)
    elif isinstance(features, list) and features:
        described = _from_attributes(graph, features, options.coding)
    else:
        described = Described(graph)
    if labels is None or described.labels is not None:
        return described
    graph = described.graph
    if isinstance(labels, str) and labels in graph.nodes:
        return replace(described, labels=classes(graph.nodes[labels]))
    # The key's name belongs to the table of features, if there is one.
    id_column = options.id_column if source is None or is_sparse else None
    nodes = read_node_table(_found(labels, graph), graph, id_column)
    column, names = nodes.label_column(), nodes.table.names
    found = nodes.labels(graph, column)
    summary = f"classes of {(found.codes >= 0).sum():,} nodes in column {names[column]}"
    report(nodes.table.source, f"{summary}, ids in column {names[nodes.key]}", nodes.table.notes)
    return replace(described, labels=found)


def _from_table(graph: Parsed, source: Path | pd.DataFrame, options: NodeOptions) -> Described:
    nodes = read_node_table(source, graph, options.id_column)
    table, label = nodes.table, _label_column(nodes, source, options.labels)
    if options.feature_columns is None:
        # Classes among the features would inflate the probe.
        left_out: list[int | None] = (
            [] if options.labels is None else [label, *matches(table.names, "label")]
        )
        columns = [k for k in nodes.other_columns if k not in left_out]
        _refuse_equal_names(table.source, [table.names[k] for k in [nodes.key, *columns]])
    else:
        columns = [table.find(name) for name in options.feature_columns]
        if label in columns:
            raise InputError(f"{table.names[label]} cannot be both the labels and a feature.")
    is_chosen = options.feature_columns is not None
    values, coding, notes = table_features(table, columns, is_chosen, options.coding)
    graph, joined = _joined(graph, nodes.ids, nodes.kinds)
    rows = nodes.rows_of(graph)
    is_missing = rows < 0
    if graph.kinds is not None and len(set(graph.kinds[~is_missing])) == 1:
        is_missing &= graph.kinds == graph.kinds[~is_missing][0]
        notes.append("the other kind of node has only gaps")
    _refuse_missing(table.source, graph.ids[is_missing])
    summary = f"ids in column {table.names[nodes.key] or 1}, {amount(values.shape[1], 'feature')}"
    report(table.source, summary, [*table.notes, *notes, *joined])
    labels = None if label is None else nodes.labels(graph, label)
    return Described(graph, np.ascontiguousarray(values[rows]), coding, labels)


def _from_sparse(graph: Parsed, path: Path, coding: Sequence[Code] | None) -> Described:
    if graph.kinds is not None and not pd.Index(graph.ids).is_unique:
        raise InputError(f"{path} cannot tell two kinds of node with one id apart. Give a table.")
    ids, values, coding, notes = read_sparse_features(path, graph.ids, coding)
    graph, joined = _joined(graph, ids) if graph.kinds is None else (graph, [])
    rows = pd.Index(ids).get_indexer(graph.ids)
    _refuse_missing(path, graph.ids[rows < 0])
    report(path, amount(values.shape[1], "sparse feature"), [*notes, *joined])
    return Described(graph, values[rows], coding)


def _from_attributes(graph: Parsed, names: list[str], coding: Sequence[Code] | None) -> Described:
    if absent := [name for name in names if name not in graph.nodes]:
        raise InputError(f"{absent[0]!r} is not a node attribute. {_has(graph)}")
    frame = pd.DataFrame({name: graph.nodes[name] for name in names})
    table = from_frame(frame, "The node attributes")
    values, coding, notes = table_features(table, range(frame.shape[1]), True, coding)
    report(table.source, amount(values.shape[1], "feature"), notes)
    return Described(graph, np.ascontiguousarray(values[:-1]), coding)


def _label_column(
    nodes: NodeTable, source: Path | pd.DataFrame, labels: Source | None
) -> int | None:
    """Where the table of features holds the classes too."""
    if labels is source:
        return nodes.label_column()
    if labels is None or isinstance(labels, pd.DataFrame):
        return None
    if isinstance(source, Path) and Path(labels).expanduser().resolve() == source.resolve():
        return nodes.label_column()
    return nodes.table.find(str(labels)) if matches(nodes.table.names, str(labels)) else None


def _joined(
    graph: Parsed, ids: np.ndarray, kinds: np.ndarray | None = None
) -> tuple[Parsed, list[str]]:
    """The graph with those of `ids` that it lacks, after the others of their kind, and notes."""
    old_kinds = np.zeros(len(graph.ids), np.int8) if graph.kinds is None else graph.kinds
    kinds = np.zeros(len(ids), np.int8) if kinds is None else kinds
    new = [
        sorted(
            set(ids[kinds == k].tolist()) - set(graph.ids[old_kinds == k].tolist()),
            key=lambda name: (len(name), name),
        )
        for k in (0, 1)
    ]
    notes = (
        [f"skipped {amount(n, 'row')} of no known node"] if (n := int((kinds < 0).sum())) else []
    )
    if not (count := sum(map(len, new))):
        return graph, notes
    all_kinds = np.concatenate(
        [old_kinds, np.repeat(np.arange(2, dtype=np.int8), list(map(len, new)))]
    )
    order = np.argsort(all_kinds, kind="stable")
    padded = {name: [*values, *[None] * count] for name, values in graph.nodes.items()}
    graph = replace(
        graph,
        ids=np.concatenate([graph.ids, np.array([*new[0], *new[1]], str)])[order],
        pairs=np.argsort(order)[graph.pairs],
        nodes={name: [values[k] for k in order] for name, values in padded.items()},
        kinds=None if graph.kinds is None else all_kinds[order],
    )
    example = (new[0] or new[1])[0]
    return graph, [*notes, f"added {amount(count, 'node')} without edges, such as {example!r}"]


def _refuse_missing(source: object, missing: np.ndarray) -> None:
    if len(missing):
        raise InputError(
            f"{source} has no features for {len(missing):,} of the graph's nodes, such as "
            f"{str(missing[0])!r}. Give each node a row, even if it holds only the id."
        )


def _refuse_equal_names(source: object, names: list[str]) -> None:
    if len(repeated := pd.Index(names)[pd.Index(names).duplicated()]):
        raise InputError(f"{source} has two columns named {repeated[0]!r}.")


def _found(source: Source, graph: Parsed) -> Path | pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not (path := Path(source).expanduser()).is_file():
        raise InputError(
            f"{str(source)!r} is neither a file, a column of the features nor a node attribute. "
            f"{_has(graph)}"
        )
    return path


def _has(graph: Parsed) -> str:
    return f"The graph's node attributes are: {listed(sorted(graph.nodes)) or 'none'}."
