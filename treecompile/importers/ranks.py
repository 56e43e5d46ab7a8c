"""Rank statistics, which hold whatever the shape of a model's scores."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.head import Floats


def centred_ranks(values: NDArray[Any]) -> Floats:
    """Ranks less their mean. Equal values share a rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[places]
    return ranks - len(values) / 2


def lead(first: Floats, second: Floats) -> float:
    """By how many standard errors the first sample outranks the second: Mann and Whitney's z."""
    ranks = centred_ranks(np.concatenate([first, second]))
    variance = len(first) * len(second) / (len(ranks) - 1) * np.mean(ranks**2)
    if variance == 0:
        return 0.0
    return float(ranks[: len(first)].sum() / np.sqrt(variance))
