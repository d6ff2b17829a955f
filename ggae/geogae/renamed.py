"""The names that weights have in checkpoints of format 1."""

from typing import Any

from torch import Tensor, nn

_RENAMED = {
    "read": "encoder_input",
    "reread": "decoder_input",
    "write": "decoder_output",
    "adjust": "encoder_output",
    "inform": "latent_proj",
    "start": "start_token",
    "places": "pos_embedding",
    "memory_places": "memory_pos_embedding",
    "bundle_places": "bundle_pos_embedding",
    "channels": "attribute_axes",
    "centre": "latent_mean",
    "spread": "latent_std",
    "scale": "token_std",
    "project": "qkv_proj",
    "merge": "out_proj",
    "ask": "q_proj",
    "offer": "kv_proj",
    "correction": "edge_proj",
    "feed": "ffn",
}


def rename_weights(model: nn.Module, weights: dict[str, Tensor], *_: Any) -> None:
    """A hook for `load_state_dict`. A name that the model has is left alone."""
    present = model.state_dict().keys()
    for old in weights.keys() - present:
        if (new := ".".join(_RENAMED.get(part, part) for part in old.split("."))) in present:
            weights[new] = weights.pop(old)
