"""Graph autoencoders: one vector a node, or one vector a graph.

The names are imported on first use, so that `--help` answers without loading torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ggae import divergences
    from ggae.data.collection_file import read_graphs
    from ggae.data.graph_file import read_graph
    from ggae.errors import InputError
    from ggae.geogae.cloud import from_cloud, to_cloud
    from ggae.graphs.module import GraphModel
    from ggae.runs.from_python import fit
    from ggae.runs.restore import load
    from ggae.runs.run import Run

__all__ = [
    "GraphModel",
    "InputError",
    "Run",
    "divergences",
    "fit",
    "from_cloud",
    "load",
    "read_graph",
    "read_graphs",
    "to_cloud",
]

_HOMES = {
    "GraphModel": "graphs.module",
    "InputError": "errors",
    "Run": "runs.run",
    "fit": "runs.from_python",
    "from_cloud": "geogae.cloud",
    "load": "runs.restore",
    "read_graph": "data.graph_file",
    "read_graphs": "data.collection_file",
    "to_cloud": "geogae.cloud",
}


def __getattr__(name: str) -> Any:
    if name == "divergences":
        return import_module("ggae.divergences")
    if name in _HOMES:
        return getattr(import_module(f"ggae.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ggae' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
