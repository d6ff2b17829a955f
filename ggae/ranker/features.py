"""Node features on one scale, and the autoencoder that learns which of them go with an edge."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from ggae.data.graph import Graph, pair_codes
from ggae.divergences import Penalty
from ggae.ggva.inputs import Inputs, on_device, propagation
from ggae.ggva.plus import GGVAPlus
from ggae.ggva.sparse import Pairs
from ggae.nodes.module import reconstruction_loss
from ggae.nodes.negatives import draw_non_edges

LATENT_DIM, EPOCHS, LR = 128, 25, 0.01
MASK_RATE = 0.4
WORK = 20_000_000  # epochs × (nodes + edges): a large graph gets fewer epochs
_CPU = torch.device("cpu")


def fit_scaling(x: Any) -> Tensor:
    """(3, F): each column's centre, spread and weight.

    A column of counts or flags, which is mostly zero, stays sparse and is weighted as in TF-IDF.
    Any other is standardised.
    """
    x = scipy.sparse.csc_array(x, dtype=np.float64)
    size, filled = x.shape[0], np.maximum((x != 0).sum(0), 1)
    is_count = (filled <= size / 2) & (x.min(0).toarray().ravel() >= 0)
    centre, spread = np.zeros(x.shape[1]), x.sum(0) / filled
    if len(others := np.flatnonzero(~is_count)):
        values = x[:, others].toarray()
        centre[others] = np.median(values, 0)
        spread[others] = np.abs(values - centre[others]).mean(0)
    weight = np.where(is_count, np.log(size / filled), 1)
    return torch.tensor(np.stack([centre, np.where(spread > 0, spread, 1), weight]))


def scaled(x: Any, scaling: Tensor) -> Any:
    """(N, F) in CSR: weight · asinh((x − centre) / spread), which tames heavy tails."""
    centre, spread, weight = scaling.cpu().numpy()
    x = scipy.sparse.csr_array(x - centre if centre.any() else x, dtype=np.float64, copy=True)
    x.data = weight[x.indices] * np.arcsinh(x.data / spread[x.indices])
    return x.astype(np.float32)


def new_encoder(num_features: int, seed: int) -> GGVAPlus:
    return GGVAPlus(num_features, penalties=[Penalty()], seed=seed, latent_dim=LATENT_DIM)


def fit_encoder(graph: Graph, x: Any, seed: int) -> GGVAPlus:
    """`ggva_plus` without a divergence, trained briefly on all of `graph`'s edges."""
    encoder, features = new_encoder(x.shape[1], seed), on_device(x, _CPU)
    optimizer = torch.optim.Adam(encoder.parameters(), LR, fused=True)
    random, known = np.random.RandomState(seed), np.sort(pair_codes(graph.edges, graph.num_nodes))
    for _ in range(min(EPOCHS, WORK // (graph.num_nodes + len(graph.edges)))):
        edges = random.permutation(graph.edges)
        masked, visible = np.split(edges, [max(round(MASK_RATE * len(edges)), 1)])
        non_edges = draw_non_edges(graph, len(masked), known, random)
        inputs = Inputs(features, propagation(replace(graph, edges=visible), _CPU))
        with torch.enable_grad():
            mu = encoder.posterior(inputs)[0]
            logits = encoder.logits(Pairs(masked, non_edges, graph.num_nodes, _CPU).dots(mu))
            reconstruction_loss(logits, len(masked)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
    return encoder.requires_grad_(False)


def encode(encoder: GGVAPlus, graph: Graph, x: Any) -> np.ndarray:
    """μ, (N, LATENT_DIM), whose inner products are the encoder's logits less a constant."""
    with encoder.evaluating():
        inputs = Inputs(on_device(x, encoder.device), propagation(graph, encoder.device))
        zero, one = encoder.logits(torch.tensor([[0.0, 1.0]], device=encoder.device))[0]
        return (encoder.posterior(inputs)[0][0] * (one - zero).sqrt()).cpu().numpy()
