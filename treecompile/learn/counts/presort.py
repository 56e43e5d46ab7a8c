"""Each column is sorted once, into entries."""

import numpy as np

from treecompile.kernels import in_parallel, kernel
from treecompile.learn.arrays import Entries, Floats, Ints
from treecompile.learn.features import EncodedFeature
from treecompile.learn.search.counts import LABEL_SHIFT, MISSING, with_rank

_SIGN, _LAST = np.uint64(2**63), np.uint64(2**64 - 1)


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
def _rank(
    values: Floats, labels: Ints, row_mask: np.uint64, are_codes: bool, keys: Entries
) -> None:
    """Turn keys into entries. A value is looked up only where its leading bits do not tell."""
    rank, previous = -1, keys[0] ^ _SIGN
    for place in range(len(keys)):
        key = keys[place]
        row = key & row_mask
        if key | row_mask == _LAST:
            rank = MISSING
        elif key ^ previous > row_mask or values[row] != values[previous & row_mask]:
            rank = int(values[row]) if are_codes else rank + 1
        keys[place] = with_rank(np.uint64(labels[row]) << LABEL_SHIFT | row, rank)
        previous = key
