"""graph6 and sparse6: a graph on each line."""

from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numpy as np
from networkx.readwrite.graph6 import data_to_n

from ggae.data.adjacency import counted
from ggae.data.files import read_text
from ggae.data.limits import check_counts
from ggae.data.parsed import Parsed
from ggae.errors import InputError

GRAPH6 = (".g6", ".graph6", ".s6", ".sparse6")

_FIRST_CHARACTER = ord("?")  # it stands for six zero bits


def parse_graph6(path: Path) -> Iterator[Parsed]:
    total = 0
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        code = line.strip().removeprefix(">>graph6<<").removeprefix(">>sparse6<<").encode()
        if not code:
            continue
        is_sparse = code.startswith(b":")
        layout = "sparse6" if is_sparse else "graph6"
        try:
            if min(code[is_sparse:]) < _FIRST_CHARACTER:
                raise ValueError("it has a character below '?'")
            size = data_to_n([byte - _FIRST_CHARACTER for byte in code[is_sparse:][:8]])[0]
            if not size:
                raise ValueError("a graph needs a node")
            total += size * is_sparse  # only there can a short line ask for much memory
            check_counts(path, nodes=total)
            graph = (nx.from_sparse6_bytes if is_sparse else nx.from_graph6_bytes)(code)
        except InputError:
            raise
        except (nx.NetworkXError, ValueError, IndexError) as error:
            raise InputError(f"{path}, line {number}: this is not {layout} ({error}).") from error
        pairs = np.array(list(graph.edges()), np.int64).reshape(-1, 2)
        yield Parsed(counted(size, 0), pairs, layout)
