"""The discrete attributes of graphs, and isomorphism that respects them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ggae.data.graph import ATOM_FIELDS, Graph
from ggae.errors import InputError
from ggae.graphs.canonical import canonical_order

LABEL_FIELDS = ("node_labels", *ATOM_FIELDS, "edge_labels")


def shared_labels(graphs: Sequence[Graph]) -> list[str]:
    """The fields that all of `graphs` have. One without edges has all edge labels."""
    return [
        name
        for name in LABEL_FIELDS
        if any(getattr(graph, name) is not None for graph in graphs)
        and all(_field(graph, name) is not None for graph in graphs)
    ]


def with_labels(graphs: Sequence[Graph], names: Collection[str]) -> list[Graph]:
    """With these fields and no other."""
    found = []
    for graph in graphs:
        fields: dict[str, Any] = {name: _field(graph, name) for name in names}
        if lacking := [name for name, value in fields.items() if value is None]:
            raise InputError(f"This model needs {lacking[0].replace('_', ' ')} on each graph.")
        found.append(Graph(graph.num_nodes, graph.edges, **fields))
    return found


def _field(graph: Graph, name: str) -> np.ndarray | None:
    is_empty = name == "edge_labels" and not len(graph.edges)
    return np.empty(0, np.int64) if is_empty else getattr(graph, name)


def canonical_form(graph: Graph) -> tuple[Any, ...]:
    """Equal for two graphs exactly when they are isomorphic, with all the attributes they have."""
    return _form(graph.reordered(canonical_order(graph)))


def is_isomorphic(truth: Graph, guess: Graph) -> bool:
    """With the labels that `guess` has."""
    if _degrees(truth) != _degrees(guess):
        return False
    first, second = with_labels([truth, guess], shared_labels([guess, truth]))
    return _form(first) == _form(second) or canonical_form(first) == canonical_form(second)


def is_novel(graphs: Sequence[Graph], known: Sequence[Graph]) -> np.ndarray:
    """Whether each graph's topology has no isomorphic copy among `known`."""
    degrees = set(map(_degrees, graphs))
    forms: dict[tuple[Any, ...], tuple[Any, ...]] = {}  # in a model's order, most graphs repeat

    def form(graph: Graph) -> tuple[Any, ...]:
        if (key := _form(topology := graph.topology())) not in forms:
            forms[key] = canonical_form(topology)
        return forms[key]

    seen = {form(graph) for graph in known if _degrees(graph) in degrees}
    return np.array([form(graph) not in seen for graph in graphs])


def _form(graph: Graph) -> tuple[Any, ...]:
    arrays = [graph.edges, *graph.fields(LABEL_FIELDS).values()]
    return graph.num_nodes, *(array.astype(np.int64).tobytes() for array in arrays)


def _degrees(graph: Graph) -> bytes:
    return np.sort(graph.degrees()).tobytes()
