"""`split=files`: a folder of edge lists, the user's own or in the layout of HeaRT (Li et al. 2023).

Given test negatives go into the split as `test_given`: (K, 2) shared, or (edges, K, 2).
"""

import logging
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from ggae.data.edge_list import read_pairs
from ggae.data.graph import Graph, code_pairs, pair_codes
from ggae.data.splitting import PARTS, Splitting
from ggae.errors import InputError
from ggae.nodes.split import Split, with_non_edges

log = logging.getLogger(__name__)

_NAME = re.compile(
    r"(?P<part>train|val|test)(?:ing|id|idation)?(?:[_ -]?(?:pos|(?P<negative>neg|non)))?"
    r"(?:itives?|atives?)?(?:[_ -]?edges)?"
)
_OWN_NEGATIVES = "heart_test_samples.npy"


def read_split(graph: Graph, splitting: Splitting) -> tuple[Graph, Split]:
    """The graph with any edge that only the files have, and its split."""
    folder, size = Path(str(splitting.path)).expanduser(), graph.num_nodes
    files, random = _find_files(folder), np.random.RandomState(splitting.seed)
    split = {key: _read(file, graph) for key, file in files.items()}
    codes = {}
    for part in PARTS:
        if (pairs := split.get(f"{part}_edges")) is not None:
            kept = _simple_rows(pairs, size, files[f"{part}_edges"])
            codes[part] = pair_codes(pairs[kept], size)
            if part == "test" and (folder / _OWN_NEGATIVES).exists():
                split["test_given"] = _read_own(folder / _OWN_NEGATIVES, graph, len(pairs))[kept]
    if "test_non_edges" in split:
        split.setdefault("test_given", split["test_non_edges"])
    _refuse_overlaps(codes, files, graph)

    listed, own = np.concatenate(list(codes.values())), pair_codes(graph.edges, size)
    unlisted = np.setdiff1d(own, listed)
    if "train" in codes and len(unlisted):
        log.warning("%d edges of the graph are in no file of %s: unused.", len(unlisted), folder)
    train = np.sort(codes.get("train", unlisted))
    if "val" not in codes:
        count = max(int(len(train) * (splitting.val or 0)), 1)
        codes["val"], train = np.split(random.permutation(train), [count])
    if not len(train):
        raise InputError(f"{folder} leaves no edge for training.")
    for part, found in (codes | {"train": train}).items():
        split[f"{part}_edges"] = code_pairs(found, size)
    edges = code_pairs(np.union1d(own, listed), size)
    graph = replace(graph, edges=edges, edge_values=None, edge_labels=None, edge_times=None)
    return graph, with_non_edges(graph, split, random)


def _find_files(folder: Path) -> dict[str, Path]:
    """By the key of the split that each one fills."""
    if not folder.is_dir():
        raise InputError(f"split.path must be a folder, and {folder} is none.")
    files: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        if match := _NAME.fullmatch(file.name.lower().partition(".")[0]):
            key = f"{match['part']}_{'non_edges' if match['negative'] else 'edges'}"
            if files.setdefault(key, file) != file:
                raise InputError(f"{folder} has both {files[key].name} and {file.name}. Keep one.")
    if "test_edges" not in files:
        raise InputError(
            f"{folder} has no test edges. Name its edge lists train.csv, val.csv and test.csv, "
            "and any negatives val_neg.csv and test_neg.csv."
        )
    return files


def _read(file: Path, graph: Graph) -> np.ndarray:
    """(rows, 2) nodes. In a bipartite graph the first kind comes first, unless a header differs."""
    ends, names = read_pairs(file, known=set(graph.node_ids))
    is_reversed = graph.kind_names is not None and tuple(names[::-1]) == tuple(graph.kind_names)
    return _numbers(ends[:, ::-1] if is_reversed else ends, graph, file)


def _read_own(file: Path, graph: Graph, count: int) -> np.ndarray:
    try:
        ends = np.load(file, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{file} is not an npy file of numbers.") from error
    if ends.ndim != 3 or ends.shape[::2] != (count, 2) or ends.dtype.kind not in "iu":
        raise InputError(f"{file} must hold whole numbers of shape ({count}, negatives, 2).")
    return _numbers(ends.reshape(-1, 2), graph, file).reshape(ends.shape)


def _numbers(ends: np.ndarray, graph: Graph, file: Path) -> np.ndarray:
    ids, columns = np.array(graph.node_ids), []
    for kind, column in enumerate(ends.T):
        nodes = np.arange(len(ids))
        nodes = nodes if graph.node_kinds is None else nodes[graph.node_kinds == kind]
        codes, names = pd.factorize(column)
        found = pd.Index(ids[nodes]).get_indexer(names.astype(str))
        if (found < 0).any():
            what = graph.kind_names[kind] if graph.kind_names else "node"
            raise InputError(f"{file}: {str(names[found < 0][0])!r} is no {what} of the graph.")
        columns.append(nodes[found][codes])
    return np.column_stack(columns).astype(np.int32)


def _simple_rows(pairs: np.ndarray, size: int, file: Path) -> np.ndarray:
    """The first row of each edge that is no loop, in the file's order."""
    first = np.sort(np.unique(pair_codes(pairs, size), return_index=True)[1])
    kept = first[pairs[first, 0] != pairs[first, 1]]
    if not len(kept):
        raise InputError(f"{file} has no edges.")
    if len(kept) < len(pairs):
        log.warning("%s: dropped %d loops and repeats.", file.name, len(pairs) - len(kept))
    return kept


def _refuse_overlaps(codes: dict[str, np.ndarray], files: dict[str, Path], graph: Graph) -> None:
    for first, second in combinations(codes, 2):
        if len(shared := np.intersect1d(codes[first], codes[second])):
            a, b = graph.id_array[code_pairs(shared[:1], graph.num_nodes)[0]].astype(str).tolist()
            raise InputError(
                f"{files[f'{first}_edges']} and {files[f'{second}_edges'].name} overlap in "
                f"{len(shared):,} of their edges, such as {a!r}–{b!r}. Each edge belongs in one."
            )
