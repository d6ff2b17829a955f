"""Training and scoring of an autoencoder with one vector a graph."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import networkx as nx
import numpy as np
import torch
from torch import Tensor

from ggae.autoencoder import Autoencoder, Penalties
from ggae.data.graph import Graph, as_graph
from ggae.errors import InputError
from ggae.geogae.attributes import Coding, Mode, Schema, schema_of
from ggae.geogae.batches import Batch, Batches, by_size
from ggae.geogae.cloud import VERSION, check_size
from ggae.geogae.datamodule import CollectionDataModule
from ggae.geogae.metrics import Reconstruction, compare, edge_f1, probe
from ggae.geogae.pictures import gallery
from ggae.geogae.samples import Recipe, Sample, make_samples

NOISE = 0.05  # of each latent dimension's standard deviation, for test_f1_noisy
VALIDATIONS = 20  # in a run
SHOWN = 6


class GraphAutoencoder(Autoencoder):
    """A subclass gives the `recipe` for its tokens, the encoder, the decoder and the loss."""

    data_module = CollectionDataModule
    recipe: Recipe
    starts_fitted: ClassVar[bool] = False  # its first weights are worth validating
    decode_batch: ClassVar[int] = 64

    def __init__(
        self, penalties: Penalties, seed: int, attributes: Mode, schema: Schema | None, clouds: int
    ) -> None:
        super().__init__(penalties, seed)
        if clouds != VERSION:
            raise InputError(f"This model reads clouds of version {clouds}. Upgrade ggae.")
        self.attributes = attributes
        self.nodes, self.edges = Coding("node", schema), Coding("edge", schema)
        self._sums: dict[str, list[Tensor]] = {}

    def posterior(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """μ and log σ, each (B, latent_dim). σ counts only with a divergence."""
        raise NotImplementedError

    def generate(self, z: Tensor) -> list[Graph]:
        """Graphs from z alone."""
        raise NotImplementedError

    def reconstruction_loss(self, z: Tensor, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss of each graph, and its terms by name for the history."""
        raise NotImplementedError

    def lessons(self, data: CollectionDataModule) -> list[Sample]:
        return self.samples(data, "train")

    @torch.no_grad()
    def encode(self, graphs: Any) -> Tensor:
        """(B, latent_dim) for a list of PyG or NetworkX graphs; μ if the model is variational."""
        is_one = isinstance(graphs, nx.Graph | Graph) or hasattr(graphs, "num_nodes")
        given = [as_graph(graph) for graph in ([graphs] if is_one else graphs)]
        check_size(given)
        return self.latents(make_samples([self.readable(graph) for graph in given], self.recipe))

    def decode(self, z: Any) -> list[Any]:
        """A PyG graph for each row of (B, latent_dim)."""
        return [graph.to_data() for graph in self.graphs_from(z)]

    def readable(self, graph: Graph) -> Graph:
        """`graph` with just the attributes that this model reads."""
        fields: Any = self.nodes.select(graph) | self.edges.select(graph)
        return Graph(graph.num_nodes, graph.edges, **fields)

    @torch.no_grad()
    def latents(self, samples: Sequence[Sample]) -> Tensor:
        z = torch.empty(len(samples), self.hparams["latent_dim"], device=self.device)
        for indices in by_size(samples, 128) if samples else []:
            batch = Batch.of([samples[index] for index in indices], self.device)
            z[indices] = self.posterior(batch)[0].float()
        return z

    @torch.no_grad()
    def graphs_from(self, z: Any) -> list[Graph]:
        z = torch.atleast_2d(torch.as_tensor(z, dtype=torch.float32, device=self.device))
        width = self.hparams["latent_dim"]
        if z.ndim != 2 or z.shape[1] != width:
            raise InputError(f"This model's vectors have {width} numbers, not {z.shape[-1]}.")
        if not z.isfinite().all():
            raise InputError("A vector has a value that is not finite.")
        return [g for part in z.split(self.decode_batch) if len(part) for g in self.generate(part)]

    def samples(self, data: CollectionDataModule, part: str) -> list[Sample]:
        return data.samples(part, self.recipe, self.attributes != "none")

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(seed)
            yield

    @classmethod
    def check(cls, data: CollectionDataModule, settings: Mapping[str, Any]) -> None:
        cls.schema_for(data, settings)

    @staticmethod
    def schema_for(data: CollectionDataModule, settings: Mapping[str, Any]) -> Schema | None:
        return (
            None if settings.get("attributes", "none") == "none" else schema_of(data.part("train"))
        )

    @classmethod
    def memory(cls, data: CollectionDataModule, settings: Mapping[str, Any]) -> int:
        return 2**30 + 300 * max(graph.num_nodes for graph in data.graphs) ** 2

    def prepare(self, data: CollectionDataModule) -> None:
        self.samples(data, "train")

    def setup(self, stage: str) -> None:
        self._data: CollectionDataModule = self.trainer.datamodule  # type: ignore[attr-defined]
        lessons = self.lessons(self._data)
        self._batches = Batches(lessons, self.batch_size(lessons), self.seed)

    def batch_size(self, lessons: Sequence[Sample]) -> int:
        return self.hparams["batch_size"]

    def steps_per_epoch(self) -> int:
        return math.ceil(len(self._batches) / self.trainer.world_size)

    def configure_optimizers(self) -> Any:
        return torch.optim.AdamW(self.parameters(), self.hparams["lr"], (0.9, 0.98), fused=True)

    def on_train_start(self) -> None:
        super().on_train_start()
        if self.starts_fitted and not self.global_step:
            self._validate(progress=0)

    def training_step(self, step: int, batch_idx: int) -> Tensor | None:
        steps = int(self.trainer.num_training_batches)
        step += self.current_epoch * steps
        progress = (step + 0.5) / (steps * (self.trainer.max_epochs or 1))
        rate = min(progress / 0.05, 1) * (1 + math.cos(math.pi * min(progress, 1))) / 2
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = self.hparams["lr"] * rate
        samples = self._batches.at(step * self.trainer.world_size + self.global_rank)
        batch, penalty = Batch.of(samples, self.device), self.penalties[0]
        self.noise = torch.Generator(self.device).manual_seed(self.step_seed())

        mu, log_sigma = (part.float() for part in self.posterior(batch))
        z, terms = mu, {}
        if penalty.variational:
            log_sigma = self.capped(log_sigma)
            z = mu + log_sigma.exp() * self.randn_like(mu)
            weight = penalty.c * min(progress / penalty.warmup, 1) if penalty.warmup else penalty.c
            terms["penalty"] = weight * penalty(mu, log_sigma)
        reconstruction, parts = self.reconstruction_loss(z, batch)
        loss = (reconstruction + terms.get("penalty", 0)).mean()
        if self.trainer.strategy.reduce_boolean_decision(not loss.isfinite(), all=False):
            self.fail(0, penalty.blame(mu, log_sigma))
        for name, value in (
            {"loss": loss, "reconstruction": reconstruction} | terms | parts
        ).items():
            self._sums.setdefault(name, []).append(value.detach().mean())
        return loss

    def randn_like(self, tensor: Tensor) -> Tensor:
        return torch.randn(tensor.shape, generator=self.noise, device=tensor.device)

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0, foreach=self.device.type != "mps")

    def on_train_epoch_end(self) -> None:
        row = {name: [float(torch.stack(values).mean())] for name, values in self._sums.items()}
        self._sums = {}
        done, epochs = self.current_epoch + 1, self.trainer.max_epochs or 1
        if done == epochs or done % max(epochs // VALIDATIONS, 5) == 0 or self._is_perfect():
            row["val_f1"] = [self._validate(done / epochs)]
        self.record(row)
        self.trainer.should_stop |= self._is_perfect()

    def _is_perfect(self) -> bool:
        """No later checkpoint could be chosen over the best."""
        return self.best_scores[0] >= 1 and not self.penalties[0].variational

    def _validate(self, progress: float) -> float:
        samples = self.samples(self._data, "val")[self.global_rank :: self.trainer.world_size]
        samples.sort(key=lambda sample: len(sample.tokens))
        metric = Reconstruction(self._decoded(), across_processes=True)
        metric.to(self.device if self.device.type == "cuda" else "cpu")
        metric.update([sample.graph for sample in samples], self.graphs_from(self.latents(samples)))
        scores = metric.compute()
        qualities = [
            1 - v if "rmse" in k else v for k, v in scores.items() if k.endswith(("f1", "rmse"))
        ]
        penalty = self.penalties[0]
        # Early weights may reconstruct well just because the penalty has not acted yet.
        if not penalty.variational or progress >= max(penalty.warmup, 0.5):
            self.keep_best([float(np.mean(qualities))])
        return scores["f1"]

    def _decoded(self) -> list[Coding]:
        return [self.nodes, self.edges] if self.attributes == "decode" else []

    def score(self, data: CollectionDataModule) -> dict[str, float]:
        train, val, test = (self.samples(data, part) for part in ("train", "val", "test"))
        z_train, z_val, z_test = map(self.latents, (train, val, test))
        noise = torch.randn(z_test.shape, generator=torch.Generator().manual_seed(self.seed))
        noisy = z_test + NOISE * z_train.std(0) * noise.to(self.device)
        truths, guesses = [sample.graph for sample in test], self.graphs_from(z_test)
        scores = compare(truths, guesses, self._decoded())
        # In a model's order, two graphs are equal exactly when they are isomorphic.
        seen = {(s.graph.num_nodes, s.graph.edges.tobytes()) for s in train}
        novel = [i for i, g in enumerate(truths) if (g.num_nodes, g.edges.tobytes()) not in seen]
        if novel:
            scores["f1_novel"] = compare([truths[i] for i in novel], [guesses[i] for i in novel])[
                "f1"
            ]
        scores["f1_noisy"] = compare(truths, self.graphs_from(noisy))["f1"]
        self.details = {
            "test_sizes": [graph.num_nodes for graph in truths],
            "test_f1": [round(edge_f1(*pair), 4) for pair in zip(truths, guesses, strict=True)],
            "gallery": [
                [{"nodes": g.num_nodes, "edges": g.edges.tolist()} for g in (truths[i], guesses[i])]
                for i in _spread(truths)
                if len(truths[i].edges) + len(guesses[i].edges) < 10_000
            ],
        }
        return {
            "val_f1": compare([s.graph for s in val], self.graphs_from(z_val))["f1"],
            **{f"test_{name}": value for name, value in scores.items()},
            **probe(
                z_train.cpu().numpy(), data.part("train"), z_test.cpu().numpy(), data.part("test")
            ),
        }

    def pictures(self, data: CollectionDataModule) -> dict[str, Any]:
        val = self.samples(data, "val")
        shown = [val[index] for index in _spread([sample.graph for sample in val])]
        guesses = self.graphs_from(self.latents(shown))
        return {
            "reconstructions": gallery([(s.graph, g) for s, g in zip(shown, guesses, strict=True)])
        }


def _spread(graphs: Sequence[Graph]) -> list[int]:
    """A few graphs from small to large, chosen by size alone."""
    order = np.argsort([graph.num_nodes for graph in graphs], kind="stable")
    return order[np.unique(np.linspace(0.1, 0.9, SHOWN) * len(order) // 1).astype(int)].tolist()
