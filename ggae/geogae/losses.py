"""The terms of the graph-level losses. Each returns one value a graph."""

import torch
from torch import Tensor
from torch.nn.functional import huber_loss, logsigmoid

from ggae.geogae.batches import Batch

FOCUS = 2.0
MAX_RESCALE = 10.0


def focal(logits: Tensor, target: Tensor, weight: float) -> Tensor:
    """−α (1 − p)^γ log p, where p is the chance given to the truth (Lin et al. 2017).

    α is `weight` where `target` is true and 1 − `weight` elsewhere.
    """
    log_p = logsigmoid(torch.where(target, logits, -logits))
    loss = torch.where(target, -weight, weight - 1) * log_p
    return loss * (1 - log_p.exp()) ** FOCUS


def token_loss(guess: Tensor, batch: Batch) -> Tensor:
    each = huber_loss(guess, batch.tokens, reduction="none").mean(-1)
    return (each * batch.present).sum(1) / batch.lengths


def rescaled(terms: Tensor) -> Tensor:
    """Brings each row of (terms, B) to the rows' mean magnitude, by a capped constant factor."""
    sizes = terms.detach().mean(1, keepdim=True)
    return terms * (sizes.mean() / sizes.clamp_min(1e-12)).clamp(1 / MAX_RESCALE, MAX_RESCALE)
