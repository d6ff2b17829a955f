"""What the ranker learns from: training edges, each described on a graph that lacks it.

Whatever describes a pair must never have seen that pair's edge, or the ranker would learn to trust
a memory. So the edges are cut into folds, and each fold is described by the others alone.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ggae.data.graph import Graph
from ggae.nodes.negatives import count_pairs, with_partners
from ggae.nodes.ranking import with_only
from ggae.ranker.candidates import is_open, joined, shortlist, stratified_sample
from ggae.ranker.features import encode, fit_encoder
from ggae.ranker.inputs import Description

FOLDS = 8
FOLDS_AN_ENCODER = 2  # an encoder that saw neither of two folds describes both
MAX_FOLDS, MAX_ENCODERS = 32, 3  # a small graph is cut into folds several times over
SOURCES = 12_000  # in all folds together
IDLE_SHARE = 0.25  # of the sources have no edge in their fold
DEPTH, HARD, EASY, POSITIVES = 256, 40, 32, 8  # a source's shortlist, and its sample


class Examples(NamedTuple):
    """For each of S sources: K of its hidden edges, then M of its non-edges."""

    inputs: Tensor  # (S, K + M, F)
    weights: Tensor  # (S, K + M): how many of the source's pairs each stands for; 0 is padding
    source_weights: Tensor  # (S,): how many sources each stands for
    log_prior: Tensor  # (S,): the log odds that a pair is an edge of the fold

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(part[rows] for part in self))


def make_examples(graph: Graph, x: Any, seed: int) -> Examples:
    """From the training graph and its scaled features, if it has any."""
    random = np.random.RandomState(seed)
    with_edge = min(graph.num_nodes, 2 * len(graph.edges) / FOLDS)  # in a fold, at most
    limit = MAX_FOLDS if x is None else MAX_ENCODERS * FOLDS_AN_ENCODER
    count = int(np.clip(SOURCES / with_edge, FOLDS_AN_ENCODER, limit))
    blocks = [
        block
        for description, hidden in _folds(graph, x, count, random)
        for block in _describe_fold(description, hidden, SOURCES // count, random)
    ]
    return Examples(*(torch.cat(parts) for parts in zip(*blocks, strict=True)))


def _folds(
    graph: Graph, x: Any, count: int, random: np.random.RandomState
) -> Iterator[tuple[Description, Graph]]:
    """The description of the rest, and the graph of the hidden edges, for `count` folds."""
    for index in range(count):
        if not (fold := index % FOLDS):
            fold_of = random.permutation(len(graph.edges)) % FOLDS
        rest, hidden = (with_only(graph, graph.edges[(fold_of == fold) == k]) for k in (0, 1))
        if x is not None and not fold % FOLDS_AN_ENCODER:
            unseen = fold_of // FOLDS_AN_ENCODER == fold // FOLDS_AN_ENCODER
            encoder = fit_encoder(with_only(graph, graph.edges[~unseen]), x, random.randint(2**31))
        if len(hidden.edges):
            yield Description(rest, x, None if x is None else encode(encoder, rest, x)), hidden


def _describe_fold(
    description: Description, hidden: Graph, budget: int, random: np.random.RandomState
) -> Iterator[Examples]:
    adjacency, degrees = hidden.adjacency(), hidden.degrees()
    log_prior = np.log(len(hidden.edges) / count_pairs(hidden))
    source_weights = np.zeros(hidden.num_nodes, np.float32)
    for group, share in ((degrees > 0, 1 - IDLE_SHARE), (degrees == 0, IDLE_SHARE)):
        chosen = random.permutation(np.flatnonzero(group))[: int(share * budget)]
        source_weights[chosen] = group.sum() / max(len(chosen), 1)
    for own, partners in with_partners(hidden, np.flatnonzero(source_weights)):
        for sources in description.proximity.blocks(own):
            paths = description.paths(sources)
            listed = shortlist(description, sources, paths, partners, DEPTH)
            others, weights = stratified_sample(listed, partners, HARD, EASY, random)
            weights *= is_open(description, sources, others) & ~joined(adjacency, sources, others)
            ends, end_weights = _some_neighbours(adjacency, sources, random)
            nodes = np.hstack([ends, others])
            rows = np.arange(len(sources)).repeat(nodes.shape[1])
            inputs = description.listed(sources, paths, rows, nodes.ravel())
            yield Examples(
                inputs.T.reshape(*nodes.shape, -1),
                torch.from_numpy(np.hstack([end_weights, weights])),
                torch.from_numpy(source_weights[sources]),
                torch.full((len(sources),), log_prior),
            )


def _some_neighbours(
    adjacency: Any, sources: np.ndarray, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """(S, POSITIVES) neighbours from a random place in each source's list, and their weights."""
    starts, degrees = adjacency.indptr[sources, None], np.diff(adjacency.indptr)[sources, None]
    slots = np.arange(POSITIVES)
    places = starts + (random.randint(2**31, size=degrees.shape) + slots) % np.maximum(degrees, 1)
    weights = (slots < degrees) * np.maximum(degrees / POSITIVES, 1)
    return adjacency.indices.take(places, mode="clip"), weights.astype(np.float32)
