"""CatBoost's category statistics, which it calls CTRs.

A table holds counts of the training rows for each category, or for each combination of several
elements. An element is a category, or a yes or no. A table is keyed by a hash of their values.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.errors import TreecompileError
from treecompile.importers.foreign import refuse

_MOST_COMBINATIONS = 2_000_000  # in one table
_MULTIPLIER = np.uint64(0x4906BA494954CB65)
_NO_KEY = 2**64 - 1  # an empty slot of the hash table, which CatBoost also writes out


class CountTable:
    def __init__(self, saved: Any) -> None:
        cells, stride = saved["hash_map"], saved["hash_stride"]
        rows = {int(cells[at]): cells[at + 1 : at + stride] for at in range(0, len(cells), stride)}
        keys = sorted(rows.keys() - {_NO_KEY})
        self.keys = np.array([*keys, _NO_KEY], np.uint64)
        # The last row is for values that training did not have.
        self.counts = np.array([*(rows[key] for key in keys), [0] * (stride - 1)], np.float64)
        self.denominator = saved["counter_denominator"]

    def __len__(self) -> int:
        return len(self.keys) - 1

    def rows_for(self, elements: Sequence[Sequence[int]]) -> NDArray[np.intp]:
        """From the values of each element, the row of each combination, or -1."""
        if math.prod(map(len, elements)) > _MOST_COMBINATIONS:
            raise too_large(f"have over {_MOST_COMBINATIONS:,} values")
        keys = np.zeros((), np.uint64)
        for values in elements:
            own = np.array(values, np.int64).view(np.uint64)
            keys = _MULTIPLIER * (keys[..., None] + _MULTIPLIER * own)
        rows = np.searchsorted(self.keys, keys)
        return np.where(self.keys[rows] == keys, rows, -1)

    def statistics(self, settings: Any) -> NDArray[np.float32]:
        """For each row, the number that a split compares. CatBoost computes it in float32."""
        kind, place, counts = settings["ctr_type"], settings["target_border_idx"], self.counts
        if kind == "Borders":
            part, whole = counts[:, place + 1 :].sum(1), counts.sum(1)
        elif kind == "Buckets":
            part, whole = counts[:, place], counts.sum(1)
        elif kind in ("Counter", "FeatureFreq"):
            part, whole = counts[:, 0], np.full(len(counts), self.denominator)
        elif kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
            part, whole = counts.T
        else:
            raise refuse(f"CatBoost's {kind} statistic")
        part = part.astype(np.float32) + np.float32(settings["prior_numerator"])
        whole = whole.astype(np.float32) + np.float32(settings["prior_denomerator"])  # its spelling
        with np.errstate(all="ignore"):
            shifted: NDArray[np.float32] = part / whole + np.float32(settings["shift"])
        return shifted * np.float32(settings["scale"])


def too_large(problem: str) -> TreecompileError:
    return TreecompileError(
        f"Cannot compile CatBoost's combinations of categorical columns, which here {problem}. "
        "Train with max_ctr_complexity=1, which makes none."
    )
