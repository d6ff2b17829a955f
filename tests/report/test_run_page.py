import html
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ggae
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.pca import CloudPCA
from ggae.report import run_page
from ggae.vector_map import map_pictures

STORED = Path(__file__).parents[1] / "stored" / "1"


def page_of(folder):
    return (folder / "report.html").read_text("utf-8")


def test_a_node_level_run_has_a_page(tmp_path, evaluate):
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"<i>{node}")
    nx.to_pandas_edgelist(graph)[["source", "target"]].to_csv(tmp_path / "club.csv", index=False)
    words = "model=ggva_plus", "trainer.max_epochs=5"
    run = ggae.fit(tmp_path / "club.csv", *words, out=tmp_path / "run")
    evaluate(run.folder, "task=report")
    page = page_of(run.folder / "report")
    source, target, _ = run.links(1).iloc[0]
    assert "<i>" not in page and f"{html.escape(source)}</td>" in page
    for part in (
        "<h1>GGVA+ on club.csv</h1>",
        f"Test MRR {run.metrics['best/test_mrr']:.3f}",
        "the best heuristic",
        "Map of the vectors",
        "Learning curves",
        f"{target}</td>",
        "68 edges to train on, 3 for validation, 7 to test",
    ):
        assert part in html.unescape(page)


def test_a_run_keeps_how_its_files_were_read_and_its_classes_names(tmp_path, evaluate):
    graph = nx.karate_club_graph()
    edges, clubs = tmp_path / "edges.txt", tmp_path / "clubs.csv"
    edges.write_text("".join(f"{a} {b}\n" for a, b in [*graph.edges, (3, 3)]))
    pd.DataFrame(graph.nodes(data="club"), columns=["id", "club"]).to_csv(clubs, index=False)
    words = "model=ggva", "trainer.max_epochs=1", f"dataset.labels={clubs}"
    run = ggae.fit(edges, *words, out=tmp_path / "run")
    edges.unlink()
    evaluate(run.folder, "task=report")
    page = page_of(run.folder / "report")
    assert "dropped 1 self-loop" in page and "clubs.csv: classes of 34 nodes" in page
    legend = map_pictures(run.model, run.data)["map"].legends[0]
    assert [text.get_text().strip() for text in legend.texts] == ["Mr. Hi", "Officer"]


def test_a_large_graph_shows_the_links_of_its_hubs(tmp_path, evaluate, monkeypatch):
    monkeypatch.setattr(run_page, "MAX_OVERALL_NODES", 10)
    pairs = [(user, 2 * user + step) for user in range(12) for step in range(user + 1)]
    likes = pd.DataFrame(pairs, columns=["user", "item"])
    run = ggae.fit(likes, "model=heuristic", "dataset.bipartite=true", out=tmp_path)
    evaluate(run.folder, "task=report")
    rows = (tmp_path / "report" / "tables" / "links.md").read_text().splitlines()[4:14]
    assert {row.split("|")[1].strip() for row in rows} == {"7", "8", "9", "10", "11"}
    assert "<h1>Heuristic on your data</h1>" in page_of(tmp_path / "report")


def test_a_model_without_vectors_or_training_has_a_page(train, evaluate):
    evaluate(folder := train("model=heuristic dataset=karate"), "task=report")
    page = page_of(folder / "report")
    assert "<img" not in page and "The likeliest missing links" in page


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("ggva_own_graph", ["Test MRR", "The likeliest missing links"]),
        ("cloud_pca", ["Another graph's vector", "commonest class", "Reconstructions"]),
    ],
)
def test_a_run_of_format_1_has_a_page(evaluate, copy_of, name, parts):
    evaluate(folder := copy_of(STORED / name), "task=report")
    page = html.unescape(page_of(folder / "report"))
    assert all(part in page for part in ("Map of the vectors", "What was read", *parts))


def test_a_negative_class_is_a_class_and_a_gap_is_none():
    graphs = [nx.path_graph(n) for n in range(2, 22)]
    for graph, target in zip(graphs, [-1, 1] * 8, strict=False):
        graph.graph["y"] = target
    data = CollectionDataModule(graphs, dim=2)
    figure = map_pictures(CloudPCA.for_data(data, latent_dim=4), data)["map"]
    classes = {dots.get_label(): len(dots.get_offsets()) for dots in figure.axes[0].collections}
    assert classes == {" -1": 8, " 1": 8, " unknown": 4}


def test_the_map_colours_each_vector_by_its_label():
    run = ggae.Run(STORED / "ggva")
    z, labels = run.embed().to_numpy(), run.data.graph.node_labels
    axes = map_pictures(run.model, run.data)["map"].axes[0]
    first = (z - z.mean(0)) @ np.linalg.svd(z - z.mean(0))[2][0]  # the first principal component
    assert len(axes.collections) == len(set(labels))
    for label, dots in zip(sorted(set(labels)), axes.collections, strict=True):
        drawn = np.sort(np.abs(dots.get_offsets().data[:, 0]))
        np.testing.assert_allclose(drawn, np.sort(np.abs(first[labels == label])), atol=1e-4)
