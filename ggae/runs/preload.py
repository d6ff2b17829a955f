"""Imported once by the process that workers are forked from, so that they start at once."""

import gc
from importlib import import_module

from ggae.runs.process import tune_process

tune_process()
for name in ("ggae.runs.fit", "ggae.ggva.model", "ggae.nodes.probe", "torch._dynamo", "wandb"):
    import_module(name)
gc.freeze()  # a worker's collector then leaves the libraries' objects, and their pages, alone
