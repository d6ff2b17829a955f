"""The protocol of the whole-graph task. Every figure but a matched F1 comes from z alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ggae.data.graph import Graph
from ggae.data.splitting import PARTS
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.labels import is_isomorphic, is_novel
from ggae.graphs.metrics import compare, edge_f1
from ggae.graphs.probe import Probe
from ggae.metrics import METRICS

if TYPE_CHECKING:
    from ggae.graphs.module import GraphModel

NOISE = 0.05  # of each latent dimension's standard deviation, for test_f1_noisy
SHOWN = 6  # graphs in a gallery
MAX_SHOWN_EDGES = 10_000


def score(
    model: "GraphModel", data: CollectionDataModule
) -> tuple[dict[str, float], dict[str, Any]]:
    """The metrics, and the contents of `details.json`."""
    train, val, test = (model.samples(data, part) for part in PARTS)
    z_train, z_val, z_test = map(model.latents, (train, val, test))
    metrics = _probe_scores(data, *(z.cpu().numpy() for z in (z_train, z_val, z_test)))
    if not model.decodes:
        return metrics, {}
    truths, guesses = [sample.graph for sample in test], model.graphs_from(z_test)
    returned = list(map(is_isomorphic, truths, guesses))
    details = _details(truths, guesses) | {"test_isomorphic": returned}
    scores, val_truths = {"isomorphic": float(np.mean(returned))}, [s.graph for s in val]
    if model.needs_matching:
        metrics["val_f1_matched"] = compare(val_truths, model.matched_graphs(z_val, val))["f1"]
        scores["f1_matched"] = compare(truths, model.matched_graphs(z_test, test))["f1"]
        scores["size_error"] = compare(truths, guesses)["size_error"]
        swapped = model.matched_graphs(z_test[next_in_size(truths)], test)
    else:
        metrics["val_f1"] = compare(val_truths, model.graphs_from(z_val))["f1"]
        details["test_f1"] = [round(edge_f1(*p), 4) for p in zip(truths, guesses, strict=True)]
        scores |= compare(truths, guesses, model.decoded_attributes())
        if len(novel := np.flatnonzero(is_novel(truths, [sample.graph for sample in train]))):
            pairs = [truths[i] for i in novel], [guesses[i] for i in novel]
            scores["f1_novel"] = compare(*pairs)["f1"]
        noise = torch.randn(z_test.shape, generator=torch.Generator().manual_seed(model.seed))
        noisy = z_test + NOISE * z_train.std(0) * noise.to(model.device)
        scores["f1_noisy"] = compare(truths, model.graphs_from(noisy))["f1"]
        swapped = [guesses[index] for index in next_in_size(truths)]
    if len(truths) > 1:
        scores["f1_matched_swapped" if model.needs_matching else "f1_swapped"] = compare(
            truths, swapped
        )["f1"]
    metrics |= {f"test_{name}": value for name, value in scores.items()}
    return {name: metrics[name] for name in METRICS if name in metrics}, details


def _probe_scores(
    data: CollectionDataModule, z_train: np.ndarray, z_val: np.ndarray, z_test: np.ndarray
) -> dict[str, float]:
    val, test = (z_val, data.part("val")), (z_test, data.part("test"))
    if (probe := Probe.fit((z_train, data.part("train")), val)) is None:
        return {}
    scores = {"val_probe_score": probe.score(*val), "probe_score": probe.score(*test)}
    return {name: value for name, value in scores.items() if np.isfinite(value)}


def next_in_size(graphs: Sequence[Graph]) -> np.ndarray:
    """For each graph, the one whose z it gets in `test_f1_swapped`. The largest gets the second."""
    order = np.argsort([graph.num_nodes for graph in graphs], kind="stable")
    return np.append(order[1:], order[-2:][0])[np.argsort(order)]


def validation_gallery(model: "GraphModel", data: CollectionDataModule) -> Any:
    from ggae.graphs.pictures import gallery  # Matplotlib is slow to import

    val = model.samples(data, "val")
    shown = [val[index] for index in _spread([sample.graph for sample in val])]
    guesses = model.graphs_from(model.latents(shown))
    return gallery([(sample.graph, guess) for sample, guess in zip(shown, guesses, strict=True)])


def _details(truths: Sequence[Graph], guesses: Sequence[Graph]) -> dict[str, Any]:
    return {
        "test_sizes": [graph.num_nodes for graph in truths],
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
