"""Counting in memory, where each case has its own entry and so every cut is tried."""

import numpy as np

from treecompile.kernels import kernel
from treecompile.learn.arrays import Entries, Floats, Ints, Mask
from treecompile.learn.counts.bins import Binner
from treecompile.learn.counts.frontier import Frontier, partitioned, root, step_down
from treecompile.learn.sample import Sample
from treecompile.learn.search.counts import Counts, case_of, rank_of
from treecompile.learn.search.split import LEAF, Split, Splits


class MemoryCounter:
    """Follows some rows, or all, down one growing tree."""

    def __init__(self, sample: Sample, presorted: Entries, binner: Binner, kept: Mask | None):
        self.sample, self.presorted, self.binner = sample, presorted, binner
        self.frontier, self.entries = root(sample), presorted
        if kept is not None:
            self._move((~kept).astype(np.int32), np.array([2]), is_last=False)
            self.frontier = self.frontier.first_node()
        binner.regroup(self.frontier, self.entries)

    def counts(self) -> Counts:
        level = self.frontier
        return Counts(self.entries, level.starts, level.cases, level.stats, level.means)

    def descend(self, splits: Splits, is_last: bool) -> tuple[Floats, Floats]:
        """Go to the next level, and return the lowest and highest value in each piece.

        The last level is not searched, so its entries are not worked out.
        """
        branch = np.empty(len(self.frontier.rows), np.int32)
        first_row, last_row = np.full((2, len(splits.rank)), -1)
        _route(self.frontier, self.entries, splits, branch, first_row, last_row)
        self._move(branch, splits.records["branches"], is_last)
        if not is_last:
            self.binner.regroup(self.frontier, self.entries)

        low, high = np.array([splits.rank, splits.rank], np.float64)  # a category is its own rank
        columns = np.repeat(splits.records["column"], splits.records["pieces"])
        for column in set(splits.records["column"].tolist()) - {LEAF}:
            if (feature := self.sample.features[column]).scale != "nominal":
                own = columns == column
                low[own], high[own] = feature.values[first_row[own]], feature.values[last_row[own]]
        return low, high

    def _move(self, branch: Ints, branches: Ints, is_last: bool) -> None:
        starts, in_place = self.frontier.starts, self.entries is not self.presorted
        self.frontier, moves = step_down(
            self.frontier, branch, branches, self.sample, len(self.entries)
        )
        if not is_last:
            self.entries = partitioned(self.entries, starts, moves, in_place)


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
