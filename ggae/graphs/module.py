"""The base of every graph-level model."""

import logging
import math
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from ggae.autoencoder import Autoencoder, Columns
from ggae.data.graph import Graph, as_graph, as_graphs
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.graphs import scoring
from ggae.graphs.attributes import Coding
from ggae.graphs.batches import HeldOut, PlainSample, Sample, by_size
from ggae.graphs.canonical import canonical_order
from ggae.graphs.datamodule import CollectionDataModule, renumbered
from ggae.graphs.metrics import Reconstruction
from ggae.model import Penalties

log = logging.getLogger(__name__)

EARLY_HANDICAP = 1000.0  # puts a score below that of any eligible epoch
_QUALITIES = ("val_f1", "val_node_f1", "val_edge_f1", "val_node_rmse", "val_edge_rmse")
VALIDATIONS, MIN_VALIDATION_INTERVAL = 20, 5  # in a run; epochs


class GraphModel(Autoencoder):
    """A subclass gives the encoder (`posterior`), the loss and the decoder (`generate`).

    By default a batch is PyG's `Batch`, with each graph's nodes in a canonical order. Node i of a
    decoded graph is scored against node i of that order.
    """

    data_module: ClassVar[type[CollectionDataModule]] = CollectionDataModule
    select = "val_f1"
    max_grad_norm: ClassVar[float | None] = 1.0
    decodes: ClassVar[bool] = True
    has_posterior: ClassVar[bool] = True  # whether it takes a divergence
    needs_matching: ClassVar[bool] = False  # it decodes in no set order; see `generate_matched`
    samples_from_prior: ClassVar[bool] = True  # by default, if it has a divergence
    max_validation_graphs: ClassVar[int | None] = None  # in training
    eval_batch_size: ClassVar[int] = 64

    def __init__(
        self,
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: PositiveInt = 128,
        batch_size: PositiveInt = 32,
        lr: PositiveFloat = 1e-3,
    ) -> None:
        super().__init__(penalties, seed)
        for hook in ("posterior", "generate", *(["reconstruction_loss"] if self.trains else [])):
            if getattr(type(self), hook) is getattr(GraphModel, hook):
                raise InputError(f"{type(self).__name__} needs a method {hook}.")
        self.keep_settings(locals())
        defaults = {"latent_dim": latent_dim, "batch_size": batch_size, "lr": lr}
        self.settings: Mapping[str, Any] = ChainMap(self.hparams, defaults)

    def posterior(self, batch: Any) -> tuple[Tensor, Tensor]:
        """μ and log σ, each (B, latent_dim). σ counts only with a divergence."""
        raise NotImplementedError

    def reconstruction_loss(self, z: Tensor, batch: Any) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss of each graph, (B,), and any of its terms by name for the history."""
        raise NotImplementedError

    def generate(self, z: Tensor) -> Sequence[Any]:
        """A PyG or NetworkX graph for each row of (B, latent_dim), from z alone."""
        raise NotImplementedError

    def draw(self, z: Tensor) -> Sequence[Any]:
        """What `sample` decodes with. It may use random numbers."""
        return self.generate(z)

    def generate_matched(self, z: Tensor, batch: Any) -> Sequence[Graph]:
        """With `needs_matching`: the graphs of z, with their nodes aligned to those of `batch`."""
        raise NotImplementedError

    def trunk(self, batch: Any) -> Any:
        """What the methods above get as their batch. Layers that they share run here, once."""
        return batch

    @classmethod
    def check(cls, data: CollectionDataModule, settings: Mapping[str, Any]) -> None:
        if settings["penalty"].variational and not cls.has_posterior:
            raise InputError(f"{cls.__name__} has no posterior. Use divergence=none.")

    @classmethod
    def graph_memory(cls, num_nodes: int, settings: Mapping[str, Any]) -> int:
        """Roughly the bytes that training on one graph takes, where that limits its size."""
        return 0

    # What a model may change about its input.

    def node_order(self, graph: Graph) -> np.ndarray:
        """`order[i]` is the input node that stands at position i."""
        return canonical_order(graph)

    def make_samples(self, graphs: Sequence[Graph]) -> Sequence[Sample]:
        return [PlainSample(graph.reordered(self.node_order(graph))) for graph in graphs]

    def collate(self, samples: Sequence[Any]) -> Any:
        """A batch on the CPU. It has no targets, which belong to the probe."""
        from torch_geometric.data import Batch  # seconds to import, and GeoGAE does without it

        graphs = [sample.graph.to_data() for sample in samples]
        return Batch.from_data_list(graphs, exclude_keys=["y", "node_ids", "name"])

    def samples(self, data: Any, part: str) -> Sequence[Any]:
        key = type(self), repr(self.hparams), part
        return data.memo(key, lambda: self.make_samples(renumbered(data.part(part))))

    def training_samples(self, data: Any) -> Sequence[Any]:
        return self.samples(data, "train")

    def graphs_per_batch(self, samples: Sequence[Any]) -> int:
        return self.settings["batch_size"]

    def by_size(self, samples: Sequence[Sample], batch_size: int) -> list[np.ndarray]:
        return by_size(samples, batch_size, lambda length: self.graph_memory(length, self.hparams))

    def num_batches(self, in_one_pass: int) -> int:
        """In an epoch."""
        return in_one_pass

    def reads_labels(self) -> bool:
        return True

    def decoded_attributes(self) -> list[Coding]:
        """The node and edge attributes that `generate` gives, and is scored on."""
        return []

    def caution(self, samples: Sequence[Any]) -> str | None:
        """What a user who embeds these should know of their vectors."""
        return None

    # Using a model.

    def encode(self, graphs: Any) -> Tensor:
        """(B, latent_dim) for a list of PyG or NetworkX graphs; μ if the model is variational."""
        return self.latents(self.make_samples(as_graphs(graphs)))

    def decode(self, z: Any) -> list[Any]:
        """A PyG graph for each row of (B, latent_dim)."""
        return [graph.to_data() for graph in self.graphs_from(z)]

    def latents(self, samples: Sequence[Sample]) -> Tensor:
        z = torch.empty(len(samples), self.settings["latent_dim"], device=self.device)
        with self.evaluating():
            for indices, batch in self._batches(samples):
                z[indices] = self._posterior(batch)[0]
        return z

    def matched_graphs(self, z: Tensor, samples: Sequence[Sample]) -> list[Graph]:
        """What each row of z decodes to, aligned to its sample."""
        found: dict[int, Graph] = {}
        with self.evaluating():
            for indices, batch in self._batches(samples):
                found.update(zip(indices, self.generate_matched(z[indices], batch), strict=True))
        return [found[index] for index in range(len(samples))]

    def _batches(self, samples: Sequence[Sample]) -> Iterator[tuple[np.ndarray, Any]]:
        for indices in self.by_size(samples, 2 * self.eval_batch_size) if samples else []:
            batch = self.collate([samples[index] for index in indices])
            yield indices, self.trunk(move_data_to_device(batch, self.device))

    def graphs_from(self, z: Any, seed: int | None = None) -> list[Graph]:
        """Decoded, or with a seed, drawn."""
        z = torch.atleast_2d(torch.as_tensor(z, dtype=torch.float32, device=self.device))
        width = self.settings["latent_dim"]
        if z.ndim != 2 or z.shape[1] != width:
            raise InputError(f"This model's vectors have {width} numbers, not {z.shape[-1]}.")
        if not z.isfinite().all():
            raise InputError("A vector has a value that is not finite.")
        decode = self.generate if seed is None else self.draw
        with self.evaluating(), self.seeded(self.seed if seed is None else seed):
            parts = [decode(part) for part in z.split(self.eval_batch_size) if len(part)]
        try:
            graphs = [as_graph(graph) for part in parts for graph in part]
        except InputError as error:
            raise InputError(f"{type(self).__name__}.generate: {error}") from error
        if len(graphs) != len(z):
            raise InputError(f"{type(self).__name__}.generate must return a graph for each vector.")
        return graphs

    def score(self, data: CollectionDataModule) -> dict[str, float]:
        metrics, self.details = scoring.score(self, data)
        return metrics

    def pictures(self, data: CollectionDataModule) -> dict[str, Any]:
        return {"reconstructions": scoring.validation_gallery(self, data)} if self.decodes else {}

    def prepare(self, data: CollectionDataModule) -> None:
        if data.has_molecules and not self.reads_labels():
            log.warning(
                "This model sees only which atoms are bonded, not their elements or the bonds' "
                "types. Use model=seqgae, or where there is one, model.attributes=decode."
            )
        self.samples(data, "train")

    # Training.

    def trainer_defaults(self, epochs: int) -> dict[str, Any]:
        """Decoding the validation graphs can take longer than an epoch."""
        return {"check_val_every_n_epoch": max(epochs // VALIDATIONS, MIN_VALIDATION_INTERVAL)}

    def configure_optimizers(self) -> Any:
        lr = self.settings["lr"]
        optimizer = torch.optim.AdamW(self.parameters(), lr, (0.9, 0.98), fused=self.can_fuse)
        return self.with_schedule(optimizer)

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        penalty = self.penalties[0]
        self.noise = torch.Generator(self.device).manual_seed(self.step_seed)
        mu, log_sigma = self._posterior(batch := self.trunk(batch))
        z, terms = mu, {}
        if penalty.variational:
            log_sigma = self.capped(log_sigma)
            z = mu + log_sigma.exp() * self.randn_like(mu)
            progress = (self.global_step + 0.5) / self.total_steps
            weight = penalty.c * min(progress / penalty.warmup, 1) if penalty.warmup else penalty.c
            terms["penalty"] = weight * penalty(mu, log_sigma)
        found = self.reconstruction_loss(z, batch)
        if not isinstance(found, tuple) or not isinstance(found[-1], Mapping):
            raise InputError("reconstruction_loss must return the loss and a dict of its terms.")
        reconstruction, parts = found
        loss = (reconstruction + terms.get("penalty", 0)).mean()
        if self.trainer.strategy.reduce_boolean_decision(not loss.isfinite(), all=False):
            self.fail(0, penalty.diagnose(mu, log_sigma))
        terms = {"loss": loss, "reconstruction": reconstruction} | terms | parts
        means = {
            name: torch.as_tensor(value).detach().float().mean() for name, value in terms.items()
        }
        self.log_dict(means, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def randn_like(self, tensor: Tensor) -> Tensor:
        return torch.randn(tensor.shape, generator=self.noise, device=tensor.device)

    def validation_step(self, batch: HeldOut, batch_idx: int) -> None:
        if not batch_idx:  # in a list, so that the metric is no submodule
            codings = [] if self.needs_matching else self.decoded_attributes()
            self._metric = [Reconstruction(codings, across_processes=True)]
            self._metric[0].to(self.device if self.device.type == "cuda" else "cpu")
        guesses: Sequence[Graph] = []
        if batch.graphs:
            with self.full_precision():
                z = self._posterior(inputs := self.trunk(batch.inputs))[0]
                is_matched = self.needs_matching
                guesses = self.generate_matched(z, inputs) if is_matched else self.graphs_from(z)
        self._metric[0].update(batch.graphs, guesses)

    def validation_scores(self) -> Columns:
        scores, suffix = self._metric[0].compute(), "_matched" * self.needs_matching
        names = [name for name in scores if name.endswith(("f1", "rmse"))]
        return {f"val_{name}{suffix}": [scores[name]] for name in names}

    def selection_scores(self, scores: Columns) -> Sequence[float]:
        """`val_f1` is averaged with the scores of decoded attributes.

        With a divergence, early weights may reconstruct well just because it has not acted yet.
        They count only if training stops before the later ones.
        """
        names = [n for n in _QUALITIES if n in scores] if self.select == "val_f1" else [self.select]
        quality = np.mean([1 - scores[n][0] if "rmse" in n else scores[n][0] for n in names])
        penalty = self.penalties[0]
        is_early = self.global_step < max(penalty.warmup, 0.5) * self.total_steps < math.inf
        return [float(quality) - EARLY_HANDICAP * (penalty.variational and is_early)]

    def on_train_epoch_end(self) -> None:
        if self.best_scores[0] >= 1 and not self.penalties[0].variational:
            self.trainer.should_stop = True  # no later checkpoint could be chosen
        super().on_train_epoch_end()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if checkpoint.get("format") == 1:  # it set the rate in each step, without a scheduler
            step = checkpoint["global_step"]
            checkpoint["lr_schedulers"] = [{"last_epoch": step, "lr_lambdas": [None]}]
            for group in checkpoint["optimizer_states"][0]["param_groups"]:
                group["lr"] = self.settings["lr"] * self.lr_factor(step)

    def _posterior(self, batch: Any) -> tuple[Tensor, Tensor]:
        found, width = self.posterior(batch), self.settings["latent_dim"]
        if not isinstance(found, tuple | list) or [p.shape[1:] for p in found] != [(width,)] * 2:
            raise InputError(f"posterior must return μ and log σ, each (graphs, {width}).")
        return found[0].float(), found[1].float()
