"""Where in the gap between two values a cut goes. Each result has `low <= cut < high`."""

import math
from collections.abc import Sequence

import numpy as np

from treecompile.ir.conditions import below
from treecompile.learn.arrays import Floats

TIME_UNITS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000, 1)  # microseconds


def midpoint(low: Floats, high: Floats) -> Floats:
    """Of arrays. Two neighbouring doubles have nothing between them."""
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def short_cut(low: float, high: float, is_whole: bool) -> float:
    """The shortest number in the middle half of the gap."""
    return _shortest_near(low / 2 + high / 2, high / 4 - low / 4, low, high, is_whole)


def width_cut(low: float, high: float, is_whole: bool, extent: Sequence[float], bins: int) -> float:
    """The edge in the gap, of equal-width bins over `extent`, shortened where that moves no row."""
    lowest, highest = map(float, extent)
    if not 0 < (width := (highest - lowest) / bins) < math.inf:
        return short_cut(low, high, is_whole)
    inside = range(math.ceil((low - lowest) / width), math.ceil((high - lowest) / width))
    edge = lowest + width * inside[(len(inside) - 1) // 2] if inside else low
    return _shortest_near(min(max(edge, low), below(high)), width / 1000, low, high, is_whole)


def date_cut(low: float, high: float) -> float:
    """Just before the roundest moment near the middle of the gap: a midnight, if there is one."""
    for unit in TIME_UNITS:
        first, last = int(low) // unit + 1, int(high) // unit
        if first <= last:
            return max(low, below(float((first + last) // 2 * unit)))
    return low


def _shortest_near(aim: float, leeway: float, low: float, high: float, is_whole: bool) -> float:
    for cut in (0.0, *(float(f"{aim:.{digits}e}") for digits in range(17))):
        if abs(cut - aim) <= leeway and low <= cut < high:
            return float(math.floor(cut)) if is_whole else cut
    return low
