"""GRALE's three stacks: the encoder, the pooling into z, and the decoder.

Shapes: B graphs of N nodes or slots, node states X (B, N, dₓ), pair states E (B, N, N, dₑ), and
z as Q tokens (B, Q, D).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ggae.baselines.dense import pair_mask

OUTER_DIM = 32


class Sizes(NamedTuple):
    layers: int
    heads: int
    node_dim: int
    node_hidden: int
    pair_dim: int
    pair_hidden: int | None
    token_dim: int
    dropout: float


def mlp(in_dim: int, hidden: int | None, out_dim: int, dropout: float = 0.0) -> nn.Module:
    """Without a hidden width, one linear map and a ReLU."""
    first = nn.Linear(in_dim, hidden or out_dim), nn.ReLU(), nn.Dropout(dropout)
    return nn.Sequential(*first, *([nn.Linear(hidden, out_dim)] if hidden else []))


class FeedForward(nn.Module):
    def __init__(self, dim: int, hidden: int | None, dropout: float) -> None:
        super().__init__()
        self.norm, self.mlp = nn.LayerNorm(dim), mlp(dim, hidden, dim, dropout)

    def forward(self, states: Tensor) -> Tensor:
        return states + self.mlp(self.norm(states))


class Attention(nn.Module):
    """Residual. Without `memory` it is self-attention; with it, only the queries are normalised."""

    def __init__(self, dim: int, sizes: Sizes, memory_dim: int | None = None) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dim)
        self.attention = nn.MultiheadAttention(
            dim, sizes.heads, sizes.dropout, kdim=memory_dim, vdim=memory_dim, batch_first=True
        )

    def forward(self, states: Tensor, memory: Tensor | None = None, **masks: Tensor) -> Tensor:
        queries = self.norm(states).flatten(1, -2)
        keys = queries if memory is None else memory
        found = self.attention(queries, keys, keys, need_weights=False, **masks)[0]
        return states + found.reshape(states.shape)


class OuterProduct(nn.Module):
    """Eᵢⱼ ← LN(Eᵢⱼ) + W (uᵢ ⊗ vⱼ) + b, without building the products."""

    def __init__(self, node_dim: int, pair_dim: int) -> None:
        super().__init__()
        self.norm, self.to_factors = nn.LayerNorm(pair_dim), nn.Linear(node_dim, 2 * OUTER_DIM)
        self.weight = nn.Parameter(torch.empty(pair_dim, OUTER_DIM**2))
        self.bias = nn.Parameter(torch.randn(pair_dim))

    def forward(self, nodes: Tensor, pairs: Tensor) -> Tensor:
        u, v = self.to_factors(nodes).chunk(2, -1)
        rows = torch.einsum("bia,eac->bice", u, self.weight.unflatten(1, (OUTER_DIM, OUTER_DIM)))
        return self.norm(pairs) + v[:, None] @ rows + self.bias


class Triangle(nn.Module):
    """Eᵢⱼ += σ(gᵢⱼ) ⊙ linear(LN(Σₖ αₖᵢ ⊙ βₖⱼ)), over the real nodes k."""

    def __init__(self, pair_dim: int) -> None:
        super().__init__()
        inner = pair_dim // 2
        self.norm, self.gate = nn.LayerNorm(pair_dim), nn.Linear(pair_dim, pair_dim)
        self.to_factors = nn.Sequential(nn.Linear(pair_dim, 4 * inner), nn.GLU())
        self.out_proj = nn.Sequential(nn.LayerNorm(inner), nn.Linear(inner, pair_dim))

    def forward(self, pairs: Tensor, mask: Tensor) -> Tensor:
        normed = self.norm(pairs)
        alpha, beta = self.to_factors(normed).chunk(2, -1)
        summed = torch.einsum("bkic,bkjc->bijc", alpha * mask[:, :, None, None], beta)
        return pairs + self.gate(normed).sigmoid() * self.out_proj(summed)


class Block(nn.Module):
    """One layer of the encoder or, given z, of the decoder."""

    def __init__(self, sizes: Sizes, reads_z: bool, attends_to_nodes: bool = True) -> None:
        super().__init__()
        node_dim, pair_dim = sizes.node_dim, sizes.pair_dim
        self.self_attention = Attention(node_dim, sizes) if attends_to_nodes else None
        if attends_to_nodes:
            self.to_bias = nn.Linear(pair_dim, sizes.heads)
        if reads_z:
            self.node_reader = Attention(node_dim, sizes, sizes.token_dim)
            self.pair_reader = Attention(pair_dim, sizes, sizes.token_dim)
        self.node_mlp = FeedForward(node_dim, sizes.node_hidden, sizes.dropout)
        self.outer_product, self.triangle = OuterProduct(node_dim, pair_dim), Triangle(pair_dim)
        self.pair_mlp = FeedForward(pair_dim, sizes.pair_hidden, sizes.dropout)

    def forward(
        self, nodes: Tensor, pairs: Tensor, mask: Tensor, z: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        if self.self_attention:
            bias = self.to_bias(pairs).movedim(3, 1).masked_fill(~mask[:, None, None], -torch.inf)
            nodes = self.self_attention(nodes, attn_mask=bias.flatten(0, 1))
        nodes = self.node_mlp(nodes if z is None else self.node_reader(nodes, z))
        pairs = self.triangle(self.outer_product(nodes, pairs), mask)
        return nodes, self.pair_mlp(pairs if z is None else self.pair_reader(pairs, z))


class Encoder(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(sizes, reads_z=False) for _ in range(sizes.layers))
        self.node_norm, self.pair_norm = nn.LayerNorm(sizes.node_dim), nn.LayerNorm(sizes.pair_dim)
        _initialise(self)

    def forward(self, nodes: Tensor, pairs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        for block in self.blocks:
            nodes, pairs = block(nodes, pairs, mask)
        return self.node_norm(nodes), self.pair_norm(pairs)


class Pooling(nn.Module):
    """Q tokens read the upper triangle of E + Eᵀ."""

    def __init__(self, sizes: Sizes, tokens: int) -> None:
        super().__init__()
        dim, layers = sizes.token_dim, range(sizes.layers)
        self.tokens = nn.ParameterList(torch.empty(tokens, dim) for _ in layers)
        self.self_attentions = nn.ModuleList(Attention(dim, sizes) for _ in layers[1:])
        self.readers = nn.ModuleList(Attention(dim, sizes, sizes.pair_dim) for _ in layers)
        self.mlps = nn.ModuleList(FeedForward(dim, dim, sizes.dropout) for _ in layers)
        self.norm = nn.LayerNorm(dim)
        _initialise(self)

    def forward(self, pairs: Tensor, mask: Tensor) -> Tensor:
        rows, columns = torch.triu_indices(mask.shape[1], mask.shape[1], device=mask.device)
        memory = (pairs + pairs.transpose(1, 2))[:, rows, columns]
        is_padding = ~pair_mask(mask)[:, rows, columns]
        z = pairs.new_zeros(len(pairs), 1, 1)
        for layer, tokens in enumerate(self.tokens):
            z = self.self_attentions[layer - 1](z + tokens) if layer else z + tokens
            z = self.mlps[layer](self.readers[layer](z, memory, key_padding_mask=is_padding))
        return self.norm(z)


class Decoder(nn.Module):
    """Each layer adds learnt states of its own to the N slots and their pairs, and reads z."""

    def __init__(self, sizes: Sizes, slots: int) -> None:
        super().__init__()
        self.slots, layers = slots, range(sizes.layers)
        self.nodes = nn.ParameterList(torch.empty(slots, sizes.node_dim) for _ in layers)
        self.pairs = nn.ParameterList(torch.empty(slots, slots, sizes.pair_dim) for _ in layers)
        self.blocks = nn.ModuleList(Block(sizes, True, attends_to_nodes=k > 0) for k in layers)
        self.node_norm, self.pair_norm = nn.LayerNorm(sizes.node_dim), nn.LayerNorm(sizes.pair_dim)
        _initialise(self)

    def forward(self, z: Tensor) -> tuple[Tensor, Tensor]:
        nodes, pairs = z.new_zeros(len(z), 1, 1), z.new_zeros(len(z), 1, 1, 1)
        mask = z.new_ones(len(z), self.slots, dtype=torch.bool)
        for block, own_nodes, own_pairs in zip(self.blocks, self.nodes, self.pairs, strict=True):
            nodes, pairs = block(nodes + own_nodes, pairs + own_pairs, mask, z)
        return self.node_norm(nodes), self.pair_norm(pairs)


def _initialise(stack: nn.Module) -> None:
    for parameter in stack.parameters():
        if parameter.ndim > 1:
            nn.init.xavier_uniform_(parameter)
