"""`model=grale`: a graph is decoded into N slots, and a learnt matcher aligns those with the input.

Reference: Krzakala et al. 2025, "The Quest for the GRAph Level autoEncoder", arXiv 2505.22109.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.sparse.csgraph import laplacian
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from ggae.baselines.dense import hop_distances, sinusoids, stacked, with_ends
from ggae.baselines.evoformer import Decoder, Encoder, Pooling, Sizes, mlp
from ggae.baselines.matching import WEIGHTS, Dense, Sinkhorn, SoftSort, matched_losses
from ggae.data.graph import Graph, simple_graph
from ggae.divergences import Penalty
from ggae.errors import InputError
from ggae.graphs.attributes import Coding, schema_of
from ggae.graphs.batches import PlainSample
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.labels import with_labels
from ggae.graphs.module import GraphModel
from ggae.model import Penalties

EIGENVECTORS, DISTANCE_DIM = 16, 16
# Without labels, a node's class is its degree, in bins that start here. With one class for all, the
# nodes' states run together, and the plan between them stays uniform.
DEGREE_BINS = (0, 1, 2, 3, 4, 5, 7, 10, 15, 25)
_MATCHERS: dict[str, type[Sinkhorn | SoftSort]] = {"sinkhorn": Sinkhorn, "softsort": SoftSort}


class Batch(NamedTuple):
    """Padded to the largest of its B graphs, of n nodes."""

    graphs: Dense
    eigenvectors: Tensor  # (B, n, EIGENVECTORS)


class Encoded(NamedTuple):
    graphs: Dense  # padded to at least N
    nodes: Tensor  # their states, with a learnt one for padding
    z: Tensor  # (B, latent_dim)


class GRALE(GraphModel):
    """`slots` is N, the size of the largest training graph. `classes` has the labels by kind."""

    has_posterior = False
    needs_matching = True
    select = "val_f1_matched"
    eval_batch_size = 16

    def __init__(
        self,
        slots: int,
        classes: dict[str, list[int]],
        penalties: Penalties = (Penalty(),),
        seed: int = 0,
        latent_dim: PositiveInt = 64,
        tokens: PositiveInt = 1,
        layers: PositiveInt = 3,
        heads: PositiveInt = 4,
        node_dim: PositiveInt = 64,
        node_hidden: PositiveInt = 64,
        pair_dim: Annotated[int, Field(ge=2)] = 32,
        pair_hidden: PositiveInt | None = 32,
        matcher: Literal["sinkhorn", "softsort"] = "sinkhorn",
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0,
        attributes: Literal["none", "decode"] = "none",
        batch_size: PositiveInt = 8,
        lr: PositiveFloat = 1e-4,
    ) -> None:
        super().__init__(penalties, seed)
        self.keep_settings(locals())
        schema = {kind: {"classes": found} for kind, found in classes.items()}
        self.slots, self.codings = slots, {kind: Coding(kind, schema) for kind in ("node", "edge")}
        node_classes = self.codings["node"].width or len(DEGREE_BINS)
        edge_classes = self.codings["edge"].width or 1
        node_in = node_classes + EIGENVECTORS
        pair_in = 1 + edge_classes + DISTANCE_DIM + 2 * node_in
        widths = node_dim, node_hidden, pair_dim, pair_hidden, latent_dim // tokens
        sizes = Sizes(layers, heads, *widths, dropout)
        with self.seeded(seed):
            self.embed_nodes = mlp(node_in, node_hidden, node_dim)
            self.embed_pairs = mlp(pair_in, pair_hidden, pair_dim)
            self.encoder, self.pooling = Encoder(sizes), Pooling(sizes, tokens)
            self.decoder = Decoder(sizes, slots)
            self.node_head = nn.Linear(node_dim, 1 + node_classes)  # existence, and the label
            self.pair_head = nn.Linear(pair_dim, 2 + edge_classes)  # adjacency, and the label
            self.neighbour_head = mlp(node_dim, node_hidden, node_classes)
            self.distance_head = mlp(pair_dim, pair_hidden, 1)
            self.matching_head = mlp(node_dim, node_hidden, node_dim)
            self.padding_state = nn.Parameter(torch.randn(node_dim))
            self.matcher = _MATCHERS[matcher](node_dim, slots)

    @classmethod
    def for_data(cls, data: CollectionDataModule, **settings: Any) -> Self:
        train = data.part("train")
        schema = schema_of(train) if settings.get("attributes") == "decode" else {}
        classes = {kind: found["classes"] for kind, found in schema.items() if found["classes"]}
        return cls(max(graph.num_nodes for graph in train), classes, **settings)

    @classmethod
    def check(cls, data: CollectionDataModule, settings: Mapping[str, Any]) -> None:
        super().check(data, settings)
        heads, widths = settings["heads"], (settings["node_dim"], settings["pair_dim"])
        if settings["latent_dim"] % (settings["tokens"] * heads) or any(w % heads for w in widths):
            raise InputError(
                "model.heads must divide node_dim and pair_dim, and heads × tokens latent_dim."
            )

    @classmethod
    def graph_memory(cls, num_nodes: int, settings: Mapping[str, Any]) -> int:
        a_pair = 20 * settings["pair_dim"] + 2 * (settings["pair_hidden"] or 0)
        return 4 * 2 * settings["layers"] * max(num_nodes, settings.get("slots", 0)) ** 2 * a_pair

    def configure_optimizers(self) -> Any:
        adam = torch.optim.AdamW(self.parameters(), self.hparams["lr"], fused=self.can_fuse)
        return self.with_schedule(adam)

    # Batches.

    def reads_labels(self) -> bool:
        return bool(self.hparams["classes"])

    def decoded_attributes(self) -> list[Coding]:
        return [self.codings[kind] for kind in self.hparams["classes"]]

    def make_samples(self, graphs: Sequence[Graph]) -> Sequence[Any]:
        """Eigenvectors have arbitrary signs. In the canonical order, they do not vary."""
        fields = [f"{kind}_labels" for kind in self.hparams["classes"]]
        return super().make_samples(with_labels(graphs, fields))

    def collate(self, samples: Sequence[PlainSample]) -> Batch:
        arrays = zip(*(self._arrays(sample.graph) for sample in samples), strict=True)
        *graphs, eigenvectors = (stacked(part).float() for part in arrays)
        return Batch(Dense(*graphs), eigenvectors)

    def _arrays(self, graph: Graph) -> tuple[np.ndarray, ...]:
        """The fields of `Dense`, and the Laplacian's eigenvectors from the second on."""
        n, adjacency = graph.num_nodes, graph.adjacency().toarray()
        of_nodes, of_edges = self.codings.values()
        by_degree = np.eye(len(DEGREE_BINS))[np.digitize(graph.degrees(), DEGREE_BINS) - 1]
        nodes = of_nodes.rows(graph) if of_nodes.width else by_degree
        edges = of_edges.rows(graph) if of_edges.width else np.ones((len(graph.edges), 1))
        pairs = np.zeros((n, n, edges.shape[1]), np.float32)
        pairs[tuple(graph.edges.T)] = pairs[tuple(graph.edges.T[::-1])] = edges
        neighbours = adjacency @ nodes / np.maximum(graph.degrees(), 1)[:, None]
        vectors = np.linalg.eigh(laplacian(adjacency))[1][:, 1 : 1 + EIGENVECTORS]
        return (
            *(np.ones(n), nodes, neighbours, adjacency, np.dstack([1 - adjacency, pairs])),
            hop_distances(graph, self.slots) / self.slots,
            np.pad(vectors, [(0, 0), (0, EIGENVECTORS - vectors.shape[1])]),
        )

    # The network.

    def trunk(self, batch: Batch) -> Encoded:
        graphs, mask = batch.graphs, batch.graphs.exists > 0
        nodes = torch.cat([graphs.node_labels, batch.eigenvectors], -1)
        hops = sinusoids(graphs.distances.float() * self.slots, DISTANCE_DIM)
        pairs = with_ends(torch.cat([graphs.edge_labels, hops], -1), nodes)
        nodes, pairs = self.encoder(self.embed_nodes(nodes), self.embed_pairs(pairs), mask)
        graphs, missing = _padded(graphs, self.slots), max(self.slots - mask.shape[1], 0)
        nodes = pad(nodes, (0, 0, 0, missing))
        nodes = nodes.where(graphs.exists[..., None] > 0, self.padding_state)
        return Encoded(graphs, nodes, self.pooling(pairs, mask).flatten(1))

    def posterior(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        return encoded.z, torch.zeros_like(encoded.z)

    def predict(self, z: Tensor) -> tuple[Dense, Tensor]:
        """The slots, and a vector for each that the matcher compares, (B, N, node_dim)."""
        nodes, pairs = self.decoder(z.unflatten(1, (self.hparams["tokens"], -1)))
        of_nodes, of_pairs = self.node_head(nodes).float(), self.pair_head(pairs).float()
        guess = Dense(
            exists=of_nodes[..., 0],
            node_labels=of_nodes[..., 1:],
            neighbour_labels=self.neighbour_head(nodes).float(),
            adjacency=of_pairs[..., 0],
            edge_labels=of_pairs[..., 1:],
            distances=self.distance_head(pairs)[..., 0].float(),
        )
        return guess, self.matching_head(nodes)

    def reconstruction_loss(self, z: Tensor, encoded: Encoded) -> tuple[Tensor, dict[str, Tensor]]:
        guess, vectors = self.predict(z)
        plan = self.matcher(encoded.nodes, vectors)
        with self.full_precision():
            terms = matched_losses(guess, encoded.graphs, plan)
        return torch.stack([WEIGHTS[name] * terms[name] for name in terms]).sum(0), terms

    def generate(self, z: Tensor) -> list[Graph]:
        """The slots that exist, or else the likeliest one."""
        guess = self.predict(z)[0]
        exists = (guess.exists > 0) | (one_hot(guess.exists.argmax(1), self.slots) > 0)
        edge_logits = (guess.edge_labels + guess.edge_labels.transpose(1, 2))[..., 1:]
        parts = exists, _is_edge(guess), guess.node_labels, edge_logits
        graphs = []
        for kept, is_edge, nodes, edges in zip(*(p.cpu().numpy() for p in parts), strict=True):
            pairs = np.argwhere(is_edge[kept][:, kept])
            fields = self.codings["node"].fields(nodes[kept])
            fields |= self.codings["edge"].fields(edges[kept][:, kept][tuple(pairs.T)])
            graphs.append(simple_graph(int(kept.sum()), pairs, **fields))
        return graphs

    def generate_matched(self, z: Tensor, encoded: Encoded) -> list[Graph]:
        """The edges between the slots that the matcher gives to real nodes. In a graph of more
        than N nodes, some get no slot."""
        guess, vectors = self.predict(z)
        sizes = encoded.graphs.exists.sum(1).long().tolist()
        matches = self.matcher.assign(encoded.nodes, vectors, [max(n, self.slots) for n in sizes])
        graphs = []
        for n, node_of, is_edge in zip(sizes, matches, _is_edge(guess).cpu().numpy(), strict=True):
            pairs = node_of[np.argwhere(is_edge)]
            graphs.append(simple_graph(n, pairs[(pairs < n).all(1)]))
        return graphs


def _is_edge(guess: Dense) -> Tensor:
    return guess.adjacency + guess.adjacency.mT > 0


def _padded(graphs: Dense, slots: int) -> Dense:
    """With zeros up to at least `slots` nodes."""
    more = (0, max(slots - graphs.exists.shape[1], 0))
    return Dense(
        exists=pad(graphs.exists, more),
        node_labels=pad(graphs.node_labels, (0, 0, *more)),
        neighbour_labels=pad(graphs.neighbour_labels, (0, 0, *more)),
        adjacency=pad(graphs.adjacency, 2 * more),
        edge_labels=pad(graphs.edge_labels, (0, 0, *more, *more)),
        distances=pad(graphs.distances, 2 * more),
    )
