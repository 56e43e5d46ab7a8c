"""What the search reads: for each node and column, counts in order of value.

A *case* has a weight and a target. An *entry* packs into 64 bits the rank of a value, a class,
and the number of a case. With the class in the entry, most scans read memory only in order.
A case may sum up many rows, as when a database has counted them.
"""

from typing import NamedTuple

import numpy as np

from treecompile.ir.special import MOST_CODES
from treecompile.kernels import helper, inline, prefetch
from treecompile.learn.arrays import Entries, Floats, Ints, Stats
from treecompile.learn.search import criteria
from treecompile.learn.search.criteria import SDR, Judge

MAX_CASES = MISSING = 2**27 - 1  # as a rank, missing comes last
FIRST_CODE = MISSING - MOST_CODES  # and the special codes just before it
CASE_MASK, LABEL_SHIFT, RANK_SHIFT = np.uint64(MAX_CASES), np.uint64(27), np.uint64(37)
_LABEL_MASK, BELOW_RANK = np.uint64(2**10 - 1), np.uint64(2**37 - 1)
_AHEAD = 24


class Totals(NamedTuple):
    """For each node of one level."""

    sizes: Ints  # its rows
    stats: Stats  # a numeric target is centred on the mean
    means: Floats


class Counts(NamedTuple):
    """The nodes of one level. Each has the same range of every column's entries."""

    totals: Totals
    entries: Entries  # columns x cases
    starts: Ints  # nodes + 1
    cases: Floats  # cases x (weight, target); a numeric target is centred on its node's mean
    case_rows: Ints  # how many rows each case sums up. It is empty if each is one row.


class ColumnCounts(NamedTuple):
    """The counts of one node along one column."""

    entries: Entries  # that a split shares out: in C4.5, not the blanks
    cases: Floats
    case_rows: Ints
    total: Stats  # of those entries
    blanks: Stats
    varies: bool  # if not, there is nothing to split, and blanks are not counted
    rows: int
    known: int  # the entries that have a value. They come first.
    blank_rows: int  # among the entries
    tie: float  # gains that differ by less are equal


class Scratch(NamedTuple):
    """One thread's working memory."""

    total: Stats
    blanks: Stats
    left: Stats


class Groups(NamedTuple):
    """A *run* is the cases with one value; a *group* is one run, or all the rare ones."""

    rank: Ints  # for each run
    of_run: Ints  # for each run, its group
    stats: Stats
    size: Floats
    branch: Ints
    key: Floats  # to order them by
    order: Ints
    branch_stats: Stats

    @classmethod
    def sized(cls, runs: int, width: int) -> "Groups":
        runs += 32  # the spare room keeps threads off each other's cache lines
        stats, branch_stats = np.zeros((2, runs, width))
        size, key = np.zeros((2, runs))
        rank, of_run, branch, order = np.zeros((4, runs), np.int64)
        return cls(rank, of_run, stats, size, branch, key, order, branch_stats)


@inline
def rank_of(entry: np.uint64) -> np.int64:
    return np.int64(entry >> RANK_SHIFT)


@inline
def label_of(entry: np.uint64) -> np.int64:
    return np.int64(entry >> LABEL_SHIFT & _LABEL_MASK)


@inline
def case_of(entry: np.uint64) -> np.int64:
    return np.int64(entry & CASE_MASK)


@inline
def with_rank(entry: np.uint64, rank: int) -> np.uint64:
    return np.uint64(rank) << RANK_SHIFT | entry & BELOW_RANK


@inline
def with_case(entry: np.uint64, case: int) -> np.uint64:
    return entry & ~CASE_MASK | np.uint64(case)


