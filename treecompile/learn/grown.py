"""A tree as the grower leaves it: arrays in level order, which pruning then edits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.head import Floats
from treecompile.kernels import helper, kernel
from treecompile.learn.sample import Sample

LEAF = -1
_NODE_FIELDS, _SPLIT_FIELDS = slice(0, 9), slice(2, 9)
_BATCH_CELLS = 2**19


class Grown(NamedTuple):
    """A split is a list of *pieces*: ranges of values, or single categories, with their branch."""

    # For each node.
    stats: Any  # as in `criteria`, with a numeric target centred on the mean
    mean: Any
    column: Any  # or LEAF
    first_child: Any
    branches: Any
    missing: Any  # the branch of missing values
    unseen: Any  # the branch of categories that no piece names
    first_piece: Any
    pieces: Any
    # For each piece, in order of value.
    low: Any
    high: Any
    limit: Any  # the greatest value that it takes
    branch: Any

    def children(self, node: int) -> range:
        first = self.first_child[node]
        return range(first, first + self.branches[node] * (self.column[node] != LEAF))

    def level_below(self, nodes: Any) -> Any:
        splits = nodes[self.column[nodes] != LEAF]
        return child_ranges(self.first_child[splits], self.branches[splits])

    def parents(self) -> NDArray[np.intp]:
        """Each node's parent. The root, and the nodes that pruning cut off, have -1."""
        parent, level = np.full(len(self.column), -1), np.zeros(1, np.intp)
        while len(splits := level[self.column[level] != LEAF]):
            level = self.level_below(splits)
            parent[level] = np.repeat(splits, self.branches[splits])
        return parent

    def splits(self) -> NDArray[np.intp]:
        """The nodes that have children, each before its children."""
        return np.unique(self.parents())[1:]

    def leaf_count(self) -> int:
        return int((self.branches[self.splits()] - 1).sum()) + 1

    def cut_at(self, nodes: Any) -> "Grown":
        column = self.column.copy()
        column[nodes] = LEAF
        return self._replace(column=column)

    def adopt(self, nodes: Any, sources: Any) -> None:
        """Give each node the split, and so the children, of its source."""
        for array in self[_SPLIT_FIELDS]:
            array[nodes] = array[sources]

    def compacted(self) -> "Grown":
        """Without the nodes that pruning cut off."""
        kept = np.append(0, np.flatnonzero(self.parents() >= 0))
        nodes = Grown._make(
            [*(array[kept] for array in self[_NODE_FIELDS]), *self[_NODE_FIELDS.stop :]]
        )
        return nodes._replace(first_child=np.searchsorted(kept, nodes.first_child))

    @classmethod
    def concatenated(cls, trees: Sequence["Grown"]) -> "Grown":
        """The trees in one set of arrays. The first is still at the root."""
        shifted, nodes, pieces = [], 0, 0
        for tree in trees:
            shifted.append(
                tree._replace(
                    first_child=tree.first_child + nodes, first_piece=tree.first_piece + pieces
                )
            )
            nodes, pieces = nodes + len(tree.column), pieces + len(tree.limit)
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))


def child_ranges(first: Any, counts: Any) -> Any:
    """The ranges from each of `first`, one after another."""
    offsets = np.repeat(first - np.cumsum(counts) + counts, counts)
    return offsets + np.arange(len(offsets))


def squared_error(grown: Grown, stats: Floats, has_classes: bool) -> Floats:
    """For each node as a leaf, its error on the cases in `stats`: the Brier score, or the SSE."""
    if not has_classes:
        return np.array(stats[:, 2], np.float64)
    shares = grown.stats / np.maximum(grown.stats.sum(1, keepdims=True), 1e-300)
    errors = stats.sum(1) * (1 + (shares**2).sum(1)) - 2 * (stats * shares).sum(1)
    return np.asarray(np.maximum(errors, 0))


def tally(grown: Grown, sample: Sample, rows: NDArray[np.intp]) -> Floats:
    """The stats of the given rows at every node that they pass."""
    stats = np.zeros(grown.stats.shape)
    size = max(1, _BATCH_CELLS // len(sample.features))
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        table = RowValues.of(grown, sample, batch)
        _tally(grown, table, sample.y[batch], sample.weights[batch], sample.classes > 0, stats)
    return stats


def refitted(grown: Grown, sample: Sample) -> Grown:
    """With the outcomes that all rows give, for a tree that was grown on some."""
    stats = tally(grown, sample, np.arange(len(sample.y)))
    if sample.classes:
        return grown._replace(stats=stats)
    shift = stats[:, 1] / np.maximum(stats[:, 0], 1e-300)
    centred = np.column_stack(
        [stats[:, 0], 0 * shift, np.maximum(stats[:, 2] - shift * stats[:, 1], 0)]
    )
    return grown._replace(stats=centred, mean=grown.mean + shift)


class RowValues(NamedTuple):
    """Some rows' values, in the columns that a tree splits on."""

    matrix: Any
    slot: Any  # for each column, its place in the matrix
    is_nominal: Any  # for each column

    @classmethod
    def of(cls, grown: Grown, sample: Sample, rows: NDArray[np.intp] | slice) -> "RowValues":
        used = np.zeros(len(sample.features), bool)
        used[grown.column[grown.column != LEAF]] = True
        matrix = np.empty((used.sum(), len(sample.y[rows])))
        for out, column in zip(matrix, np.flatnonzero(used), strict=True):
            out[:] = sample.features[column].values[rows]
        nominal = np.array([feature.scale == "nominal" for feature in sample.features])
        return cls(matrix, np.cumsum(used) - 1, nominal)


@helper
def branch_of(grown: Grown, node: Any, table: RowValues, row: Any) -> Any:
    """The branch for a row, or -1 if its value is missing."""
    column = grown.column[node]
    value = table.matrix[table.slot[column], row]
    if np.isnan(value):
        return -1
    piece, count = grown.first_piece[node], grown.pieces[node]
    while count > 1:
        half = count // 2
        piece, count = piece + half * (grown.limit[piece + half - 1] < value), count - half
    if table.is_nominal[column] and grown.limit[piece] != value:
        return grown.unseen[node]
    return grown.branch[piece]


@kernel
def _tally(
    grown: Grown, table: RowValues, y: Any, weights: Any, are_classes: bool, stats: Any
) -> None:
    for row in range(len(y)):
        node = np.int64(0)
        while True:
            if are_classes:
                stats[node, int(y[row])] += weights[row]
            else:
                error = y[row] - grown.mean[node]
                stats[node, 0] += weights[row]
                stats[node, 1] += weights[row] * error
                stats[node, 2] += weights[row] * error * error
            if grown.column[node] == LEAF:
                break
            branch = branch_of(grown, node, table, row)
            node = grown.first_child[node] + (grown.missing[node] if branch < 0 else branch)
