"""Training and scoring of a variational autoencoder with one vector a node."""

import math
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from ggae.autoencoder import Autoencoder, Penalties
from ggae.data.graph import Graph, as_graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.ggva.datamodule import Batch, GraphDataModule
from ggae.ggva.inputs import Features, Inputs, feature_kind, feature_matrix, on_device, propagation
from ggae.ggva.metrics import auc, average_precision, posterior_metrics, probe_metrics
from ggae.ggva.sparse import Pairs


class NodeAutoencoder(Autoencoder):
    """Each arm minimises the loss on edges + the loss on non-edges + (c / N) · mean divergence.

    A subclass gives the encoder and says what each epoch trains on.
    """

    data_module = GraphDataModule
    stackable = True
    scored = ("best", "final")
    max_identity: ClassVar[int] = 8192  # up to this many nodes without features get a weight each

    def __init__(self, penalties: Penalties, seed: int) -> None:
        super().__init__(penalties, seed)
        self._initial = torch.Generator().manual_seed(seed)

    def posterior(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """μ and log σ, each (arms, N, d)."""
        raise NotImplementedError

    def lesson(self, batch: Batch, random: np.random.RandomState) -> tuple[Inputs, Pairs]:
        """What the encoder sees in this epoch, and the pairs that the decoder is asked about."""
        raise NotImplementedError

    def logits(self, dots: Tensor) -> Tensor:
        """Edge logits from (arms, pairs) inner products. Must keep their order."""
        return dots

    def weight(self, *shape: int, fill: float | None = None) -> nn.Parameter:
        """A parameter that starts equal in every arm: Glorot-uniform unless `fill` is given."""
        value = torch.full(shape, fill or 0.0, dtype=torch.float32)
        if fill is None:
            nn.init.xavier_uniform_(value, generator=self._initial)
        return nn.Parameter(value.expand(len(self.penalties), *shape).clone())

    @classmethod
    def for_data(cls, data: GraphDataModule, **settings: Any) -> Self:
        kind = feature_kind(data.graph, cls.max_identity)
        named = kind == "identity" and data.graph.ids is not None
        width = feature_matrix(data.training_graph, kind).shape[1]
        settings |= {"num_features": width, "features": kind}
        settings["feature_names"] = data.graph.node_ids if named else data.graph.value_names
        return cls(**settings)

    @classmethod
    def memory(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> int:
        features = feature_matrix(data.graph, feature_kind(data.graph, cls.max_identity))
        rows = 30 * data.graph.num_nodes + 5 * len(data.graph.edges) + 12 * features.shape[1]
        return 4 * rows * settings["latent_dim"] + 16 * int((features != 0).sum())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.trainer.world_size > 1:
            raise InputError(
                "A node-level model trains on the whole graph at once: use one device."
            )
        return torch.optim.Adam(self.parameters(), self.hparams["lr"], fused=True)

    def batch(self, data: GraphDataModule | None = None) -> Batch:
        data = data or self.trainer.datamodule  # type: ignore[attr-defined]
        return data.batch(self.hparams["features"], self.device)

    def training_step(self, step: int, batch_idx: int) -> Tensor:
        batch = self.batch()
        with self.full_precision():
            seed = self.step_seed()
            inputs, pairs = self.lesson(batch, np.random.RandomState(seed))
            mu, log_sigma = self.posterior(inputs)
            logits = self.logits(pairs.dots(self._sample(mu, log_sigma, seed)))
            edges, non_edges = logits.tensor_split([pairs.num_edges], dim=1)
            reconstruction = softplus(-edges).mean(1) + softplus(non_edges).mean(1)
            weights = [self._weight_now(p) / mu.shape[1] for p in self.penalties]
            penalty = self._penalty(mu, log_sigma, weights)
            loss = reconstruction + penalty

            with torch.no_grad():
                # This μ belongs to the weights before the step, and so does the row.
                val_auc = self._validate(batch, mu if inputs is batch.inputs else None)
                losses = torch.stack([loss, reconstruction, penalty, _rough_kl(mu, log_sigma)])
        total, reconstructions, penalties, nats = losses.tolist()
        for arm, this in enumerate(self.penalties):
            if not math.isfinite(total[arm]) and arm not in self.failures:
                self.fail(arm, this.blame(mu[arm], log_sigma[arm]))
            nats[arm] = nats[arm] if this.variational else math.nan
        self.record(
            {
                "loss": total,
                "reconstruction": reconstructions,
                "penalty": penalties,
                "val_auc": val_auc,
                "kl": nats,
            }
        )
        return loss.sum()

    def on_train_epoch_end(self) -> None:
        if self.current_epoch + 1 == self.trainer.max_epochs:
            with torch.no_grad():
                self._validate(self.batch(), None)

    def _validate(self, batch: Batch, mu: Tensor | None) -> list[float]:
        mu = self.posterior(batch.inputs)[0] if mu is None else mu
        dots = batch.val.dots(mu)
        areas = auc(*dots.tensor_split([batch.val.num_edges], dim=1))
        scores = areas.masked_fill(~dots.isfinite().all(1).cpu(), math.nan).tolist()
        if self.global_step > 0:
            self.keep_best(scores)
        return scores

    def _sample(self, mu: Tensor, log_sigma: Tensor, seed: int) -> Tensor:
        generator = torch.Generator(mu.device).manual_seed(seed)
        noise = torch.randn(mu.shape[1:], generator=generator, dtype=mu.dtype, device=mu.device)
        if not all(variational := [p.variational for p in self.penalties]):
            noise = noise * mu.new_tensor(variational)[:, None, None]
        return torch.addcmul(mu, log_sigma.exp(), noise)

    def _weight_now(self, penalty: Penalty) -> float:
        """Warm-up is zero for the first half of its share of training, and linear after."""
        if not penalty.warmup:
            return penalty.c
        share = self.current_epoch / (penalty.warmup * (self.trainer.max_epochs or 1))
        return penalty.c * min(max(2 * share - 1, 0), 1)

    def _penalty(self, mu: Tensor, log_sigma: Tensor, weights: list[float]) -> Tensor:
        """Neighbouring arms with one divergence share a call. An arm without weight makes none."""
        active = [
            Penalty(p.name, p.q) if weight else Penalty()
            for p, weight in zip(self.penalties, weights, strict=True)
        ]
        runs = [(divergence, len(list(arms))) for divergence, arms in groupby(active)]
        sizes = [size for _, size in runs]
        parts = zip(runs, mu.split(sizes), log_sigma.split(sizes), strict=True)
        values = torch.cat([divergence(m, s).mean(1) for (divergence, _), m, s in parts])
        return values * values.new_tensor(weights)

    @torch.no_grad()
    def score(self, data: GraphDataModule) -> dict[str, float]:
        batch = self.batch(data)
        mu, log_sigma = self.posterior(batch.inputs)
        if not (mu.isfinite().all() and log_sigma.isfinite().all()):
            raise FloatingPointError("The encoder's output is not finite; lower model.lr.")
        val, test = (p.dots(mu)[0].tensor_split([p.num_edges]) for p in (batch.val, batch.test))
        return {
            "val_auc": float(auc(*val)),
            "test_auc": float(auc(*test)),
            "test_ap": float(average_precision(*test)),
            **posterior_metrics(mu[0], log_sigma[0], self.penalties[0]),
            **probe_metrics(mu[0].cpu().numpy(), data.graph.node_labels, self.seed),
        }

    @torch.no_grad()
    def embed(self, graph: Any) -> Tensor:
        """μ for each node of a PyG or NetworkX graph, (N, d), from all the edges it has."""
        graph = as_graph(graph)
        features = on_device(self._features_of(graph), self.device)
        with self.full_precision():
            return self.posterior(Inputs(features, propagation(graph, self.device)))[0][0]

    def _features_of(self, graph: Graph) -> Any:
        kind: Features = self.hparams["features"]
        width = self.hparams["num_features"]
        if kind == "identity":
            names = self.hparams["feature_names"] or map(str, range(width))
            known = {name: i for i, name in enumerate(names)}
            if new := [name for name in graph.node_ids if name not in known]:
                raise InputError(
                    "This model was trained without node features, so it knows only the nodes of "
                    f"its own graph, and {new[0]!r} is not one of them."
                )
            rows = [known[name] for name in graph.node_ids]
            return scipy.sparse.eye_array(width, dtype=np.float32, format="csr")[rows]
        matrix = feature_matrix(graph, kind)
        found = 0 if matrix is None else matrix.shape[1]
        if found != width:
            raise InputError(f"This model needs {width} features a node; the graph has {found}.")
        return matrix

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Follow a move to another device, but stay in float32 under every trainer precision."""
        return super()._apply(lambda tensor: tensor.to(fn(tensor).device), recurse)


def _rough_kl(mu: Tensor, log_sigma: Tensor) -> Tensor:
    """Each arm's mean KL for its curve, without the costly series that the metric needs near 0."""
    twice = 2 * log_sigma
    return twice.expm1().sub_(twice).addcmul_(mu, mu).sum((1, 2)) / (2 * mu.shape[1])
