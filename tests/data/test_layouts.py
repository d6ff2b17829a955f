"""A random graph in a random layout is read as that graph, or after `columns` is given."""

import csv
import io
import random
import re

import networkx as nx
import pytest

from ggae import InputError
from ggae.data import files, node_ids
from ggae.data.graph_file import load_graph

ID_STYLES = {
    "small": str,
    "from one": lambda n: str(n + 1),
    "large": lambda n: str(70_000 + 13 * n),
    "padded": lambda n: f"{n:04}",
    "coded": lambda n: f"g{n}",
    "mail": lambda n: f"p{n}@example.org",
    "words": lambda n: "".join("aébcd"[int(digit) % 5] + "xy"[int(digit) // 5] for digit in str(n)),
    "spaced": lambda n: f"555 {100 + n}",
    "punctuated": lambda n: f'Doe, "J{n}"; x',
}
EXTRAS = {  # a column's possible names, and its cell in row k
    "row": (["row", "Edge ID", ""], lambda k, rng: str(k)),
    "key": (["Interaction ID", "key"], lambda k, rng: f"e{7 * k}"),
    "time": (["time", "when"], lambda k, rng: str(1_600_000_000 + 977 * (k // 2))),
    "date": (["date", "since"], lambda k, rng: f"2024-03-{rng.randint(1, 28):02}"),
    "fraction": (["weight", "confidence"], lambda k, rng: f"{rng.uniform(0.1, 9):.3f}"),
    "count": (["rating", "calls"], lambda k, rng: str(rng.randint(1, 4))),
    "relation": (["type", "relation"], lambda k, rng: rng.choice(["binds", "inhibits"])),
    "note": (["note", "comment"], lambda k, rng: rng.choice(["ok", "so, so", '12" vinyl', "a\nb"])),
}
END_NAMES = [("source", "target"), ("From", "To"), ("sender", "receiver"), ("Gene A", "Gene B")]


def random_file(rng):
    """The text, the graph, the setting `columns`, and the extra columns before the second end."""
    size = rng.randint(12, 60)
    graph = nx.gnm_random_graph(size, rng.randint(2 * size, 3 * size), seed=rng)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    style = rng.choice(list(ID_STYLES))
    graph = nx.relabel_nodes(graph, ID_STYLES[style])
    edges = list(graph.edges)
    if rng.random() < 0.5:
        edges = [rng.sample(edge, 2) for edge in rng.sample(edges, len(edges))]

    columns = [*rng.sample(list(EXTRAS), rng.choice([0, 1, 1, 2, 3])), "end", "end"]
    rng.shuffle(columns)
    ends = [k for k, column in enumerate(columns) if column == "end"]
    names, rows = iter(rng.choice(END_NAMES)), []
    header = [next(names) if c == "end" else rng.choice(EXTRAS[c][0]) for c in columns]
    for k, edge in enumerate(map(iter, edges)):
        rows.append([next(edge) if c == "end" else EXTRAS[c][1](k, rng) for c in columns])
    has_header = rng.random() < 0.6
    if has_header:
        for place in [0, *rng.sample(range(2, len(rows)), rng.choice([0, 0, 1, 2]))]:
            rows.insert(place, header)

    text, separator = io.StringIO(), rng.choice(",;\t| ")
    is_quoted = rng.random() < 0.3 or (separator == " " and "" in header)
    quoting = csv.QUOTE_ALL if is_quoted else csv.QUOTE_MINIMAL
    ending = rng.choice(["\n", "\r\n"])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    setting = [header[k] if has_header else k + 1 for k in ends]
    return text.getvalue(), graph, setting, {*columns[: ends[1]], style}


def is_that_graph(found, graph):
    ids = found.node_ids
    edges = {frozenset((ids[a], ids[b])) for a, b in found.edges.tolist()}
    return set(ids) == set(graph) and edges == set(map(frozenset, graph.edges))


@pytest.mark.parametrize("seeds", [range(start, start + 100) for start in (0, 100, 200)], ids=str)
def test_a_random_layout_gives_its_graph_or_asks(save, said, seeds):
    asked = 0
    for seed in seeds:
        text, graph, columns, traits = random_file(random.Random(seed))
        path = save(text)
        said.clear()
        try:
            found = load_graph(path)
        except InputError as error:
            assert "dataset.columns" in str(error), seed
            found, asked = load_graph(path, columns=columns), asked + 1
        if not is_that_graph(found, graph):
            # Truly ambiguous: no header, and small whole numbers in the ids and before them.
            assert traits & {"small", "from one"} and traits & {"row", "count"}, seed
            assert "columns 1 and 2 (no header)" in said.text, seed
            assert is_that_graph(load_graph(path, columns=columns), graph), seed
    assert 0 < asked < len(seeds) / 2


def test_the_error_suggests_the_true_columns(save):
    suggested = []
    for seed in range(60):
        text, graph, *_ = random_file(random.Random(seed))
        try:
            load_graph(save(text))
        except InputError as error:
            if found := re.search(r"dataset.columns=\[(.*?)\]", str(error)):
                columns = [int(word) if word.isdecimal() else word for word in found[1].split(",")]
                suggested.append(is_that_graph(load_graph(save(text), columns=columns), graph))
    assert len(suggested) > 10 and all(suggested)


def test_three_columns_of_small_integers_are_read_as_the_line_says(save, said):
    rng, graph = random.Random(0), nx.gnm_random_graph(20, 50, seed=0)
    text = "".join(f"{a} {b} {rng.randrange(20)}\n" for a, b in graph.edges)
    assert is_that_graph(load_graph(save(text)), nx.relabel_nodes(graph, str))
    assert "columns 1 and 2 (no header)" in said.text and "ignored column 3" in said.text


def test_blocks_and_buckets_change_nothing(save, monkeypatch):
    cases = [random_file(random.Random(seed)) for seed in range(25)]
    whole = [load_graph(save(text), columns=columns) for text, _, columns, _ in cases]
    monkeypatch.setattr(files, "BLOCK", 300)
    monkeypatch.setattr(node_ids, "_CELLS_A_BUCKET", 8)
    for (text, _, columns, _), expected in zip(cases, whole, strict=True):
        found = load_graph(save(text), columns=columns)
        assert (
            found.node_ids == expected.node_ids == sorted(found.node_ids, key=lambda s: (len(s), s))
        )
        assert found.edges.tolist() == expected.edges.tolist()
