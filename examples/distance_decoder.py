"""A decoder for `model=gae`: two nodes are joined when their vectors are close."""

import torch
from torch import nn


class DistanceDecoder(nn.Module):
    def __init__(self, in_channels, radius=2.0):
        super().__init__()
        self.scale = nn.Parameter(torch.full((in_channels,), 1 / in_channels))
        self.radius = nn.Parameter(torch.tensor(float(radius)))

    def forward(self, z, edge_index):  # (N, in_channels), (2, pairs)
        difference = z[edge_index[0]] - z[edge_index[1]]
        return self.radius - difference.square() @ self.scale.abs()  # (pairs,) logits
