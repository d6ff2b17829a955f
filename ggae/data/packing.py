"""Lists of graphs as a few flat arrays: for the cache, for run folders and for hashing."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ggae.data.graph import EDGE_FIELDS, NODE_FIELDS, Graph


def pack(graphs: Sequence[Graph]) -> dict[str, np.ndarray]:
    arrays = {
        "num_nodes": np.array([graph.num_nodes for graph in graphs], np.int64),
        "num_edges": np.array([len(graph.edges) for graph in graphs], np.int64),
    }
    for field in ("edges", *NODE_FIELDS, *EDGE_FIELDS, "ids", "target", "name"):
        values = [getattr(graph, field) for graph in graphs]
        if all(value is not None for value in values):
            whole = field in ("target", "name")
            arrays[field] = np.array(values) if whole else np.concatenate(values)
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
        columns["target"] = arrays["target"]
    if "name" in arrays:
        columns["name"] = arrays["name"].tolist()
    rows = zip(*columns.values(), strict=True)
    return [Graph(**dict(zip(columns, row, strict=True))) for row in rows]


def fingerprint(graphs: Sequence[Graph]) -> str:
    """A hash of everything in the graphs but their names."""
    digest = hashlib.sha256()
    for graph in graphs:
        digest.update(f"graph {graph.num_nodes}".encode())
        for field, value in graph.fields(["edges", *NODE_FIELDS, *EDGE_FIELDS, "target"]).items():
            digest.update(f"{field} {value.shape}".encode())
            digest.update(np.ascontiguousarray(value).data)
    return digest.hexdigest()[:32]
