"""The best cut of one node along one ordered column: a single pass, with running totals.

A cut falls after one of the places from `first` to `last`. `left` has the stats that start on
the left, and `total` those of the node.
"""

from typing import Any

import numpy as np

from treecompile.kernels import helper, inline
from treecompile.learn.counts.presort import case_of, label_of, rank_of
from treecompile.learn.search import criteria
from treecompile.learn.search.criteria import C45_TIE, GINI, GOODNESS, NO_GAIN, SDR, Judge

Cut = tuple[float, int, float]  # its gain, the last place on its left, and the weight there


@helper
def c45_limits(judge: Judge, entries: Any, cases: Any, total: Any) -> tuple[int, int, int]:
    """The first and last place with the weight that C4.5 asks of both sides, and the cuts there."""
    tenth = 0.1 * criteria.weight_of(judge, total) / len(total)
    least = (judge.min_leaf if tenth <= judge.min_leaf else min(tenth, 25.0)) - C45_TIE
    first, weight = -1, 0.0
    while weight <= least and first < len(entries) - 1:
        first += 1
        weight += cases[case_of(entries[first]), 0]
    last, weight = len(entries) - 1, 0.0
    while weight <= least and last >= 0:
        weight += cases[case_of(entries[last]), 0]
        last -= 1
    cuts = 0
    for place in range(first, last + 1):
        cuts += _is_cut(entries, place)
    return first, last, cuts


@inline
def _is_cut(entries: Any, place: int) -> Any:
    return rank_of(entries[np.uint64(place)]) != rank_of(entries[np.uint64(place + 1)])


@helper
def scan_moments(
    judge: Judge, entries: Any, first: int, last: int, cases: Any, left: Any, total: Any, tie: float
) -> Cut:
    """For a numeric target, and for Gini of two classes, which is twice the SSE of 0 and 1."""
    is_gini = judge.criterion == GINI
    weight, left_weight = criteria.weight_of(judge, total), criteria.weight_of(judge, left)
    all_sum, left_sum, left_squares = total[1], left[1], left[-1]
    before = criteria.impurity(judge, total)
    unit = (2 if is_gini else 1) / weight
    best, bar = (NO_GAIN, 0, 0.0), -1.0
    for place in range(last + 1):
        case_weight, y = criteria.read_case(judge, entries, place, cases)
        left_weight += case_weight
        left_sum += case_weight * y
        right_weight = weight - left_weight
        if judge.criterion == SDR:
            left_squares += case_weight * y * y
            numerator = before - criteria.spread(judge, left_weight, left_sum, left_squares)
            numerator -= criteria.spread(
                judge, right_weight, all_sum - left_sum, total[2] - left_squares
            )
            denominator = 1.0
        else:  # the fall in SSE, with its division put off
            numerator = unit * (left_sum * weight - all_sum * left_weight) ** 2
            denominator = left_weight * right_weight
        is_better = (numerator > bar * denominator) & _is_cut(entries, place)
        if is_better and place >= first and right_weight > 0:
            best = numerator / denominator, place, left_weight
            bar = numerator / denominator + tie
    return best


@helper
def scan_classes(
    judge: Judge,
    entries: Any,
    first: int,
    last: int,
    cases: Any,
    left: Any,
    total: Any,
    tie: float,
    terms: Any,
) -> Cut:
    """Each case updates one class's terms, so the time does not grow with the classes."""
    left_term, right_term = terms[0], terms[1]
    left_terms = right_terms = 0.0
    for label in range(len(total)):
        left_term[label] = criteria.class_term(judge, left[label])
        right_term[label] = criteria.class_term(judge, total[label] - left[label])
        left_terms += left_term[label]
        right_terms += right_term[label]
    weight, left_weight = criteria.weight_of(judge, total), criteria.weight_of(judge, left)
    before = criteria.impurity(judge, total)
    best, bar = (NO_GAIN, 0, 0.0), NO_GAIN
    for place in range(last + 1):
        case_weight, label = (
            criteria.read_case(judge, entries, place, cases)[0],
            label_of(entries[place]),
        )
        left[label] += case_weight
        left_weight += case_weight
        right_weight = weight - left_weight
        term = criteria.class_term(judge, left[label])
        left_terms += term - left_term[label]
        left_term[label] = term
        term = criteria.class_term(judge, total[label] - left[label])
        right_terms += term - right_term[label]
        right_term[label] = term
        if place < first or not _is_cut(entries, place) or right_weight <= 0:
            continue
        if judge.criterion == GOODNESS:
            if max(first, 0) < place < last and _is_within_one_class(entries, place):
                continue
            gain = criteria.goodness(left, left_weight, total, weight)
        else:
            fall = before - criteria.class_impurity(judge, left_weight, left_terms)
            fall -= criteria.class_impurity(judge, right_weight, right_terms)
            branch_terms = 0.0
            if judge.criterion == criteria.GAIN_RATIO:
                branch_terms = criteria.x_log_x(judge, left_weight)
                branch_terms += criteria.x_log_x(judge, right_weight)
            gain = criteria.as_gain(judge, fall, weight, branch_terms)
        if gain > bar:
            best, bar = (gain, place, left_weight), gain + tie
    return best


@inline
def _is_within_one_class(entries: Any, place: int) -> Any:
    """The boundary shortcut: one of the two cuts beside such a cut is always at least as good."""
    alike = label_of(entries[place]) == label_of(entries[place + 1])
    return alike & _is_cut(entries, place - 1) & _is_cut(entries, place + 1)
