"""An encoder for `model=gae`: GraphSAGE with a skip connection and dropout."""

from torch import nn
from torch_geometric.nn import SAGEConv


class ResidualEncoder(nn.Module):
    def __init__(self, in_channels, out_channels, hidden_channels=64, dropout=0.2):
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(in_channels, hidden_channels), nn.Dropout(dropout))
        self.conv = SAGEConv(hidden_channels, hidden_channels)
        self.head = SAGEConv(hidden_channels, out_channels)

    def forward(self, x, edge_index):  # (N, in_channels), (2, E)
        h = self.embed(x)
        h = h + self.conv(h, edge_index).relu()
        return self.head(h, edge_index)  # (N, out_channels)
