"""The public data sets. Each is checked against its known counts or hash."""

import hashlib
import pickle
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from ggae.data.cache import cached_graphs
from ggae.data.graph import Graph, simple_graph
from ggae.data.molecules import read_sdf
from ggae.data.tu import read_tu
from ggae.errors import InputError

PLANETOID = "https://github.com/kimiyoung/planetoid/raw/master/data"
PLANETOID_SHA256 = {
    "cora": "398db108e650b2c0d8115ac92ca27714e9ceff19c61976023e4e6e6c9f4c7007",
    "citeseer": "37593f510db1dd49594a45a27fc9458233e20fe7dba152daf69cbad53023404a",
    "pubmed": "fe25ebf2b67d23071ab3b2fecf80953623fc0ee5b620b2730ad1be130f865e93",
}
NETZSCHLEUDER = "https://networks.skewed.de/net"
TU = "https://www.chrsmrrs.com/graphkerneldatasets"
QM9 = {
    "QM9/qm9.zip": "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets/molnet_publish/qm9.zip",
    "QM9/uncharacterized.txt": "https://ndownloader.figshare.com/files/3195404",
}


def planetoid(source: str) -> Graph:
    """A citation graph. Its files are pickles, so they are opened only if their hash matches."""

    def read(paths: list[Path]) -> list[Graph]:
        *pickles, index = contents = [path.read_bytes() for path in paths]
        if hashlib.sha256(b"".join(contents)).hexdigest() != PLANETOID_SHA256.get(source):
            raise ValueError("its files do not have the known SHA-256")
        allx, ally, tx, ty, neighbours = (pickle.loads(p, encoding="latin1") for p in pickles)
        known = np.concatenate([np.arange(len(ally)), np.array(index.split(), int)])
        size = int(known.max()) + 1
        x = np.zeros((size, allx.shape[1]), np.float32)
        x[known] = scipy.sparse.vstack([allx, tx]).toarray()
        y = np.full(size, -1)  # fifteen CiteSeer papers have no class
        y[known] = np.vstack([ally, ty]).argmax(1)
        pairs = [(a, b) for a, others in neighbours.items() for b in others]
        return [simple_graph(size, pairs, node_values=x, node_labels=y)]

    name = _plain(source)
    files = [f"ind.{name}.{part}" for part in ("allx", "ally", "tx", "ty", "graph", "test.index")]
    return cached_graphs(name, {f"Planetoid/{f}": f"{PLANETOID}/{f}" for f in files}, read)[0]


def netzschleuder(source: str, nodes: int, edges: int) -> Graph:
    def read(paths: list[Path]) -> list[Graph]:
        with zipfile.ZipFile(paths[0]) as archive:
            size = len(pd.read_csv(archive.open("nodes.csv"), usecols=[0]))
            graph = simple_graph(size, pd.read_csv(archive.open("edges.csv"), usecols=[0, 1]))
        _expect("nodes and edges", (graph.num_nodes, len(graph.edges)), (nodes, edges))
        return [graph]

    name = _plain(source)
    file = f"{name}.csv.zip"
    urls = {f"Netzschleuder/{file}": f"{NETZSCHLEUDER}/{name}/files/{file}"}
    return cached_graphs(name, urls, read)[0]


def tu(source: str, graphs: int | None = None) -> list[Graph]:
    def read(paths: list[Path]) -> list[Graph]:
        found = read_tu(paths[0])
        _expect("graphs", len(found), graphs or len(found))
        return found

    name = _plain(source)
    return cached_graphs(f"TU-{name}", {f"TUDataset/{name}.zip": f"{TU}/{name}.zip"}, read)


def qm9() -> list[Graph]:
    """QM9 with hydrogens, less the uncharacterized molecules, which are matched by id."""

    def read(paths: list[Path]) -> list[Graph]:
        ids = re.findall(r"^\s*(\d+)\s", paths[1].read_text(), re.MULTILINE)
        excluded = {f"gdb_{number}" for number in ids}
        _expect("uncharacterized molecules", len(excluded), 3054)
        with zipfile.ZipFile(paths[0]) as archive:
            table = pd.read_csv(archive.open("gdb9.sdf.csv"), index_col="mol_id")
            molecules = read_sdf(archive.read("gdb9.sdf").decode(), "gdb9.sdf")
        targets = dict(zip(table.index, table.to_numpy(np.float32), strict=True))
        kept = [replace(m, target=targets[m.name]) for m in molecules if m.name not in excluded]
        _expect("molecules, to the nearest ten,", round(len(kept), -1), 130_830)
        return kept

    return cached_graphs("qm9-atoms", QM9, read)


def _expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise ValueError(f"{what} number {found}, not {expected}")


def _plain(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", str(name)):
        raise InputError(f"{name!r} is not the name of a data set.")
    return name
