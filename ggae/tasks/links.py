"""`task=links`: the likeliest missing edges. Scores come in blocks, never as an N × N matrix."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from ggae.data.edge_list import read_pairs
from ggae.data.graph import Graph
from ggae.data.text_table import IDS, plain, read_table
from ggae.errors import InputError
from ggae.report.tables import Table, number
from ggae.spreadsheet import guarded, write_csv
from ggae.tasks.request import Outcome, Request

BLOCK = 2**22  # scores held at a time
MAX_OVERALL_NODES = 250_000  # the search over all pairs takes quadratic time
MAX_ROWS = 10_000_000


def links(
    request: Request,
    k: PositiveInt,
    nodes: str | int | list[str | int] | None,
    pairs: str | None,
    input: str | None,
    features: str | list[str] | None,
    header: bool | None,
) -> Outcome:
    request.require("node")
    if nodes is not None and pairs is not None:
        raise InputError("Give task.nodes or task.pairs, not both.")
    out = request.output("links.csv", ".csv")
    graph = request.graph(input, features, header)
    ids = graph.node_ids
    index = {guarded(name): i for i, name in enumerate(ids)} | {
        name: i for i, name in enumerate(ids)
    }
    if pairs is not None:
        ends = read_pairs(Path(pairs), header, known=index.keys())[0]
        found = _numbers(ends.ravel().tolist(), index).reshape(-1, 2)
    elif nodes is not None:
        sources = _numbers(list(dict.fromkeys(_listed(nodes, index))), index)
        _check_rows(len(sources) * min(k, len(ids)))
    elif len(ids) > MAX_OVERALL_NODES:
        raise InputError(f"Above {MAX_OVERALL_NODES:,} nodes, give task.nodes or task.pairs.")
    else:
        _check_rows(min(k, len(ids) ** 2 // 2))
    z = request.model.embed(graph)
    if pairs is None:
        found = best_overall(z, graph, k) if nodes is None else best_for(z, graph, sources, k)
    dots = torch.cat(
        [(z[p[:, 0]] * z[p[:, 1]]).sum(1) for p in torch.from_numpy(found).split(2**16)]
    )
    scores = request.model.logits(dots[None])[0].detach().numpy()
    rows = [(ids[a], ids[b], score) for (a, b), score in zip(found.tolist(), scores, strict=True)]
    columns = ["source", "target", "score"]
    write_csv(out, columns, rows)
    shown = [[a, b, number(float(score))] for a, b, score in rows[:10]]
    return Outcome(
        f"Wrote {len(rows):,} pairs to {out}", Table("The first pairs", columns, shown, 2)
    )


def best_for(z: Tensor, graph: Graph, sources: np.ndarray, k: int) -> np.ndarray:
    """For each source, its k best partners among the nodes that it is not joined to."""
    adjacency, found = graph.adjacency(), []
    for part in np.array_split(sources, min(len(sources) * len(z) // BLOCK + 1, len(sources))):
        scores = z[part] @ z.T
        scores[adjacency[part].nonzero()] = -torch.inf
        scores[np.arange(len(part)), part] = -torch.inf
        values, partners = scores.topk(min(k, len(z)))
        pairs = np.stack(np.broadcast_arrays(part[:, None], partners.numpy()), -1)
        found.append(pairs[values.isfinite().numpy()])
    return np.concatenate(found)


def best_overall(z: Tensor, graph: Graph, k: int) -> np.ndarray:
    """Long vectors go first, since no pair can score above the product of its lengths."""
    lengths, order = z.norm(dim=1).sort(descending=True)
    z, adjacency = z[order], graph.reordered(order.numpy()).adjacency()
    values, pairs = torch.empty(0), torch.empty(0, 2, dtype=torch.long)
    height = max(BLOCK // len(z), 1)
    for start in range(0, len(z), height):
        floor = float(values[-1]) if len(values) == k else -torch.inf
        end = int((lengths * lengths[start] * 1.0001 >= floor).sum())
        if end <= start:
            break
        scores = z[start : start + height] @ z[start:end].T
        scores[adjacency[start : start + height, start:end].nonzero()] = -torch.inf
        square = scores[:, :height]
        square.masked_fill_(torch.ones_like(square, dtype=torch.bool).tril(), -torch.inf)
        better = (scores > floor).nonzero()
        values, pairs = (
            torch.cat([values, scores[tuple(better.T)]]),
            torch.cat([pairs, better + start]),
        )
        values, kept = values.topk(min(k, len(values)))
        pairs = pairs[kept]
    return order[pairs].numpy()


def _listed(nodes: str | int | list[str | int], index: dict[str, int]) -> list[str]:
    if isinstance(nodes, str) and nodes not in index and Path(nodes).is_file():
        names = read_table(Path(nodes)).cells[0].tolist()
        names = names[1:] if names[0] not in index and plain(names[0]) in IDS else names
    else:
        names = [str(node) for node in (nodes if isinstance(nodes, list) else [nodes])]
    if not names:
        raise InputError("task.nodes names no node.")
    return names


def _numbers(names: Sequence[str], index: dict[str, int]) -> np.ndarray:
    if unknown := [name for name in names if name not in index]:
        raise InputError(f"{unknown[0]!r} is not a node of the graph.")
    return np.array([index[name] for name in names], np.int64)


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"That is {count:,} pairs, and the limit is {MAX_ROWS:,}. Lower task.k.")
