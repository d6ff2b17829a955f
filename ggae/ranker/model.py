"""`model=link_ranker`."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from ggae.autoencoder import Columns
from ggae.data.graph import Graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.model import Penalties
from ggae.nodes.datamodule import GraphDataModule
from ggae.nodes.features import given_features
from ggae.nodes.module import Inference, LinkModel
from ggae.ranker.examples import POSITIVES, Examples, make_examples
from ggae.ranker.features import encode, fit_encoder, fit_scaling, new_encoder, scaled
from ggae.ranker.inputs import Description, num_inputs
from ggae.ranker.scorer import RankerScorer
from ggae.ranker.validation import Validation
from ggae.seeding import derived_seed

STEPS_PER_EPOCH, BATCH_SIZE = 50, 96  # sources a step
WEIGHT_DECAY = 0.1
LOSS_WEIGHTS = {"softmax": 1.0, "logistic": 0.5, "balanced": 2.0}


class LinkRanker(LinkModel):
    """An MLP from a pair's path counts, spectral products and features to a score.

    The score is the log of how much likelier the pair is an edge than a random pair is. No weight
    belongs to a node, so the model works on new edges and new nodes.
    """

    scored = ("best",)
    select = "val_mrr"
    gives_reasons = True
    scores_by_source = True
    scaling: Tensor  # (3, num_features)
    input_mean: Tensor  # (F,)
    input_std: Tensor  # (F,)

    def __init__(
        self,
        num_features: int = 0,
        features: Literal["given", "none"] = "none",
        feature_names: list[str] | None = None,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        hidden_dim: PositiveInt = 32,
        lr: PositiveFloat = 0.01,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        width = num_inputs(num_features)
        self.register_buffer("scaling", torch.ones(3, num_features))
        self.register_buffer("input_mean", torch.zeros(width))
        self.register_buffer("input_std", torch.ones(width))
        self.encoder = (
            new_encoder(num_features, seed).requires_grad_(False) if num_features else None
        )
        with self.seeded(seed):
            self.first = nn.Linear(width, hidden_dim)
            self.second = nn.Linear(hidden_dim, hidden_dim)
            self.head = nn.Linear(hidden_dim, 1)
            self.skip = nn.Linear(width, 1, bias=False)  # extrapolates where the MLP saw no pair

    @classmethod
    def for_data(cls, data: GraphDataModule, **settings: Any) -> Self:
        graph, select = data.training_graph, settings.pop("select", cls.select)
        if (x := graph.node_values) is None:
            model = cls(**settings)
        else:
            model = cls(x.shape[1], "given", graph.value_names, **settings)
            model.scaling = fit_scaling(x).float()
            model.encoder = fit_encoder(graph, model._scaled_features(graph), model.seed)
        examples = model._examples(data)
        inputs = examples.inputs[examples.weights > 0]
        model.input_mean, model.input_std = inputs.mean(0), inputs.std(0) + 0.05
        model.select = select
        return model

    @classmethod
    def check(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> None:
        if settings["penalty"].variational:
            raise InputError("link_ranker has no posterior. Use divergence=none.")

    @classmethod
    def memory(cls, data: GraphDataModule, settings: Mapping[str, Any]) -> int:
        return 2**30 + 4000 * data.graph.num_nodes + 400 * len(data.graph.edges)

    def encoder_inputs(self, graph: Graph) -> Description:
        if self.encoder is None:
            return Description(graph)
        x = self._scaled_features(graph)
        return Description(graph, x, encode(self.encoder, graph, x))

    def training_inputs(self, data: GraphDataModule) -> Description:
        """The encoder that describes the graph is frozen, and is this model's own."""
        key = Description, self.seed, self.encoder and self.encoder.projection.sum().item()
        return data.memo(key, lambda: self.encoder_inputs(data.training_graph))

    def infer(self, inputs: Description) -> list[Inference]:
        parts = [inputs.spectral] if inputs.mu is None else [inputs.mu, inputs.spectral]
        z = np.hstack([part / max(np.sqrt(np.square(part).sum(1).mean()), 1e-6) for part in parts])
        return [Inference(RankerScorer(inputs, self._score_inputs), torch.from_numpy(z))]

    def forward(self, inputs: Tensor) -> Tensor:
        """(F, P) to (P,). With the pairs on the last axis, and the standardising folded into the
        weights, a search spends its time in two matrix products."""
        weight = torch.cat([self.first.weight, self.skip.weight]) / self.input_std
        bias = pad(self.first.bias, (0, 1)) - weight @ self.input_mean
        hidden, linear = torch.addmm(bias[:, None], weight, inputs).tensor_split([-1])
        hidden = torch.addmm(self.second.bias[:, None], self.second.weight, hidden.relu()).relu_()
        return (self.head.weight @ hidden + linear + self.head.bias)[0]

    def num_batches(self, data: GraphDataModule) -> int:
        return STEPS_PER_EPOCH

    def train_batch(self, data: GraphDataModule, step: int) -> Examples:
        examples, random = (
            self._examples(data),
            np.random.default_rng(derived_seed(self.seed, step)),
        )
        return examples.take(random.integers(len(examples.inputs), size=BATCH_SIZE))

    def configure_optimizers(self) -> Any:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(
            weights, self.hparams["lr"], weight_decay=WEIGHT_DECAY, fused=self.can_fuse
        )
        return self.with_schedule(optimizer)

    def training_step(self, batch: Examples, batch_idx: int) -> Tensor:
        with self.full_precision():
            terms = loss_terms(self(batch.inputs.flatten(0, 1).T).view_as(batch.weights), batch)
        loss = torch.stack([LOSS_WEIGHTS[name] * term for name, term in terms.items()]).sum()
        if not loss.isfinite():
            self.fail(0, "lower model.lr")
        self.log_dict({"loss": loss} | terms, on_step=False, on_epoch=True, batch_size=1)
        return loss

    def validate(self, inputs: Description, data: GraphDataModule) -> Columns:
        def describe() -> Validation:
            return Validation(inputs, data.val_ranking, *self.auc_pairs(data, "val"))

        return data.memo((Validation, inputs), describe).scores(self._score_inputs)

    def _score_inputs(self, inputs: Tensor) -> Tensor:
        """(F, ...) to (...), both on the CPU."""
        return self(inputs.to(self.device).flatten(1)).view(inputs.shape[1:]).cpu()

    def _scaled_features(self, graph: Graph) -> Any:
        if not self.hparams["num_features"]:
            return None
        return scaled(given_features(graph, self.hparams["num_features"]), self.scaling)

    def _examples(self, data: GraphDataModule) -> Examples:
        def make() -> Examples:
            graph = data.training_graph
            return make_examples(graph, self._scaled_features(graph), self.seed)

        return data.memo((Examples, self.seed), make)


def loss_terms(scores: Tensor, batch: Examples) -> dict[str, Tensor]:
    """From (S, K + M) scores. Each term is a mean over edges, and all three have one optimum.

    softmax: an edge against all partners of its source, which orders a node's own list.
    logistic: every pair at its true odds, which makes the tops of all lists comparable.
    balanced: edges against as many random pairs, which orders the long tail.
    """
    edges, others = scores.tensor_split([POSITIVES], dim=1)
    edge_weights, other_weights = batch.weights.tensor_split([POSITIVES], dim=1)
    rivals = (others + (other_weights + 1e-20).log()).logsumexp(1, keepdim=True)
    sources, prior = batch.source_weights[:, None], batch.log_prior[:, None]

    def mean(on_edges: Tensor, on_others: Tensor | float = 0.0) -> Tensor:
        total = (sources * edge_weights * on_edges).sum()
        total = total + (sources * other_weights * on_others).sum()
        return total / (sources * edge_weights).sum().clamp_min(1)

    return {
        "softmax": mean(softplus(rivals - edges)),
        "logistic": mean(softplus(-edges - prior), softplus(others + prior)),
        "balanced": mean(softplus(-edges), prior.exp() * softplus(others)),
    }
