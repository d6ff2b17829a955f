"""A pre-norm Transformer with rotary positions (Su et al. 2021) on torch's fused attention."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

ROTARY_BASE = 1000.0


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


@dataclass
class Cache:
    """Keys and values of the tokens so far, for decoding one token at a time."""

    capacity: int
    length: int = 0
    stored: dict[nn.Module, Tensor] = field(default_factory=dict)

    def extended(self, owner: nn.Module, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if owner not in self.stored:
            self.stored[owner] = value.new_empty(2, *key.shape[:2], self.capacity, key.shape[-1])
        keys, values = self.stored[owner][..., : self.length + 1, :]
        keys[:, :, -1:], values[:, :, -1:] = key, value
        return keys, values


class SelfAttention(nn.Module):
    """With `edge_width`, a linear map of each edge's attributes corrects its key and its value."""

    def __init__(self, width: int, heads: int, edge_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv_proj = nn.Linear(width, 3 * width)
        self.out_proj = nn.Linear(width, width)
        if edge_width:
            self.edge_proj = nn.Parameter(0.3 * torch.randn(2, heads, edge_width, width // heads))

    def forward(
        self,
        x: Tensor,
        rotary: Tensor,
        mask: Tensor | None,
        edges: Tensor | None,
        cache: Cache | None,
    ) -> Tensor:
        """`mask` is true where a token may look; without one, attention is causal."""
        parts = self.qkv_proj(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        pairs = torch.view_as_complex(parts[:2].float().unflatten(-1, (-1, 2)))
        value = parts[2]
        query, key = torch.view_as_real(pairs * rotary).flatten(-2).to(value.dtype)
        if cache:
            mixed = scaled_dot_product_attention(query, *cache.extended(self, key, value))
        elif edges is None:
            mixed = scaled_dot_product_attention(query, key, value, mask, is_causal=mask is None)
        else:  # fused attention does not return the weights that the value's correction needs
            assert mask is not None
            for_key, for_value = self.edge_proj
            scores = query @ key.mT + torch.einsum("bhie,bije->bhij", parts[0] @ for_key.mT, edges)
            weights = (scores / query.shape[-1] ** 0.5).masked_fill(~mask, -torch.inf).softmax(-1)
            mixed = weights @ value + torch.einsum("bhij,bije->bhie", weights, edges) @ for_value
        return self.out_proj(mixed.transpose(1, 2).flatten(2))


class CrossAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.q_proj, self.out_proj = nn.Linear(width, width), nn.Linear(width, width)
        self.kv_proj = nn.Linear(width, 2 * width)

    def forward(self, x: Tensor, memory: Tensor, cache: Cache | None) -> Tensor:
        stored = cache.stored if cache else {}
        if self not in stored:
            stored[self] = (
                self.kv_proj(memory).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
            )
        query = self.q_proj(self.norm(x)).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        key, value = stored[self]
        return self.out_proj(
            scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        )


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int, heads: int, edge_width: int, cross: bool) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = SelfAttention(width, heads, edge_width)
        self.cross = CrossAttention(width, heads) if cross else None
        self.ffn = nn.Sequential(nn.LayerNorm(width), mlp(width, hidden, width))


class Transformer(nn.Module):
    def __init__(
        self,
        width: int,
        hidden: int,
        layers: int,
        heads: int,
        edge_width: int = 0,
        cross: bool = False,
    ) -> None:
        super().__init__()
        self.head_width = width // heads
        self.layers = nn.ModuleList(
            Layer(width, hidden, heads, edge_width, cross) for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None = None,
        edges: Tensor | None = None,
        memory: Tensor | None = None,
        cache: Cache | None = None,
    ) -> Tensor:
        """(B, T, width) to the same. `edges` is (B, T, T, edge_width), `memory` (B, C, width)."""
        positions = torch.arange(x.shape[1], device=x.device) + (cache.length if cache else 0)
        rates = ROTARY_BASE ** -(
            torch.arange(0, self.head_width, 2, device=x.device) / self.head_width
        )
        angles = (positions[:, None] * rates).float()
        rotary = torch.polar(torch.ones_like(angles), angles)
        for layer in self.layers:
            assert isinstance(layer, Layer)
            x = x + layer.attention(layer.norm(x), rotary, mask, edges, cache)
            if layer.cross:
                x = x + layer.cross(x, memory, cache)
            x = x + layer.ffn(x)
        if cache:
            cache.length += 1
        return self.norm(x)
