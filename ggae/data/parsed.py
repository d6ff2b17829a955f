"""A graph as its file has it, before loops, repeats and directions go."""

import itertools
import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ggae.data.graph import code_pairs, pair_codes
from ggae.data.limits import check_counts
from ggae.data.phrases import amount, listed
from ggae.data.threads import threaded_map

log = logging.getLogger(__name__)

_reported: ContextVar[list[str]] = ContextVar("reported")


@dataclass(frozen=True)
class Parsed:
    ids: np.ndarray  # (N,) text
    pairs: np.ndarray  # (rows, 2) node numbers
    layout: str  # how the file was understood, in words
    notes: tuple[str, ...] = ()  # what was skipped
    nodes: dict[str, Any] = field(default_factory=dict)  # attributes by name, a value a node
    edges: dict[str, Any] = field(default_factory=dict)  # and a value for each of `pairs`
    times: np.ndarray | None = None  # (rows,)
    kinds: np.ndarray | None = None  # (N,) int8, with all 0s before all 1s
    kind_names: tuple[str, str] | None = None


class GraphBuilder:
    """Collects nodes and edges one at a time. Nodes are numbered as they are first named."""

    def __init__(self, source: object) -> None:
        self._source = source
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._ends = array("i")
        self._node_values: dict[str, dict[int, Any]] = defaultdict(dict)
        self._edge_values: dict[str, dict[int, Any]] = defaultdict(dict)

    def add_node(self, name: str, values: Mapping[str, Any]) -> None:
        number = self._numbers[name]
        check_counts(self._source, nodes=number)
        for key, value in values.items():
            self._node_values[key][number] = value

    def add_edge(self, source: str, target: str, values: Mapping[str, Any]) -> None:
        number = len(self._ends) // 2
        check_counts(self._source, len(self._numbers), number)
        self._ends.extend((self._numbers[source], self._numbers[target]))
        for key, value in values.items():
            self._edge_values[key][number] = value

    def finish(self, layout: str, notes: Sequence[str] = ()) -> Parsed:
        ids, pairs = np.array(list(self._numbers), str), np.array(self._ends).reshape(-1, 2)
        nodes, edges = (
            {key: [values.get(k) for k in range(count)] for key, values in found.items()}
            for found, count in ((self._node_values, len(ids)), (self._edge_values, len(pairs)))
        )
        return Parsed(ids, pairs, layout, tuple(notes), nodes, edges)


def two_kinds(
    firsts: np.ndarray, seconds: np.ndarray, pairs: np.ndarray, names: tuple[str, str], **rest: Any
) -> Parsed:
    """From the ids of each kind, and pairs of a number in `firsts` and a number in `seconds`."""
    kinds = np.repeat(np.array([0, 1], np.int8), [len(firsts), len(seconds)])
    pairs = pairs + np.array([0, len(firsts)], pairs.dtype)
    return Parsed(np.concatenate([firsts, seconds]), pairs, kinds=kinds, kind_names=names, **rest)


def simple_edges(pairs: np.ndarray, num_nodes: int) -> tuple[np.ndarray, list[str]]:
    """The edges as `Graph` holds them, and what was dropped, from one sort."""
    arcs = pair_codes(pairs, num_nodes)
    arcs <<= 1
    arcs += pairs[:, 0] > pairs[:, 1]  # the direction, in the last bit
    arcs = arcs[pairs[:, 0] != pairs[:, 1]]
    list(threaded_map(np.ndarray.sort, np.array_split(arcs, 2)))
    arcs.sort(kind="stable")  # which only merges the halves
    distinct = _without_repeats(arcs)
    edges = _without_repeats(distinct >> 1)
    counts = {
        "self-loop": len(pairs) - len(arcs),
        "repeated edge": len(arcs) - len(distinct),
        "reverse direction": len(distinct) - len(edges),
    }
    dropped = [amount(count, what) for what, count in counts.items() if count]
    return code_pairs(edges, num_nodes), [f"dropped {listed(dropped)}"] if dropped else []


def report(source: object, summary: str, notes: Sequence[str]) -> None:
    """One line on how a file was read. It is a warning if anything was dropped or assumed."""
    name = source.name if isinstance(source, Path) else source
    line = f"{name}: {'; '.join([summary, *notes])}."
    log.log(logging.WARNING if notes else logging.INFO, "%s", line)
    _reported.get([]).append(line)


@contextmanager
def keeping_reports() -> Iterator[list[str]]:
    """Yield a list that gets each line of `report` within the block."""
    token = _reported.set([])
    try:
        yield _reported.get()
    finally:
        _reported.reset(token)


def _without_repeats(ordered: np.ndarray) -> np.ndarray:
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]
