"""The base of stacked models: node-level autoencoders that train many penalties at once."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ggae import kernels
from ggae.autoencoder import Columns, finite_row
from ggae.data.graph import Graph
from ggae.divergences import Penalty, kl
from ggae.ggva.inputs import Batch, Inputs, on_device, propagation
from ggae.ggva.sparse import Pairs
from ggae.model import Penalties
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.features import feature_matrix, feature_settings
from ggae.nodes.metrics import auc
from ggae.nodes.module import Inference, LinkModel, reconstruction_loss
from ggae.nodes.scorers import DotScorer


class NodeAutoencoder(LinkModel):
    """Each arm minimises the loss on edges + the loss on non-edges + (c / N) · mean divergence.

    A subclass gives the encoder and says what each epoch trains on. It stacks if all its weights
    come from `weight`.

    Lightning's logging and validation loop take as long as an epoch of such a model. So a run that
    no callback watches does without both, and keeps the same history by itself.
    """

    stackable = True
    max_identity: ClassVar[float] = 8192

    def __init__(self, penalties: Penalties, seed: int) -> None:
        super().__init__(penalties, seed)
        self._initial = torch.Generator().manual_seed(seed)
        self._random = np.random.RandomState(0)  # making one takes far longer than seeding it
        self._stacked: list[nn.Parameter] = []
        self._losses: Columns = {}

    def posterior(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """μ and log σ, each (arms, N, d)."""
        raise NotImplementedError

    def lesson(self, batch: Batch, random: np.random.RandomState) -> tuple[Inputs, Pairs]:
        """What the encoder sees in this epoch, and the pairs that the decoder is asked about."""
        raise NotImplementedError

    def logits(self, dots: Tensor) -> Tensor:
        """Edge logits from (arms, pairs) inner products. Must keep their order."""
        return dots

    def trains_as_it_infers(self) -> bool:
        """Whether a training step's μ is that of evaluation mode on the whole training graph."""
        return False

    def weight(self, *shape: int, fill: float | None = None) -> nn.Parameter:
        """A parameter that starts equal in every arm: Glorot-uniform unless `fill` is given."""
        value = torch.full(shape, fill or 0.0, dtype=torch.float32)
        if fill is None:
            nn.init.xavier_uniform_(value, generator=self._initial)
        self._stacked.append(nn.Parameter(value.expand(len(self.penalties), *shape).clone()))
        return self._stacked[-1]

    def can_stack(self) -> bool:
        return set(self.state_dict(keep_vars=True).values()) <= set(self._stacked)

    @classmethod
    def memory(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> int:
        features = feature_matrix(data.graph, feature_settings(data.graph, cls.max_identity))
        rows = 30 * data.graph.num_nodes + 5 * len(data.graph.edges) + 12 * features.shape[1]
        return 4 * rows * settings.get("latent_dim", 16) + 16 * int((features != 0).sum())

    def encoder_inputs(self, graph: Graph) -> Inputs:
        features = on_device(feature_matrix(graph, self.hparams), self.device)
        return Inputs(features, propagation(graph, self.device))

    def train_batch(self, data: GraphDataModule, step: int = 0) -> Batch:
        inputs = self.training_inputs(data)
        return data.memo((Batch, inputs), lambda: Batch(data, inputs, self.device))

    def infer(self, inputs: Inputs) -> list[Inference]:
        return [
            Inference(DotScorer(mu, lambda dots: self.logits(dots[None])[0]), mu, log_sigma)
            for mu, log_sigma in zip(*self.posterior(inputs), strict=True)
        ]

    def trainer_defaults(self, epochs: int) -> dict[str, Any]:
        return {} if self.is_watched else {"limit_val_batches": 0}

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        with self.full_precision():
            self._random.seed(self.step_seed)
            inputs, pairs = self.lesson(batch, self._random)
            mu, log_sigma = self.posterior(inputs)
            logits = self.logits(pairs.dots(self._sample(mu, log_sigma)))
            reconstruction = reconstruction_loss(logits, pairs.num_edges)
            weights = [self.penalty_weight(penalty) / mu.shape[1] for penalty in self.penalties]
            penalty = self._penalty(mu, log_sigma, weights)
            loss = reconstruction + penalty
            with torch.no_grad():
                if self._validates_late and self.global_step:
                    self._complete_last_row(self._validation_of(mu, self.trainer.datamodule))  # type: ignore[attr-defined]
                terms = torch.stack([loss, reconstruction, penalty, kl(mu, log_sigma).mean(1)])
        losses = dict(zip(("loss", "reconstruction", "penalty", "kl"), terms.tolist(), strict=True))
        for arm, own in enumerate(self.penalties):
            if not math.isfinite(losses["loss"][arm]) and arm not in self.failures:
                self.fail(arm, own.diagnose(mu[arm], log_sigma[arm]))
            if not own.variational:
                losses["kl"][arm] = math.nan
        self._losses = losses
        if self.is_watched and len(self.penalties) == 1:
            self.log_dict(finite_row(losses, 0), on_step=False, on_epoch=True, batch_size=1)
        return loss.sum()

    def validate(self, inputs: Inputs, data: GraphDataModule) -> Columns:
        inputs = self.training_inputs(data)  # in float32, whatever Lightning cast the batch to
        return self._validation_of(self.posterior(inputs)[0], data)

    def _validation_of(self, mu: Tensor, data: GraphDataModule) -> Columns:
        pairs = self.train_batch(data).val
        areas = auc(*pairs.dots(mu).tensor_split([pairs.num_edges], dim=1)).tolist()
        return {"val_auc": areas} | self.selected_ranking((DotScorer(z.detach()) for z in mu), data)

    @property
    def _validates_late(self) -> bool:
        """An epoch's weights are validated from the next step's μ, which saves a forward pass."""
        return not self.is_watched and self.trains_as_it_infers()

    def _complete_last_row(self, scores: Columns) -> None:
        self.keep_best(self.selection_scores(scores))
        for arm, rows in enumerate(self.history):
            if arm not in self.failures:
                rows[-1] |= finite_row(scores, arm)

    def on_train_epoch_end(self) -> None:
        if not self.is_watched and not self._validates_late:
            self.validate_now()
        super().on_train_epoch_end()

    def epoch_metrics(self) -> Columns:
        return {**super().epoch_metrics(), **self._losses} if self.is_watched else self._losses

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._validates_late:
            data = self.trainer.datamodule  # type: ignore[attr-defined]
            with self.evaluating():
                self._complete_last_row(self.validate(self.training_inputs(data), data))
        super().on_save_checkpoint(checkpoint)

    def _sample(self, mu: Tensor, log_sigma: Tensor) -> Tensor:
        generator = torch.Generator(mu.device).manual_seed(self.step_seed)
        noise = torch.randn(mu.shape[1:], generator=generator, dtype=mu.dtype, device=mu.device)
        scaled = _ScaledNoise.apply(log_sigma.expand_as(mu), noise)
        if not all(variational := [p.variational for p in self.penalties]):
            scaled = scaled * mu.new_tensor(variational)[:, None, None]
        return mu + scaled

    def _penalty(self, mu: Tensor, log_sigma: Tensor, weights: list[float]) -> Tensor:
        """Neighbouring arms with one divergence share a call. An arm without weight makes none."""
        active = [
            replace(penalty, c=0, warmup=0) if weight else Penalty()
            for penalty, weight in zip(self.penalties, weights, strict=True)
        ]
        runs = [(divergence, len(list(arms))) for divergence, arms in groupby(active)]
        sizes = [size for _, size in runs]
        parts = zip(runs, mu.split(sizes), log_sigma.split(sizes), strict=True)
        values = torch.cat([divergence(m, s).mean(1) for (divergence, _), m, s in parts])
        return values * values.new_tensor(weights)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Follow a move to another device, but stay in float32 under every trainer precision."""
        return super()._apply(lambda tensor: tensor.to(fn(tensor).device), recurse)


class _ScaledNoise(torch.autograd.Function):
    """σ ε, from (arms, N, d) log σ and the (N, d) noise that all arms share."""

    @staticmethod
    def forward(ctx: Any, log_sigma: Tensor, noise: Tensor) -> Tensor:
        if kernels.apply_to(log_sigma):
            rows = kernels.array(log_sigma.flatten(1)), kernels.array(noise.flatten())
            scaled = torch.from_numpy(kernels.scaled_noise(*rows)).view(log_sigma.shape)
        else:
            scaled = log_sigma.exp() * noise
        ctx.save_for_backward(scaled)
        return scaled

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad * ctx.saved_tensors[0], None
