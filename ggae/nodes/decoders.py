"""The decoders of `model=gae`. Each takes (N, d) vectors and (2, P) pairs to (P,) logits."""

from torch import Tensor, nn

from ggae.nodes.scorers import inner_products


class DotDecoder(nn.Module):
    """The inner product (Kipf and Welling 2016)."""

    def __init__(self, in_channels: int) -> None:
        super().__init__()

    def forward(self, z: Tensor, edge_index: Tensor) -> Tensor:
        return inner_products(z, edge_index)


class MLPDecoder(nn.Module):
    """An MLP on the elementwise product of the two vectors."""

    def __init__(self, in_channels: int, hidden_channels: int = 32) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(in_channels, hidden_channels), nn.ReLU(), nn.Linear(hidden_channels, 1)
        )

    def forward(self, z: Tensor, edge_index: Tensor) -> Tensor:
        return self.mlp(z.index_select(0, edge_index[0]) * z.index_select(0, edge_index[1]))[:, 0]
