"""The kinds of array that the learner passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
Entries = NDArray[np.uint64]  # each packs a rank, a class and a case
Records = NDArray[np.void]

# The last axis sums up a set of cases: the weight of each class or, for a numeric target, the
# total weight and the weighted sums of y and y².
Stats = Floats


def weights_of(stats: Stats, has_classes: bool) -> Floats:
    return np.asarray(stats.sum(-1) if has_classes else stats[..., 0])


def class_shares(stats: Stats) -> Floats:
    return np.asarray(stats / np.maximum(stats.sum(1, keepdims=True), 1e-300))


def recentred(moments: Stats, shift: Floats | float) -> Stats:
    """The stats of a numeric target, measured from a centre that is higher by `shift`."""
    weight, total, squares = np.moveaxis(moments, -1, 0)
    moved = total - shift * weight
    return np.stack([weight, moved, np.maximum(squares - shift * (total + moved), 0)], -1)


def ranges(first: Ints, counts: Ints) -> Ints:
    """The ranges from each of `first`, one after another."""
    offsets = np.repeat(first - np.cumsum(counts) + counts, counts)
    return offsets + np.arange(len(offsets))
