"""Node and edge attributes and their coding as vectors."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from torch import Tensor
from torch.nn.functional import huber_loss

from ggae.data.chemistry import element_name, is_molecule
from ggae.data.graph import Graph
from ggae.errors import InputError

log = logging.getLogger(__name__)

Mode = Literal["none", "encode", "decode"]
Schema = Mapping[str, Mapping[str, list[Any]]]  # for "node" and "edge": classes, mean, std


def schema_of(graphs: Sequence[Graph]) -> Schema:
    """The classes and the scale of the attributes that all of `graphs` have."""
    schema: dict[str, dict[str, list[Any]]] = {}
    for kind in ("node", "edge"):
        found = schema[kind] = {"classes": [], "mean": [], "std": []}
        labels, values = ([getattr(g, f"{kind}_{w}") for g in graphs] for w in ("labels", "values"))
        if all(part is not None for part in labels):
            found["classes"] = np.unique(np.concatenate(labels)).tolist()
        if all(part is not None for part in values) and any(len(part) for part in values):
            if len({part.shape[1] for part in values}) > 1:
                raise InputError(f"The graphs differ in their number of {kind} values.")
            table = np.concatenate(values).astype(np.float64)
            found["mean"] = table.mean(0).tolist()
            found["std"] = np.where(table.std(0) > 0, table.std(0), 1).tolist()
    if not any(part["classes"] or part["mean"] for part in schema.values()):
        raise InputError("These graphs have no node or edge attributes. Use model.attributes=none.")
    return schema


class Coding:
    """A row is a one-hot label, all zero for a class not met in training, then standard values."""

    def __init__(self, kind: str, schema: Schema | None) -> None:
        found = (schema or {}).get(kind, {})
        self.kind, self.classes = kind, np.array(found.get("classes", []), np.int64)
        self.mean, self.std = (np.array(found.get(key, []), np.float32) for key in ("mean", "std"))
        self.width = len(self.classes) + len(self.mean)

    def select(self, graph: Graph) -> dict[str, np.ndarray]:
        """The fields of `graph` that this coding reads."""
        fields = {}
        for what, shape in (("labels", self.classes), ("values", self.mean)):
            value = getattr(graph, f"{self.kind}_{what}")
            if len(shape) and value is None and self.kind == "edge" and not len(graph.edges):
                value = self.fields(np.empty((0, self.width)))[f"edge_{what}"]
            if len(shape):
                if value is None or (what == "values" and value.shape[1] != len(shape)):
                    count = f"{len(shape)} " if what == "values" else ""
                    raise InputError(f"This model needs {count}{self.kind} {what} on each graph.")
                fields[f"{self.kind}_{what}"] = value
        return fields

    def warn_of_unseen(self, graphs: Sequence[Graph]) -> None:
        labels = [graph.fields([f"{self.kind}_labels"]).values() for graph in graphs]
        found = np.concatenate([self.classes, *(part for parts in labels for part in parts)])
        if len(self.classes) and len(unseen := np.setdiff1d(found, self.classes).tolist()):
            names = map(element_name if is_molecule(graphs[0]) else str, unseen)
            log.warning(
                "No training graph has the %s label %s. This model cannot tell it, or decode it.",
                *(self.kind, ", ".join(names)),
            )

    def rows(self, graph: Graph) -> np.ndarray:
        count = graph.num_nodes if self.kind == "node" else len(graph.edges)
        rows = np.empty((count, self.width), np.float32)
        if len(self.classes):
            labels = getattr(graph, f"{self.kind}_labels")
            rows[:, : len(self.classes)] = labels[:, None] == self.classes
        if len(self.mean):
            values = getattr(graph, f"{self.kind}_values")
            rows[:, len(self.classes) :] = (values - self.mean) / self.std
        return rows

    def fields(self, rows: np.ndarray) -> dict[str, Any]:
        """From logits and standard values back to a graph's fields."""
        fields, cut = {}, len(self.classes)
        if cut:
            fields[f"{self.kind}_labels"] = self.classes[rows[:, :cut].argmax(1)]
        if len(self.mean):
            fields[f"{self.kind}_values"] = (rows[:, cut:] * self.std + self.mean).astype(
                np.float32
            )
        return fields

    def loss(self, guess: Tensor, target: Tensor) -> Tensor:
        """For each row, cross-entropy on the label plus the mean Huber loss on the values."""
        guess, cut = guess.float(), len(self.classes)
        loss = -(guess[..., :cut].log_softmax(-1) * target[..., :cut]).sum(-1)
        if len(self.mean):
            loss = loss + huber_loss(guess[..., cut:], target[..., cut:], reduction="none").mean(-1)
        return loss
