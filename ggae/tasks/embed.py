"""`task=embed`: a vector for each node or for each graph, with its id."""

from collections.abc import Sequence

import numpy as np

from ggae.atomic import replacing
from ggae.data.graph import Graph
from ggae.spreadsheet import write_csv
from ggae.tasks.request import Outcome, Request


def graph_ids(graphs: Sequence[Graph]) -> list[str]:
    return [graph.name or str(index) for index, graph in enumerate(graphs)]


def embed(
    request: Request, input: str | None, features: str | list[str] | None, header: bool | None
) -> Outcome:
    level = request.level
    out = request.output("embeddings.csv", ".csv", ".npy")
    ids_file = out.with_suffix(".ids.csv") if out.suffix.lower() == ".npy" else None
    if ids_file:
        request.check_free(ids_file)
    if level == "node":
        graph = request.graph(input, features, header)
        ids, vectors = graph.node_ids, request.model.embed(graph).numpy()
    else:
        graphs = request.graphs(input)
        ids = graph_ids(graphs)
        vectors = request.model.encode(graphs).numpy()
    if ids_file:
        with replacing(out) as scratch, scratch.open("wb") as file:
            np.save(file, vectors)
        write_csv(ids_file, ["id"], ([name] for name in ids))
    else:
        columns = ["id", *(f"z{k}" for k in range(vectors.shape[1]))]
        write_csv(out, columns, ([name, *row] for name, row in zip(ids, vectors, strict=True)))
    return Outcome(
        f"Wrote {len(ids):,} vectors to {out}" + (f", ids to {ids_file}" if ids_file else "")
    )
