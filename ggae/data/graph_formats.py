"""Files in a graph format, which their ending names."""

import html
import io
import re
import tempfile
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import igraph
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from ggae.data.adjacency import counted, from_matrix, parse_lists
from ggae.data.files import composed, read_bytes, read_text, suffix_of
from ggae.data.limits import MAX_BYTES, check_counts
from ggae.data.node_link import parse_node_link
from ggae.data.parsed import Parsed
from ggae.data.phrases import amount
from ggae.data.xml_graphs import parse_gexf, parse_graphml
from ggae.errors import InputError

_GML_TOKEN = re.compile(r'"[^"]*"|#.*|\b(?P<key>graph\s*\[|(id|source|target|label)\s+(\d{16,}))')
_STAND_IN = 10**15  # for long GML ids: above every short one, and still exact as a float
_KIND_ATTRIBUTES = ("bipartite", "type", "kind")  # NetworkX's, igraph's and Pajek's, and ours


def parse(path: Path, bipartite: bool | None = None) -> Parsed:
    suffix = suffix_of(path)
    try:
        if suffix in _SIDED:
            parsed = _SIDED[suffix](path, bipartite)
        else:
            parsed = _DECLARED[suffix](path)
            check_counts(path, len(parsed.ids), len(parsed.pairs))
            parsed = replace(parsed, ids=_distinct_ids(path, parsed.ids))
            parsed = _by_kind(path, parsed) if bipartite else parsed
    except InputError:
        raise
    except Exception as error:  # each parser has its own errors
        cause = re.sub(r"^Error at \S+ ", "", str(error))
        raise InputError(f"{path} is not a valid {suffix} file: {cause}") from error
    if not len(parsed.ids):
        raise InputError(f"{path} has no nodes.")
    return parsed


