"""The nodes of one level with their cases, and the step to the next level.

A *case* is a row, or in C4.5 a fraction of one. Each node owns a range of case numbers, and the
same range of every column's sorted entries. A case with NO_BRANCH goes down every branch.
"""

from typing import NamedTuple

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.kernels import in_parallel, kernel, prefetch
from treecompile.learn.arrays import Entries, Floats, Ints, Stats
from treecompile.learn.sample import Sample
from treecompile.learn.search.counts import MAX_CASES, case_of, with_case
from treecompile.learn.search.criteria import C45_TIE
from treecompile.learn.search.split import NO_BRANCH

MAX_ENTRIES = 2**30  # cases x columns that fractional cases may grow to
_AHEAD = 32


class Frontier(NamedTuple):
    starts: Ints  # nodes + 1
    rows: Ints  # for each case
    cases: Floats  # as in `Counts`
    stats: Stats  # for each node
    means: Floats

    def first_node(self) -> "Frontier":
        return self._replace(starts=self.starts[:2], stats=self.stats[:1], means=self.means[:1])


class Moves(NamedTuple):
    """Where the cases of one level go in the next."""

    nodes: Ints  # that split
    branch: Ints  # for each case
    first_child: Ints  # nodes + 1
    starts: Ints  # children + 1
    share: Floats  # for each child, its share of the cases that go down every branch
    moved: Ints  # each case's new number; the n-th to go down every branch has -n


def root(sample: Sample) -> Frontier:
    count = len(sample.y)
    cases = np.empty((count, 2))
    cases[:, 0] = sample.weights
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
    _move(frontier, moves, starts.copy(), rows, cases)
    return _summarised(starts, rows, cases, sample), moves


def partitioned(source: Entries, starts: Ints, moves: Moves, in_place: bool) -> Entries:
    """The next level's entries. Moving them in order keeps every column sorted."""
    size = moves.starts[-1]
    fits = in_place and size <= source.shape[1]
    entries = source if fits else np.empty((len(source), size), np.uint64)

    def partition(first: int, last: int) -> None:
        out, cursors = np.empty(size if fits else 0, np.uint64), np.empty_like(moves.starts)
        for column in range(first, last):
            _partition(source[column], starts, moves, cursors, out if fits else entries[column])
            if fits:
                entries[column, :size] = out

    in_parallel(partition, len(source), work=len(source) * size)
    return entries


def _summarised(starts: Ints, rows: Ints, cases: Floats, sample: Sample) -> Frontier:
    nodes = len(starts) - 1
    frontier = Frontier(
        starts, rows, cases, np.zeros((nodes, sample.classes or 3)), np.zeros(nodes)
    )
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
def _move(frontier: Frontier, moves: Moves, cursors: Ints, rows: Ints, cases: Floats) -> None:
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
def _partition(column: Entries, starts: Ints, moves: Moves, cursors: Ints, out: Entries) -> None:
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
        for child in range(first, end):
            cursors[child] = moves.starts[child]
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
