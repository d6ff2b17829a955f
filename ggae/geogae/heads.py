"""The heads that decode node and edge attributes from a decoder's states."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ggae.data.graph import Graph
from ggae.geogae.batches import Batch, padded, stacked_edges
from ggae.geogae.transformer import mlp
from ggae.graphs.attributes import Coding


class AttributeHeads(nn.Module):
    """Decodes a node from its state t, and an edge from [tᵢ + tⱼ, |tᵢ − tⱼ|]."""

    def __init__(self, nodes: Coding, edges: Coding, width: int) -> None:
        super().__init__()
        self.nodes, self.edges = nodes, edges
        self.node_head = mlp(width, 2 * width, nodes.width) if nodes.width else None
        self.edge_head = mlp(2 * width, 2 * width, edges.width) if edges.width else None

    def loss(self, states: Tensor, batch: Batch) -> Tensor:
        """(B,) from (B, T, width): the mean over nodes plus the mean over true edges."""
        length = batch.tokens.shape[1]
        loss = torch.zeros(len(states), device=states.device)
        graphs = [(sample.graph, len(sample.tokens)) for sample in batch.samples]
        if self.node_head:
            target = padded([self.nodes.rows(g)[:n] for g, n in graphs], states.device)
            each = self.nodes.loss(self.node_head(states[:, :length]), target)
            loss = loss + (each * batch.present).sum(1) / batch.lengths
        if self.edge_head:
            edges = batch.edges()
            rows = np.concatenate([self.edges.rows(g)[g.edges[:, 1] < n] for g, n in graphs])
            each = self.edges.loss(self._on_edges(states, edges), loss.new_tensor(rows))
            counts = edges[0].bincount(minlength=len(states))
            loss = loss.index_add(0, edges[0], each / counts[edges[0]])
        return loss

    def attach(self, states: Tensor, lengths: list[int], graphs: list[Graph]) -> list[Graph]:
        """With attributes from (B, T, width). Nodes past a graph's length repeat its last state."""
        fields: list[dict[str, Any]] = [{} for _ in graphs]
        slots = [
            np.arange(g.num_nodes).clip(max=n - 1) for g, n in zip(graphs, lengths, strict=True)
        ]
        if self.node_head:
            found = self.node_head(states).float().cpu().numpy()
            for own, rows, slot in zip(fields, found, slots, strict=True):
                own |= self.nodes.fields(rows[slot])
        if self.edge_head:
            edges = [slot[graph.edges] for slot, graph in zip(slots, graphs, strict=True)]
            parts = stacked_edges(edges, states.device).split(2**16, dim=1)
            found = (
                torch.cat([self._on_edges(states, part) for part in parts]).float().cpu().numpy()
            )
            cuts = np.cumsum([len(part) for part in edges])[:-1]
            for own, rows in zip(fields, np.split(found, cuts), strict=True):
                own |= self.edges.fields(rows)
        return [replace(graph, **own) for graph, own in zip(graphs, fields, strict=True)]

    def _on_edges(self, states: Tensor, edges: Tensor) -> Tensor:
        assert self.edge_head
        rows, offset = states.flatten(0, 1), edges[0] * states.shape[1]
        a, b = rows.index_select(0, offset + edges[1]), rows.index_select(0, offset + edges[2])
        return self.edge_head(torch.cat([a + b, (a - b).abs()], -1))
