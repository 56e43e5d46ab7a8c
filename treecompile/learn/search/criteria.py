"""What makes one split better than another.

A set of cases is summed up in *stats*: the weight of each class or, for a numeric target, the
total weight and the weighted sums of y and y². A *gain* is the textbook's figure times the
node's weight.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from treecompile.kernels import helper, inline, prefetch
from treecompile.learn.counts.presort import case_of, label_of

GINI, GOODNESS, ENTROPY, GAIN_RATIO, SDR, SSE = range(6)
CRITERIA = ("gini", "goodness", "entropy", "gain_ratio", "sdr", "sse")

NO_GAIN = -math.inf
TIE = 1e-11  # gains that differ by less than this share of the node's impurity are equal
C45_TIE = 1e-6  # J48's tolerance, for weights and for gains
_AHEAD = 24


class Judge(NamedTuple):
    criterion: int
    min_leaf: int
    fractional: bool  # as in C4.5: a missing value goes down every branch, and sizes are weights
    is_plain: bool  # the target is a class and every weight is 1, so an entry says it all
    x_log_x: Any  # of the whole numbers, which most weights are


@helper
def clear(stats: Any) -> None:
    for index in range(len(stats)):
        stats[index] = 0


@helper
def add(stats: Any, more: Any, times: float) -> None:
    for index in range(len(stats)):
        stats[index] += times * more[index]


@inline
def read_case(judge: Judge, entries: Any, place: int, cases: Any) -> tuple[float, float]:
    """The weight and target at a place. Cases are scattered, so a later one is fetched early."""
    if judge.is_plain:
        return 1.0, float(label_of(entries[np.uint64(place)]))
    if place + _AHEAD < len(entries):
        prefetch(cases, 2 * case_of(entries[np.uint64(place + _AHEAD)]))
    case = case_of(entries[np.uint64(place)])
    return cases[case, 0], cases[case, 1]


@inline
def add_case(judge: Judge, stats: Any, entries: Any, place: int, cases: Any) -> None:
    weight, y = read_case(judge, entries, place, cases)
    if judge.criterion < SDR:
        stats[label_of(entries[place])] += weight
    else:
        stats[0] += weight
        stats[1] += weight * y
        stats[2] += weight * y * y


@helper
def weight_of(judge: Judge, stats: Any) -> float:
    weight: float = stats[0]
    for index in range(1, len(stats) if judge.criterion < SDR else 0):
        weight += stats[index]
    return weight


@inline
def x_log_x(judge: Judge, x: float) -> float:
    whole = np.int64(x)
    if judge.is_plain or (whole == x and 0 <= whole < len(judge.x_log_x)):
        return judge.x_log_x[np.uint64(whole)]  # type: ignore[no-any-return]
    return x * math.log2(x) if x > 0 else 0.0


@inline
def class_term(judge: Judge, weight: float) -> float:
    """A class's part in `class_impurity`. It is apart so that a scan can update one class."""
    return weight * weight if judge.criterion < ENTROPY else x_log_x(judge, weight)


@inline
def class_impurity(judge: Judge, weight: float, terms: float) -> float:
    return weight - terms / weight if judge.criterion < ENTROPY else x_log_x(judge, weight) - terms


@inline
def spread(judge: Judge, weight: float, total: float, squares: float) -> float:
    """The sum of squared errors or, for SDR, the weight times the population SD."""
    errors = max(squares - total * total / weight, 0.0)
    return math.sqrt(weight * errors) if judge.criterion == SDR else errors


@helper
def impurity(judge: Judge, stats: Any) -> float:
    """The impurity times the weight, so that the branches' figures add up."""
    weight = weight_of(judge, stats)
    if weight <= 0:
        return 0.0
    if judge.criterion >= SDR:
        return spread(judge, weight, stats[1], stats[2])
    terms = 0.0
    for index in range(len(stats)):
        terms += class_term(judge, stats[index])
    return class_impurity(judge, weight, terms)


@helper
def goodness(left: Any, left_weight: float, total: Any, weight: float) -> float:
    """2 P(left) P(right) times the summed differences in class share, rearranged."""
    differences = 0.0
    for index in range(len(total)):
        differences += abs(left[index] * weight - total[index] * left_weight)
    return 2 * differences / weight


@inline
def as_gain(judge: Judge, fall: float, weight: float, branch_terms: float) -> float:
    """From the fall in impurity, and the sum of `x_log_x` over the branches' weights."""
    if judge.criterion != GAIN_RATIO:
        return fall
    information = x_log_x(judge, weight) - branch_terms
    return weight * fall / information if information > TIE * weight else 0.0


@helper
def gain_of(judge: Judge, branches: Any, total: Any, before: float) -> float:
    """The gain of a split, given the stats of its branches and the impurity `before` it."""
    weight = weight_of(judge, total)
    if judge.criterion == GOODNESS:
        return goodness(branches[0], weight_of(judge, branches[0]), total, weight)
    fall, branch_terms = before, 0.0
    for branch in range(len(branches)):
        fall -= impurity(judge, branches[branch])
        if judge.criterion == GAIN_RATIO:
            branch_terms += x_log_x(judge, weight_of(judge, branches[branch]))
    return as_gain(judge, fall, weight, branch_terms)
