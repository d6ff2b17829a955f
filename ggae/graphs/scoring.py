"""The protocol of the whole-graph task. Every figure comes from z alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ggae.data.graph import Graph
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.metrics import compare, edge_f1, probe

if TYPE_CHECKING:
    from ggae.graphs.module import GraphModel

NOISE = 0.05  # of each latent dimension's standard deviation, for test_f1_noisy
SHOWN = 6  # graphs in a gallery
MAX_SHOWN_EDGES = 10_000


def score(
    model: "GraphModel", data: CollectionDataModule
) -> tuple[dict[str, float], dict[str, Any]]:
    """The metrics, and the contents of `details.json`."""
    train, val, test = (model.samples(data, part) for part in ("train", "val", "test"))
    z_train, z_val, z_test = map(model.latents, (train, val, test))
    noise = torch.randn(z_test.shape, generator=torch.Generator().manual_seed(model.seed))
    noisy = z_test + NOISE * z_train.std(0) * noise.to(model.device)
    truths, guesses = [sample.graph for sample in test], model.graphs_from(z_test)
    scores = compare(truths, guesses, model.decoded_attributes())
    # In a model's order, two graphs are equal exactly when they are isomorphic.
    seen = {(s.graph.num_nodes, s.graph.edges.tobytes()) for s in train}
    novel = [i for i, g in enumerate(truths) if (g.num_nodes, g.edges.tobytes()) not in seen]
    if novel:
        scores["f1_novel"] = compare([truths[i] for i in novel], [guesses[i] for i in novel])["f1"]
    if len(truths) > 1:
        scores["f1_swapped"] = swapped_f1(truths, guesses)
    scores["f1_noisy"] = compare(truths, model.graphs_from(noisy))["f1"]
    metrics = {
        "val_f1": compare([s.graph for s in val], model.graphs_from(z_val))["f1"],
        **{f"test_{name}": value for name, value in scores.items()},
        **probe(z_train.cpu().numpy(), data.part("train"), z_test.cpu().numpy(), data.part("test")),
    }
    return metrics, _details(truths, guesses)


def swapped_f1(truths: Sequence[Graph], guesses: Sequence[Graph]) -> float:
    """The F1 of each graph against what the next in size decodes to: what order and size earn."""
    order = np.argsort([graph.num_nodes for graph in truths], kind="stable")
    others = [*order[1:], order[-2]]
    return compare([truths[i] for i in order], [guesses[i] for i in others])["f1"]


def validation_gallery(model: "GraphModel", data: CollectionDataModule) -> Any:
    from ggae.graphs.pictures import gallery  # Matplotlib is slow to import

    val = model.samples(data, "val")
    shown = [val[index] for index in _spread([sample.graph for sample in val])]
    guesses = model.graphs_from(model.latents(shown))
    return gallery([(sample.graph, guess) for sample, guess in zip(shown, guesses, strict=True)])


def _details(truths: Sequence[Graph], guesses: Sequence[Graph]) -> dict[str, Any]:
    return {
        "test_sizes": [graph.num_nodes for graph in truths],
        "test_f1": [round(edge_f1(*pair), 4) for pair in zip(truths, guesses, strict=True)],
        "gallery": [
            [{"nodes": g.num_nodes, "edges": g.edges.tolist()} for g in (truths[i], guesses[i])]
            for i in _spread(truths)
            if len(truths[i].edges) + len(guesses[i].edges) < MAX_SHOWN_EDGES
        ],
    }


def _spread(graphs: Sequence[Graph]) -> list[int]:
    """A few graphs from small to large, chosen by size alone."""
    order = np.argsort([graph.num_nodes for graph in graphs], kind="stable")
    return order[np.unique(np.linspace(0.1, 0.9, SHOWN) * len(order) // 1).astype(int)].tolist()
