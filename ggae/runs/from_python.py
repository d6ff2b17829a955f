"""`ggae.fit`: what `train.py` does for one run, on data that may be in memory."""

import logging
import os
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from lightning.pytorch.utilities.seed import isolate_rng

from ggae.data.graph import as_graphs
from ggae.errors import InputError
from ggae.runs.build import is_distributed, model_class, read_source, source_arguments
from ggae.runs.catalogue import CONF, outside_modules, read_yaml, shipped
from ggae.runs.compose import compose_config, quoted
from ggae.runs.fit import run_alone
from ggae.runs.folder import read_json
from ggae.runs.inputs import (
    holds_collection,
    is_smiles_list,
    is_table_or_file,
    many_graphs,
    one_graph,
)
from ggae.runs.job import Job
from ggae.runs.run import Run
from ggae.runs.signals import STOPS, Interrupted, handling, interrupt
from ggae.runs.verdict import verdict

log = logging.getLogger(__name__)

DEFAULT_MODELS = {"node": "link_ranker", "graph": "seqgae"}
FOR_LARGE_GRAPHS, MAX_SMALL_NODES = "geogae_plus", 150
_DATA_SETS = {"node": "graph_file", "graph": "collection_file"}
_IN_MEMORY = "<memory>"
_OF_MOLECULES = {"dataset.target", "dataset.smiles_column"}


def fit(data: Any, *overrides: str, out: str | os.PathLike[str] | None = None) -> Run:
    """Train a model, and return its `Run`. A run in `out` is resumed or, if finished, opened.

    Args:
        data: a path, a DataFrame of edges or of molecules, a NetworkX or PyG graph, a list or a
            PyG data set of graphs, or the name of a built-in data set.
        overrides: words of the command line, such as `"model=gae"` and `"seed=1"`.
        out: the run's folder; by default a new one under `outputs/`.
    """
    if not all(isinstance(word, str) and not re.search(r" [\w.+]+=", word) for word in overrides):
        raise InputError('Give each setting as a string of its own, as in "model=gae", "seed=1".')
    given = dict(word.lstrip("+").partition("=")[::2] for word in overrides)
    if taken := sorted(given.keys() & {"dataset", "dataset.path", "experiment", "prepare"}):
        raise InputError(f"ggae.fit trains one run on its first argument, and takes no {taken[0]}.")
    level, data_words = _describe(data, given)
    words = [*data_words, *([] if "model" in given else [f"model={DEFAULT_MODELS[level]}"])]
    if not any(key.partition(".")[0] == "logger" for key in given):
        words.append("logger=csv")
    words += overrides
    config, source = compose_config(words), None
    if is_distributed(config):
        raise InputError("Each process would run your program again. Use train.py for trainer=ddp.")
    if config["dataset"].get("path") == _IN_MEMORY:
        options = {k: v for k, v in source_arguments(config).items() if k != "path"}
        source = [one_graph(data, **options)] if level == "node" else many_graphs(data, **options)
    if level == "graph" and "model" not in given and "dataset.max_nodes" not in given:
        source = source or read_source(config)
        if max(graph.num_nodes for graph in source) > MAX_SMALL_NODES:
            words[words.index(f"model={DEFAULT_MODELS[level]}")] = f"model={FOR_LARGE_GRAPHS}"
            config = compose_config(words)
    folder = Path(out or f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S_%f}").expanduser()
    try:
        with handling(STOPS, interrupt), isolate_rng(include_cuda=False):
            run_alone(Job(config, folder, words), source)
    except Interrupted:
        raise KeyboardInterrupt(f"To resume, repeat the call with out={str(folder)!r}.") from None
    if error := read_json(folder / "result.json")["error"]:
        logged = (folder / "train.log").read_text("utf-8")
        raise RuntimeError(f"The run failed. {error}\n{logged.rpartition('The traceback:')[2]}")
    run = Run(folder, trust=outside_modules(config))
    for line in verdict(run):
        log.info("%s", line)
    return run


def _describe(data: Any, given: dict[str, str]) -> tuple[str, list[str]]:
    """The level of the task, and the words that name the data set."""
    if isinstance(data, str) and data in shipped("dataset") and not Path(data).exists():
        return read_yaml(CONF / "dataset" / f"{data}.yaml")["level"], [f"dataset={data}"]
    if "model" in given:
        words = [f"{key}={given[key]}" for key in ("model", "model._target_") if key in given]
        level = model_class(compose_config(words)).data_module.level
    elif is_table_or_file(data):
        level = "graph" if given.keys() & _OF_MOLECULES or holds_collection(data) else "node"
    else:
        level = "graph" if is_smiles_list(data) or len(as_graphs(data)) > 1 else "node"
    is_file = is_table_or_file(data) and not isinstance(data, pd.DataFrame)
    path = quoted(os.fspath(data) if is_file else _IN_MEMORY)
    return level, [f"dataset={_DATA_SETS[level]}", f"dataset.path={path}"]
