"""The peer: PyG's VGAE in a plain loop, on the protocol of `model=ggva`. It uses nothing of ggae.

python benchmarks/plain_vgae.py GRAPH.pt RUNS
"""

import sys

import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Data
from torch_geometric.nn import VGAE, GCNConv
from torch_geometric.transforms import RandomLinkSplit


class Encoder(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.hidden = GCNConv(features, 32, cached=True)
        self.mu = GCNConv(32, 16, cached=True)
        self.log_sigma = GCNConv(32, 16, cached=True)

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.hidden(x, edges).relu()
        return self.mu(hidden, edges), self.log_sigma(hidden, edges)


def fit(x: torch.Tensor, edge_index: torch.Tensor, seed: int) -> float:
    """The test AUC at the best of 200 epochs on validation."""
    torch.manual_seed(seed)
    split = RandomLinkSplit(0.05, 0.1, is_undirected=True, split_labels=True)
    train, val, test = (part.to(x.device) for part in split(Data(x=x.cpu(), edge_index=edge_index)))
    model = VGAE(Encoder(x.shape[1])).to(x.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    def area(z: torch.Tensor, part: Data) -> float:
        pairs = torch.cat([part.pos_edge_label_index, part.neg_edge_label_index], 1)
        truth = torch.cat([part.pos_edge_label, part.neg_edge_label])
        return roc_auc_score(truth.cpu(), model.decoder(z, pairs, sigmoid=False).cpu())

    best, best_z = 0.0, x
    for _ in range(200):
        optimizer.zero_grad()
        z = model.train().encode(x, train.edge_index)
        loss = model.recon_loss(z, train.pos_edge_label_index, train.neg_edge_label_index)
        (loss + 100 / len(x) * model.kl_loss()).backward()
        optimizer.step()
        with torch.no_grad():
            z = model.eval().encode(x, train.edge_index)
            if (score := area(z, val)) > best:
                best, best_z = score, z
    return area(best_z, test)


if __name__ == "__main__":
    graph = torch.load(sys.argv[1])
    for run in range(int(sys.argv[2])):
        fit(*graph, seed=run)
