"""Binning. It gives all values in a bin one rank, so the split search needs to know no more."""

import numpy as np

from treecompile.kernels import in_parallel, kernel
from treecompile.learn.arrays import Entries, Floats, Ints
from treecompile.learn.counts.frontier import Frontier
from treecompile.learn.features import EncodedFeature
from treecompile.learn.sample import Sample
from treecompile.learn.search.counts import (
    CASE_MASK,
    MISSING,
    RANK_SHIFT,
    case_of,
    rank_of,
    with_rank,
)
from treecompile.learn.thresholds import short_cut, width_cut

_WIDTH, _FREQUENCY, _C45_GAP = range(3)
_GAP = 1e-5  # J48 does not cut between values that are closer


class Binner:
    def __init__(self, sample: Sample, entries: Entries) -> None:
        """Bin the presorted `entries`, unless that is left to each node."""
        self.sample, self.options = sample, sample.options
        self.edges: dict[int, Floats] = {}  # of the columns that are binned once
        self._at_every_node: list[tuple[int, int]] = []  # column and method
        method = _FREQUENCY if self.options.binning == "frequency" else _WIDTH
        for column, feature in enumerate(sample.features):
            if self.bins(feature) and self.options.rebin:
                self._at_every_node.append((column, method))
            elif self.bins(feature):
                self.edges[column] = self._bin_once(entries[column], feature, method)
            elif self.options.is_c45 and _has_close_values(entries[column], feature):
                self._at_every_node.append((column, _C45_GAP))

    def bins(self, feature: EncodedFeature) -> int:
        is_binned = feature.scale == "numeric" and feature.column.kind == "number"
        return min(self.options.bins, 2**20) if is_binned else 0

    def regroup(self, frontier: Frontier, entries: Entries) -> None:
        def regroup(first: int, last: int) -> None:
            for column, method in self._at_every_node[first:last]:
                feature = self.sample.features[column]
                values = feature.values[frontier.rows].astype(np.float64, copy=False)
                _regroup(entries[column], frontier.starts, values, method, self.bins(feature))

        count = len(self._at_every_node)
        in_parallel(regroup, count, work=count * len(frontier.rows))

    def _bin_once(self, entries: Entries, feature: EncodedFeature, method: int) -> Floats:
        bins, values = self.bins(feature), feature.values.astype(np.float64)
        _regroup(entries, np.array([0, len(entries)]), values, method, bins)
        known = entries[: np.count_nonzero(~np.isnan(values))]
        ordered = values[known & CASE_MASK]
        gaps = [
            ordered[end : end + 2].tolist() for end in np.flatnonzero(np.diff(known >> RANK_SHIFT))
        ]
        if method == _FREQUENCY:
            return np.array([short_cut(low, high, feature.is_whole) for low, high in gaps])
        extent = [*ordered[:1], *ordered[-1:]]
        return np.array(
            [width_cut(low, high, feature.is_whole, extent, bins) for low, high in gaps]
        )


def _has_close_values(entries: Entries, feature: EncodedFeature) -> bool:
    if feature.scale != "numeric" or feature.is_whole:
        return False
    gaps = np.diff(feature.values[entries & CASE_MASK].astype(np.float64))
    return bool(((gaps > 0) & (gaps <= 2 * _GAP)).any())


@kernel
def _regroup(column: Entries, starts: Ints, values: Floats, method: int, bins: int) -> None:
    for node in range(len(starts) - 1):
        entries = column[starts[node] : starts[node + 1]]
        known = len(entries)
        while known and rank_of(entries[known - 1]) == MISSING:
            known -= 1
        if not known:
            continue
        lowest, highest = values[case_of(entries[0])], values[case_of(entries[known - 1])]
        rank, previous = 0, lowest
        for place in range(known):
            value = values[case_of(entries[place])]
            if method == _C45_GAP:
                rank = rank + 1 if previous + _GAP < value else rank
            elif method == _FREQUENCY:
                rank = place * bins // known if previous < value else rank
            else:
                while rank < bins - 1 and value > lowest + (highest - lowest) * (rank + 1) / bins:
                    rank += 1
            entries[place], previous = with_rank(entries[place], rank), value
