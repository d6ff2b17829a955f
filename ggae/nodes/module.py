"""The base of every node-level model: validation, scoring and embedding."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from ggae.autoencoder import Autoencoder, Columns
from ggae.data.graph import Graph, as_graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.features import feature_settings
from ggae.nodes.metrics import auc, average_precision, posterior_metrics
from ggae.nodes.ranking import MAX_CANDIDATES, given_ranks, hits, mrr, sample_of, top_precision
from ggae.nodes.scorers import Scorer

Select = Literal["val_auc", "val_mrr"]
MAX_AUC_PAIRS = 5000  # of each kind, on a large graph, where each pair's source costs a walk
NEEDS_ONE_DEVICE = (
    "This model trains on the whole graph at once: use one device, or model=gae with a "
    "model.batch_size."
)


class Inference(NamedTuple):
    """What one arm makes of a graph."""

    scorer: Scorer
    mu: Tensor | None = None  # (N, d)
    log_sigma: Tensor | None = None  # (N, d)


class LinkModel(Autoencoder):
    """A subclass says what it reads of a graph (`encoder_inputs`) and makes of that (`infer`)."""

    data_module = GraphDataModule
    scored: ClassVar[tuple[str, ...]] = ("best", "final")
    select = "val_auc"
    max_identity: ClassVar[float] = math.inf  # nodes without features that get a weight each
    gives_reasons: ClassVar[bool] = False  # `links` names each pair's common neighbours
    scores_by_source: ClassVar[bool] = False  # its cost grows with the sources, not the pairs

    def encoder_inputs(self, graph: Graph) -> Any:
        """On the model's device. They may depend on the kind of features, and on no weight."""
        raise NotImplementedError

    def infer(self, inputs: Any) -> list[Inference]:
        """One for each arm."""
        raise NotImplementedError

    def train_batch(self, data: GraphDataModule, step: int) -> Any:
        raise NotImplementedError

    def num_batches(self, data: GraphDataModule) -> int:
        """In an epoch."""
        return 1

    @classmethod
    def for_data(cls, data: GraphDataModule, **settings: Any) -> Self:
        select = settings.pop("select", cls.select)
        model = cls(**settings | feature_settings(data.training_graph, cls.max_identity))
        model.select = select
        return model

    def training_inputs(self, data: GraphDataModule) -> Any:
        """Messages pass along training edges only, in validation and testing too."""
        key = type(self), self.hparams.get("features"), self.device
        return data.memo(key, lambda: self.encoder_inputs(data.training_graph))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.trainer.world_size > 1 and not self.has_mini_batches:
            raise InputError(NEEDS_ONE_DEVICE)
        return torch.optim.Adam(self.parameters(), self.hparams["lr"], fused=self.can_fuse)

    def penalty_weight(self, penalty: Penalty) -> float:
        """c, with a warm-up that is zero for the first half of its share and linear after."""
        if not penalty.warmup:
            return penalty.c
        share = self.global_step / (penalty.warmup * self.total_steps)
        return penalty.c * min(max(2 * share - 1, 0), 1)

    def validation_step(self, inputs: Any, batch_idx: int) -> None:
        with self.full_precision():
            self._step_scores = self.validate(inputs, self.trainer.datamodule)  # type: ignore[attr-defined]

    def validation_scores(self) -> Columns:
        return self._step_scores

    def validate(self, inputs: Any, data: GraphDataModule) -> Columns:
        scorers = [inference.scorer for inference in self.infer(inputs)]
        areas = [float(auc(*self._held_out(scorer, data, "val"))) for scorer in scorers]
        return {"val_auc": areas} | self.selected_ranking(scorers, data)

    def selected_ranking(self, scorers: Iterable[Scorer], data: GraphDataModule) -> dict[str, Any]:
        """Ranking takes longer than a small model's epoch, so it is done only where it selects."""
        if self.select != "val_mrr":
            return {}
        return {"val_mrr": [mrr(data.val_ranking.ranks(scorer)) for scorer in scorers]}

    def score(self, data: GraphDataModule) -> dict[str, float]:
        with self.evaluating():
            scorer, mu, log_sigma = self.infer(self.training_inputs(data))[0]
            if not all(part is None or part.isfinite().all() for part in (mu, log_sigma)):
                raise FloatingPointError("The encoder's output is not finite; lower model.lr.")
            test = self._held_out(scorer, data, "test")
            metrics = {
                "val_auc": float(auc(*self._held_out(scorer, data, "val"))),
                "test_auc": float(auc(*test)),
                "test_ap": float(average_precision(*test)),
                **ranking_metrics(scorer, data),
            }
            if mu is not None:
                metrics |= posterior_metrics(mu, log_sigma, self.penalties[0])
            if mu is not None and data.graph.node_labels is not None:
                from ggae.nodes.probe import probe_metrics  # scikit-learn is slow to import

                metrics |= probe_metrics(mu.cpu().numpy(), data.graph.node_labels, self.seed)
        return metrics

    def _held_out(self, scorer: Scorer, data: GraphDataModule, part: str) -> tuple[Tensor, Tensor]:
        """The scores of a part's edges, and those of its non-edges."""
        edges, non_edges = self.auc_pairs(data, part)
        scores = scorer.pairs(np.concatenate([edges, non_edges]))
        return scores[: len(edges)], scores[len(edges) :]

    def auc_pairs(self, data: GraphDataModule, part: str) -> tuple[np.ndarray, np.ndarray]:
        edges, non_edges = data.split[f"{part}_edges"], data.split[f"{part}_non_edges"]
        if self.scores_by_source and data.graph.num_nodes > MAX_CANDIDATES:
            return sample_of(edges, MAX_AUC_PAIRS), sample_of(non_edges, MAX_AUC_PAIRS)
        return edges, non_edges

    def inference(self, graph: Any) -> Inference:
        """From all the edges of a PyG or NetworkX graph. Use its scorer within `evaluating`."""
        with self.evaluating():
            return self.infer(self.encoder_inputs(as_graph(graph)))[0]

    def embed(self, graph: Any) -> Tensor:
        """μ for each node of a PyG or NetworkX graph, (N, d), from all the edges it has."""
        if (mu := self.inference(graph).mu) is None:
            raise InputError("This model scores pairs, and has no vectors. Use task=links.")
        return mu


def reconstruction_loss(logits: Tensor, num_edges: int) -> Tensor:
    """(..., edges + non-edges) to (...): the mean loss on edges plus the mean on non-edges."""
    edges, non_edges = logits.tensor_split([num_edges], dim=-1)
    return softplus(-edges).mean(-1) + softplus(non_edges).mean(-1)


def ranking_metrics(scorer: Scorer, data: GraphDataModule) -> dict[str, float]:
    edges, ranks = data.split["test_edges"], data.test_ranking.ranks(scorer)
    metrics = {
        "val_mrr": mrr(data.val_ranking.ranks(scorer)),
        "test_mrr": mrr(ranks),
        "test_hits10": hits(ranks),
    }
    if data.graph.num_nodes <= MAX_CANDIDATES:
        metrics["test_precision100"] = top_precision(scorer, data.graph_before_test, edges)
    if "test_given" in data.split:
        ranks = given_ranks(scorer, edges, data.split["test_given"])
        metrics |= {"test_mrr_given": mrr(ranks), "test_hits10_given": hits(ranks)}
    return metrics
