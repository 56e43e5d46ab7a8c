"""Functions of one number, of which a calibration or a target's transform is made.

This is the definition, on arrays. `lower/curves.py` says the same as expressions.
"""

from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from treecompile.ir.record import Record

EXP_LIMIT = 700  # the argument of every exponential is clamped to this size
TINY = 1e-90  # stands for 0 where that has no result. Every SQL dialect can write it.

_Number = Annotated[float, Meta(ge=-1e100, le=1e100)]


class Line(Record, frozen=True, tag_field="curve", tag="line"):
    """slope * x + offset"""

    slope: _Number
    offset: _Number

    def at(self, x: Any) -> Any:
        return self.slope * x + self.offset


class Logistic(Record, frozen=True, tag_field="curve", tag="logistic"):
    """1 / (1 + exp(-x))"""

    def at(self, x: Any) -> Any:
        return 1 / (1 + clamped_exp(-x))


class Exp(Record, frozen=True, tag_field="curve", tag="exp"):
    def at(self, x: Any) -> Any:
        return clamped_exp(x)


class Square(Record, frozen=True, tag_field="curve", tag="square"):
    def at(self, x: Any) -> Any:
        return x * x


class Power(Record, frozen=True, tag_field="curve", tag="power"):
    """x to this power. An x below 1e-90 counts as that."""

    exponent: _Number

    def at(self, x: Any) -> Any:
        return clamped_exp(self.exponent * np.log(np.maximum(x, TINY)))


class TwoSided(Record, frozen=True, tag_field="curve", tag="two-sided"):
    """above(max(x, 0)) - below(max(-x, 0)), where each side is a line and then a power."""

    above: tuple[Line, Power]
    below: tuple[Line, Power]

    def at(self, x: Any) -> Any:
        return along(self.above, np.maximum(x, 0)) - along(self.below, np.maximum(-x, 0))


class Piece(NamedTuple):
    """From `start` on, a curve is `slope * (x - origin) + level`. The first has no lower end."""

    start: float
    origin: float
    level: float
    slope: float


class Isotonic(Record, frozen=True, tag_field="curve", tag="isotonic"):
    """Straight lines between rising points, and flat beyond them.

    An x that misses a point by no more than its `slack` is on it, since sums round differently
    from one library to the next.
    """

    x: tuple[_Number, ...]
    y: tuple[Annotated[float, Meta(ge=0, le=1)], ...]
    slack: tuple[Annotated[float, Meta(ge=0)], ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.x) == len(self.y) == len(self.slack):
            raise ValueError("'x', 'y' and 'slack' need a number for each point")
        if any(low + TINY >= high for low, high in pairwise(self.x)):
            raise ValueError("'x' must rise")

    def pieces(self) -> list[Piece]:
        """Flat ones, with a ramp between each two."""
        pieces = [Piece(self.x[0], 0.0, self.y[0], 0.0)]
        for low, high in pairwise(range(len(self.x))):
            rise, width = self.y[high] - self.y[low], self.x[high] - self.x[low]
            if rise:
                start = self.x[low] + min(self.slack[low], width / 4)
                end = self.x[high] - min(self.slack[high], width / 4)
                pieces.append(Piece(start, self.x[low], self.y[low], rise / width))
                pieces.append(Piece(end, 0.0, self.y[high], 0.0))
        return pieces

    def at(self, x: Any) -> Any:
        starts, origins, levels, slopes = _columns(self)
        piece = np.searchsorted(starts[1:], x, "right")
        return slopes[piece] * (x - origins[piece]) + levels[piece]


Curve = Line | Logistic | Exp | Square | Power | TwoSided | Isotonic
Chain = tuple[Curve, ...]  # applied in order


@lru_cache(256)
def _columns(curve: Isotonic) -> Any:
    return np.array(curve.pieces()).T


def along(chain: Chain, x: Any) -> Any:
    for curve in chain:
        x = curve.at(x)
    return x


def clamped_exp(powers: Any) -> Any:
    return np.exp(np.clip(powers, -EXP_LIMIT, EXP_LIMIT))