@inline
def read_case(judge: Judge, entries: Entries, place: int, cases: Floats) -> tuple[float, float]:
    """The weight and target at a place. Cases are scattered, so a later one is fetched early."""
    if judge.is_plain:
        return 1.0, float(label_of(entries[np.uint64(place)]))
    if place + _AHEAD < len(entries):
        prefetch(cases, 2 * case_of(entries[np.uint64(place + _AHEAD)]))
    case = case_of(entries[np.uint64(place)])
    return cases[case, 0], cases[case, 1]


@inline
def add_case(judge: Judge, stats: Stats, entries: Entries, place: int, cases: Floats) -> None:
    weight, y = read_case(judge, entries, place, cases)
    if judge.criterion < SDR:
        stats[label_of(entries[place])] += weight
    else:
        stats[0] += weight
        stats[1] += weight * y
        stats[2] += weight * y * y


@helper
def along(judge: Judge, counts: Counts, column: int, node: int, work: Scratch) -> ColumnCounts:
    entries = counts.entries[column, counts.starts[node] : counts.starts[node + 1]]
    cases, total, blanks = counts.cases, counts.totals.stats[node], work.blanks
    varies = rank_of(entries[0]) != rank_of(entries[-1])
    known, rows = len(entries), counts.totals.sizes[node]
    criteria.clear(blanks)
    while varies and rank_of(entries[known - 1]) == MISSING:
        known -= 1
        add_case(judge, blanks, entries, known, cases)
    if judge.criterion >= SDR:
        tie = judge.tie * criteria.spread(judge, total[0], total[1], total[2])
    else:
        tie = judge.tie * criteria.weight_of(judge, total)
    if judge.fractional:
        for index in range(len(total)):
            work.total[index] = total[index] - blanks[index]
        entries, total = entries[:known], work.total
    blank_rows = _rows_in(counts.case_rows, entries, known, len(entries))
    return ColumnCounts(
        entries, cases, counts.case_rows, total, blanks, varies, rows, known, blank_rows, tie
    )


@inline
def _rows_in(case_rows: Ints, entries: Entries, start: int, end: int) -> int:
    if not len(case_rows):
        return end - start
    rows = 0
    for place in range(start, end):
        rows += case_rows[case_of(entries[place])]
    return rows


@helper
def cut_range(judge: Judge, own: ColumnCounts, left: float, right: float) -> tuple[int, int]:
    """The first and last place after which a cut leaves known values of more than these sizes."""
    first, size = -1, 0.0
    while size <= left:
        first += 1
        if first == own.known:
            break
        size += _size_at(judge, own, first)
    last, size = own.known - 1, 0.0
    while size <= right and last >= 0:
        size += _size_at(judge, own, last)
        last -= 1
    return first, last


@inline
def _size_at(judge: Judge, own: ColumnCounts, place: int) -> float:
    """What counts towards `min_leaf`: rows or, in C4.5, weight."""
    if judge.fractional:
        return float(own.cases[case_of(own.entries[place]), 0])
    return float(_rows_in(own.case_rows, own.entries, place, place + 1))


@helper
def gather(judge: Judge, own: ColumnCounts, rare: int, groups: Groups) -> tuple[int, int, int]:
    """Sum up the groups. Return their count, that of the runs, and the rare ones' group or -1."""
    entries, count, runs, pool, start = own.entries, 0, 0, -1, 0
    while start < len(entries):
        rank, end = rank_of(entries[start]), start + 1
        while end < len(entries) and rank_of(entries[end]) == rank:
            end += 1
        rows = _rows_in(own.case_rows, entries, start, end)
        group = pool if rows < rare and pool >= 0 else count
        stats = groups.stats[group]
        if group == count:
            count += 1
            pool = group if rows < rare else pool
            criteria.clear(stats)
            groups.size[group] = 0
        for place in range(start, end):
            add_case(judge, stats, entries, place, own.cases)
        groups.size[group] += criteria.weight_of(judge, stats) if judge.fractional else rows
        groups.rank[runs], groups.of_run[runs] = rank, group
        runs, start = runs + 1, end
    return count, runs, pool
