"""A graph-level model: a GIN encoder, and an MLP that writes the size and the adjacency matrix."""

import networkx as nx
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch_geometric.nn import GIN, MLP, global_add_pool
from torch_geometric.utils import degree, to_dense_adj

import ggae


class DenseModel(ggae.GraphModel):
    def __init__(self, max_nodes: int, hidden: int = 128, **settings):
        super().__init__(**settings)  # latent_dim, batch_size, lr, the divergence and the seed
        self.keep_settings(locals())  # so that the run can be opened again
        self.max_nodes, latent_dim = max_nodes, self.hparams["latent_dim"]
        self.encoder = GIN(1, hidden, num_layers=2, out_channels=2 * latent_dim, norm="batch_norm")
        self.decoder = MLP([latent_dim, hidden, max_nodes + max_nodes**2], norm=None)

    @classmethod
    def for_data(cls, data, **settings):
        return cls(max(graph.num_nodes for graph in data.part("train")), **settings)

    def posterior(self, batch):  # a PyG Batch of B graphs
        x = degree(batch.edge_index[0], batch.num_nodes).log1p()[:, None]
        pooled = global_add_pool(self.encoder(x, batch.edge_index), batch.batch) / self.max_nodes
        return pooled.chunk(2, dim=1)  # μ and log σ, each (B, latent_dim)

    def logits(self, z):
        """Of the size, (B, max_nodes), and of the edges, (B, max_nodes, max_nodes)."""
        size, edges = self.decoder(z).tensor_split([self.max_nodes], dim=1)
        return size, edges.unflatten(1, (self.max_nodes, self.max_nodes))

    def reconstruction_loss(self, z, batch):
        size, edges = self.logits(z)
        adjacency = to_dense_adj(batch.edge_index, batch.batch, max_num_nodes=self.max_nodes)
        per_pair = binary_cross_entropy_with_logits(edges, adjacency, reduction="none")
        terms = {
            "size": cross_entropy(size, batch.ptr.diff() - 1, reduction="none"),
            "edges": per_pair.triu(1).sum((1, 2)) / self.max_nodes,
        }
        return terms["size"] + terms["edges"], terms  # each (B,)

    def generate(self, z):
        size, edges = self.logits(z)
        pairs = zip(torch.triu(edges > 0, 1).cpu().numpy(), size.argmax(1) + 1, strict=True)
        return [nx.from_numpy_array(joined[:n, :n], edge_attr=None) for joined, n in pairs]
