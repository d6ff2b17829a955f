"""`ggae.Run`: a finished run, put to work.

What needs scikit-learn is imported where it is used, so that the other tasks start sooner.
"""

import os
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveInt

from ggae.data.chemistry import is_molecule, to_smiles
from ggae.data.coding import Code
from ggae.data.files import composed
from ggae.data.graph import Graph, as_graph
from ggae.data.molecules import from_smiles
from ggae.errors import InputError
from ggae.nodes.links import find_links
from ggae.runs.folder import read_json
from ggae.runs.inputs import is_table_or_file, many_graphs, one_graph, refuse_options
from ggae.runs.restore import check_is_run, load, load_data
from ggae.runs.settings import valid

if TYPE_CHECKING:
    from ggae.graphs.probe import Probe

MAX_GRAPHS = 200_000  # decoded in one call

GraphCount = Annotated[int, Field(ge=1, le=MAX_GRAPHS)]
_LEVELS = {"node": "a node-level model", "graph": "a graph-level model"}


class Run:
    """A run's folder. `trust` names the modules outside ggae that opening it may import.

    The model works on `device`, and every answer comes back on the CPU.

    A method with an argument `data` works on the run's own data unless given other: a path, a
    DataFrame or graphs. Its further keywords are those of `read_graph` or `read_graphs`.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        trust: Collection[str] = (),
        device: str | torch.device = "cpu",
    ) -> None:
        self.folder, self._trust = Path(folder).expanduser(), trust
        self.device = usable_device(device)
        check_is_run(self.folder)
        self.model = self._load("best")

    def _load(self, checkpoint: str) -> Any:
        return load(self.folder, checkpoint, self._trust).to(self.device)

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
            for name, value in self._load(checkpoint).score(self.data).items()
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

    def decode(self, z: Any, smiles: bool = True) -> list[Any]:
        """A PyG graph for each row of an array, a tensor or a DataFrame such as `embed` gives.

        Molecules come as SMILES, and as None where not valid, unless `smiles` is false.
        """
        self.require("graph")
        if len(z) > MAX_GRAPHS:
            raise InputError(f"That is {len(z):,} vectors, and the limit is {MAX_GRAPHS:,}.")
        z = z if isinstance(z, torch.Tensor) else np.array(z, np.float32)
        return self._presented(self.model.graphs_from(z), smiles)

    def interpolate(
        self,
        a: Any = None,
        b: Any = None,
        k: int = 8,
        data: Any = None,
        smiles: bool = True,
        **options: Any,
    ) -> list[Any]:
        """k graphs on the line between two; by default the first and the last.

        Each of the two is a graph, an id, a row of `embed` counted from 0, or a SMILES.
        """
        self.require("graph")
        valid("k", k, GraphCount)
        needs_data = not all(hasattr(end, "edge_index") or hasattr(end, "adj") for end in (a, b))
        graphs = self._graphs(data, options) if needs_data else []
        start, end = self.model.encode([_chosen(graphs, a, 0), _chosen(graphs, b, -1)])
        shares = torch.linspace(0, 1, k, device=start.device)[:, None]
        return self.decode(torch.lerp(start, end, shares), smiles)

    def sample(
        self,
        k: int = 100,
        seed: int = 0,
        towards: Literal["high", "low"] | None = None,
        prior: bool | None = None,
        smiles: bool = True,
    ) -> list[Any]:
        """k new graphs, from the prior or from a density of the training vectors.

        With `towards`, they are distinct, not in the training set, and sought for an extreme
        predicted target, the most extreme first.
        """
        from ggae.graphs import sampling

        self.require("graph")
        valid("k", k, GraphCount)
        valid("seed", seed, Annotated[int, Field(ge=0, lt=2**32)])
        model, is_variational = self.model, self.model.penalties[0].variational
        if prior and (towards or not is_variational):
            raise InputError("prior=true needs a model with a divergence, and no towards.")
        if valid("towards", towards, Literal["high", "low"] | None) and towards:
            train = self.data.part("train")
            key = sampling.naming(model, train)
            vectors, known = self._vectors("train"), set(map(key, train))
            found = sampling.seek(model, vectors, self._probe, towards, key, known, k, seed)
        elif prior or (prior is None and is_variational and model.samples_from_prior):
            found = sampling.sample(model, None, k, seed)
        else:
            found = sampling.sample(model, self._vectors("train"), k, seed)
        return self._presented(found, smiles)

    def predict(self, data: Any = None, **options: Any) -> pd.DataFrame:
        """The probe's `prediction` for each graph, indexed by its id; for a class also its
        `probability`. `attrs["test_score"]` is the probe's R² or accuracy on the test graphs."""
        self.require("graph")
        graphs, probe = self._graphs(data, options), self._probe
        z = self.model.encode(graphs).cpu().numpy()
        table = pd.DataFrame(probe.predict(z), pd.Index(graph_ids(graphs), name="id"))
        table.columns = (
            ["prediction"] if table.shape[1] == 1 else table.columns.map("prediction{}".format)
        )
        if not probe.is_numeric:
            words = {g.target[0]: g.class_name for g in self.data.graphs if g.class_name}
            table["prediction"] = [words.get(code, code) for code in table["prediction"]]
            table["probability"] = probe.probabilities(z).max(1)
        table.attrs["test_score"] = probe.score(self._vectors("test"), self.data.part("test"))
        return table

    @cached_property
    def has_smiles(self) -> bool:
        """Whether the run is on molecules, and its model decodes their atoms."""
        is_molecular = read_json(self.folder / "result.json")["data"].get("molecules", False)
        return is_molecular and bool(self.model.decoded_attributes())

    def _presented(self, graphs: list[Graph], smiles: bool) -> list[Any]:
        return [to_smiles(g) if smiles and self.has_smiles else g.to_data() for g in graphs]

    def _vectors(self, part: str) -> np.ndarray:
        """Of as many of a part's graphs as the probe and the density read."""
        from ggae.graphs.sampling import MAX_VECTORS

        def encode() -> np.ndarray:
            graphs = self.data.part(part)[: MAX_VECTORS if part == "train" else None]
            return self.model.encode(graphs).cpu().numpy()

        return self.data.memo((Run, part), encode)

    @cached_property
    def _probe(self) -> "Probe":
        from ggae.graphs.probe import Probe

        train, val = ((self._vectors(part), self.data.part(part)) for part in ("train", "val"))
        if (probe := Probe.fit((train[0], train[1][: len(train[0])]), val)) is None:
            raise InputError(
                "This needs a run whose graphs have a target that varies, such as dataset.target."
            )
        return probe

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


def usable_device(name: str | torch.device) -> torch.device:
    try:
        device = torch.device(name)
        (torch.ones(1, device=device) + 1).item()
    except Exception as error:  # each backend has its own, AssertionError among them
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].removesuffix(".")
        raise InputError(f"PyTorch cannot use device={name}: {cause}. Try device=cpu.") from error
    return device


def graph_ids(graphs: Iterable[Graph]) -> list[str]:
    return [graph.name or str(index) for index, graph in enumerate(graphs)]


def _chosen(graphs: list[Graph], key: Any, default: int) -> Graph:
    if key is None:
        return graphs[default]
    if not isinstance(key, str | int | np.integer):
        return as_graph(key)
    ids = graph_ids(graphs)
    name = str(key) if str(key) in ids else composed(str(key))
    if name in ids:
        return graphs[ids.index(name)]
    if is_molecule(graphs[0]):
        if name.isdecimal() and int(name) < len(graphs):
            return graphs[int(name)]
        if molecule := from_smiles(name):
            return molecule
    others = ", and no row or SMILES" if is_molecule(graphs[0]) else ""
    raise InputError(f"{key!r} is no graph's id{others}. The first are {', '.join(ids[:3])}.")
