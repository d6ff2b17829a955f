"""The simple undirected graph that all code works on, and its PyG and NetworkX forms."""

from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse
import torch

from ggae.data.coding import Code, feature_names
from ggae.errors import InputError

# The arrays with a row for each node or edge, by our names and by PyG's.
NODE_FIELDS = {"node_values": "x", "node_labels": "node_label", "node_kinds": "node_kind"}
ATOM_FIELDS = {"node_charges": "charge", "node_hydrogens": "num_hs"}  # of molecules
NODE_FIELDS |= ATOM_FIELDS
EDGE_FIELDS = {"edge_values": "edge_attr", "edge_labels": "edge_label", "edge_times": "edge_time"}
_DTYPES = {"values": np.float32, "labels": np.int64, "kinds": np.int8, "times": np.float64}
_DTYPES |= {"charges": np.int8, "hydrogens": np.int8}


@dataclass(frozen=True, slots=True, eq=False)
class Graph:
    """Plain arrays, because a collection may hold 100,000 of these."""

    num_nodes: int
    edges: np.ndarray  # (E, 2) int32, sorted, each pair once with the smaller node first
    node_values: np.ndarray | None = None  # (N, k) float32
    node_labels: np.ndarray | None = None  # (N,) int64
    edge_values: np.ndarray | None = None  # (E, k) float32
    edge_labels: np.ndarray | None = None  # (E,) int64
    target: np.ndarray | None = None  # (k,): an integer class, or floats
    ids: np.ndarray | None = None  # (N,) the user's names for the nodes
    name: str | None = None
    value_names: list[str] | None = None  # of the columns of `node_values`
    # A bipartite graph is read with its first kind numbered first, so each edge is (0, 1).
    node_kinds: np.ndarray | None = None  # (N,) int8, 0 or 1
    kind_names: tuple[str, str] | None = None
    edge_times: np.ndarray | None = None  # (E,) float64, the earliest of a repeated edge
    coding: list[Code] | None = None  # how a node table became `node_values`
    label_names: list[str] | None = None  # what a file called each class of `node_labels`
    read_as: list[str] | None = None  # how its files were understood; a collection shares one list
    node_charges: np.ndarray | None = None  # (N,) int8, an atom's formal charge
    node_hydrogens: np.ndarray | None = None  # (N,) int8, those of its hydrogens that are no nodes
    class_name: str | None = None  # the user's word for a `target` that is a class

    @property
    def node_ids(self) -> list[str]:
        return [str(i) for i in (range(self.num_nodes) if self.ids is None else self.ids)]

    @property
    def id_array(self) -> np.ndarray:
        """(N,) text, or whole numbers where the user's graph had those or no ids."""
        return np.arange(self.num_nodes) if self.ids is None else self.ids

    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=self.num_nodes)

    def adjacency(self) -> scipy.sparse.csr_array:
        rows, columns = np.concatenate([self.edges, self.edges[:, ::-1]]).T
        ones = np.ones(len(rows), np.float32)
        return scipy.sparse.csr_array((ones, (rows, columns)), shape=(self.num_nodes,) * 2)

    def topology(self) -> "Graph":
        return Graph(self.num_nodes, self.edges)

    def fields(self, names: Any) -> dict[str, np.ndarray]:
        """Those of the named arrays that the graph has."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def reordered(self, order: np.ndarray) -> "Graph":
        """The same graph with node `order[i]` as node i."""
        position = np.empty(self.num_nodes, np.int64)
        position[order] = np.arange(self.num_nodes)
        nodes: Any = {k: v[order] for k, v in self.fields([*NODE_FIELDS, "ids"]).items()}
        return with_edges(replace(self, **nodes), position[self.edges])

    def to_data(self) -> Any:
        """As a PyG `Data` with both directions of each edge."""
        from torch_geometric.data import Data  # seconds to import, and training does without it

        both = np.concatenate([self.edges, self.edges[:, ::-1]])
        order = np.argsort(both[:, 0].astype(np.int64) * self.num_nodes + both[:, 1])
        edge_index = np.ascontiguousarray(both.take(order, axis=0).T, np.int64)
        data = Data(edge_index=torch.from_numpy(edge_index), num_nodes=self.num_nodes)
        for name, value in self.fields(NODE_FIELDS).items():
            data[NODE_FIELDS[name]] = torch.tensor(value)
        for name, value in self.fields(EDGE_FIELDS).items():
            data[EDGE_FIELDS[name]] = torch.tensor(np.concatenate([value, value])[order])
        if self.target is not None:
            data.y = torch.tensor(self.target if len(self.target) == 1 else self.target[None])
        data.node_ids, data.name = self.node_ids, self.name
        data.kind_names, data.feature_coding = self.kind_names, self.coding
        return data

    def to_networkx(self) -> nx.Graph:
        """With labels as `node_label` and `edge_label`, values as `x0`, … and `edge_attr0`, …."""
        graph = nx.Graph()
        nodes = _attribute_rows(self, NODE_FIELDS, self.num_nodes)
        edges = _attribute_rows(self, EDGE_FIELDS, len(self.edges))
        graph.add_nodes_from(enumerate(nodes))
        graph.add_edges_from((*e, row) for e, row in zip(self.edges.tolist(), edges, strict=True))
        return graph


def pair_codes(pairs: np.ndarray, num_nodes: int) -> np.ndarray:
    """One integer for each unordered pair."""
    a, b = pairs[:, 0], pairs[:, 1]
    return np.minimum(a, b).astype(np.int64) * num_nodes + np.maximum(a, b)


def code_pairs(codes: np.ndarray, num_nodes: int) -> np.ndarray:
    pairs = np.empty((len(codes), 2), np.int32)
    np.divmod(codes, num_nodes, pairs[:, 0], pairs[:, 1], casting="unsafe")
    return pairs


def with_edges(graph: Graph, pairs: np.ndarray) -> Graph:
    """`graph` with `pairs` made simple. Its edge attributes have one row for each of `pairs`."""
    proper = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    if graph.edge_times is not None:  # of a repeated edge, the first row is kept
        proper = proper[np.argsort(graph.edge_times[proper], kind="stable")]
    codes, first = np.unique(pair_codes(pairs, graph.num_nodes)[proper], return_index=True)
    kept: Any = {name: value[proper[first]] for name, value in graph.fields(EDGE_FIELDS).items()}
    return replace(graph, edges=code_pairs(codes, graph.num_nodes), **kept)


def simple_graph(num_nodes: int, pairs: Any, **fields: Any) -> Graph:
    """A graph from any (E, 2) pairs, without their loops, repeats and directions."""
    pairs = np.asarray(pairs, np.int64).reshape(-1, 2)
    if num_nodes < 1:
        raise InputError("A graph needs at least one node.")
    if len(pairs) and not 0 <= pairs.min() <= pairs.max() < num_nodes:
        raise InputError(f"An edge names a node outside 0 to {num_nodes - 1}.")
    is_bonded = fields.get("edge_labels") is not None or not len(pairs)
    if not is_bonded or any(fields.get(name) is None for name in ("node_labels", *ATOM_FIELDS)):
        fields = {k: v for k, v in fields.items() if k not in ATOM_FIELDS}  # it is no molecule
    for name in fields.keys() & {*NODE_FIELDS, *EDGE_FIELDS}:
        if fields[name] is not None:
            fields[name] = _attribute(name, fields[name], num_nodes, len(pairs))
    if (kinds := fields.get("node_kinds")) is not None:
        if not np.isin(kinds, (0, 1)).all() or (kinds[pairs[:, 0]] == kinds[pairs[:, 1]]).any():
            raise InputError("node_kind must be 0 or 1, and each edge must join the two kinds.")
        fields["kind_names"] = tuple(fields.get("kind_names") or ("source", "target"))
    return with_edges(Graph(num_nodes, pairs, **fields), pairs)


def as_graphs(graphs: Any) -> list[Graph]:
    """From one graph, a PyG `Batch` or data set, or any sequence of graphs."""
    if hasattr(graphs, "to_data_list"):
        graphs = graphs.to_data_list()
    is_one = isinstance(graphs, Graph | nx.Graph | str) or hasattr(graphs, "node_stores")
    is_many = not is_one and (hasattr(graphs, "__iter__") or hasattr(graphs, "__getitem__"))
    found = [as_graph(graph) for graph in (graphs if is_many else [graphs])]
    # A graph without edges cannot show which attributes its collection's edges have.
    usual = next((graph.fields(EDGE_FIELDS) for graph in found if len(graph.edges)), {})
    none: Any = {name: value[:0] for name, value in usual.items()}
    return [
        g if len(g.edges) or g.fields(none).keys() == none.keys() else replace(g, **none)
        for g in found
    ]


def as_graph(graph: Any) -> Graph:
    """From a PyG `Data` or a NetworkX graph."""
    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, nx.Graph):
        return _from_networkx(graph)
    if not hasattr(graph, "edge_index"):
        raise InputError(f"Expected a PyG Data or a NetworkX graph, not {type(graph).__name__}.")
    fields: dict[str, Any] = {
        ours: value.detach().cpu().to_dense().numpy()
        for ours, theirs in (NODE_FIELDS | EDGE_FIELDS | {"target": "y"}).items()
        if isinstance(value := getattr(graph, theirs, None), torch.Tensor)
    }
    if (y := fields.pop("target", None)) is not None:
        is_by_node = y.shape in ((graph.num_nodes,), (graph.num_nodes, 1)) and y.size > 1
        if is_by_node and y.dtype.kind in "iub":
            fields.setdefault("node_labels", y.ravel())
        else:
            fields["target"] = y.ravel()
    if (ids := getattr(graph, "node_ids", None)) is not None:
        fields["ids"] = np.array(ids, str)
    pairs = [] if graph.edge_index is None else graph.edge_index.cpu().numpy().T
    fields["kind_names"] = getattr(graph, "kind_names", None)
    if (coding := getattr(graph, "feature_coding", None)) and "node_values" in fields:
        is_intact = len(names := feature_names(coding)) == fields["node_values"].shape[-1]
        fields |= {"coding": coding, "value_names": names} if is_intact else {}
    return simple_graph(graph.num_nodes or 0, pairs, **fields)


def _from_networkx(graph: nx.Graph) -> Graph:
    index = {node: i for i, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    fields: dict[str, Any] = {"ids": np.array([str(node) for node in graph], str)}
    for names, rows in (
        (NODE_FIELDS, [row for _, row in graph.nodes(data=True)]),
        (EDGE_FIELDS, [row for *_, row in edges]),
    ):
        shared = set.intersection(*map(set, rows)) if rows else set()
        for ours, theirs in names.items():
            columns = [f"{theirs}{i}" for i in range(len(shared)) if f"{theirs}{i}" in shared]
            if theirs in shared:
                fields[ours] = [row[theirs] for row in rows]
            elif columns:
                fields[ours] = [[row[column] for column in columns] for row in rows]
    if "y" in graph.graph:
        fields["target"] = np.ravel(graph.graph["y"])
    return simple_graph(len(index), [(index[a], index[b]) for a, b, _ in edges], **fields)


def _attribute(name: str, value: Any, num_nodes: int, num_edges: int) -> np.ndarray:
    what, rows = name.replace("_", " "), num_nodes if name in NODE_FIELDS else num_edges
    try:
        array = np.asarray(value, _DTYPES[name.partition("_")[2]])
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be numbers: {error}.") from error
    if len(array) != rows:
        raise InputError(f"The {what} have {len(array)} rows; the graph needs {rows}.")
    if not np.isfinite(array).all():
        raise InputError(f"The {what} are not all finite.")
    return array[:, None] if name.endswith("values") and array.ndim == 1 else array


def _attribute_rows(graph: Graph, names: dict[str, str], count: int) -> list[dict[str, Any]]:
    columns = {}
    for ours, value in graph.fields(names).items():
        if value.ndim == 1:
            columns[names[ours]] = value.tolist()
        else:
            columns |= {f"{names[ours]}{i}": part.tolist() for i, part in enumerate(value.T)}
    return [{name: column[i] for name, column in columns.items()} for i in range(count)]
