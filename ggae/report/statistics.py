"""Intervals over seeds, and Friedman's test with Nemenyi's critical difference (Demšar 2006)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import scipy.stats

MIN_DATA_SETS = 3
MIN_ARMS = 3


def interval(values: Sequence[float] | pd.Series) -> tuple[float, float]:
    """The mean and the half-width of its 95% t-interval, which is NaN for one value."""
    array = np.asarray(values, float)
    array = array[~np.isnan(array)]
    if len(array) < 2:
        return (float(array[0]) if len(array) else math.nan), math.nan
    return float(array.mean()), _t(len(array) - 1) * float(array.std(ddof=1)) / len(array) ** 0.5


@dataclass(frozen=True)
class Friedman:
    ranks: pd.Series  # the mean rank of each arm; 1 is best
    data_sets: int
    chi_squared: float
    p: float
    critical_difference: float


def friedman(scores: pd.DataFrame) -> Friedman:
    """From a row a data set and a column an arm, higher being better. Corrects for ties."""
    count, arms = scores.shape
    ranks = scores.rank(axis=1, ascending=False)
    tied = sum(float((n**3 - n).sum()) for n in (row.value_counts() for _, row in ranks.iterrows()))
    return friedman_from_ranks(ranks.mean(), count, 1 - tied / (count * (arms**3 - arms)))


def friedman_from_ranks(ranks: pd.Series, data_sets: int, untied: float = 1.0) -> Friedman:
    k = len(ranks)
    spread = 12 * data_sets / (k * (k + 1)) * float(((ranks - (k + 1) / 2) ** 2).sum())
    chi_squared = spread / untied if untied > 0 else 0.0
    width = scipy.stats.studentized_range.ppf(0.95, k, np.inf) / math.sqrt(2)
    difference = float(width) * math.sqrt(k * (k + 1) / (6 * data_sets))
    p = float(scipy.stats.chi2.sf(chi_squared, k - 1))
    return Friedman(ranks, data_sets, chi_squared, p, difference)


@cache
def _t(degrees: int) -> float:
    return float(scipy.stats.t.ppf(0.975, degrees))
