"""New graphs: from a density of the training vectors, or sought for an extreme predicted target."""

import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import igraph
import numpy as np
import pandas as pd
import torch
from scipy.stats import wasserstein_distance
from sklearn.cluster import KMeans

from ggae.data.chemistry import is_molecule, to_smiles
from ggae.data.graph import Graph
from ggae.data.phrases import listed
from ggae.errors import InputError
from ggae.graphs.datamodule import CollectionDataModule
from ggae.graphs.labels import canonical_form, shared_labels, with_labels
from ggae.graphs.module import GraphModel
from ggae.graphs.probe import Probe, class_names
from ggae.progress import progress_bar
from ggae.seeding import derived_seed

log = logging.getLogger(__name__)

MAX_VECTORS = 20_000  # that a density is fitted to
VECTORS_A_COMPONENT, MAX_COMPONENTS = 50, 200
ROUNDS, DRAWS_A_RESULT, MIN_DRAWS = 4, 5, 500  # of the search for an extreme target
ELITE_SHARE, MIN_ELITE = 0.1, 20


def from_density(z: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """`count` draws from a Gaussian mixture with a component for each k-means cluster of `z`.

    A random combination of a cluster's members has exactly its covariance, at any rank.
    """
    components = min(max(len(np.unique(z, axis=0)) // VECTORS_A_COMPONENT, 1), MAX_COMPONENTS)
    cluster = KMeans(components, n_init=1, max_iter=20, random_state=0).fit_predict(z)
    drawn, found = random.choice(cluster, count), np.empty((count, z.shape[1]), np.float32)
    for component in np.unique(drawn):
        members, rows = z[cluster == component], np.flatnonzero(drawn == component)
        mixing = random.standard_normal((len(rows), len(members))) / np.sqrt(len(members))
        found[rows] = members.mean(0) + mixing @ (members - members.mean(0))
    return found


def training_vectors(model: GraphModel, data: CollectionDataModule) -> np.ndarray:
    graphs = data.part("train")[:MAX_VECTORS]
    return data.memo((training_vectors, model), lambda: model.encode(graphs).cpu().numpy())


def sample(model: GraphModel, vectors: np.ndarray | None, count: int, seed: int) -> list[Graph]:
    """From a density of `vectors`, or without them from the prior."""
    if vectors is None:
        generator = torch.Generator().manual_seed(seed)
        z: Any = torch.randn(count, model.settings["latent_dim"], generator=generator)
    else:
        z = from_density(vectors, count, np.random.RandomState(seed))
    return model.graphs_from(z, seed)


def seek(
    model: GraphModel, data: CollectionDataModule, towards: str, count: int, seed: int
) -> list[Graph]:
    """The cross-entropy method: sample around the best so far, and keep the best again.

    A sample is judged by the vector of the graph that it decodes to, since a vector can promise
    what no graph keeps. Results are valid, distinct, and not among the training graphs.
    """
    worth = _objective(Probe.of(model, data), towards, class_names(data.graphs))
    vectors, key = training_vectors(model, data), naming(model, data.part("train"))
    seen, found = set(map(key, data.part("train"))), list[Graph]()
    size, pool = max(round(ELITE_SHARE * len(vectors)), MIN_ELITE), vectors
    with progress_bar("Seeking", ROUNDS) as update:
        for turn in range(ROUNDS):
            elite = pool[np.argsort(-worth(pool), kind="stable")[:size]]
            draws, new = max(DRAWS_A_RESULT * count, MIN_DRAWS), []
            for graph in sample(model, elite, draws, derived_seed(seed, turn)):
                if (name := key(graph)) is not None and name not in seen:
                    seen.add(name)
                    new.append(graph)
            found, pool = found + new, np.concatenate([pool, model.encode(new).cpu().numpy()])
            update(turn + 1)
    if not found:
        raise InputError("This model drew no valid graph that is new. Try model=seqgae.")
    if len(found) < count:
        log.warning("Only %d of the drawn graphs are valid, distinct and new.", len(found))
    best = np.argsort(-worth(pool[len(vectors) :]), kind="stable")[:count]
    return [found[index] for index in best]


def _objective(
    probe: Probe, towards: str, words: Mapping[Any, str]
) -> Callable[[np.ndarray], np.ndarray]:
    """From (graphs, d) to what is sought: a number, a mean of whole values, a class's chance."""
    sign = {"high": 1, "low": -1}.get(towards)
    if probe.is_numeric:
        if not sign or probe.predict(probe.mean[None]).shape[1] != 1:
            raise InputError("towards takes high or low, for a target that is one number.")
        return lambda z: sign * probe.predict(z)[:, 0]
    names = pd.Index([words.get(code, str(code)) for code in probe.reader.classes_])
    values = pd.to_numeric(names, errors="coerce").to_numpy()
    if towards in names:
        weights = (names == towards).astype(float)
    elif sign and np.isfinite(values).all():
        weights = sign * values
    else:
        raise InputError(
            f"The target has classes, so towards takes one: {listed(list(names), 10)}."
        )
    return lambda z: probe.probabilities(z) @ weights


def connected_smiles(graph: Graph) -> str | None:
    """None unless the graph is one valid molecule."""
    smiles = to_smiles(graph)
    return smiles if smiles and "." not in smiles and "*" not in smiles else None


def naming(model: GraphModel, graphs: Sequence[Graph]) -> Callable[[Graph], Hashable | None]:
    """What makes two of a model's graphs the same. None for one that is not valid."""
    labels = shared_labels(graphs) if model.decoded_attributes() else []
    if labels and is_molecule(graphs[0]):
        return connected_smiles
    return lambda graph: canonical_form(with_labels([graph], labels)[0])


def molecule_shares(samples: Sequence[Graph], train: Sequence[Graph]) -> dict[str, float]:
    """Each share is of those that passed the one before, as is usual."""
    valid = [smiles for smiles in map(connected_smiles, samples) if smiles]
    distinct, sizes = set(valid), {_composition(graph) for graph in samples}
    known = {to_smiles(graph) for graph in train if _composition(graph) in sizes}
    return {
        "valid and connected": len(valid) / len(samples),
        "unique": len(distinct) / len(valid) if valid else np.nan,
        "novel": len(distinct - known) / len(distinct) if valid else np.nan,
    }


def _composition(graph: Graph) -> tuple[int, ...]:
    """The heavy atoms, which spare most training molecules the making of a SMILES."""
    assert graph.node_labels is not None
    return tuple(sorted(graph.node_labels[graph.node_labels != 1].tolist()))


def distances(graphs: Sequence[Graph], test: Sequence[Graph]) -> dict[str, float]:
    """The 1-Wasserstein distance from the test set's sizes, node degrees and node clustering."""
    ours, theirs = _distributions(graphs), _distributions(test)
    return {name: float(wasserstein_distance(ours[name], theirs[name])) for name in ours}


def _distributions(graphs: Sequence[Graph]) -> dict[str, np.ndarray]:
    graphs = graphs[:MAX_VECTORS]
    starts = np.cumsum([0, *(graph.num_nodes for graph in graphs)])
    edges = np.concatenate([g.edges + start for g, start in zip(graphs, starts, strict=False)])
    union = igraph.Graph(starts[-1], edges.tolist())
    return {
        "nodes": np.diff(starts),
        "degree": np.array(union.degree()),
        "clustering": np.array(union.transitivity_local_undirected(mode="zero")),
    }
