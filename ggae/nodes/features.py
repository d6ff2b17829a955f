"""The node features that a model reads: a graph's own, or a stand-in where it has none."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import scipy.sparse

from ggae.data.coding import feature_names
from ggae.data.graph import Graph
from ggae.errors import InputError

Features = Literal["given", "identity", "degree"]


def feature_settings(graph: Graph, max_identity: float) -> dict[str, Any]:
    """A model's `features`, `num_features` and `feature_names` for its training graph."""
    if graph.node_values is not None:
        kind, width, names = "given", graph.node_values.shape[1], graph.value_names
    elif graph.num_nodes <= max_identity:
        kind, width = "identity", graph.num_nodes
        names = None if graph.ids is None else _identities(graph)
    else:
        kind, width, names = "degree", 3, None
    return {"features": kind, "num_features": width, "feature_names": names}


def feature_matrix(graph: Graph, settings: Mapping[str, Any]) -> Any:
    """(N, num_features): the graph's own features, rows of a sparse identity matrix, or
    [l, l², 1] with l = log(1 + degree) / log N."""
    kind, width = settings["features"], settings["num_features"]
    if kind == "identity":
        identity = scipy.sparse.eye_array(width, dtype=np.float32, format="csr")
        return identity[identity_rows(graph, settings)]
    if kind == "degree":
        level = np.log1p(graph.degrees()) / math.log(max(graph.num_nodes, 2))
        return np.stack([level, level**2, np.ones_like(level)], axis=1).astype(np.float32)
    coding = graph.coding or []
    has_categories = any(code.categories for code in coding)
    if has_categories and settings["feature_names"] not in (None, feature_names(coding)):
        raise InputError(
            "These features have other categories than the model's. Give the files themselves to "
            "the run, as in run.embed(edges, features=nodes), which codes them as in training."
        )
    return given_features(graph, width)


def given_features(graph: Graph, width: int) -> Any:
    found = 0 if graph.node_values is None else graph.node_values.shape[1]
    if found != width:
        raise InputError(f"This model needs {width} features a node; the graph has {found}.")
    return graph.node_values


def identity_rows(graph: Graph, settings: Mapping[str, Any]) -> np.ndarray:
    """(N,): each node's number in the graph that the model was trained on."""
    names = settings["feature_names"] or map(str, range(settings["num_features"]))
    known = {name: row for row, name in enumerate(names)}
    try:
        return np.array([known[name] for name in _identities(graph)])
    except KeyError as error:
        raise InputError(
            "This model was trained without node features, so it knows only the nodes of "
            f"its own graph, and {error} is not one of them."
        ) from None


def _identities(graph: Graph) -> list[str]:
    """The ids, told apart where two kinds of node may share one."""
    if graph.node_kinds is None:
        return graph.node_ids
    sides = np.array(["source", "target"])[graph.node_kinds]
    return [f"{side} {name}" for side, name in zip(sides, graph.node_ids, strict=True)]
