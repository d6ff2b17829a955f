"""Lists of graphs as a few flat arrays: for the cache, for run folders and for hashing."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ggae.data.coding import Code
from ggae.data.graph import ATOM_FIELDS, EDGE_FIELDS, NODE_FIELDS, Graph

_SHARED = ("label_names", "read_as")  # the same for all graphs, and no part of the fingerprint


def pack(graphs: Sequence[Graph]) -> dict[str, np.ndarray]:
    arrays = {
        "num_nodes": np.array([graph.num_nodes for graph in graphs], np.int64),
        "num_edges": np.array([len(graph.edges) for graph in graphs], np.int64),
    }
    for field in ("edges", *NODE_FIELDS, *EDGE_FIELDS, "ids", "name", "kind_names"):
        values = [getattr(graph, field) for graph in graphs]
        if all(value is not None for value in values):
            whole = field in ("name", "kind_names")
            arrays[field] = np.array(values) if whole else np.concatenate(values)
    if any(graph.class_name for graph in graphs):
        arrays["class_name"] = np.array([graph.class_name or "" for graph in graphs])
    if all(graph.coding for graph in graphs):
        arrays["coding"] = np.array([json.dumps(graph.coding) for graph in graphs])
    for field in _SHARED:
        if texts := getattr(graphs[0], field):
            arrays[field] = np.array(json.dumps(texts))
    if targets := [graph.target for graph in graphs if graph.target is not None]:
        arrays["target"] = np.array(targets)
        if len(targets) < len(graphs):
            arrays["has_target"] = np.array([graph.target is not None for graph in graphs])
    return arrays


def unpack(arrays: Mapping[str, np.ndarray]) -> list[Graph]:
    columns: dict[str, Any] = {"num_nodes": arrays["num_nodes"].tolist()}
    for sizes, fields in (
        ("num_nodes", [*NODE_FIELDS, "ids"]),
        ("num_edges", ["edges", *EDGE_FIELDS]),
    ):
        ends = np.cumsum(arrays[sizes])[:-1]
        columns |= {field: np.split(arrays[field], ends) for field in fields if field in arrays}
    if "target" in arrays:
        targets = iter(arrays["target"])
        has_target = arrays.get("has_target", np.ones(len(arrays["target"]), bool))
        columns["target"] = [next(targets) if has else None for has in has_target]
    if "kind_names" in arrays:
        columns["kind_names"] = list(map(tuple, arrays["kind_names"].tolist()))
    if "coding" in arrays:
        columns["coding"] = [[Code(*code) for code in json.loads(c)] for c in arrays["coding"]]
    for field in arrays.keys() & _SHARED:
        columns[field] = [json.loads(str(arrays[field]))] * len(arrays["num_nodes"])
    if "class_name" in arrays:
        columns["class_name"] = [name or None for name in arrays["class_name"].tolist()]
    if "name" in arrays:
        columns["name"] = arrays["name"].tolist()
    rows = zip(*columns.values(), strict=True)
    return [Graph(**dict(zip(columns, row, strict=True))) for row in rows]


def fingerprint(graphs: Sequence[Graph]) -> str:
    """A hash of everything in the graphs but names, and the atoms' fields that format 1 lacked."""
    fields = ["edges", *(f for f in NODE_FIELDS if f not in ATOM_FIELDS), *EDGE_FIELDS, "target"]
    digest = hashlib.sha256()
    for graph in graphs:
        digest.update(f"graph {graph.num_nodes}".encode())
        for field, value in graph.fields(fields).items():
            digest.update(f"{field} {value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
        if graph.kind_names:
            digest.update(f"kinds {list(graph.kind_names)}".encode())
    return digest.hexdigest()[:32]
