"""A collection of graphs with their clouds."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from ggae.data.graph import ATOM_FIELDS
from ggae.data.splitting import Splitting
from ggae.geogae.cloud import MAX_DIM, check_size
from ggae.geogae.samples import Recipe, Sample, make_samples, smallest_dim
from ggae.graphs import datamodule

log = logging.getLogger(__name__)


class CollectionDataModule(datamodule.CollectionDataModule):
    """Adds `dim`, the numbers in a ball of the paper's clouds."""

    options = ("dim", "limit", "max_nodes")

    def __init__(
        self,
        graphs: Sequence[Any],
        seed: int = 0,
        dim: Annotated[int, Field(ge=2, le=MAX_DIM)] | Literal["auto"] = "auto",
        limit: datamodule.Limit = None,
        split: Mapping[str, np.ndarray] | None = None,
        splitting: Splitting = Splitting(),
        max_nodes: PositiveInt | None = None,
    ) -> None:
        super().__init__(graphs, seed, limit, split, splitting, max_nodes)
        check_size(self.graphs)
        self._dim = dim
        self._cloud_counts: dict[str, int] = {}

    @cached_property
    def dim(self) -> int:
        return smallest_dim(self.part("train")) if self._dim == "auto" else self._dim

    def samples(self, name: str, recipe: Recipe, attributes: bool) -> list[Sample]:
        """The clouds of one part. All parts are made together, so that every seed shares them."""
        made = self.memo((recipe, attributes), lambda: self._make_samples(recipe, attributes))
        return [made[index] for index in self.split[name]]

    def counts(self) -> dict[str, Any]:
        return super().counts() | self._cloud_counts

    def _make_samples(self, recipe: Recipe, attributes: bool) -> list[Sample]:
        unread: Any = dict.fromkeys(ATOM_FIELDS)  # they must not shape the canonical order
        graphs = [replace(g, **unread) if attributes else g.topology() for g in self.graphs]
        made = make_samples(datamodule.renumbered(graphs), recipe, cached=True)
        inexact = self._cloud_counts["inexact_clouds"] = sum(not sample.exact for sample in made)
        if inexact:
            log.warning(
                "%d of %d graphs have no exact cloud. Each keeps its best one, and is scored "
                "against its true edges.",
                *(inexact, len(made)),
            )
        return made
