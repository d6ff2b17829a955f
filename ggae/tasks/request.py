"""What every task is given: the run, and where its output may go."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ggae.data.collection_file import load_graphs
from ggae.data.graph import Graph
from ggae.data.graph_file import load_graph
from ggae.errors import InputError
from ggae.runs.restore import load, load_data

_OWN_FILES = {"result.json", "metrics.csv", "details.json", "sweep.json"}
_LEVELS = {"node": "ggva or ggva_plus", "graph": "a graph-level model"}


@dataclass
class Request:
    run: Path
    out: Path | None
    overwrite: bool

    @cached_property
    def model(self) -> Any:
        return load(self.run)

    @cached_property
    def data(self) -> Any:
        return load_data(self.run, self.model)

    @property
    def level(self) -> str:
        return self.model.data_module.level

    def require(self, level: str) -> None:
        if self.level != level:
            raise InputError(f"This task needs a run of {_LEVELS[level]}, and {self.run} is none.")

    def graph(self, file: str | None, features: Any, header: bool | None) -> Graph:
        """The user's file, or else the run's whole graph, held-out edges included."""
        if file is None and features is not None:
            raise InputError("task.features belongs to the graph in task.input.")
        if file is None:
            return self.data.graph
        is_given = self.model.hparams["features"] == "given"
        columns = self.model.hparams["feature_names"] if is_given else None
        return load_graph(file, features, header=header, columns=columns)

    def graphs(self, file: str | None) -> list[Graph]:
        return self.data.graphs if file is None else load_graphs(file)

    def output(self, default: str, *suffixes: str) -> Path:
        """Where to write: a file with one of `suffixes`, or a folder if "" is among them."""
        path = self.out or self.run / default
        is_folder = "" in suffixes and path.suffix.lower() not in filter(None, suffixes)
        if not is_folder and path.suffix.lower() not in suffixes:
            raise InputError(f"out must end in {' or '.join(suffixes)}.")
        if path.exists() and path.is_dir() != is_folder:
            raise InputError(
                f"out must be a {'folder' if is_folder else 'file'}, and {path} is not."
            )
        if path.name in _OWN_FILES and (path.parent / ".lock").exists():
            raise InputError(f"{path} belongs to a run. Choose another out.")
        self.check_free(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to {path.parent}: {error.strerror}.") from error
        return path

    def check_free(self, path: Path) -> None:
        if not self.overwrite and (path.is_file() or (path.is_dir() and any(path.iterdir()))):
            raise InputError(f"{path} exists. Choose another out, or add overwrite=true.")


@dataclass(frozen=True)
class Outcome:
    """What the terminal shows."""

    message: str = ""
    table: Any = None
