"""Files in a graph format: GML, GraphML, GEXF, Pajek, Matrix Market and sparse npz."""

import html
import io
import re
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import igraph
import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse

from ggae.data.text_table import MAX_BYTES, composed, read_bytes, read_text, suffix_of
from ggae.errors import InputError

MAX_NODES = 5_000_000
MAX_EDGES = 50_000_000


class Parsed(NamedTuple):
    ids: np.ndarray
    pairs: np.ndarray  # (E, 2) node numbers, with any loops and repeats
    weighted: bool
    nodes: dict[str, Any]  # attributes by name, a value a node
    edges: dict[str, Any]


def parse(path: Path) -> Parsed:
    try:
        parsed = FORMATS[suffix_of(path)](path)
    except InputError:
        raise
    except Exception as error:  # each parser has its own errors
        cause = re.sub(r"^Error at \S+ ", "", str(error))
        raise InputError(f"{path} is not a valid {suffix_of(path)} file: {cause}") from error
    if not len(parsed.ids):
        raise InputError(f"{path} has no nodes.")
    return parsed._replace(ids=np.array([composed(name) for name in parsed.ids.tolist()]))


def check_counts(path: Path, nodes: int, edges: int) -> None:
    if nodes > MAX_NODES or edges > MAX_EDGES:
        raise InputError(
            f"{path} is too large: the limits are {MAX_NODES:,} nodes and {MAX_EDGES:,} edges."
        )


def _through_igraph(content: bytes, kind: str, id_key: str, first: int = 0) -> Parsed:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        Path(folder, "graph").write_bytes(content)  # igraph reads only real files
        graph = igraph.Graph.Read(str(Path(folder, "graph")), kind)
    nodes = {name: graph.vs[name] for name in graph.vs.attributes()}
    edges = {name: graph.es[name] for name in graph.es.attributes() if name != "id"}
    ids = [f"{i:.0f}" if isinstance(i, float) else i for i in nodes.pop(id_key, [])]
    if len(set(filter(None, ids))) < graph.vcount():
        ids = list(range(first, first + graph.vcount()))
    pairs = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return Parsed(np.array(ids, str), pairs, bool(edges), nodes, edges)


def _gml(path: Path) -> Parsed:
    """Unique labels are the ids, as in NetworkX, which writes a node's name as its label."""
    parsed = _through_igraph(read_text(path).encode(), "gml", "id")
    labels = [
        f"{i:.15g}" if isinstance(i, float) else html.unescape(i)
        for i in parsed.nodes.get("label", [])
    ]
    has_names = len(set(filter(None, labels))) == len(parsed.ids)
    return parsed._replace(ids=np.array(labels, str)) if has_names else parsed


def _pajek(path: Path) -> Parsed:
    text = read_text(path)
    if declared := re.search(r"^\s*\*vertices\s+(\d+)", text, re.IGNORECASE | re.MULTILINE):
        check_counts(path, int(declared[1]), 0)
    return _through_igraph(f"{text}\n".encode(), "pajek", "name", first=1)


def _gexf(path: Path) -> Parsed:
    graph = nx.read_gexf(io.BytesIO(read_bytes(path)))
    index = {node: number for number, node in enumerate(graph)}
    names = {name for _, row in graph.nodes(data=True) for name in row}
    nodes = {name: [value for _, value in graph.nodes(data=name)] for name in names}
    pairs = np.array([(index[a], index[b]) for a, b in graph.edges()], np.int64).reshape(-1, 2)
    weighted = any(row.keys() - {"id"} for *_, row in graph.edges(data=True))
    return Parsed(np.array(list(graph), str), pairs, weighted, nodes, {})


def _matrix_market(path: Path) -> Parsed:
    content = f"{read_text(path)}\n".encode()
    rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
    check_counts(path, max(rows, columns), entries)
    return _from_matrix(path, scipy.io.mmread(io.BytesIO(content)), first=1)


def _npz(path: Path) -> Parsed:
    content = io.BytesIO(read_bytes(path))
    if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > 2 * MAX_BYTES:
        raise InputError(f"{path} unpacks to more than 2 GiB, which is the limit.")
    content.seek(0)
    matrix = scipy.sparse.load_npz(content)
    check_counts(path, max(matrix.shape), matrix.nnz)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return _from_matrix(path, matrix, first=0)


def _from_matrix(path: Path, matrix: Any, first: int) -> Parsed:
    matrix = scipy.sparse.coo_array(matrix)
    size, columns = matrix.shape
    if size != columns:
        raise InputError(f"{path} is a {size} × {columns} matrix; an adjacency matrix is square.")
    matrix.eliminate_zeros()
    ids = np.arange(first, first + size).astype(f"U{len(str(size))}")
    return Parsed(ids, np.column_stack(matrix.coords), bool((matrix.data != 1).any()), {}, {})


FORMATS: dict[str, Callable[[Path], Parsed]] = {
    ".gml": _gml,
    ".graphml": lambda path: _through_igraph(read_bytes(path), "graphml", "id"),
    ".gexf": _gexf,
    ".net": _pajek,
    ".pajek": _pajek,
    ".mtx": _matrix_market,
    ".npz": _npz,
}
