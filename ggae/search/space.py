"""What a search's command line asks for: Hydra's sweeps as Optuna's distributions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import create_trial

from ggae.errors import InputError
from ggae.report.sweep import is_setting

DIGITS = 3  # significant ones, so that a trial's name and its command can be read

Distribution = CategoricalDistribution | FloatDistribution | IntDistribution
Point = dict[str, Any]  # for each key a number, or a choice as the command line spells it


@dataclass(frozen=True)
class Space:
    """Keys stand as they were given, with any `+`."""

    distributions: dict[str, Distribution]
    grid: dict[str, list[str]]  # the values of every key that is not searched

    @classmethod
    def of(cls, overrides: Sequence[Override]) -> "Space":
        """Of two overrides of one key the later counts, as in a grid."""
        distributions, grid = {}, {}
        for key, override in {o.get_key_element(): o for o in overrides}.items():
            if not override.is_sweep_override():
                grid[key] = [override.get_value_element_as_str()]
            elif is_setting(override.key_or_group):
                distributions[key] = _distribution(override)
            elif override.is_interval_sweep():
                raise InputError(f"{key} is no setting to search over. Give it a list of values.")
            else:
                grid[key] = list(dict.fromkeys(override.sweep_string_iterator()))
        return cls(distributions, grid)

    def problems(self) -> list[list[str]]:
        """The words of each model, data set and split. Each has a study of its own."""
        return self._combinations(
            [k for k in self.grid if not is_setting(_bare(k)) and k != "seed"]
        )

    def jobs(self, problem: list[str], point: Point) -> list[list[str]]:
        """The words of a trial's jobs, one for each seed."""
        rest = self._combinations([k for k in self.grid if is_setting(_bare(k)) or k == "seed"])
        return [[*problem, *words(point), *others] for others in rest]

    def edges(self) -> list[Point]:
        """Points that between them have every choice, and both ends of every interval."""
        values = {key: _extremes(found) for key, found in self.distributions.items()}
        first = {key: found[0] for key, found in values.items()}
        return [first, *(first | {k: value} for k, found in values.items() for value in found[1:])]

    def size(self) -> float:
        return math.prod(map(_size, self.distributions.values()))

    def holds(self, point: Point) -> bool:
        return _fits(point, self.distributions)

    def rounded(self, point: Point) -> Point:
        return {key: _rounded(point[key], found) for key, found in self.distributions.items()}

    def nearest(self, values: Mapping[str, Any]) -> Point:
        """The part of a point that has these values, by bare key, where the space holds them."""
        point, parser = {}, OverridesParser.create()
        for key, found in self.distributions.items():
            value = values[_bare(key)]
            if isinstance(found, CategoricalDistribution):
                for choice in found.choices:
                    if parser.parse_override(f"key={choice}").value() == value:
                        point[key] = choice
            elif isinstance(value, int | float) and _fits({key: value}, {key: found}):
                point[key] = value
        return point

    @property
    def keys(self) -> list[str]:
        return list(map(_bare, self.distributions))

    def _combinations(self, keys: list[str]) -> list[list[str]]:
        values = ([f"{key}={value}" for value in self.grid[key]] for key in keys)
        return list(map(list, product(*values)))


def words(point: Point) -> list[str]:
    return [f"{key}={value}" for key, value in point.items()]


def _bare(key: str) -> str:
    return key.lstrip("+~")


def _distribution(override: Override) -> Distribution:
    sweep, text = override.value(), override.input_line
    tags: set[str] = getattr(sweep, "tags", set())
    if unknown := tags - {"log"}:
        raise InputError(f"{text}: the search knows the tag log, and not {min(unknown)}.")
    log = "log" in tags
    try:
        if isinstance(sweep, IntervalSweep):
            low, high = sorted((sweep.start or 0, sweep.end or 0))
            if isinstance(low, int) and isinstance(high, int):
                return IntDistribution(low, high, log=log)
            return FloatDistribution(low, high, log=log)
        if isinstance(sweep, RangeSweep):
            return _of_range(sweep, log)
        if log:
            raise ValueError("the tag log needs an interval or a range")
        return CategoricalDistribution(list(dict.fromkeys(override.sweep_string_iterator())))
    except ValueError as error:
        raise InputError(f"{text}: {str(error).rstrip('.')}.") from error


def _of_range(sweep: RangeSweep, log: bool) -> Distribution:
    """As in Hydra and Python, a range leaves out its end."""
    values = sweep.range()
    found = values if isinstance(values, range) else [float(f"{value:.12g}") for value in values]
    if not found:
        raise ValueError("this range is empty")
    low, high = sorted((found[0], found[-1]))
    if isinstance(values, range):
        return IntDistribution(int(low), int(high), log=log, step=abs(values.step))
    return FloatDistribution(low, high, log=log, step=abs(sweep.step))


def _extremes(distribution: Distribution) -> Sequence[Any]:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices
    return distribution.low, distribution.high


def _size(distribution: Distribution) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return len(distribution.choices)
    width = distribution.high - distribution.low
    return math.inf if distribution.step is None else round(width / distribution.step) + 1


def _fits(point: Point, distributions: Mapping[str, Distribution]) -> bool:
    try:
        create_trial(params=point, distributions=dict(distributions), value=0)
    except ValueError:
        return False
    return True


def _rounded(value: Any, distribution: Distribution) -> Any:
    if not isinstance(distribution, FloatDistribution) or distribution.single():
        return value
    low, high = distribution.low, distribution.high
    # An interval that is narrow for where it lies needs more digits, and a step needs all.
    shared = max(int(math.log10(max(-low, high) / (high - low))), 0)
    digits = 12 if distribution.step else DIGITS + shared
    return min(max(float(f"{value:.{digits}g}"), low), high)
