"""Each column is sorted once, into entries that give each value a rank.

Binning gives all values in a bin one rank, so the search needs to know no more.
"""

import numpy as np

from treecompile.kernels import in_parallel, kernel
from treecompile.learn.arrays import Entries, Floats, Ints
from treecompile.learn.features import STAND_INS, EncodedFeature
from treecompile.learn.sample import Sample
from treecompile.learn.search import counting
from treecompile.learn.search.counting import (
    CASE_MASK,
    FIRST_CODE,
    MISSING,
    case_of,
    rank_of,
    with_rank,
)
from treecompile.learn.thresholds import short_cut, width_cut

_WIDTH, _FREQUENCY, _C45_GAP = range(3)
_GAP = 1e-5  # J48 does not cut between values that are closer
_SIGN, _LAST = np.uint64(2**63), np.uint64(2**64 - 1)


class Ranks:
    def __init__(self, sample: Sample) -> None:
        """Sort the columns, and bin them unless that is left to each node."""
        self.sample, self.options = sample, sample.options
        labels = sample.y if sample.classes else np.zeros(len(sample.y))
        self.entries = entries = presort(sample.features, labels.astype(np.uint16))
        self.edges: dict[int, Floats] = {}  # of the columns that are binned once
        self._at_every_node: list[tuple[int, int]] = []  # column and method
        method = _FREQUENCY if self.options.binning == "frequency" else _WIDTH
        for column, feature in enumerate(sample.features):
            if feature.column.special:
                _rank_codes(entries[column], feature)
            if sample.bins(feature) and self.options.rebin:
                self._at_every_node.append((column, method))
            elif sample.bins(feature):
                self.edges[column] = self._bin_once(entries[column], feature, method)
            elif self.options.is_c45 and _has_close_values(entries[column], feature):
                self._at_every_node.append((column, _C45_GAP))

    def regroup(self, entries: Entries, starts: Ints, rows: Ints) -> None:
        def regroup(first: int, last: int) -> None:
            for column, method in self._at_every_node[first:last]:
                feature = self.sample.features[column]
                values = feature.values[rows].astype(np.float64, copy=False)
                _regroup(entries[column], starts, values, method, self.sample.bins(feature))

        count = len(self._at_every_node)
        in_parallel(regroup, count, work=count * len(rows))

    def _bin_once(self, entries: Entries, feature: EncodedFeature, method: int) -> Floats:
        bins, is_whole, values = (
            self.sample.bins(feature),
            feature.is_whole,
            feature.values.astype(float),
        )
        _regroup(entries, np.array([0, len(entries)]), values, method, bins)
        known = entries[: np.count_nonzero(values < STAND_INS[0])]
        ordered = values[known & CASE_MASK]
        ends = np.flatnonzero(np.diff(known >> counting.RANK_SHIFT))
        gaps = [ordered[end : end + 2].tolist() for end in ends]
        if method == _FREQUENCY:
            return np.array([short_cut(low, high, is_whole) for low, high in gaps])
        extent = [*ordered[:1], *ordered[-1:]]
        return np.array([width_cut(low, high, is_whole, extent, bins) for low, high in gaps])


def _rank_codes(entries: Entries, feature: EncodedFeature) -> None:
    """Each code has a rank of its own, the same at every node."""
    values = feature.values[entries & CASE_MASK]
    for code, stand_in in enumerate(STAND_INS[: len(feature.column.special)]):
        start, end = (np.searchsorted(values, stand_in, side) for side in ("left", "right"))
        rank = np.uint64(FIRST_CODE + code) << counting.RANK_SHIFT
        entries[start:end] = entries[start:end] & counting.BELOW_RANK | rank


def _has_close_values(entries: Entries, feature: EncodedFeature) -> bool:
    if feature.scale != "numeric" or feature.is_whole:
        return False
    gaps = np.diff(feature.values[entries & CASE_MASK].astype(np.float64))
    return bool(((gaps > 0) & (gaps <= 2 * _GAP)).any())


def presort(features: list[EncodedFeature], labels: Ints) -> Entries:
    """Columns x rows of entries, in order of value. Equal values stay in order of row."""
    rows = len(features[0].values)
    entries = np.empty((len(features), rows), np.uint64)
    row_mask = np.uint64(2 ** rows.bit_length() - 1)

    def sort(first: int, last: int) -> None:
        values = np.empty(rows)
        for feature, out in zip(features[first:last], entries[first:last], strict=True):
            np.add(feature.values, 0.0, out=values)  # as doubles, and with one zero
            # Sorting plain integers is several times faster than an argsort.
            _pack(values, values.view(np.uint64), row_mask, out)
            out.sort()
            if not _mend(values, row_mask, out):
                order = np.argsort(values, kind="stable")
                _pack(values, values.view(np.uint64), row_mask, out)
                out[:] = out[order]
            _rank(values, labels, row_mask, feature.scale == "nominal", out)

    in_parallel(sort, len(features), work=entries.size)
    return entries


@kernel
def _pack(values: Floats, bits: Entries, row_mask: np.uint64, out: Entries) -> None:
    """The leading bits of each value, such that integer order is numeric order, then its row."""
    for row in range(len(values)):
        key = ~bits[row] if bits[row] & _SIGN else bits[row] | _SIGN
        out[row] = (_LAST if np.isnan(values[row]) else key) & ~row_mask | np.uint64(row)


@kernel
def _mend(values: Floats, row_mask: np.uint64, keys: Entries) -> bool:
    """Order the values that differ only in the bits that gave way. Give up if they are many."""
    moves = 0
    for end in range(1, len(keys)):
        key, place = keys[end], end
        while (
            place
            and keys[place - 1] ^ key <= row_mask
            and values[keys[place - 1] & row_mask] > values[key & row_mask]
        ):
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
        moves += end - place
        if moves > 4 * len(keys):
            return False
    return True


@kernel
def _rank(values: Floats, labels: Ints, row_mask: np.uint64, coded: bool, keys: Entries) -> None:
    """Turn keys into entries. A value is looked up only where its leading bits do not tell."""
    rank, previous = -1, keys[0] ^ _SIGN
    for place in range(len(keys)):
        key = keys[place]
        row = key & row_mask
        if key | row_mask == _LAST:
            rank = MISSING
        elif key ^ previous > row_mask or values[row] != values[previous & row_mask]:
            rank = int(values[row]) if coded else rank + 1
        keys[place] = with_rank(np.uint64(labels[row]) << counting.LABEL_SHIFT | row, rank)
        previous = key


@kernel
def _regroup(column: Entries, starts: Ints, values: Floats, method: int, bins: int) -> None:
    for node in range(len(starts) - 1):
        entries = column[starts[node] : starts[node + 1]]
        known = len(entries)
        while known and rank_of(entries[known - 1]) >= FIRST_CODE:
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
