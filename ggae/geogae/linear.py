"""What the control and `geogae_plus` share: principal axes of padded tokens, and a size in z."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ggae.geogae.cloud import MAX_NODES


def flattened(tokens: Tensor, length: int) -> Tensor:
    """(B, T, width), cut or zero-padded to (B, length · width)."""
    return pad(tokens, (0, 0, 0, length - tokens.shape[1])).flatten(1)


def principal_axes(rows: Tensor, count: int) -> Tensor:
    """(count, columns) from centred rows. Axes beyond the rank of the rows are zero."""
    is_wide = len(rows) < rows.shape[1]
    values, vectors = torch.linalg.eigh((rows @ rows.T if is_wide else rows.T @ rows).double())
    values, axes = values.flip(0)[:count], vectors.T.flip(0)[:count].float()
    axes = axes[values > 1e-7 * values[:1].sum()]
    if is_wide:
        axes = torch.nn.functional.normalize(axes @ rows, dim=1)
    return pad(axes, (0, 0, 0, count - len(axes)))


def log_sizes(sizes: Sequence[int]) -> Tensor:
    return torch.tensor(np.log(sizes), dtype=torch.float32)


def sizes_from(logs: Tensor) -> Tensor:
    return logs.float().exp().round().clamp(1, MAX_NODES).long()
