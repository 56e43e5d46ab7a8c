"""Each column is sorted once. An *entry* packs a value's rank and its case into 64 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.kernels import helper, in_parallel, kernel
from treecompile.learn.features import Feature

MISSING = 2**32 - 1  # the rank of a missing value, which so comes last

_HALF = np.uint64(32)
_SIGN = np.uint64(2**63)
_LAST = np.uint64(2**64 - 1)


@helper
def rank_of(entry: Any) -> Any:
    return np.uint32(entry >> _HALF)


@helper
def case_of(entry: Any) -> Any:
    return np.uint32(entry)


@helper
def entry_of(rank: Any, case: Any) -> Any:
    return np.uint64(rank) << _HALF | np.uint64(case)


def presort(features: list[Feature]) -> NDArray[np.uint64]:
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
                out[:] = np.argsort(values, kind="stable")
            _rank(values, row_mask, feature.scale == "nominal", out)

    in_parallel(sort, len(features), work=entries.size)
    return entries


@kernel
def _pack(values: Any, bits: Any, row_mask: Any, out: Any) -> None:
    """The leading bits of each value, such that integer order is numeric order, then its row."""
    for row in range(len(values)):
        key = ~bits[row] if bits[row] & _SIGN else bits[row] | _SIGN
        out[row] = (_LAST if np.isnan(values[row]) else key) & ~row_mask | np.uint64(row)


@kernel
def _mend(values: Any, row_mask: Any, keys: Any) -> bool:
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
def _rank(values: Any, row_mask: Any, are_codes: bool, keys: Any) -> None:
    rank, previous = 0, np.nan
    for place in range(len(keys)):
        row = keys[place] & row_mask
        value = values[row]
        rank += value > previous
        previous = value
        if np.isnan(value):
            rank = MISSING
        elif are_codes:
            rank = int(value)
        keys[place] = entry_of(rank, row)
