"""What a run's data turned out to be, so that a reader can tell whether it was understood."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ggae.data.graph import Graph
from ggae.data.phrases import amount, listed
from ggae.report.page import Part
from ggae.report.tables import Table


def what_was_read(data: Any, config: Mapping[str, Any]) -> list[Part]:
    """The reader's own account of a user's files, and the facts of the data module."""
    facts = _of_graph(data.graph) if data.level == "node" else _of_collection(data.graphs)
    unit = "_edges" if data.level == "node" else ""
    train, val, test = (len(data.split[part + unit]) for part in ("train", "val", "test"))
    kind = config.get("split", {}).get("name", "random")
    facts["Split"] = (
        f"{'from files' if kind == 'files' else kind}: {train:,} {unit.strip('_') or 'graphs'} "
        f"to train on, {val:,} for validation, {test:,} to test"
    )
    account = data.graphs[0].read_as or []
    return [*account, Table("", ["", ""], [list(fact) for fact in facts.items()], 2)]


def _of_graph(graph: Graph) -> dict[str, str]:
    degrees, nodes = graph.degrees(), f"{graph.num_nodes:,}"
    if graph.node_kinds is not None and graph.kind_names:
        counts = zip(np.bincount(graph.node_kinds), graph.kind_names, strict=False)
        nodes += f": {' and '.join(f'{count:,} {name}' for count, name in counts)}"
    if isolated := int((degrees == 0).sum()):
        nodes += f", of which {isolated:,} have no edge"
    facts = {"Nodes": nodes, "Edges": f"{len(graph.edges):,}", "Degrees": _range(degrees)}
    facts["Features"] = facts["Labels"] = "none"
    if graph.node_values is not None:
        names = f": {listed(graph.value_names, 8)}" if graph.value_names else ""
        facts["Features"] = amount(graph.node_values.shape[1], "column") + names
    if graph.node_labels is not None:
        known = graph.node_labels[graph.node_labels >= 0]
        facts["Labels"] = f"{len(np.unique(known)):,} classes, on {amount(len(known), 'node')}"
    return facts


def _of_collection(graphs: list[Graph]) -> dict[str, str]:
    first = graphs[0]
    attributes = first.fields(["node_labels", "node_values", "edge_labels", "edge_values"])
    targets = np.array([graph.target for graph in graphs if graph.target is not None])
    if not len(targets):
        target = "none"
    elif targets.dtype.kind == "f":
        target = amount(targets.shape[1], "number")
    else:
        target = f"{len(np.unique(targets)):,} classes"
    return {
        "Graphs": f"{len(graphs):,}",
        "Nodes in a graph": _range([graph.num_nodes for graph in graphs]),
        "Edges in a graph": _range([len(graph.edges) for graph in graphs]),
        "Attributes": ", ".join(attributes).replace("_", " ") or "none",
        "Target": target,
    }


def _range(counts: Any) -> str:
    return f"{np.min(counts):,} to {np.max(counts):,}, with a mean of {np.mean(counts):,.1f}"
