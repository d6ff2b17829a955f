"""The top of the list: how held-out edges rank among the pairs that could have been them.

A rank is 1 + the pairs that score higher + half of those that score the same.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ggae.data.graph import Graph, pair_codes
from ggae.nodes.negatives import with_partners
from ggae.nodes.scorers import BLOCK, Scorer

MAX_EDGES = 2000  # that are ranked, from each end
MAX_CANDIDATES = 25_000  # a larger graph ranks among a sample, and has no precision@100
TOP = 100


class _Block(NamedTuple):
    sources: np.ndarray  # (S,)
    targets: np.ndarray  # (T,)
    closed: tuple[np.ndarray, ...]  # the rows and columns of pairs that are no candidates
    rows: np.ndarray  # (Q,) of each query's source
    columns: np.ndarray  # (Q,) of its true partner


class Ranking:
    """Ranks `edges` among the partners that an end has in no edge of `known`, which holds them."""

    def __init__(self, known: Graph, edges: np.ndarray) -> None:
        random = np.random.RandomState(0)
        edges = sample_of(edges, MAX_EDGES)
        self.known = known
        self.queries = np.concatenate([edges, edges[:, ::-1]])  # (Q, 2): a source, its partner
        self.groups = [  # the sources of each kind, with their candidates
            (sources, np.sort(random.permutation(partners)[:MAX_CANDIDATES]))
            for sources, partners in with_partners(known, np.unique(edges))
        ]
        self._blocks = list(self._make_blocks())

    def ranks(self, scorer: Scorer) -> np.ndarray:
        """(Q,), in no particular order. NaN where an edge's score is not finite."""
        ranks = []
        for block in self._blocks:
            scores = scorer.rows(block.sources, block.targets).numpy()
            own = scores[block.rows, block.columns]
            scores[block.closed] = np.nan
            ranks += [rank(score, scores[row]) for row, score in zip(block.rows, own, strict=True)]
        return np.array(ranks)

    def _make_blocks(self) -> Iterator[_Block]:
        adjacency = self.known.adjacency()
        for all_sources, candidates in self.groups:
            height = max(BLOCK // len(candidates), 1)
            for start in range(0, len(all_sources), height):
                sources = all_sources[start : start + height]
                queries = self.queries[np.isin(self.queries[:, 0], sources)]
                own, partners = queries[:, 0], queries[:, 1]
                targets = np.union1d(candidates, partners)
                closed = adjacency[sources][:, targets].toarray() > 0
                closed |= (sources[:, None] == targets) | ~np.isin(targets, candidates)
                rows, columns = sources.searchsorted(own), targets.searchsorted(partners)
                yield _Block(sources, targets, closed.nonzero(), rows, columns)


def rank(score: float, others: np.ndarray) -> float:
    above, at_least = np.count_nonzero(others > score), np.count_nonzero(others >= score)
    return 1 + (above + at_least) / 2 if math.isfinite(score) else math.nan


def given_ranks(scorer: Scorer, edges: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """(E,) against negatives of shape (K, 2), shared, or (E, K, 2), each edge's own."""
    scores = scorer.pairs(np.concatenate([edges, negatives.reshape(-1, 2)])).numpy()
    own, others = scores[: len(edges)], scores[len(edges) :].reshape(negatives.shape[:-1])
    others = np.broadcast_to(others, (len(edges), negatives.shape[-2]))
    return np.array(list(map(rank, own, others)))


def mrr(ranks: np.ndarray) -> float:
    return float(np.mean(1 / ranks))


def hits(ranks: np.ndarray, k: int = 10) -> float:
    return float(np.mean(ranks <= k))


def top_precision(scorer: Scorer, known: Graph, edges: np.ndarray, k: int = TOP) -> float:
    """The share of `edges` among the k best pairs outside `known`.

    Pairs that tie for the last places count with the share of edges among all that tie.
    """
    best, size = scorer.best_overall(known, k), known.num_nodes
    is_edge = np.isin(pair_codes(best.pairs, size), pair_codes(edges, size))
    is_tied = best.scores.numpy() == best.floor
    if best.ties <= is_tied.sum():
        return float(is_edge.mean())
    is_below = ~np.isin(pair_codes(edges, size), pair_codes(best.pairs[~is_tied], size))
    scores = scorer.pairs(edges[is_below]).numpy() if is_below.any() else np.empty(0)
    tied_edges = min(np.isclose(scores, best.floor, rtol=1e-6, atol=0).sum(), best.ties)
    return float(is_edge[~is_tied].sum() + is_tied.sum() * tied_edges / best.ties) / k


def sample_of(pairs: np.ndarray, count: int) -> np.ndarray:
    """The same sample in every run."""
    if len(pairs) <= count:
        return pairs
    return pairs[np.random.RandomState(0).permutation(len(pairs))[:count]]


def with_only(graph: Graph, *edges: np.ndarray) -> Graph:
    """`graph` with just these edges, which have no attributes."""
    bare = {"edge_values": None, "edge_labels": None, "edge_times": None}
    return replace(graph, edges=np.concatenate(edges), **bare)  # type: ignore[arg-type]
