"""How large an input may be. Readers check these before they spend the memory."""

from ggae.errors import InputError

MAX_BYTES = 2**30
MAX_NODES = 5_000_000
MAX_EDGES = 50_000_000
MAX_ID_LENGTH = 256
MAX_FEATURE_VALUES = 2**30  # 4 GiB of float32


def check_bytes(source: object, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} holds more than 1 GiB, which is the limit for a file.")


def check_counts(source: object, nodes: int = 0, edges: int = 0) -> None:
    if nodes > MAX_NODES or edges > MAX_EDGES:
        raise InputError(
            f"{source} is too large: the limits are {MAX_NODES:,} nodes and {MAX_EDGES:,} edges."
        )


def check_features(source: object, nodes: int, width: int) -> None:
    if nodes * width > MAX_FEATURE_VALUES:
        raise InputError(
            f"{source} has {width:,} features for {nodes:,} nodes, and the limit is "
            f"{MAX_FEATURE_VALUES:,} values in all."
        )
