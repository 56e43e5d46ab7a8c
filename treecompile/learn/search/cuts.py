"""The best cut of one node along one ordered column: a single pass, with running totals.

A cut falls after one of the places from `first` to `last`. `left` has what starts on the left.
"""

import math

import numpy as np

from treecompile.kernels import helper, inline, kernel
from treecompile.learn.arrays import Entries, Floats, Records, Stats
from treecompile.learn.search import counting, criteria
from treecompile.learn.search.counting import ColumnCounts, Counts, Scratch, label_of, rank_of
from treecompile.learn.search.criteria import C45_TIE, ENTROPY, GINI, GOODNESS, NO_GAIN, SDR, Judge
from treecompile.learn.search.split import NO_BRANCH, Split, Splits, Task

Cut = tuple[float, int, float]  # its gain, the last place on its left, and the weight there


@kernel
def search_cuts(
    judge: Judge, counts: Counts, tasks: Records, found: Splits, work: Scratch, terms: Stats | None
) -> None:
    """Blanks are tried on the right, and then on the left."""
    for task in tasks:
        for split in found.records[task.column]:
            own = counting.along(judge, counts, task.column, split.node, work)
            if not own.varies:
                continue
            least = judge.min_leaf - C45_TIE
            if judge.fractional:
                tenth = 0.1 * criteria.weight_of(judge, own.total) / len(own.total)
                least = max(least, min(tenth, 25.0) - C45_TIE)
            for blanks_go_left in range(2 if own.blank_rows else 1):
                if own.blank_rows and task.blank_branch == (1 if blanks_go_left else 0):
                    continue
                criteria.clear(work.left)
                if blanks_go_left:
                    criteria.add(work.left, own.blanks, 1.0)
                    first, last = counting.cut_range(judge, own, least - own.blank_rows, least)
                else:  # the last cut may then part the blanks from the rest
                    first, last = counting.cut_range(judge, own, least, least - own.blank_rows)
                gain, place, weight = best_cut(judge, task, own, first, last, work.left, terms)
                if gain > split.gain + own.tie:
                    _set_cut(found, split, own, place)
                    split.gain, split.branches, split.left_weight = gain, 2, weight
                    if own.blank_rows:
                        split.missing = 0 if blanks_go_left else 1
            if judge.fractional and split.gain > NO_GAIN:
                charge_as_c45(judge, split, own, first, last)


@helper
def best_cut(
    judge: Judge,
    task: Task,
    own: ColumnCounts,
    first: int,
    last: int,
    left: Stats,
    terms: Stats | None,
) -> Cut:
    """Without `terms`, scan moments."""
    if terms is None:
        return _scan_moments(judge, task, own, first, last, left)
    return _scan_classes(judge, task, own, first, last, left, terms)


@inline
def _set_cut(found: Splits, split: Split, own: ColumnCounts, place: int) -> None:
    left, right, last = split.first_piece, split.first_piece + 1, own.known - 1
    found.rank[left], found.branch[left] = rank_of(own.entries[place]), 0
    found.rank[right], found.branch[right] = rank_of(own.entries[last]), 1
    split.pieces = 2 if place < last else 1


@helper
def charge_as_c45(judge: Judge, split: Split, own: ColumnCounts, first: int, last: int) -> None:
    """The gain pays for the choice among the cuts."""
    choices = 0
    for place in range(first, last + 1):
        if _is_cut(own.entries, place):
            choices += 1
    gain = split.gain - math.log2(max(choices, 1)) if judge.criterion == ENTROPY else split.gain
    split.gain = gain if gain > own.tie else NO_GAIN
    right_weight = criteria.weight_of(judge, own.total) - split.left_weight
    for weight in (split.left_weight, right_weight, criteria.weight_of(judge, own.blanks)):
        split.branch_terms += criteria.x_log_x(judge, weight)


@inline
def _is_cut(entries: Entries, place: int) -> bool:
    return bool(rank_of(entries[np.uint64(place)]) != rank_of(entries[np.uint64(place + 1)]))


@helper
def _scan_moments(
    judge: Judge, task: Task, own: ColumnCounts, first: int, last: int, left: Stats
) -> Cut:
    """For a numeric target, and for Gini of two classes, which is twice the SSE of 0 and 1."""
    entries, total = own.entries, own.total
    weight, left_weight = criteria.weight_of(judge, total), criteria.weight_of(judge, left)
    all_sum, left_sum, left_squares = total[1], left[1], left[-1]
    before = criteria.impurity(judge, total)
    unit = (2 if judge.criterion == GINI else 1) / weight
    best, bar = (NO_GAIN, 0, 0.0), -1.0
    for place in range(last + 1):
        case_weight, y = counting.read_case(judge, entries, place, own.cases)
        left_weight += case_weight
        left_sum += case_weight * y
        right_weight = weight - left_weight
        if judge.criterion == SDR:
            left_squares += case_weight * y * y
            right_sum, right_squares = all_sum - left_sum, total[2] - left_squares
            numerator = before - criteria.spread(judge, left_weight, left_sum, left_squares)
            numerator -= criteria.spread(judge, right_weight, right_sum, right_squares)
            denominator = 1.0
        else:  # the fall in SSE, with its division put off
            numerator = unit * (left_sum * weight - all_sum * left_weight) ** 2
            denominator = left_weight * right_weight
        is_better = (numerator > bar * denominator) & _is_cut(entries, place)  # with no branch
        if is_better and place >= first and right_weight > 0:
            rise = all_sum * left_weight - left_sum * weight
            if _goes_against(task, own, place, rise if task.event else -rise):
                continue
            best = numerator / denominator, place, left_weight
            bar = numerator / denominator + own.tie
    return best


@helper
def _scan_classes(
    judge: Judge, task: Task, own: ColumnCounts, first: int, last: int, left: Stats, terms: Floats
) -> Cut:
    """Each case updates one class's terms, so the time does not grow with the classes."""
    entries, total, left_term, right_term = own.entries, own.total, terms[0], terms[1]
    left_terms = right_terms = 0.0
    for index in range(len(total)):
        left_term[index] = criteria.class_term(judge, left[index])
        right_term[index] = criteria.class_term(judge, total[index] - left[index])
        left_terms += left_term[index]
        right_terms += right_term[index]
    weight, left_weight = criteria.weight_of(judge, total), criteria.weight_of(judge, left)
    before = criteria.impurity(judge, total)
    best, bar = (NO_GAIN, 0, 0.0), NO_GAIN
    for place in range(last + 1):
        case_weight = counting.read_case(judge, entries, place, own.cases)[0]
        label = label_of(entries[place])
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
            is_inner = max(first, 0) < place < last and not task.direction
            if is_inner and _is_within_one_class(entries, place):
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
            rise = total[task.event] * left_weight - left[task.event] * weight
            if _goes_against(task, own, place, rise):
                continue
            best, bar = (gain, place, left_weight), gain + own.tie
    return best


@inline
def _goes_against(task: Task, own: ColumnCounts, place: int, rise: float) -> bool:
    """`rise` is positive if the right side is the riskier. Blanks may stand outside the order."""
    parts_ordered_values = place < own.known - 1 or task.blank_branch != NO_BRANCH
    return parts_ordered_values and task.direction * rise < 0


@inline
def _is_within_one_class(entries: Entries, place: int) -> bool:
    """The boundary shortcut: one of the two cuts beside such a cut is always at least as good."""
    alike = bool(label_of(entries[place]) == label_of(entries[place + 1]))
    return alike & _is_cut(entries, place - 1) & _is_cut(entries, place + 1)
