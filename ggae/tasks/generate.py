"""`task=decode`, `interpolate` and `sample`: graphs from vectors, written as GraphML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import igraph
import networkx as nx
import numpy as np
import torch
from pydantic import Field

from ggae.atomic import replacing
from ggae.data.graph import Graph
from ggae.data.vectors import read_vectors
from ggae.errors import InputError
from ggae.geogae.pictures import strip
from ggae.report.tables import Table, number
from ggae.tasks.embed import graph_ids
from ggae.tasks.request import Outcome, Request

MAX_GRAPHS = 200_000


def decode(request: Request, input: str) -> Outcome:
    request.require("graph")
    out = request.output("decoded", "")
    names, vectors = read_vectors(Path(input), request.model.hparams["latent_dim"])
    if len(vectors) > MAX_GRAPHS:
        raise InputError(f"{input} has {len(vectors):,} vectors, and the limit is {MAX_GRAPHS:,}.")
    return Outcome(_write(request.model.graphs_from(vectors), names, out))


def interpolate(
    request: Request,
    between: Annotated[list[int | str], Field(min_length=2, max_length=2)] | None,
    k: Annotated[int, Field(ge=2, le=64)],
    input: str | None,
) -> Outcome:
    request.require("graph")
    out = request.output("interpolated", "")
    graphs = request.graphs(input)
    ends = [_chosen(graphs, key) for key in between] if between else [graphs[0], graphs[-1]]
    start, end = request.model.encode(ends)
    shares = torch.linspace(0, 1, k)
    found = request.model.graphs_from(torch.lerp(start, end, shares[:, None]))
    names = [f"t = {share:.2f}" for share in shares]
    message = _write(found, names, out)
    strip(found, names).savefig(out / "interpolation.png", dpi=150)
    return Outcome(f"{message}, with interpolation.png")


def sample(
    request: Request,
    k: Annotated[int, Field(ge=1, le=MAX_GRAPHS)],
    seed: Annotated[int, Field(ge=0, lt=2**32)],
) -> Outcome:
    request.require("graph")
    if not request.model.penalties[0].variational:
        raise InputError("Sampling needs a variational model. Train one with divergence=kl.")
    out, test = request.output("samples", ""), request.data.part("test")
    width = request.model.hparams["latent_dim"]
    z = torch.randn(k, width, generator=torch.Generator().manual_seed(seed))
    found = request.model.graphs_from(z)
    columns = [np.array([_statistics(graph) for graph in part]).T for part in (found, test)]
    rows = [
        [name, *(f"{number(values.mean())} ± {number(values.std())}" for values in both)]
        for name, *both in zip(("nodes", "mean degree", "clustering"), *columns, strict=True)
    ]
    table = Table("Mean ± standard deviation over graphs", ["", "samples", "test set"], rows)
    return Outcome(_write(found, [str(index) for index in range(k)], out), table)


def _chosen(graphs: Sequence[Graph], key: int | str) -> Graph:
    ids = graph_ids(graphs)
    if str(key) not in ids:
        raise InputError(f"{key!r} is no graph's id. The first are {', '.join(ids[:3])}.")
    return graphs[ids.index(str(key))]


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
