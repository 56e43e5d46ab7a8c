"""Adding up, for each column, a figure of every node on the paths that a row takes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from treecompile.data.table import Table
from treecompile.ir.head import Floats
from treecompile.kernels import in_parallel, kernel
from treecompile.score.scorer import Scorer

_BATCH_CELLS = 2**23  # rows x trees, or rows x columns
_IN_CACHE = 512  # rows, whose totals stay there while each tree adds to them


class Paths(NamedTuple):
    """For each leaf, what its path adds to each column that it tests."""

    starts: Any  # of each leaf's entries, and then their end
    columns: Any  # by entry
    adds: Any  # entries x scores
    scores: Any  # for each tree, the first of those


def paths_of(leaves: Any, parents: Any, columns: Any, moves: Floats, scores: Any) -> Paths:
    """From a column and a move for each node."""
    starts, latest = np.zeros(len(leaves) + 1, np.intp), np.full(columns.max() + 1, -1)
    _count(leaves, parents, columns, latest, starts)
    adds = np.zeros((starts[-1], moves.shape[1]))
    paths = Paths(starts, np.zeros(starts[-1], np.uint32), adds, scores)
    _fill(leaves, parents, columns, np.full_like(latest, -1), np.ascontiguousarray(moves), paths)
    return paths


def batches(scorer: Scorer, table: Table) -> Iterator[tuple[slice, Table]]:
    """Parts of a table that are small enough for `totals`."""
    widest = max(len(scorer.model.body.trees), len(scorer.model.tested))
    size = max(_IN_CACHE, _BATCH_CELLS // widest)
    for start in range(0, table.rows, size):
        rows = slice(start, start + size)
        yield rows, table.take(rows)


def totals(scorer: Scorer, table: Table, paths: Paths, scores: Any) -> Floats:
    """Rows x tested columns. `scores` has the score to follow for each row."""
    leaves = np.array(list(scorer.leaves_by_tree(table)))
    found = np.zeros((table.rows, len(scorer.model.tested)))

    def task(start: int, stop: int) -> None:
        _add_up(paths, leaves, scores, found, start, stop)

    in_parallel(task, table.rows, leaves.size)
    return found


@kernel
def _count(leaves: Any, parents: Any, columns: Any, latest: Any, starts: Any) -> None:
    """`latest` has, for each column, the last leaf whose path tested it."""
    for leaf in range(len(leaves)):
        node, starts[leaf + 1] = leaves[leaf], starts[leaf]
        while parents[node] != node:
            starts[leaf + 1] += latest[columns[node]] != leaf
            latest[columns[node]], node = leaf, parents[node]


@kernel
def _fill(leaves: Any, parents: Any, columns: Any, latest: Any, moves: Any, paths: Paths) -> None:
    """`latest` has, for each column, its last entry."""
    for leaf in range(len(leaves)):
        node, free = leaves[leaf], paths.starts[leaf]
        while parents[node] != node:
            column = columns[node]
            if latest[column] < paths.starts[leaf]:
                latest[column], paths.columns[free] = free, column
                free += 1
            for score in range(moves.shape[1]):
                paths.adds[latest[column], score] += moves[node, score]
            node = parents[node]


@kernel
def _add_up(paths: Paths, leaves: Any, scores: Any, found: Any, start: int, stop: int) -> None:
    for first in range(start, stop, _IN_CACHE):
        for tree in range(len(leaves)):
            for row in range(first, min(first + _IN_CACHE, stop)):
                leaf, score = leaves[tree, row], scores[row] - paths.scores[tree]
                if 0 <= score < paths.adds.shape[1]:
                    for entry in range(paths.starts[leaf], paths.starts[leaf + 1]):
                        at = np.uint64(entry)
                        found[row, paths.columns[at]] += paths.adds[at, np.uint64(score)]
