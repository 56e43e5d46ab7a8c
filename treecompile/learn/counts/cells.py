"""The sums of a node's rows in each cell of each column.

A *cell* is one of a feature's `values`. The cells of all the features are numbered in one series,
by their *place*.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Ranges
from treecompile.learn.arrays import Floats, Ints, Mask, Stats, recentred
from treecompile.learn.rowset import Summary

_DIGITS = 12  # of a mean, counted from the first of the SD. The rest vary with the order of adding.
Route = tuple[Ranges, ...]  # from the root to a node, as conditions on the places of cells


class CellSums(NamedTuple):
    """Of one node. It has an entry for each cell and class that has rows, in that order."""

    place: Ints
    label: Ints
    rows: Ints
    sums: Floats  # entries x (weight) or, for a numeric target, x (weight, y, y²) about `centre`
    centre: float

    def taken(self, kept: Mask | slice) -> "CellSums":
        return CellSums(
            self.place[kept], self.label[kept], self.rows[kept], self.sums[kept], self.centre
        )

    def about(self, centre: float) -> "CellSums":
        if centre == self.centre:
            return self
        return self._replace(sums=recentred(self.sums, centre - self.centre), centre=centre)

    def less(self, others: Sequence["CellSums"], classes: int) -> "CellSums":
        """Without the rows of the others, which are among its own."""
        keys, rows, sums = (
            self.place * (classes or 1) + self.label,
            self.rows.copy(),
            self.sums.copy(),
        )
        for other in others:
            at = np.searchsorted(keys, wanted := other.place * (classes or 1) + other.label)
            if (np.append(keys, -1)[at] != wanted).any():
                raise table_changed()
            rows[at] -= other.rows
            sums[at] -= other.about(self.centre).sums
        if (rows < 0).any():
            raise table_changed()
        return self._replace(rows=rows, sums=sums).taken(rows > 0)

    def within(self, places: range) -> "CellSums":
        return self.taken(slice(*np.searchsorted(self.place, [places.start, places.stop])))

    def summary(self, classes: int, spread: float = 0) -> Summary:
        """These must be the cells of one column."""
        rows = np.bincount(self.label, self.rows, classes or 1).astype(np.int64)
        stats = np.bincount(self.label, self.sums[:, 0], classes) if classes else self.sums.sum(0)
        return summary_of(rows, stats.astype(np.float64), classes, self.centre, spread)


def summary_of(rows: Ints, stats: Stats, classes: int, centre: float, spread: float = 0) -> Summary:
    """From stats about any centre. A mean is rounded by `spread`, which by default is their own."""
    if classes:
        return Summary(rows, stats, 0.0)
    weight = max(float(stats[0]), 1e-300)
    mean = centre + float(stats[1]) / weight
    if spread := spread or math.sqrt(max(stats[2], 0) / weight):
        mean = round(mean, _DIGITS - math.floor(math.log10(spread)))
    return Summary(rows, recentred(stats, mean - centre), mean)


def table_changed() -> TreecompileError:
    return TreecompileError(
        "The table's rows changed while they were counted. Use a copy that stands still, and no "
        "view that draws random numbers or reads the clock."
    )
