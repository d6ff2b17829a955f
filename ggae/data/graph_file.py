"""One graph from a user's file or DataFrame, with its features and labels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ggae.data.adjacency import parse_edge_index, parse_matrix
from ggae.data.cells import read_times
from ggae.data.coding import Code, feature_names
from ggae.data.column_names import Column
from ggae.data.edge_list import EdgeOptions, parse_edge_list
from ggae.data.files import PathLike, suffix_of
from ggae.data.graph import Graph, with_edges
from ggae.data.graph6 import GRAPH6, parse_graph6
from ggae.data.graph_formats import FORMATS, parse
from ggae.data.limits import check_counts
from ggae.data.node_features import NodeOptions, Source, describe_nodes
from ggae.data.parsed import Parsed, keeping_reports, report, simple_edges
from ggae.data.phrases import amount, listed
from ggae.data.table import from_frame
from ggae.data.text_table import read_table
from ggae.errors import InputError


def read_graph(
    path: PathLike | pd.DataFrame,
    features: PathLike | pd.DataFrame | list[str] | None = None,
    labels: PathLike | pd.DataFrame | None = None,
    header: bool | None = None,
    *,
    columns: list[Column] | None = None,
    bipartite: bool | None = None,
    time: Column | None = None,
    id_column: Column | None = None,
    feature_columns: list[Column] | None = None,
) -> Any:
    """A simple undirected PyG graph with `node_ids`, and with `x` and `y` if asked for.

    A column is given by its name, or by its position counted from 1.

    Args:
        path: a table of edges, an adjacency matrix, or a file in a graph format.
        features: a table keyed by node id, sparse features, or names of node attributes.
        labels: such a table, or a column of the features table, or a node attribute.
        header: whether an edge list's first row names its columns, where that is unclear.
        columns: the two columns of the endpoints.
        bipartite: whether they are two kinds of node. Gives `node_kind` and `kind_names`.
        time: the column or edge attribute that becomes `edge_time`.
        id_column: the node table's column of ids.
        feature_columns: the node table's columns that become `x`.
    """
    files: Any = [
        os.fspath(s) if isinstance(s, os.PathLike) else s for s in (path, features, labels)
    ]
    options = header, columns, bipartite, time, id_column, feature_columns
    data = load_graph(files[0], files[1], files[2], *options).to_data()
    if "node_label" in data:
        data.y = data.node_label
    return data


def load_graph(
    path: Source,
    features: Source | list[str] | None = None,
    labels: Source | None = None,
    header: bool | None = None,
    columns: list[Column] | None = None,
    bipartite: bool | None = None,
    time: Column | None = None,
    id_column: Column | None = None,
    feature_columns: list[Column] | None = None,
    coding: Sequence[Code] | None = None,
) -> Graph:
    """As `read_graph`. With the `coding` of a trained model, the features are coded as it needs."""
    source = path if isinstance(path, pd.DataFrame) else Path(path).expanduser()
    parsed = parse_file(source, EdgeOptions(header, columns, bipartite, time))
    pa.default_memory_pool().release_unused()  # the text, which NumPy could not use again
    edges, dropped = simple_edges(parsed.pairs, len(parsed.ids))
    name = source if isinstance(source, Path) else "The DataFrame"
    labels = None if isinstance(labels, str) and not labels else labels
    with keeping_reports() as read_as:
        report(name, _summary(parsed, len(edges)), [*dropped, *parsed.notes, *ignored(parsed)])
        nodes = describe_nodes(
            parsed, NodeOptions(features, labels, id_column, feature_columns, coding)
        )
    graph = Graph(
        len(nodes.graph.ids),
        edges,
        node_values=nodes.values,
        node_labels=nodes.labels.codes if nodes.labels else None,
        ids=nodes.graph.ids,
        value_names=feature_names(nodes.coding or ()) or None,
        node_kinds=nodes.graph.kinds,
        kind_names=parsed.kind_names,
        edge_times=parsed.times,
        coding=nodes.coding,
        label_names=nodes.labels.names if nodes.labels else None,
        read_as=read_as,
    )
    is_ready = nodes.graph is parsed and parsed.times is None  # which saves a second sort
    return graph if is_ready else with_edges(graph, nodes.graph.pairs)


def parse_file(source: Path | pd.DataFrame, options: EdgeOptions) -> Parsed:
    if isinstance(source, Path) and (
        source.is_dir() or suffix_of(source) in (".sdf", ".smi", ".zip")
    ):
        raise _a_collection(source)
    if isinstance(source, Path) and suffix_of(source) in (*FORMATS, *GRAPH6):
        parsed = _parse_format(source, options)
    else:
        table = read_table(source)
        is_open = options.columns is None and options.time is None
        parsed = (
            (is_open and parse_matrix(table, options.bipartite))
            or (is_open and not options.header and parse_edge_index(table, options.bipartite))
            or parse_edge_list(table, options)
        )
    check_counts(source, len(parsed.ids), len(parsed.pairs))
    return parsed


def ignored(parsed: Parsed, kept: Sequence[str] = ()) -> list[str]:
    names = [name for name in parsed.edges if not name.startswith(tuple(kept))]
    return [f"ignored edge attribute {listed(names, 5)}"] if names else []


def _parse_format(path: Path, options: EdgeOptions) -> Parsed:
    if options.columns is not None:
        raise InputError(f"dataset.columns belongs to a table of edges, and {path} is none.")
    if suffix_of(path) in GRAPH6:
        graphs = list(islice(parse_graph6(path), 2))
        if len(graphs) != 1:
            raise _a_collection(path)
        if options.bipartite:
            raise InputError(f"{path} cannot tell two kinds of node apart.")
        parsed = graphs[0]
    else:
        parsed = parse(path, options.bipartite)
    if options.time is None:
        return parsed
    if (name := str(options.time)) not in parsed.edges:
        has = listed(sorted(parsed.edges)) or "none"
        raise InputError(f"{path} has no edge attribute {name!r}. It has {has}.")
    times = read_times(from_frame(pd.DataFrame({name: parsed.edges[name]}), path), 0)
    others = {key: values for key, values in parsed.edges.items() if key != name}
    return replace(parsed, times=times, edges=others, layout=f"{parsed.layout}, times in {name}")


def _summary(parsed: Parsed, edges: int) -> str:
    nodes = f"{amount(len(parsed.ids), 'node')} of one kind"
    if parsed.kinds is not None and parsed.kind_names:
        first, second = np.bincount(parsed.kinds, minlength=2)
        nodes = f"{first:,} {parsed.kind_names[0]} and {second:,} {parsed.kind_names[1]} nodes"
    return f"{parsed.layout}: {nodes}, {amount(edges, 'edge')}"


def _a_collection(path: Path) -> InputError:
    return InputError(f"{path} is a collection, not one graph. Use dataset=collection_file.")
