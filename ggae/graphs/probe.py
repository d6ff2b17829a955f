"""A linear read-out of the graphs' targets from their vectors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score

from ggae.data.graph import Graph
from ggae.errors import InputError

if TYPE_CHECKING:
    from ggae.graphs.datamodule import CollectionDataModule
    from ggae.graphs.module import GraphModel

MAX_GRAPHS = 20_000
PENALTIES = np.logspace(4, -2, 13)  # on vectors of mean variance 1

Part = tuple[np.ndarray, Sequence[Graph]]  # (graphs, d) vectors, and the graphs


@dataclass(frozen=True)
class Probe:
    """Ridge or logistic regression. One scale serves all dimensions, so faint ones stay faint."""

    reader: Any
    mean: np.ndarray
    scale: float

    @classmethod
    def fit(cls, train: Part, val: Part) -> "Probe | None":
        """With the penalty that is best on `val`. None if the targets teach nothing."""
        (z, y), (z_val, y_val) = _with_targets(*train), _with_targets(*val)
        z, y = z[:MAX_GRAPHS], y[:MAX_GRAPHS]
        if len(np.unique(y)) < 2 or not len(y_val):
            return None
        mean, scale = z.mean(0), float(np.sqrt(z.var(0).mean())) or 1.0
        z, z_val = (z - mean) / scale, (z_val - mean) / scale
        if y.dtype.kind == "f":
            readers = [Ridge(penalty).fit(z, y) for penalty in PENALTIES]
            errors = [
                (r.predict(z_val).reshape(y_val.shape) - y_val) / (y.std(0) + 1e-12)
                for r in readers
            ]
        else:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                readers = [
                    LogisticRegression(C=1 / p, max_iter=200).fit(z, y[:, 0]) for p in PENALTIES
                ]
            # The Brier score: on a few dozen graphs, accuracy would tie or choose by luck.
            errors = [r.predict_proba(z_val) - (y_val[:, :1] == r.classes_) for r in readers]
        return cls(readers[np.argmin([np.square(error).mean() for error in errors])], mean, scale)

    @classmethod
    def of(cls, model: "GraphModel", data: "CollectionDataModule") -> "Probe":
        """The probe of `probe_score`, without encoding the graphs that it does not read."""

        def encoded(graphs: list[Graph]) -> Part:
            return model.encode(graphs).cpu().numpy(), graphs

        def fitted() -> "Probe | None":
            train, val = ([*filter(_has_target, data.part(part))] for part in ("train", "val"))
            return cls.fit(encoded(train[:MAX_GRAPHS]), encoded(val)) if train and val else None

        if (probe := data.memo((cls, model), fitted)) is None:
            raise InputError(
                "This needs a run whose graphs have a target that varies, such as dataset.target."
            )
        return probe

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.reader, Ridge)

    def predict(self, z: np.ndarray) -> np.ndarray:
        """(graphs, targets): numbers, or classes."""
        return self.reader.predict((z - self.mean) / self.scale).reshape(len(z), -1)

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        """(graphs, classes)."""
        return self.reader.predict_proba((z - self.mean) / self.scale)

    def score(self, z: np.ndarray, graphs: Sequence[Graph]) -> float:
        """R² or accuracy over the graphs that have a target; NaN with fewer than two."""
        z, y = _with_targets(z, graphs)
        if len(y) < 2:
            return np.nan
        found = self.predict(z)
        return float(r2_score(y, found) if self.is_numeric else np.mean(found[:, 0] == y[:, 0]))


def class_names(graphs: Sequence[Graph]) -> dict[Any, str]:
    """The user's word for each class, where there is one."""
    return {g.target[0]: g.class_name for g in graphs if g.class_name and g.target is not None}


def _has_target(graph: Graph) -> bool:
    return graph.target is not None and bool(np.isfinite(graph.target).all())


def _with_targets(z: np.ndarray, graphs: Sequence[Graph]) -> tuple[np.ndarray, np.ndarray]:
    kept = [k for k, graph in enumerate(graphs) if _has_target(graph)]
    return z[kept].astype(float), np.array([graphs[k].target for k in kept])
