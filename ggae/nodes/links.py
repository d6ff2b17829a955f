"""The likeliest missing edges of a graph, from and to the user's ids."""

from typing import Any

import numpy as np
import pandas as pd

from ggae.data.graph import Graph
from ggae.errors import InputError
from ggae.nodes.module import LinkModel
from ggae.nodes.named import named_nodes, named_pairs
from ggae.nodes.reasons import reasons

MAX_OVERALL_NODES = 250_000  # the search over all pairs takes quadratic time
MAX_ROWS = 10_000_000


def find_links(
    model: LinkModel, graph: Graph, k: int, nodes: Any, pairs: Any, kind: str | None, **options: Any
) -> pd.DataFrame:
    """Columns `source`, `target` and `score`. Everything is checked before the model runs.

    `kind` is that of `nodes`, and `options` say how to read a file of `pairs`.
    """
    if pairs is not None:
        found = named_pairs(graph, pairs, **options)
    elif nodes is not None:
        sources = named_nodes(graph, nodes, kind)
        _check_rows(len(sources) * min(k, graph.num_nodes))
    elif graph.num_nodes > MAX_OVERALL_NODES:
        raise InputError(f"Above {MAX_OVERALL_NODES:,} nodes, give task.nodes or task.pairs.")
    else:
        _check_rows(min(k, graph.num_nodes**2 // 2))
    with model.evaluating():
        scorer = model.inference(graph).scorer
        if nodes is not None:
            found = scorer.best_for(graph, sources, k)
        elif pairs is None:
            found = scorer.best_overall(graph, k).pairs
        scores = scorer.reported(scorer.pairs(found)).numpy()
    if graph.node_kinds is not None:  # the first kind is the source
        found = np.where(graph.node_kinds[found[:, :1]] == 0, found, found[:, ::-1])
    source, target = graph.id_array[found].T
    more = reasons(graph, found) if model.gives_reasons else {}
    return pd.DataFrame({"source": source, "target": target, "score": scores} | more)


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"That is {count:,} pairs, and the limit is {MAX_ROWS:,}. Lower k.")
