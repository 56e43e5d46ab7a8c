"""Telling a change from chance. Each test takes the risk of a false alarm that it may run."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from treecompile.ir.head import Floats
from treecompile.ir.model import Counts

Rows = Counts | Floats  # for each bin

# How the risk of any false alarm in one run is shared out. These add up to 4%.
OVERALL_RISK, INPUTS_RISK = 0.015, 0.009
RANKING_RISK = SCORES_RISK = SHARES_RISK = RULES_RISK = 0.004

_FEWEST_EXPECTED = 5  # rows of a bin, for a chi-squared test to hold


class Rate(NamedTuple):
    hits: float
    rows: float

    @property
    def value(self) -> float:
        return float(self.hits / self.rows) if self.rows else 0.0


class Mean(NamedTuple):
    value: float
    sd: float
    rows: float


def sigmas(risk: float) -> float:
    """The standard errors that chance passes, either way, with this probability."""
    return -NormalDist().inv_cdf(risk / 2)


def rate_gap(old: Rate, new: Rate) -> float:
    """In standard errors. A likelihood ratio stays true for rare events, as a z-test does not."""
    if not old.rows or not new.rows:
        return 0.0
    found = np.array([[old.hits, old.rows - old.hits], [new.hits, new.rows - new.hits]], float)
    expected = _expected(found)
    return math.sqrt(_deviance(found - np.clip(found - expected, -0.5, 0.5), expected))


def mean_gap(old: Mean, new: Mean) -> float:
    """In standard errors. The larger SD is taken, as a few rows often miss a long tail."""
    if not old.rows or not new.rows or math.isclose(old.value, new.value, rel_tol=1e-7):
        return 0.0
    error = max(old.sd, new.sd) * math.sqrt(1 / old.rows + 1 / new.rows)
    return abs(new.value - old.value) / error if error else math.inf


def odds_ratio(before: float, now: float) -> float:
    """By what factor the odds rose or fell. It means as much for a rate of 1% as for 30%."""
    low, high = sorted((before, now))
    if low == high:
        return 1.0
    return high * (1 - low) / (low * (1 - high)) if low > 0 and high < 1 else math.inf


def stability(old: Rows, new: Rows) -> float:
    """The population stability index (PSI) of two lists of counts."""
    before, now = ((counts + 0.5) / (counts + 0.5).sum() for counts in (old, new))
    return float((now - before) @ np.log(now / before))


def pooled(old: Rows, new: Rows) -> Floats:
    """The two lists of counts, with each thin bin joined to the next."""
    fewest = _FEWEST_EXPECTED * (old.sum() + new.sum()) / max(1, min(old.sum(), new.sum()))
    starts, held = [0], 0.0
    for place, rows in enumerate((old + new).tolist(), 1):
        held += rows
        if held >= fewest:
            starts.append(place)
            held = 0
    return np.add.reduceat(np.array([old, new], float), starts[:-1] or [0], axis=1)


def spreads_differ(table: Floats, risk: float) -> bool:
    """A G-test of `pooled` counts, with Wilson and Hilferty's quantile of chi-squared."""
    if not (freedom := table.shape[1] - 1):
        return False
    spread = 2 / (9 * freedom)
    limit = freedom * (1 - spread + sigmas(2 * risk) * math.sqrt(spread)) ** 3
    return bool(_deviance(table, _expected(table)) > limit)


def _expected(table: Floats) -> Floats:
    return np.asarray(np.outer(table.sum(1), table.sum(0)) / table.sum())


def _deviance(found: Floats, expected: Floats) -> float:
    used = (found > 0) & (expected > 0)
    return max(0.0, float(2 * found[used] @ np.log(found[used] / expected[used])))
