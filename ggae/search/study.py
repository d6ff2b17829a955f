"""The trials of one model on one data set, and Optuna's proposals for the next ones.

`search.json` keeps each trial's settings and nothing else. Its score is read from its jobs, so a
search that is killed at any moment has nothing to repair.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState, create_trial

from ggae.report.sweep import STUDY
from ggae.runs.folder import read_json, write_json
from ggae.runs.job import Job
from ggae.search.space import Point, Space

# How often to ask for a point that has not been tried: first the model, then at random.
INFORMED_ATTEMPTS, ATTEMPTS = 10, 1000


@dataclass
class Trial:
    point: Point
    jobs: list[Job] = field(default_factory=list)  # one a seed; none if its settings are refused
    merit: float = -math.inf  # the mean validation score, signed so that more is better
    failure: str | None = None


@dataclass
class Study:
    space: Space
    problem: list[str]  # the words that name the model, the data and the split
    trials: list[Trial] = field(default_factory=list)
    outside: list[Point] = field(default_factory=list)  # tried when the space was another

    @property
    def name(self) -> str:
        return " ".join(sorted(self.problem))

    def propose(self, count: int, defaults: Point) -> list[Trial]:
        """Add up to `count` trials, none a repeat. The very first has the `defaults`.

        They follow from the earlier trials alone, so a resumed search goes on as it would have.
        """
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        seed, distributions = len(self.trials), dict(self.space.distributions)
        study = optuna.create_study(direction="maximize", sampler=TPESampler(seed=seed))
        # A failure counts as the worst result. Optuna would ignore it, and go there again.
        study.add_trials(
            create_trial(params=trial.point, distributions=distributions, value=trial.merit)  # type: ignore[arg-type]
            for trial in self.trials
        )
        if not self.trials:
            study.enqueue_trial(defaults)
        new: list[Trial] = []
        repeats = 0
        while len(new) < count and len(self.trials) < self.space.size() and repeats < ATTEMPTS:
            asked = study.ask(distributions)  # type: ignore[arg-type]
            is_default = not self.trials
            point = self.space.rounded(asked.params) | (defaults if is_default else {})
            if all(point != trial.point for trial in self.trials):
                new.append(Trial(point))
                self.trials.append(new[-1])
                continue
            study.tell(asked, state=TrialState.FAIL)
            if (repeats := repeats + 1) == INFORMED_ATTEMPTS * count:
                study.sampler = RandomSampler(seed)
        return new


def load_studies(folder: Path, space: Space) -> list[Study]:
    stored = _stored(folder)
    studies = [Study(space, problem) for problem in space.problems()]
    for study in studies:
        for point in stored.get(study.name, []):
            if space.holds(point):
                study.trials.append(Trial(point))
            else:
                study.outside.append(point)
    return studies


def save_studies(folder: Path, studies: Sequence[Study]) -> None:
    points = {s.name: [*s.outside, *(trial.point for trial in s.trials)] for s in studies}
    write_json(folder / STUDY, {"trials": _stored(folder) | points})


def _stored(folder: Path) -> dict[str, list[Point]]:
    return read_json(folder / STUDY)["trials"] if (folder / STUDY).exists() else {}
