"""The nodes of one level with their cases, and the step to the next level.

A *case* is a row, or in C4.5 a fraction of one. Each node owns a range of case numbers, and the
same range of every column's sorted entries.
"""

from typing import Any, NamedTuple

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.kernels import in_parallel, kernel, prefetch
from treecompile.learn.counts.presort import MAX_CASES, case_of, with_case
from treecompile.learn.search.criteria import C45_TIE

EVERY_BRANCH = -1
MAX_ENTRIES = 2**30  # cases x columns that fractional cases may grow to
_AHEAD = 32


class Frontier(NamedTuple):
    entries: Any  # columns x cases
    starts: Any  # nodes + 1
    rows: Any  # for each case
    cases: Any  # cases x (weight, target); a numeric target is centred on its node's mean
    stats: Any  # for each node
    means: Any  # for each node


class Moves(NamedTuple):
    """Where the cases of one level go in the next."""

    branch: Any  # for each case
    first_child: Any  # nodes + 1
    starts: Any  # children + 1
    share: Any  # for each child, its share of the cases that go down every branch
    moved: Any  # each case's new number; the n-th to go down every branch has -n


def summarised(entries: Any, starts: Any, rows: Any, cases: Any, y: Any, classes: int) -> Frontier:
    nodes = len(starts) - 1
    frontier = Frontier(
        entries, starts, rows, cases, np.zeros((nodes, classes or 3)), np.zeros(nodes)
    )
    _summarise(frontier, y, classes > 0)
    return frontier


def plan_moves(frontier: Frontier, branch: Any, branches: Any) -> tuple[Moves, Any, Any]:
    """The moves, and the rows and cases of the next level."""
    first_child = np.concatenate([[0], np.cumsum(branches)])
    starts, share = np.zeros(first_child[-1] + 1, np.int64), np.zeros(first_child[-1])
    moves = Moves(branch, first_child, starts, share, np.empty(len(branch), np.int32))
    _count(frontier, moves)
    if starts[-1] > max(len(branch), min(MAX_CASES, MAX_ENTRIES // (len(frontier.entries) + 4))):
        raise TreecompileError(
            "C4.5 copies a row with a blank into every branch, and here that takes too much "
            "memory. Use binary branching, or exclude the columns with very many categories."
        )
    rows, cases = np.empty(starts[-1], np.int32), np.empty((starts[-1], 2))
    _move(frontier, moves, starts.copy(), rows, cases)
    return moves, rows, cases


def partitioned(frontier: Frontier, moves: Moves, in_place: bool) -> Any:
    """The next level's entries. Moving them in order keeps every column sorted."""
    source, size = frontier.entries, moves.starts[-1]
    fits = in_place and size <= source.shape[1]
    entries = source if fits else np.empty((len(source), size), np.uint64)

    def partition(first: int, last: int) -> None:
        out, cursors = np.empty(size if fits else 0, np.uint64), np.empty_like(moves.starts)
        for column in range(first, last):
            _partition(
                source[column], frontier.starts, moves, cursors, out if fits else entries[column]
            )
            if fits:
                entries[column, :size] = out

    in_parallel(partition, len(source), work=len(source) * size)
    return entries


@kernel
def _summarise(frontier: Frontier, y: Any, are_classes: bool) -> None:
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
    for node in range(len(frontier.means)):
        first, end = moves.first_child[node], moves.first_child[node + 1]
        known, copied = 0.0, 0
        for case in range(frontier.starts[node], frontier.starts[node + 1] if first < end else 0):
            if moves.branch[case] == EVERY_BRANCH:
                copied += 1
            else:
                moves.starts[first + moves.branch[case] + 1] += 1
                moves.share[first + moves.branch[case]] += frontier.cases[case, 0]
                known += frontier.cases[case, 0]
        for child in range(first, end):
            share = moves.share[child] / known if known else 1 / (end - first)
            moves.share[child] = share if copied and share > C45_TIE else 0
            moves.starts[child + 1] += moves.starts[child] + copied * (moves.share[child] > 0)


@kernel
def _move(frontier: Frontier, moves: Moves, cursors: Any, rows: Any, cases: Any) -> None:
    """Copies of a case that goes down every branch fill each child from its end."""
    for node in range(len(frontier.means)):
        first, end = moves.first_child[node], moves.first_child[node + 1]
        copied = 0
        for case in range(frontier.starts[node], frontier.starts[node + 1] if first < end else 0):
            row, weight = frontier.rows[case], frontier.cases[case, 0]
            if moves.branch[case] == EVERY_BRANCH:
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
def _partition(column: Any, starts: Any, moves: Moves, cursors: Any, out: Any) -> None:
    for node in range(len(starts) - 1):
        first, end = moves.first_child[node], moves.first_child[node + 1]
        entries = column[starts[node] : starts[node + 1] if first < end else 0]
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
