"""Reading an edge list of named nodes, beside `pandas.read_csv` and `factorize`.

pandas only numbers the ids. ggae also checks the columns, sorts the ids and makes the graph simple.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

EDGES = 5_000_000
REPEATS = 3


def write_edges(file: Path, edges: int) -> None:
    """A random graph of mean degree 10, with ids such as user_04d2c1f."""
    random = np.random.default_rng(0)
    names = pd.array([f"user_{n:07x}" for n in random.choice(16**7, edges // 5, replace=False)])
    ends = {side: names[random.integers(len(names), size=edges)] for side in ("source", "target")}
    pd.DataFrame(ends).to_csv(file, index=False)


def with_pandas(file: str) -> None:
    frame = pd.read_csv(file)
    pd.factorize(pd.concat([frame["source"], frame["target"]]))


def report_cost(reader: str, file: str) -> None:
    """Prints the seconds of reading alone, and the peak GiB of this whole process."""
    read = with_pandas
    if reader == "ggae":
        from ggae.data.graph_file import load_graph as read
    start = time.perf_counter()
    read(file)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)


def in_new_process(*arguments: object) -> list[float]:
    command = [sys.executable, __file__, *map(str, arguments)]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return [float(word) for word in done.stdout.split()]


def compare(folder: Path) -> None:
    small, large = folder / "small.csv", folder / "large.csv"
    in_new_process("write", small, EDGES // 10)  # a child starts from its parent's peak memory
    in_new_process("write", large, EDGES)
    cases = [("pandas", large), ("ggae", large), ("ggae", small)]
    rounds = [[in_new_process(*case) for case in cases] for _ in range(REPEATS)]
    (peer, peer_peak), (ours, peak), (tenth, _) = (
        map(statistics.median, zip(*costs, strict=True)) for costs in zip(*rounds, strict=True)
    )
    print(f"pandas: {peer:.2f} s, {peer_peak:.2f} GiB")
    print(f"ggae: {ours:.2f} s ({ours / peer:.2f} of pandas), {peak:.2f} GiB")
    print(f"ggae, a tenth of the edges: {tenth:.2f} s ({ours / tenth:.1f}× for ten times the file)")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", file, edges]:
            write_edges(Path(file), int(edges))
        case [reader, file]:
            report_cost(reader, file)
        case _:
            with tempfile.TemporaryDirectory() as scratch:
                compare(Path(scratch))
