"""`model=heuristic`: the scores that need no training, and that a model has to beat."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import numpy as np
import torch
from torch import Tensor

from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.model import Penalties
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.module import Inference, LinkModel
from ggae.nodes.proximity import Proximity, entries, rows_at
from ggae.nodes.scorers import Scorer

Score = Literal["cn", "aa", "ra", "l3", "walk", "popularity"]
SCORES: tuple[Score, ...] = get_args(Score)


class Heuristic(LinkModel):
    """One of the scores of `proximity` (`walk` has 8 steps), or the product of the degrees."""

    trains = False
    scored = ("best",)
    select = "val_mrr"
    scores_by_source = True

    def __init__(
        self, penalties: Penalties = (Penalty(),), seed: int = 0, score: Score = "ra"
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())

    @classmethod
    def for_data(cls, data: GraphDataModule, **settings: Any) -> Self:
        settings.pop("select", None)  # there is one checkpoint
        return cls(**settings)

    @classmethod
    def check(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> None:
        if settings["penalty"].variational:
            raise InputError("A heuristic has no posterior. Use divergence=none.")

    def encoder_inputs(self, graph: Graph) -> Proximity:
        return Proximity(graph)

    def infer(self, inputs: Proximity) -> list[Inference]:
        score = self.hparams["score"]
        if score == "popularity":
            return [Inference(_Popularity(inputs.degrees))]
        return [Inference(_Paths(inputs, "walk8" if score == "walk" else score))]


class _Popularity(Scorer):
    def __init__(self, degrees: np.ndarray) -> None:
        self.degrees = degrees.astype(np.float32)

    def pairs(self, pairs: np.ndarray) -> Tensor:
        return torch.from_numpy(self.degrees[pairs].prod(1))

    def rows(self, sources: np.ndarray, targets: np.ndarray) -> Tensor:
        return torch.from_numpy(np.outer(self.degrees[sources], self.degrees[targets]))


class _Paths(Scorer):
    def __init__(self, proximity: Proximity, name: str) -> None:
        self.proximity, self.name = proximity, name

    def pairs(self, pairs: np.ndarray) -> Tensor:
        scores = np.empty(len(pairs), np.float32)
        for sources, rows, source_of in self.proximity.pair_blocks(pairs):
            scores[rows] = entries(self._columns(sources), pairs[rows, 1], source_of)
        return torch.from_numpy(scores)

    def rows(self, sources: np.ndarray, targets: np.ndarray) -> Tensor:
        parts = [rows_at(self._columns(part), targets).T for part in self.proximity.blocks(sources)]
        return torch.from_numpy(np.ascontiguousarray(np.concatenate(parts)))

    def _columns(self, sources: np.ndarray) -> Any:
        return self.proximity.columns(sources, [self.name])[self.name]
