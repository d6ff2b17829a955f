import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from ggae.report.statistics import friedman, friedman_from_ranks, interval
from ggae.runs.catalogue import CONF


@pytest.mark.parametrize("seed", range(5))
def test_against_scipy(seed):
    scores = np.random.RandomState(seed).randint(5, size=(8, 4)).astype(float)  # with ties
    ours, theirs = friedman(pd.DataFrame(scores)), scipy.stats.friedmanchisquare(*scores.T)
    assert (ours.chi_squared, ours.p) == pytest.approx(tuple(theirs))
    mean, half = interval(scores[:, 0])
    assert (mean - half, mean + half) == pytest.approx(
        scipy.stats.ttest_1samp(scores[:, 0], 0).confidence_interval()
    )


def test_the_papers_own_figures():
    test = friedman_from_ranks(pd.Series([2.8, 3.1, 3.1, 3.2, 4.3, 4.5]), data_sets=10)
    assert (test.chi_squared, test.p, test.critical_difference) == pytest.approx(
        (7.257, 0.202, 2.384), abs=1e-3
    )


def test_the_stored_table_two_ranks_as_the_papers_rounded_means_do():
    figures = pd.read_csv(CONF / "experiment" / "ggva_paper.published.csv").query(
        "source == 'GGVA Table 2'"
    )
    scores = figures.pivot(index="dataset", columns="arm", values="value")
    assert friedman(scores).chi_squared == pytest.approx(7.851, abs=1e-3)


def test_one_seed_has_no_interval():
    assert interval([0.5])[0] == 0.5 and math.isnan(interval([0.5])[1])
