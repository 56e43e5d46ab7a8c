"""The best way to part a node's categories into two sets."""

import math

from treecompile.kernels import helper
from treecompile.learn.arrays import Floats, Ints, Stats
from treecompile.learn.search import criteria
from treecompile.learn.search.counting import ColumnCounts, Groups
from treecompile.learn.search.criteria import NO_GAIN, SDR, Judge, add, clear

_MOST_TRIED_IN_FULL = 12  # groups
_POWER_STEPS = 6


@helper
def best_subset(
    judge: Judge, own: ColumnCounts, groups: Groups, count: int, sides: Stats, axis: Floats | None
) -> None:
    """Set each group's branch. With no admissible split they all get the same one."""
    stats, key, total = groups.stats[:count], groups.key[:count], own.total
    # For these, the best subset is a cut of the groups in order of their mean (Breiman).
    order_is_exact = axis is None and judge.criterion != SDR
    can_try_all = count <= _MOST_TRIED_IN_FULL and len(total) << count <= 8192 + 128 * own.rows
    in_full = can_try_all and not order_is_exact
    if not in_full:
        if axis is not None:
            _principal_scores(judge, stats, total, axis, key)
            _argsort(key, groups.order[:count])
        else:
            order_by_mean(judge, groups, count)
    was_blocked = _try_subsets(judge, own, groups, count, sides, in_full)
    if was_blocked and not in_full and can_try_all:
        _try_subsets(judge, own, groups, count, sides, can_try_all)  # `True` would compile anew


@helper
def order_by_mean(judge: Judge, groups: Groups, count: int) -> None:
    """Or by their share of the second class."""
    for group in range(count):
        groups.key[group] = groups.stats[group, 1] / criteria.weight_of(judge, groups.stats[group])
    _argsort(groups.key[:count], groups.order[:count])


@helper
def _try_subsets(
    judge: Judge, own: ColumnCounts, groups: Groups, count: int, sides: Stats, in_full: bool
) -> bool:
    """Move one group at a time: through all subsets in Gray code, or else along their order.

    Return whether a side that was too small stood in the way of a better gain.
    """
    total, branch, order = own.total, groups.branch, groups.order
    stay, moved = sides[0], sides[1]
    for index in range(len(total)):
        stay[index], moved[index] = total[index], 0
    before = criteria.impurity(judge, total)
    stay_size = moved_size = 0.0
    for size in groups.size[:count]:
        stay_size += size
    least = judge.min_leaf - criteria.C45_TIE
    best, best_step, best_of_any_size = NO_GAIN, 0, NO_GAIN
    for step in range(1, 1 << (count - 1) if in_full else count):
        if in_full:
            group = 0
            while not step >> group & 1:
                group += 1
            sign = 1.0 if (step ^ step >> 1) >> group & 1 else -1.0
        else:
            group, sign = order[step - 1], 1.0
        add(stay, groups.stats[group], -sign)
        add(moved, groups.stats[group], sign)
        stay_size -= sign * groups.size[group]
        moved_size += sign * groups.size[group]
        gain = criteria.gain_of(judge, sides, total, before)
        best_of_any_size = max(best_of_any_size, gain)
        if gain > best + own.tie and moved_size > least and stay_size > least:
            best, best_step = gain, step
    for index in range(count):
        if in_full:
            branch[index] = (best_step ^ best_step >> 1) >> index & 1
        else:
            branch[order[index]] = 1 if index < best_step else 0
    for group in range(count - 1, -1, -1):
        branch[group] ^= branch[0]  # the first category goes left
    return best_of_any_size > best + own.tie


@helper
def _principal_scores(judge: Judge, stats: Stats, total: Stats, axis: Floats, key: Floats) -> None:
    """Place the groups along the main axis of their class shares (Coppersmith and others)."""
    weight = criteria.weight_of(judge, total)
    for label in range(len(axis)):
        axis[label] = math.sin(label + 1.0) * total[label]  # any start that favours no class
    for _ in range(_POWER_STEPS):
        centre, length = _dot(total, axis) / weight, math.sqrt(_dot(axis, axis)) + 1e-300
        for group in range(len(key)):
            along = _dot(stats[group], axis) / criteria.weight_of(judge, stats[group])
            key[group] = (along - centre) / length
        clear(axis)
        for group in range(len(key)):
            add(axis, stats[group], key[group])


@helper
def _dot(a: Floats, b: Floats) -> float:
    product = 0.0
    for index in range(len(a)):
        product += a[index] * b[index]
    return product


@helper
def _argsort(key: Floats, order: Ints) -> None:
    """Shell sort. numpy's sorts allocate, and take seconds to compile."""
    gap = 1
    for index in range(len(order)):
        order[index] = index
        if 9 * gap < index:
            gap = 3 * gap + 1
    while gap:
        for end in range(gap, len(order)):
            item, place = order[end], end
            while place >= gap and key[order[place - gap]] > key[item]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = item
        gap //= 3
