"""`ggae.Run`: a finished run, put to work.

What needs scikit-learn is imported where it is used, so that the other tasks start sooner.
"""

import logging
import os
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveInt

from ggae.data.chemistry import is_molecule, to_smiles, unseen_atoms, written_like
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

log = logging.getLogger(__name__)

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
            ids, z = np.array(graph_ids(graphs)), self._encode(graphs)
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

        Each of the two is a graph, an id, a SMILES or, unless ids are numbers, a row from 0.
        """
        self.require("graph")
        valid("k", k, GraphCount)
        needs_data = not all(hasattr(end, "edge_index") or hasattr(end, "adj") for end in (a, b))
        graphs = self._graphs(data, options) if needs_data else []
        ends = _chosen(graphs, a, 0), _chosen(graphs, b, -1)
        start, end = self._encode([self._like_own([graph])[0] for graph in ends])
        shares = torch.linspace(0, 1, k, device=start.device)[:, None]
        return self.decode(torch.lerp(start, end, shares), smiles)

    def sample(
        self,
        k: int = 100,
        seed: int = 0,
        towards: str | int | None = None,
        prior: bool | None = None,
        smiles: bool = True,
    ) -> list[Any]:
        """k new graphs, from the prior or from a density of the training vectors.

        With `towards`, they are distinct, not in the training set, and sought for a predicted
        target that is `"high"`, `"low"` or a class by its name; the best first.
        """
        from ggae.graphs import sampling

        self.require("graph")
        valid("k", k, GraphCount)
        valid("seed", seed, Annotated[int, Field(ge=0, lt=2**32)])
        model, is_variational = self.model, self.model.penalties[0].variational
        if prior and (towards is not None or not is_variational):
            raise InputError("prior=true needs a model with a divergence, and no towards.")
        if towards is not None:
            found = sampling.seek(model, self.data, str(towards), k, seed)
        elif prior or (prior is None and is_variational and model.samples_from_prior):
            found = sampling.sample(model, None, k, seed)
        else:
            found = sampling.sample(model, sampling.training_vectors(model, self.data), k, seed)
        return self._presented(found, smiles)

    def predict(self, data: Any = None, **options: Any) -> pd.DataFrame:
        """The probe's `prediction` for each graph, indexed by its id; for a class also its
        `probability`. `attrs["test_score"]` is the probe's R² or accuracy on the test graphs.

        The run's own graphs also get their `part`, since the probe was fitted to one of those.
        Molecules get their `smiles`, and under `unseen` any kinds of atom that training lacked.
        """
        from ggae.graphs.probe import Probe, class_names

        self.require("graph")
        graphs, probe = self._graphs(data, options), Probe.of(self.model, self.data)
        z, test = self.model.encode(graphs).cpu().numpy(), self.data.part("test")
        table = pd.DataFrame(probe.predict(z), pd.Index(graph_ids(graphs), name="id"))
        table.columns = (
            ["prediction"] if table.shape[1] == 1 else table.columns.map("prediction{}".format)
        )
        if not probe.is_numeric:
            words = class_names(self.data.graphs)
            table["prediction"] = [words.get(code, code) for code in table["prediction"]]
            table["probability"] = probe.probabilities(z).max(1)
        if self._is_molecular and all(map(is_molecule, graphs)):
            table["smiles"] = list(map(to_smiles, graphs))
            table["unseen"] = unseen_atoms(self.data.part("train"), graphs)
        if data is None:
            parts = {row: part for part, rows in self.data.split.items() for row in rows.tolist()}
            table["part"] = [parts.get(row) for row in range(len(table))]
        table.attrs["test_score"] = probe.score(self.model.encode(test).cpu().numpy(), test)
        return table

    @cached_property
    def _is_molecular(self) -> bool:
        return read_json(self.folder / "result.json")["data"].get("molecules", False)

    @property
    def has_smiles(self) -> bool:
        """Whether the run is on molecules, and its model decodes their atoms."""
        return self._is_molecular and bool(self.model.decoded_attributes())

    def _encode(self, graphs: list[Graph]) -> torch.Tensor:
        if caution := self.model.caution(samples := self.model.make_samples(graphs)):
            log.warning("%s", caution)
        return self.model.latents(samples)

    def _presented(self, graphs: list[Graph], smiles: bool) -> list[Any]:
        return [to_smiles(g) if smiles and self.has_smiles else g.to_data() for g in graphs]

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
        if self._is_molecular and isinstance(data, str) and not Path(data).expanduser().exists():
            data = [data] if from_smiles(data) else data
        return self._like_own(many_graphs(data, **given))

    def _like_own(self, graphs: list[Graph]) -> list[Graph]:
        return written_like(self.data.graphs, graphs) if self._is_molecular else graphs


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
    if name.isdecimal() and int(name) < len(graphs) and not any(map(str.isdecimal, ids)):
        return graphs[int(name)]
    if is_molecule(graphs[0]) and (molecule := from_smiles(name)):
        return molecule
    others = ", and no valid SMILES" if is_molecule(graphs[0]) else ""
    raise InputError(f"{key!r} is no graph's id{others}. The first are {', '.join(ids[:3])}.")
