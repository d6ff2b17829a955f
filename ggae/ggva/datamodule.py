"""A public import path of the link task's data module."""

from ggae.nodes.datamodule import GraphDataModule

__all__ = ["GraphDataModule"]
