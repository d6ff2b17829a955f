"""`task=decode`, `interpolate` and `sample`: those methods of `Run`, as GraphML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import igraph
import networkx as nx
import numpy as np
from pydantic import Field

from ggae.atomic import replacing
from ggae.data.column_names import Column
from ggae.data.graph import Graph, as_graphs
from ggae.data.vectors import read_vectors
from ggae.graphs.pictures import strip
from ggae.report.tables import Table, number
from ggae.runs.run import GraphCount
from ggae.tasks.request import Outcome, Request


def decode(request: Request, input: str) -> Outcome:
    request.run.require("graph")
    out = request.output("decoded", "")
    names, vectors = read_vectors(Path(input), request.run.model.settings["latent_dim"])
    return Outcome(_write(as_graphs(request.run.decode(vectors)), names, out))


def interpolate(
    request: Request,
    between: Annotated[list[int | str], Field(min_length=2, max_length=2)] | None,
    k: Annotated[int, Field(ge=2, le=64)],
    input: str | None,
    smiles_column: Column | None,
) -> Outcome:
    request.run.require("graph")
    out = request.output("interpolated", "")
    first, last = between or (None, None)
    found = as_graphs(request.run.interpolate(first, last, k, input, smiles_column=smiles_column))
    names = [f"t = {share:.2f}" for share in np.linspace(0, 1, k)]
    message = _write(found, names, out)
    strip(found, names).savefig(out / "interpolation.png", dpi=150)
    return Outcome(f"{message}, with interpolation.png")


def sample(
    request: Request,
    k: GraphCount,
    seed: Annotated[int, Field(ge=0, lt=2**32)],
) -> Outcome:
    request.run.require("graph")
    out, test = request.output("samples", ""), request.run.data.part("test")
    found = as_graphs(request.run.sample(k, seed))
    columns = [np.array([_statistics(graph) for graph in part]).T for part in (found, test)]
    rows = [
        [name, *(f"{number(values.mean())} ± {number(values.std())}" for values in both)]
        for name, *both in zip(("nodes", "mean degree", "clustering"), *columns, strict=True)
    ]
    table = Table("Mean ± standard deviation over graphs", ["", "samples", "test set"], rows)
    return Outcome(_write(found, [str(index) for index in range(k)], out), table)


def _statistics(graph: Graph) -> tuple[float, float, float]:
    clustering = igraph.Graph(
        graph.num_nodes, graph.edges.tolist()
    ).transitivity_avglocal_undirected("zero")
    return graph.num_nodes, 2 * len(graph.edges) / graph.num_nodes, clustering


def _write(graphs: Sequence[Graph], names: Sequence[str], folder: Path) -> str:
    for earlier in folder.glob(f"graph_{'[0-9]' * 6}.graphml"):
        earlier.unlink()
    for index, (graph, name) in enumerate(zip(graphs, names, strict=True)):
        network = graph.to_networkx()
        network.name = name
        with replacing(folder / f"graph_{index:06}.graphml") as scratch:
            nx.write_graphml(network, scratch)
    return f"Wrote {len(graphs):,} graphs to {folder}"
