"""The code of a token sequence, and the decoder that reads it at any level of noise.

Shapes: B graphs, T tokens, V tokens in the vocabulary, K numbers a codeword, d numbers a code.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad, softplus

CODEWORD_DIM = 3  # K
CODEWORD_RANGE = 1.7  # a codeword lies in a cube of about unit variance
TOKEN_DIM, DROPOUT = 96, 0.1
MIN_NOISE = 0.1


class Code(nn.Module):
    """code = Σₜ Pₜᵀ e(tokenₜ), with a codeword e for each token and a (K, d) map Pₜ for each place.

    The first d / K places start on axes of their own, and later ones overlap with those.
    """

    def __init__(self, vocabulary: int, max_tokens: int, dim: int) -> None:
        super().__init__()
        side = int(vocabulary ** (1 / CODEWORD_DIM)) + 1
        lattice = torch.cartesian_prod(*[torch.linspace(-0.9, 0.9, side)] * CODEWORD_DIM)
        self.raw_codewords = nn.Parameter(
            lattice[torch.randperm(len(lattice))[:vocabulary]].atanh()
        )
        own = dim // CODEWORD_DIM * CODEWORD_DIM
        axes = torch.randn(max_tokens * CODEWORD_DIM, dim)
        axes[:own] = torch.eye(dim)[:own][: len(axes)] * dim**0.5
        self.raw_axes = nn.Parameter(axes.view(max_tokens, CODEWORD_DIM, dim))
        is_shared = torch.arange(max_tokens) >= dim // CODEWORD_DIM
        self.raw_gains = nn.Parameter(torch.where(is_shared, -4.0, 4.0))

    def codewords(self) -> Tensor:
        """(V, K)."""
        return CODEWORD_RANGE * self.raw_codewords.tanh()

    def axes(self, places: slice) -> tuple[Tensor, Tensor]:
        """Pₜ as unit rows (T, K, d), and its gain (T,)."""
        return normalize(self.raw_axes[places], dim=-1), self.raw_gains[places].sigmoid()

    def terms(self, tokens: Tensor, first: int = 0) -> Tensor:
        """(B, T) tokens from place `first` on, to their terms of the sum, (B, T, d)."""
        axes, gains = self.axes(slice(first, first + tokens.shape[1]))
        codewords = embedding(tokens, self.codewords()) * gains[:, None]
        return torch.einsum("btk,tkd->btd", codewords, axes)

    def closeness(self, residuals: Tensor, first: int = 0) -> Tensor:
        """(B, T, V): −‖u − gain · e(v)‖² / 2, less the term that is the same for all tokens v.

        u is what `residuals` (B, T, d) hold at each place from `first` on.
        """
        (axes, gains), codewords = (
            self.axes(slice(first, first + residuals.shape[1])),
            self.codewords(),
        )
        read = torch.einsum("btd,tkd->btk", residuals.float(), axes)
        scales = torch.stack([*[gains] * CODEWORD_DIM, gains**2], 1)
        weights = torch.cat([codewords, -codewords.square().sum(1, keepdim=True) / 2], 1)
        return (pad(read, (0, 1), value=1) * scales) @ weights.T


class Decoder(nn.Module):
    """logit(v) = a GRU's prior for v − precision · ‖u − e(v)‖² / 2.

    u is what the code holds at this place once the earlier tokens' terms are taken out. So a clean
    code is read as it stands, and a noisy one is mended by what is likely.
    """

    def __init__(self, vocabulary: int, max_tokens: int, latent_dim: int, hidden_dim: int) -> None:
        super().__init__()
        self.token_embedding = nn.Embedding(vocabulary + 1, TOKEN_DIM)  # the last one starts
        self.pos_embedding = nn.Parameter(0.3 * torch.randn(max_tokens, TOKEN_DIM))
        self.context = nn.Linear(latent_dim + 2, TOKEN_DIM + hidden_dim)
        self.gru = nn.GRU(TOKEN_DIM, hidden_dim, batch_first=True)
        self.head = nn.Sequential(
            nn.Dropout(DROPOUT),
            nn.Linear(hidden_dim, hidden_dim // 2 + 1),
            nn.GELU(),
            nn.Linear(hidden_dim // 2 + 1, vocabulary + 1),  # the prior, and the precision
        )

    def start(self, latent: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, latent_dim) at the levels (B,): what each step is told, and the first state."""
        signal = (1 + noise[:, None] ** 2).rsqrt()
        given = torch.cat([latent * signal**2, signal, noise[:, None].log()], 1)
        context, state = self.context(given).tensor_split([TOKEN_DIM], dim=1)
        return context[:, None], state.tanh()[None].contiguous()

    def forward(
        self,
        code: Code,
        previous: Tensor,
        residuals: Tensor,
        noise: Tensor,
        context: Tensor,
        state: Tensor,
        first: int = 0,
    ) -> tuple[Tensor, Tensor]:
        """Logits (B, T, V) and the next state, from the tokens before (B, T) and the code that is
        left at each place (B, T, d)."""
        places = slice(first, first + previous.shape[1])
        x = self.token_embedding(previous) + self.pos_embedding[places] + context
        hidden, state = self.gru(x, state)
        prior, sharpness = self.head(hidden).float().tensor_split([-1], dim=-1)
        with torch.autocast(x.device.type, enabled=False):
            precision = softplus(sharpness + 0.5) / noise[:, None, None] ** 2
            return prior + precision * code.closeness(residuals, first), state
