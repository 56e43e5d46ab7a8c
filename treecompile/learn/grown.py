"""A tree as the grower leaves it: arrays in level order, which pruning then edits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treecompile.kernels import helper, kernel
from treecompile.learn.arrays import Floats, Ints, Mask, Stats, class_shares, ranges, weights_of
from treecompile.learn.sample import Sample
from treecompile.learn.search.split import LEAF

FROM_SPLIT = ("column", "branches", "missing", "unseen", "first_piece", "pieces")
_OF_NODES = ("stats", "mean", "first_child", *FROM_SPLIT)
_OF_PIECES = ("low", "high", "limit", "branch")
_BATCH_CELLS = 2**19


class Grown(NamedTuple):
    """Its splits are lists of pieces, as in `Split`, with values in place of ranks."""

    has_classes: bool
    # For each node.
    stats: Stats  # a numeric target is centred on the mean
    mean: Floats
    column: Ints  # or LEAF
    first_child: Ints
    branches: Ints
    missing: Ints  # the branch of missing values
    unseen: Ints  # the branch of categories that no piece names
    first_piece: Ints
    pieces: Ints
    # For each piece, in order of value.
    low: Floats
    high: Floats
    limit: Floats  # the greatest value that it takes
    branch: Ints

    def weights(self) -> Floats:
        return weights_of(self.stats, self.has_classes)

    def loss(self, stats: Stats) -> Floats:
        """For each node as a leaf, its squared error on these cases: the Brier score, or SSE."""
        if not self.has_classes:
            return stats[:, 2].copy()
        shares = class_shares(self.stats)
        errors = stats.sum(1) * (1 + (shares**2).sum(1)) - 2 * (stats * shares).sum(1)
        return np.asarray(np.maximum(errors, 0))

    def children(self, node: int) -> range:
        if self.column[node] == LEAF:
            return range(0)
        return range(self.first_child[node], self.first_child[node] + self.branches[node])

    def level_below(self, nodes: Ints) -> Ints:
        splits = nodes[self.column[nodes] != LEAF]
        return ranges(self.first_child[splits], self.branches[splits])

    def parents(self) -> Ints:
        """Each node's parent. The root, and the nodes that pruning cut off, have -1."""
        parent = np.full(len(self.column), -1)
        level: Ints = np.array([0])
        while len(splits := level[self.column[level] != LEAF]):
            level = self.level_below(splits)
            parent[level] = np.repeat(splits, self.branches[splits])
        return parent

    def splits(self) -> Ints:
        """The nodes that have children, each before its children."""
        return np.unique(self.parents())[1:]

    def leaf_count(self) -> int:
        return int((self.branches[self.splits()] - 1).sum()) + 1

    def heaviest_branches(self) -> Ints:
        """For each split, its branch with the most weight. The first wins a tie."""
        parent = self.parents()
        order = np.lexsort((-self.weights(), parent))
        splits, first = np.unique(parent[order], return_index=True)
        heaviest = np.zeros(len(parent), np.int64)
        heaviest[splits[1:]] = order[first[1:]] - self.first_child[splits[1:]]
        return heaviest

    def copy(self) -> "Grown":
        return Grown.concatenated([self])

    def cut_at(self, nodes: Mask | list[int]) -> "Grown":
        column = self.column.copy()
        column[nodes] = LEAF
        return self._replace(column=column)

    def adopt(self, nodes: Ints | list[int], sources: Ints | list[int]) -> None:
        """Give each node the split, and so the children, of its source."""
        for name in ("first_child", *FROM_SPLIT):
            array = getattr(self, name)
            array[nodes] = array[sources]

    def compacted(self) -> "Grown":
        """Without the nodes that pruning cut off."""
        kept = np.append(0, np.flatnonzero(self.parents() >= 0))
        nodes = self._replace(**{name: getattr(self, name)[kept] for name in _OF_NODES})
        return nodes._replace(first_child=np.searchsorted(kept, nodes.first_child))

    @classmethod
    def concatenated(cls, trees: Sequence["Grown"]) -> "Grown":
        """The trees in one set of arrays. The first is still at the root."""
        shifted, nodes, pieces = [], 0, 0
        for tree in trees:
            first_child, first_piece = tree.first_child + nodes, tree.first_piece + pieces
            shifted.append(tree._replace(first_child=first_child, first_piece=first_piece))
            nodes, pieces = nodes + len(tree.column), pieces + len(tree.limit)
        arrays = {
            name: np.concatenate([getattr(tree, name) for tree in shifted])
            for name in (*_OF_NODES, *_OF_PIECES)
        }
        return cls(trees[0].has_classes, **arrays)


def tally(grown: Grown, sample: Sample, rows: Ints) -> Stats:
    """The stats of the given rows at every node that they pass."""
    stats = np.zeros(grown.stats.shape)
    size = max(1, _BATCH_CELLS // len(sample.features))
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        table = RowValues.of(grown, sample, batch)
        _tally(grown, table, sample.y[batch], sample.weights[batch], stats)
    return stats


def refitted(grown: Grown, sample: Sample) -> Grown:
    """With the outcomes that all rows give, for a tree that was grown on some."""
    stats = tally(grown, sample, np.arange(len(sample.y)))
    if sample.classes:
        return grown._replace(stats=stats)
    shift = stats[:, 1] / np.maximum(stats[:, 0], 1e-300)
    stats[:, 2] = np.maximum(stats[:, 2] - shift * stats[:, 1], 0)
    stats[:, 1] = 0
    return grown._replace(stats=stats, mean=grown.mean + shift)


class RowValues(NamedTuple):
    """Some rows' values, in the columns that a tree splits on."""

    matrix: Floats
    slot: Ints  # for each column, its place in the matrix
    is_nominal: Mask  # for each column

    @classmethod
    def of(cls, grown: Grown, sample: Sample, rows: Ints | slice) -> "RowValues":
        used = np.unique(grown.column[grown.column != LEAF])
        matrix = np.array([sample.features[column].values[rows] for column in used], float, ndmin=2)
        nominal = np.array([feature.scale == "nominal" for feature in sample.features])
        return cls(matrix, np.searchsorted(used, np.arange(len(nominal))), nominal)


@helper
def branch_of(grown: Grown, node: np.int64, table: RowValues, row: int | np.int64) -> int:
    """The branch for a row, or -1 if its value is missing."""
    column = grown.column[node]
    value = table.matrix[table.slot[column], row]
    if np.isnan(value):
        return -1
    piece, count = grown.first_piece[node], grown.pieces[node]
    while count > 1:
        half = count // 2
        piece = piece + half if grown.limit[piece + half - 1] < value else piece
        count -= half
    is_unseen = table.is_nominal[column] and grown.limit[piece] != value
    return int(grown.unseen[node] if is_unseen else grown.branch[piece])


@kernel
def _tally(grown: Grown, table: RowValues, y: Floats, weights: Floats, stats: Stats) -> None:
    for row in range(len(y)):
        node = np.int64(0)
        while True:
            if grown.has_classes:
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
