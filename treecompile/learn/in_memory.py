"""The grower and its rows, for a sample that is in memory."""

from collections.abc import Sequence

import numpy as np

from treecompile.ir.conditions import Condition
from treecompile.learn.arrays import Floats, Ints, Mask, Stats
from treecompile.learn.counts.memory import MemoryCounter
from treecompile.learn.counts.ranks import Ranks
from treecompile.learn.features import EncodedFeature
from treecompile.learn.grow import Grower
from treecompile.learn.grown import Grown
from treecompile.learn.rowset import RowSet, Summary
from treecompile.learn.sample import Sample


class MemoryRows(RowSet):
    def __init__(self, sample: Sample, rows: Ints) -> None:
        self.sample, self.rows = sample, rows

    @property
    def count(self) -> int:
        return len(self.rows)

    def _summarised(self) -> Summary:
        classes, y, weights = self.sample.classes, *self._cases()
        if classes:
            labels = y.astype(np.intp)
            stats = np.bincount(labels, weights, classes).astype(np.float64)
            return Summary(np.bincount(labels, minlength=classes), stats, 0.0)
        # Measured from one of the values, equal values have exactly that mean.
        mean = float(y[0] + np.average(y - y[0], weights=weights)) if weights.any() else 0.0
        stats = np.array([weights @ (y - mean) ** power for power in range(3)])
        return Summary(np.array([len(y)]), stats, mean)

    def divided(self, conditions: Sequence[Condition]) -> list["MemoryRows"]:
        feature, rows = self.sample.feature(conditions[0].column), self.rows
        return [MemoryRows(self.sample, rows[feature.meets(test, rows)]) for test in conditions]

    def by_value(self, feature: EncodedFeature) -> tuple[Floats, Stats]:
        classes, y, weights = self.sample.classes, *self._cases()
        values, group = np.unique(feature.values[self.rows], return_inverse=True)
        if classes:
            stats = np.bincount(group * classes + y.astype(int), weights, len(values) * classes)
            return values.astype(np.float64), stats.reshape(len(values), -1).astype(np.float64)
        errors = y - self.summary.mean
        sums = [np.bincount(group, weights * errors**power) for power in range(3)]
        return values.astype(np.float64), np.column_stack(sums)

    def _cases(self) -> tuple[Floats, Floats]:
        return self.sample.y[self.rows], self.sample.weights[self.rows]


class MemoryGrower(Grower):
    sample: Sample

    def __init__(self, sample: Sample) -> None:
        self.ranks, rows = Ranks(sample), MemoryRows(sample, np.arange(len(sample.y)))
        super().__init__(sample, rows, self.ranks.edges, sample.weights)

    def grow(self, max_depth: int, rows: Mask | None = None, picks: Sequence[int] = ()) -> Grown:
        """On some rows, or on all."""
        return self.grown_by(MemoryCounter(self.ranks, rows), max_depth, picks)

    def counter(self, rows: RowSet) -> MemoryCounter:
        assert isinstance(rows, MemoryRows)
        if rows is self.rows:
            return MemoryCounter(self.ranks, None)
        is_kept = np.zeros(len(self.sample.y), bool)
        is_kept[rows.rows] = True
        return MemoryCounter(self.ranks, is_kept)