def read_npz(path: Path) -> Any:
    """A matrix from `scipy.sparse.save_npz`, which holds no pickle."""
    content = io.BytesIO(read_bytes(path))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > 2 * MAX_BYTES:
            raise ValueError("it unpacks to more than 2 GiB, which is the limit")
        content.seek(0)
        matrix = scipy.sparse.load_npz(content)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    except (ValueError, KeyError, OSError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a valid sparse .npz file: {error}.") from error
    return matrix


def _distinct_ids(path: Path, ids: np.ndarray) -> np.ndarray:
    names = [composed(name) for name in ids.tolist()]
    if len(set(names)) < len(names):
        raise InputError(
            f"{path} has two nodes with the id {Counter(names).most_common(1)[0][0]!r}. An accent "
            "is the same whether it is saved with its letter or after it."
        )
    return np.array(names, str)


def _by_kind(path: Path, parsed: Parsed) -> Parsed:
    """Number the first kind first. A node attribute gives the kinds, or else each edge's ends."""
    is_target = np.isin(np.arange(len(parsed.ids)), parsed.pairs[:, 1])
    choices = [(name, parsed.nodes[name]) for name in _KIND_ATTRIBUTES if name in parsed.nodes]
    for name, values in [*choices, ("", np.where(is_target, "target", "source"))]:
        kinds, found = pd.factorize(pd.Series(values), sort=True)
        ends = kinds[parsed.pairs]
        if len(found) == 2 and kinds.min() == 0 and (ends[:, 0] != ends[:, 1]).all():
            order = np.argsort(kinds, kind="stable")
            first, second = (v if isinstance(v, str) else f"{name} {v:g}" for v in found)
            return replace(
                parsed,
                ids=parsed.ids[order],
                pairs=np.argsort(order)[parsed.pairs],
                nodes={key: [column[k] for k in order] for key, column in parsed.nodes.items()},
                kinds=kinds[order].astype(np.int8),
                kind_names=(first, second),
            )
    raise InputError(
        f"{path}: dataset.bipartite needs a node attribute `bipartite` with two values, and no "
        "edge within one kind."
    )


def _through_igraph(text: str, kind: str, id_key: str, layout: str, first: int = 0) -> Parsed:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        Path(folder, "graph").write_bytes(text.encode())  # igraph reads only real files
        graph = igraph.Graph.Read(str(Path(folder, "graph")), kind)
    nodes = {name: graph.vs[name] for name in graph.vs.attributes()}
    edges = {name: graph.es[name] for name in graph.es.attributes() if name != "id"}
    ids = [f"{i:.0f}" if isinstance(i, float) else i for i in nodes.pop(id_key, [])]
    if len(set(filter(None, ids))) < graph.vcount():
        ids = list(range(first, first + graph.vcount()))
    pairs = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return Parsed(np.array(ids, str), pairs, layout, nodes=nodes, edges=edges)


def _gml(path: Path) -> Parsed:
    """Unique labels are the ids, as in NetworkX, which writes a node's name as its label."""
    long_ids: dict[str, str] = {}
    graphs = 0

    def exact(token: re.Match[str]) -> str:  # igraph reads every number as a float
        nonlocal graphs
        key, digits = token[2], token[3]
        graphs += bool(token["key"] and not key)
        if key == "label":
            return f'label "{digits}"'
        if key:
            return f"{key} {long_ids.setdefault(digits, str(_STAND_IN + len(long_ids)))}"
        return token[0]

    parsed = _through_igraph(_GML_TOKEN.sub(exact, read_text(path)), "gml", "id", "GML")
    ids = [
        f"{i:.15g}" if isinstance(i, float) else html.unescape(i)
        for i in parsed.nodes.get("label", [])
    ]
    if len(set(filter(None, ids))) < len(parsed.ids):
        originals = {stand_in: digits for digits, stand_in in long_ids.items()}
        ids = [originals.get(i, i) for i in parsed.ids.tolist()]
    notes = (f"skipped {amount(graphs - 1, 'further graph')}",) if graphs > 1 else ()
    return replace(parsed, ids=np.array(ids, str), notes=notes)


def _pajek(path: Path) -> Parsed:
    text, notes = read_text(path), []
    starts = list(re.finditer(r"(?im)^[ \t]*\*vertices\s+(\d+)", text))
    if starts:
        check_counts(path, nodes=int(starts[0][1]))
        further = re.compile(r"(?im)^[ \t]*\*(network|vertices|partition|vector|permutation)\b")
        if end := further.search(text, starts[0].end()):
            text = text[: end.start()]
            notes.append("skipped what follows the first network")
    text, relations = re.subn(r"(?im)^([ \t]*\*\w+)[ \t]*:[ \t]*\d+.*", r"\1", text)
    text, numbered = re.subn(r"(?m)^[ \t]*\d+:[ \t]+(?=\d)", "", text)  # a relation for one edge
    if relations > 1 or numbered:
        notes.append("merged the relations")
    return replace(_through_igraph(text, "pajek", "name", "Pajek", first=1), notes=tuple(notes))


def _matrix_market(path: Path, bipartite: bool | None) -> Parsed:
    content = read_text(path).encode()
    rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
    check_counts(path, max(rows, columns), entries)
    matrix = scipy.io.mmread(io.BytesIO(content))
    return from_matrix(
        path, matrix, counted(rows, 1), counted(columns, 1), bipartite, "Matrix Market"
    )


def _npz(path: Path, bipartite: bool | None) -> Parsed:
    matrix = read_npz(path)
    check_counts(path, max(matrix.shape), matrix.nnz)
    rows, columns = (counted(size, 0) for size in matrix.shape)
    return from_matrix(path, matrix, rows, columns, bipartite, "sparse matrix")


# Formats that declare their nodes, and formats whose two sides may be two kinds of node.
_DECLARED: dict[str, Callable[[Path], Parsed]] = {
    ".gml": _gml,
    ".graphml": parse_graphml,
    ".gexf": parse_gexf,
    ".net": _pajek,
    ".pajek": _pajek,
    ".json": parse_node_link,
}
_SIDED: dict[str, Callable[[Path, bool | None], Parsed]] = {
    ".mtx": _matrix_market,
    ".npz": _npz,
    ".adjlist": parse_lists,
    ".sif": lambda path, bipartite: parse_lists(path, bipartite, has_relation=True),
}
FORMATS = {*_DECLARED, *_SIDED}
