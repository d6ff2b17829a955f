import math

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from ggae.errors import InputError
from ggae.search.space import Space
from ggae.search.study import Study


def space_of(*words):
    return Space.of(OverridesParser.create().parse_overrides(list(words)))


def values_of(sweep, count):
    trials = Study(space_of(f"+k={sweep}"), []).propose(count, {})
    return [trial.point["+k"] for trial in trials]


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("b,null,[1,2],'x y',b", {"b", "null", "[1,2]", "'x y'"}),
        ("choice(0.5,3)", {"0.5", "3"}),
        ("range(2,10,3)", {2, 5, 8}),
        ("range(8,2,-3)", {8, 5}),
        ("range(0.1,0.45,0.1)", {0.1, 0.2, 0.3, 0.4}),
        ("int(interval(1,4))", {1, 2, 3, 4}),
        ("tag(log,range(1,40))", set(range(1, 40))),
    ],
)
def test_a_finite_space_is_tried_once_through(sweep, values):
    found = values_of(sweep, 50)
    assert len(found) == len(values) and set(found) == values


def test_a_log_interval_is_even_in_its_exponent_and_has_short_values():
    found = values_of("tag(log,interval(1e-6,1))", 200)
    assert 70 < sum(value < 1e-3 for value in found) < 130
    assert all(1e-6 <= value <= 1 and float(f"{value:.3g}") == value for value in found)
    narrow = values_of("interval(0.99991,0.99999)", 20)
    assert len(narrow) == 20 and all(0.99991 <= value <= 0.99999 for value in narrow)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("c=tag(log,interval(0,1))", "low > 0"),
        ("c=tag(lgo,interval(1,2))", "not lgo"),
        ("c=tag(log,choice(1,2))", "needs an interval"),
        ("c=range(3,3)", "empty"),
        ("seed=interval(0,5)", "no setting"),
        ("split.test=interval(0.1,0.5)", "no setting"),
    ],
)
def test_what_cannot_be_searched_is_refused(word, message):
    with pytest.raises(InputError, match=message):
        space_of(word)


def test_models_data_and_splits_are_problems_and_seeds_are_jobs():
    space = space_of("model=a,b", "split.seed=1,2", "seed=range(2)", "c=1,2", "q=1,2", "q=3")
    assert len(space.problems()) == 4 and list(space.distributions) == ["c"]
    assert space.jobs(space.problems()[1], {"c": "2"}) == [
        ["model=a", "split.seed=2", "c=2", f"seed={seed}", "q=3"] for seed in (0, 1)
    ]


def test_trials_move_to_the_optimum_and_away_from_failures():
    study = Study(space_of("x=interval(0,1)"), [])
    for _ in range(10):
        for trial in study.propose(4, {}):
            x = trial.point["x"]
            trial.merit = -math.inf if x > 0.5 else -abs(x - 0.2)
    late = [trial.point["x"] for trial in study.trials[20:]]
    assert sum(abs(x - 0.2) < 0.1 for x in late) >= 12  # at random, 4 would be
    assert sum(x > 0.5 for x in late) <= 4  # and 10
