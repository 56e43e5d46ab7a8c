"""Counting in memory: the nodes of one level with their cases, and the step to the next.

A *case* is a row, or in C4.5 a fraction of one. Each node owns a range of case numbers, and the
same range of every column's sorted entries. A case with NO_BRANCH goes down every branch.
"""

from typing import NamedTuple

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.kernels import in_parallel, kernel, prefetch
from treecompile.learn.arrays import Entries, Floats, Ints, Mask, Stats
from treecompile.learn.counts.ranks import Ranks
from treecompile.learn.sample import Sample
from treecompile.learn.search.counting import (
    MAX_CASES,
    Counts,
    Totals,
    case_of,
    rank_of,
    with_case,
)
from treecompile.learn.search.criteria import C45_TIE
from treecompile.learn.search.split import LEAF, NO_BRANCH, Split, Splits

MAX_ENTRIES = 2**30  # cases x columns that fractional cases may grow to
_AHEAD = 32


class Frontier(NamedTuple):
    starts: Ints  # nodes + 1
    rows: Ints  # for each case
    cases: Floats  # as in `Counts`
    stats: Stats  # for each node
    means: Floats


class Moves(NamedTuple):
    """Where the cases of one level go in the next."""

    nodes: Ints  # that split
    branch: Ints  # for each case
    first_child: Ints  # nodes + 1
    starts: Ints  # children + 1
    share: Floats  # for each child, its share of the cases that go down every branch
    moved: Ints  # each case's new number; the n-th to go down every branch has -n


class MemoryCounter:
    """Follows the `kept` rows, or all, down one growing tree. Each case has its own entry."""

    def __init__(self, ranks: Ranks, kept: Mask | None) -> None:
        self.ranks, self.sample = ranks, ranks.sample
        self.level, self.entries = root(self.sample), ranks.entries
        if kept is not None:  # split the others off, and forget them
            branch = (~kept).astype(np.int32)
            both, moves = step_down(self.level, branch, np.array([2]), self.sample)
            self._partition(moves)
            self.level = _summarised(both.starts[:2], both.rows, both.cases, self.sample)
        ranks.regroup(self.entries, self.level.starts, self.level.rows)

    def totals(self) -> Totals:
        return Totals(np.diff(self.level.starts), self.level.stats, self.level.means)

    def counts(self, wanted: Mask) -> Counts:
        level, each_is_one_row = self.level, np.empty(0, np.int64)
        return Counts(self.totals(), self.entries, level.starts, level.cases, each_is_one_row)

    def descend(self, splits: Splits, is_last: bool) -> tuple[Floats, Floats]:
        branch, branches = np.empty(len(self.level.rows), np.int32), splits.records["branches"]
        first_row, last_row = np.zeros((2, len(splits.rank)), np.int64)
        _route(self.level, self.entries, splits, branch, first_row, last_row)
        below, moves = step_down(self.level, branch, branches, self.sample, len(self.entries))
        if not is_last:  # the last level is not searched, and needs no entries
            self._partition(moves)
            self.ranks.regroup(self.entries, below.starts, below.rows)
        self.level = below

        low, high = np.array([splits.rank, splits.rank], np.float64)  # a category is its own rank
        columns = np.repeat(splits.records["column"], splits.records["pieces"])
        for column in np.unique(columns):
            if (feature := self.sample.features[column]).scale != "nominal":
                own = columns == column
                low[own], high[own] = feature.values[first_row[own]], feature.values[last_row[own]]
        return low, high

    def _partition(self, moves: Moves) -> None:
        """Moving the entries in order keeps every column sorted."""
        source, starts, size = self.entries, self.level.starts, moves.starts[-1]
        in_place = source is not self.ranks.entries and size <= source.shape[1]
        self.entries = source if in_place else np.empty((len(source), size), np.uint64)

        def partition(first: int, last: int) -> None:
            spare = np.empty(size if in_place else 0, np.uint64)
            for old, new in zip(source[first:last], self.entries[first:last], strict=True):
                _move_entries(old, starts, moves, moves.starts.copy(), spare if in_place else new)
                if in_place:
                    new[:size] = spare

        in_parallel(partition, len(source), work=len(source) * size)


def root(sample: Sample) -> Frontier:
    count, cases = len(sample.y), np.column_stack([sample.weights, sample.y])
    return _summarised(np.array([0, count]), np.arange(count, dtype=np.int32), cases, sample)


