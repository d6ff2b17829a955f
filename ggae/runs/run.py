"""`ggae.Run`: a finished run, put to work."""

import os
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveInt

from ggae.data.coding import Code
from ggae.data.files import composed
from ggae.data.graph import Graph, as_graph
from ggae.errors import InputError
from ggae.nodes.links import find_links
from ggae.runs.folder import read_json
from ggae.runs.inputs import is_table_or_file, many_graphs, one_graph, refuse_options
from ggae.runs.restore import check_is_run, load, load_data
from ggae.runs.settings import valid

MAX_GRAPHS = 200_000  # decoded in one call

GraphCount = Annotated[int, Field(ge=1, le=MAX_GRAPHS)]
_LEVELS = {"node": "a node-level model", "graph": "a graph-level model"}


class Run:
    """A run's folder. `trust` names the modules outside ggae that opening it may import.

    A method with an argument `data` works on the run's own data unless given other: a path, a
    DataFrame or graphs. Its further keywords are those of `read_graph` or `read_graphs`.
    """

    def __init__(self, folder: str | os.PathLike[str], trust: Collection[str] = ()) -> None:
        self.folder, self._trust = Path(folder).expanduser(), trust
        check_is_run(self.folder)
        self.model = load(self.folder, trust=trust)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def metrics(self) -> dict[str, float]:
        """As in `result.json`."""
        return read_json(self.folder / "result.json")["metrics"]

    def score(self) -> dict[str, float]:
        """The metrics, computed again from the checkpoints."""
        return {
            f"{checkpoint}/{name}": value
            for checkpoint in self.model.scored
            for name, value in load(self.folder, checkpoint, self._trust).score(self.data).items()
        }

    def embed(self, data: Any = None, **options: Any) -> pd.DataFrame:
        """A row for each node or each graph, indexed by its id, with columns z0, z1, ….

        The nodes of a bipartite graph have a column `kind` before those.
        """
        kinds = None
        if self.level == "node":
            graph = self._graph(data, options)
            ids, z = graph.id_array, self.model.embed(graph)
            kinds = graph.kind_names and np.array(graph.kind_names)[graph.node_kinds]
        else:
            graphs = self._graphs(data, options)
            ids, z = np.array(graph_ids(graphs)), self.model.encode(graphs)
        columns = [f"z{k}" for k in range(z.shape[1])]
        table = pd.DataFrame(z.cpu().numpy(), pd.Index(ids, name="id"), columns)
        if kinds is not None:
            table.insert(0, "kind", kinds)
        return table

    def links(
        self,
        k: int = 20,
        nodes: Any = None,
        pairs: Any = None,
        data: Any = None,
        kind: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """The k likeliest missing edges, overall or for each of `nodes`; or the scores of `pairs`.

        `nodes` is a list of ids or a file of them; `pairs` a list of pairs, a DataFrame or a file.
        In a bipartite graph, `nodes` are of the first kind, or of `kind`.
        """
        self.require("node")
        valid("k", k, PositiveInt)
        if nodes is not None and pairs is not None:
            raise InputError("Give nodes or pairs, not both.")
        if kind is not None and nodes is None:
            raise InputError("kind is the kind of the given nodes, and there are none.")
        of_pairs = {"header": options.get("header")}
        if data is None and pairs is not None:
            of_pairs = {key: options.pop(key, None) for key in ("header", "columns")}
        graph = self._graph(data, options)
        return find_links(self.model, graph, k, nodes, pairs, kind, **of_pairs)

    def decode(self, z: Any) -> list[Any]:
        """A PyG graph for each row of an array, a tensor or a DataFrame such as `embed` gives."""
        self.require("graph")
        if len(z) > MAX_GRAPHS:
            raise InputError(f"That is {len(z):,} vectors, and the limit is {MAX_GRAPHS:,}.")
        return self.model.decode(z if isinstance(z, torch.Tensor) else np.array(z, np.float32))

    def interpolate(
        self, a: Any = None, b: Any = None, k: int = 8, data: Any = None, **options: Any
    ) -> list[Any]:
        """k graphs on the line between two, each a graph or an id; by default the outer two."""
        self.require("graph")
        valid("k", k, GraphCount)
        needs_data = not all(hasattr(end, "edge_index") or hasattr(end, "adj") for end in (a, b))
        graphs = self._graphs(data, options) if needs_data else []
        start, end = self.model.encode([_chosen(graphs, a, 0), _chosen(graphs, b, -1)])
        return self.decode(torch.lerp(start, end, torch.linspace(0, 1, k)[:, None]))

    def sample(self, k: int = 100, seed: int = 0) -> list[Any]:
        """k new graphs from the prior."""
        self.require("graph")
        if not self.model.penalties[0].variational:
            raise InputError("Sampling needs a variational model. Train one with divergence=kl.")
        generator = torch.Generator().manual_seed(valid("seed", seed, NonNegativeInt))
        width = self.model.settings["latent_dim"]
        return self.decode(torch.randn(valid("k", k, GraphCount), width, generator=generator))

    @property
    def level(self) -> str:
        return self.model.data_module.level

    def require(self, level: str) -> None:
        if self.level != level:
            raise InputError(f"This needs a run of {_LEVELS[level]}, and {self.folder} is none.")

    @cached_property
    def data(self) -> Any:
        """The data module, with the run's graphs and split."""
        return load_data(self.folder, self.model)

    def _graph(self, data: Any, options: dict[str, Any]) -> Graph:
        """The user's graph, or else the run's whole graph, held-out edges included."""
        if data is None:
            refuse_options(options)
            return self.data.graph
        if not is_table_or_file(data):
            return one_graph(data, **options)
        given = {key: value for key, value in options.items() if value is not None}
        if misplaced := given.keys() & {"target", "smiles_column"}:
            raise InputError(f"{min(misplaced)} belongs to a collection, not to one graph.")
        settings = self._reading() | given
        graph = one_graph(data, **settings)
        if graph.kind_names and graph.kind_names[::-1] == self.data.graph.kind_names:
            graph = one_graph(data, **settings | {"columns": list(graph.kind_names[::-1])})
        return graph

    def _reading(self) -> dict[str, Any]:
        """What a new graph shares with the run's own: its kinds of node, and its coding."""
        dataset = read_json(self.folder / "result.json")["config"]["dataset"]
        if "path" not in dataset:
            return {}
        graph, names = self.data.graph, self.model.hparams.get("feature_names")
        coding = graph.coding
        if coding is None and graph.node_values is not None and names:  # format 1 has only numbers
            coding = [Code(name) for name in names]
        bipartite = graph.node_kinds is not None or dataset.get("bipartite")
        return {"bipartite": bipartite, "coding": coding}

    def _graphs(self, data: Any, options: dict[str, Any]) -> list[Graph]:
        if data is None:
            refuse_options(options)
            return self.data.graphs
        given = {key: value for key, value in options.items() if value is not None}
        if misplaced := given.keys() - {"target", "smiles_column"}:
            raise InputError(f"{min(misplaced)} belongs to one graph, not to a collection.")
        return many_graphs(data, **given)


def graph_ids(graphs: Iterable[Graph]) -> list[str]:
    return [graph.name or str(index) for index, graph in enumerate(graphs)]


def _chosen(graphs: list[Graph], key: Any, default: int) -> Graph:
    if key is None:
        return graphs[default]
    if not isinstance(key, str | int | np.integer):
        return as_graph(key)
    ids = graph_ids(graphs)
    name = str(key) if str(key) in ids else composed(str(key))
    if name not in ids:
        raise InputError(f"{key!r} is no graph's id. The first are {', '.join(ids[:3])}.")
    return graphs[ids.index(name)]
