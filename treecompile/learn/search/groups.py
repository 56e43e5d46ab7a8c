"""Splits that share out whole categories or bins: summing them up, and multiway branching."""

from typing import Any, NamedTuple

import numpy as np

from treecompile.kernels import helper
from treecompile.learn.counts.presort import rank_of
from treecompile.learn.search import criteria
from treecompile.learn.search.criteria import C45_TIE, NO_GAIN, Judge


class Groups(NamedTuple):
    """One thread's working memory. A *run* is the cases with one value; a *group* is one run, or
    all the rare ones."""

    stats: Any
    size: Any
    branch: Any
    key: Any  # to order them by
    order: Any
    by_run: Any  # for each run, its group
    branch_stats: Any

    @classmethod
    def sized(cls, runs: int, width: int) -> "Groups":
        runs += 32  # the spare room keeps threads off each other's cache lines
        stats, branch_stats = np.zeros((2, runs, width))
        size, key = np.zeros((2, runs))
        branch, order, by_run = np.zeros((3, runs), np.int64)
        return cls(stats, size, branch, key, order, by_run, branch_stats)


@helper
def gather(judge: Judge, entries: Any, cases: Any, rare: int, groups: Groups) -> tuple[int, int]:
    """Sum up the groups. Return their count, and the group of runs under `rare` cases or -1."""
    runs, count, pool, start = 0, 0, -1, 0
    while start < len(entries):
        end = start + 1
        while end < len(entries) and rank_of(entries[end]) == rank_of(entries[start]):
            end += 1
        group = pool if end - start < rare and pool >= 0 else count
        stats = groups.stats[group]
        if group == count:
            count += 1
            pool = group if end - start < rare else pool
            criteria.clear(stats)
            groups.size[group] = 0
        for place in range(start, end):
            criteria.add_case(judge, stats, entries, place, cases)
        groups.size[group] += criteria.weight_of(judge, stats) if judge.fractional else end - start
        groups.by_run[runs] = group
        runs, start = runs + 1, end
    return count, pool


@helper
def branch_by_level(judge: Judge, size: Any, branch: Any) -> None:
    """A branch for each group. Except in C4.5, those below the minimum size share one."""
    branches, leftover, smallest = 0, 0.0, -1
    for group in range(len(size)):
        if judge.fractional or size[group] >= judge.min_leaf:
            branch[group] = branches
            branches += 1
            smallest = group if smallest < 0 or size[group] < size[smallest] else smallest
        else:
            branch[group] = -1
            leftover += size[group]
    shared = branches if leftover >= judge.min_leaf or smallest < 0 else branch[smallest]
    for group in range(len(size)):
        if branch[group] < 0:
            branch[group] = shared


@helper
def branch_in_order(judge: Judge, size: Any, ends_in_missing: bool, branch: Any) -> None:
    """A branch for each group. One below the minimum size joins its neighbour."""
    least = judge.min_leaf - C45_TIE
    ordered = len(size) - ends_in_missing
    remaining, largest = 0.0, 0
    for group in range(ordered):
        remaining += size[group]
        largest = group if size[group] > size[largest] else largest
    current, filled = 0, 0.0
    for group in range(ordered):
        if filled > least and remaining > least:
            current, filled = current + 1, 0.0
        branch[group] = current
        filled += size[group]
        remaining -= size[group]
    if ends_in_missing:
        stands_alone = size[ordered] > least and filled > least
        branch[ordered] = current + 1 if stands_alone else branch[largest]


@helper
def judge_branches(
    judge: Judge, groups: Groups, count: int, total: Any, before: float
) -> tuple[float, int, float]:
    """The gain of the groups' branches, their number, and the sum of x log x of their weights."""
    branches = 0
    for group in range(count):
        branch = groups.branch[group]
        while branches <= branch:
            criteria.clear(groups.branch_stats[branches])
            branches += 1
        criteria.add(groups.branch_stats[branch], groups.stats[group], 1.0)
    stats = groups.branch_stats[:branches]
    large, terms = 0 if judge.fractional else branches, 0.0
    for branch in range(branches if judge.fractional else 0):
        weight = criteria.weight_of(judge, stats[branch])
        large += weight > judge.min_leaf - C45_TIE
        terms += criteria.x_log_x(judge, weight)
    return criteria.gain_of(judge, stats, total, before) if large > 1 else NO_GAIN, branches, terms
