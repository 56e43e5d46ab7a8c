"""What makes one split better than another.

A *gain* is the textbook's figure times the node's weight.
"""

import math
from typing import NamedTuple

import numpy as np

from treecompile.kernels import helper, inline
from treecompile.learn.arrays import Floats, Stats

GINI, GOODNESS, ENTROPY, GAIN_RATIO, SDR, SSE = range(6)
CRITERIA = ("gini", "goodness", "entropy", "gain_ratio", "sdr", "sse")

NO_GAIN = -math.inf
TIE = 1e-11  # gains that differ by less than this share of the node's impurity are equal
C45_TIE = 1e-6  # J48's tolerance, for weights and for gains


class Judge(NamedTuple):
    criterion: int
    min_leaf: int
    tie: float  # TIE or C45_TIE
    fractional: bool  # as in C4.5: a missing value goes down every branch, and sizes are weights
    is_plain: bool  # the target is a class and every weight is 1, so an entry says it all
    x_log_x: Floats  # of the whole numbers, which most weights are


@helper
def clear(stats: Stats) -> None:
    for index in range(len(stats)):
        stats[index] = 0


@helper
def add(stats: Stats, more: Stats, times: float) -> None:
    for index in range(len(stats)):
        stats[index] += times * more[index]


@helper
def weight_of(judge: Judge, stats: Stats) -> float:
    weight: float = stats[0]
    if judge.criterion < SDR:
        for index in range(1, len(stats)):
            weight += stats[index]
    return weight


@inline
def x_log_x(judge: Judge, x: float) -> float:
    whole = np.int64(x)
    if judge.is_plain or (whole == x and 0 <= whole < len(judge.x_log_x)):
        return float(judge.x_log_x[np.uint64(whole)])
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
def impurity(judge: Judge, stats: Stats) -> float:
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
def goodness(left: Stats, left_weight: float, total: Stats, weight: float) -> float:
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
def gain_of(judge: Judge, branches: Stats, total: Stats, before: float) -> float:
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