def step_down(
    frontier: Frontier, branch: Ints, branches: Ints, sample: Sample, columns: int = 0
) -> tuple[Frontier, Moves]:
    """The next level, and the moves to it. There must be room for so many columns of entries."""
    first_child = np.concatenate([[0], np.cumsum(branches)])
    starts, share = np.zeros(first_child[-1] + 1, np.int64), np.zeros(first_child[-1])
    moved = np.empty(len(branch), np.int32)
    moves = Moves(np.flatnonzero(branches), branch, first_child, starts, share, moved)
    _count(frontier, moves)
    if starts[-1] > max(len(branch), min(MAX_CASES, MAX_ENTRIES // (columns + 4))):
        raise TreecompileError(
            "C4.5 copies a row with a blank into every branch, and here that takes too much "
            "memory. Use binary branching, or exclude the columns with very many categories."
        )
    rows, cases = np.empty(starts[-1], np.int32), np.empty((starts[-1], 2))
    _move_cases(frontier, moves, starts.copy(), rows, cases)
    return _summarised(starts, rows, cases, sample), moves


def _summarised(starts: Ints, rows: Ints, cases: Floats, sample: Sample) -> Frontier:
    stats = np.zeros((len(starts) - 1, sample.classes or 3))
    frontier = Frontier(starts, rows, cases, stats, np.zeros(len(stats)))
    _summarise(frontier, sample.y, sample.classes > 0)
    return frontier


@kernel
def _summarise(frontier: Frontier, y: Floats, are_classes: bool) -> None:
    cases = frontier.cases
    for node in range(len(frontier.means)):
        stats, start, end = frontier.stats[node], frontier.starts[node], frontier.starts[node + 1]
        if are_classes:
            for case in range(start, end):
                cases[case, 1] = y[frontier.rows[case]]
                stats[int(cases[case, 1])] += cases[case, 0]
        elif start < end:
            # Measured from one of the values, equal values have exactly that mean and no spread.
            origin, weight, total, squares = y[frontier.rows[start]], 0.0, 0.0, 0.0
            for case in range(start, end):
                weight += cases[case, 0]
                total += cases[case, 0] * (y[frontier.rows[case]] - origin)
            frontier.means[node], total = origin + total / weight, 0.0
            for case in range(start, end):
                cases[case, 1] = y[frontier.rows[case]] - frontier.means[node]
                total += cases[case, 0] * cases[case, 1]
                squares += cases[case, 0] * cases[case, 1] ** 2
            stats[0], stats[1], stats[2] = weight, total, squares


@kernel
def _route(
    level: Frontier, entries: Entries, splits: Splits, branch: Ints, first_row: Ints, last_row: Ints
) -> None:
    """Fill in each case's branch, and the rows at the two ends of each piece."""
    for node in range(len(splits.records)):
        split: Split = splits.records[node]
        if split.column == LEAF:
            continue
        own, place = entries[split.column, level.starts[node] : level.starts[node + 1]], 0
        for piece in range(split.first_piece, split.first_piece + split.pieces):
            start, rank, side = place, splits.rank[piece], splits.branch[piece]
            while place < len(own) and rank_of(own[place]) <= rank:
                branch[case_of(own[place])] = side
                place += 1
            if start < place:
                first_row[piece] = level.rows[case_of(own[start])]
                last_row[piece] = level.rows[case_of(own[place - 1])]
        for blank in own[place:]:
            branch[case_of(blank)] = split.missing


@kernel
def _count(frontier: Frontier, moves: Moves) -> None:
    """Fill in the children's `starts` and `share`."""
    for node in moves.nodes:
        first, end = moves.first_child[node], moves.first_child[node + 1]
        known, copied = 0.0, 0
        for case in range(frontier.starts[node], frontier.starts[node + 1]):
            if moves.branch[case] == NO_BRANCH:
                copied += 1
            else:
                moves.starts[first + moves.branch[case] + 1] += 1
                moves.share[first + moves.branch[case]] += frontier.cases[case, 0]
                known += frontier.cases[case, 0]
        for child in range(first, end):
            share = moves.share[child] / known if known else 1 / (end - first)
            takes_copies = copied > 0 and share > C45_TIE
            moves.share[child] = share if takes_copies else 0
            moves.starts[child + 1] += moves.starts[child] + (copied if takes_copies else 0)


@kernel
def _move_cases(frontier: Frontier, moves: Moves, cursors: Ints, rows: Ints, cases: Floats) -> None:
    """Copies of a case that goes down every branch fill each child from its end."""
    for node in moves.nodes:
        first, end = moves.first_child[node], moves.first_child[node + 1]
        copied = 0
        for case in range(frontier.starts[node], frontier.starts[node + 1]):
            row, weight = frontier.rows[case], frontier.cases[case, 0]
            if moves.branch[case] == NO_BRANCH:
                copied += 1
                moves.moved[case] = -copied
                for child in range(first, end):
                    if moves.share[child]:
                        new = moves.starts[child + 1] - copied
                        rows[new], cases[new, 0] = row, weight * moves.share[child]
            else:
                new = cursors[first + moves.branch[case]]
                cursors[first + moves.branch[case]] = new + 1
                moves.moved[case], rows[new], cases[new, 0] = new, row, weight


@kernel
def _move_entries(column: Entries, starts: Ints, moves: Moves, cursors: Ints, out: Entries) -> None:
    for node in moves.nodes:
        first, end = moves.first_child[node], moves.first_child[node + 1]
        entries = column[starts[node] : starts[node + 1]]
        if end - first == 2 and moves.starts[end] - moves.starts[first] == len(entries):
            left, middle = moves.starts[first], moves.starts[first + 1]
            right = middle
            for place in range(len(entries)):  # the common split, with no branch to mispredict
                if place + _AHEAD < len(entries):
                    prefetch(moves.moved, case_of(entries[np.uint64(place + _AHEAD)]))
                new = moves.moved[case_of(entries[place])]
                goes_right = new >= middle
                out[np.uint64(right if goes_right else left)] = with_case(entries[place], new)
                left, right = left + 1 - goes_right, right + goes_right
            continue
        for entry in entries:
            new = moves.moved[case_of(entry)]
            if new >= 0:
                child = first + moves.branch[case_of(entry)]
                out[cursors[child]] = with_case(entry, new)
                cursors[child] += 1
                continue
            for child in range(first, end):
                if moves.share[child]:
                    out[cursors[child]] = with_case(entry, moves.starts[child + 1] + new)
                    cursors[child] += 1
