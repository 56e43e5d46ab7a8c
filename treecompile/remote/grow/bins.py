"""The bins of a column of numbers or dates, and the SQL that gives a row's bin.

A search among 255 cuts is too slow in most engines. So the numbers are divided into a few
stretches, and within one a bin is found by division.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.literals import Literals
from treecompile.ir.conditions import above
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts
from treecompile.learn.thresholds import TIME_UNITS, date_cut, short_cut
from treecompile.remote.idioms import idioms_of
from treecompile.remote.survey import MOST_VALUES, Tiles

_ROUND_STEPS = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100)
_MOST_STEPS = 2**16  # in a stretch of single values
_FARTHEST = 1e11  # steps from zero, within which a product is off by far less than `_LEEWAY`
_LEEWAY = 0.001  # of a step
_WINDOW, _FEWEST_BINS = 6, 2  # so many tiles in a row must span so many bins


class Stretch(NamedTuple):
    """The numbers up to `end`. One that is `k` whole steps from zero is in bin `k + shift`."""

    end: float
    shift: int
    step: float = 0  # if none, they are all in bin `shift`
    divisor: float = 1  # of the step. It is a power of ten, for a step such as 0.05.

    def sql(self, value: str, offset: int, sql: Literals) -> str:
        if not self.step:
            return str(self.shift + offset)
        floor, step, shift = idioms_of(sql).floor, sql.double(self.step), self.shift + offset
        if self.divisor == 1:
            return f"{applied(floor, f'{value} / {step}')} + ({shift})"
        # 0.29 * 100 is under 29. So the product is rounded up, and then checked against the cut.
        scaled = f"{value} * {sql.double(self.divisor / self.step)} + {sql.double(_LEEWAY)}"
        steps = applied(floor, scaled)
        is_under = f"{value} < {steps} * {step} / {sql.double(self.divisor)}"
        return f"{steps} + CASE WHEN {is_under} THEN {shift - 1} ELSE {shift} END"


class Bins(NamedTuple):
    stretches: list[Stretch]
    numbers: Counts  # of the bins that a value can be in
    values: Floats  # one in each
    edges: Floats | None  # the highest value that each but the last takes, unless each has one


def bins_of(tiles: Tiles, is_date: bool) -> Bins:
    return _of_values(tiles.lows) if tiles.are_values else _Quantiles(tiles, is_date).bins()


def _of_values(values: Floats) -> Bins:
    """A bin for each. Many bins between them stay empty."""
    stretches, numbers, first = [], [-1], 0
    while first < len(values):
        rest = values[first:]
        with np.errstate(all="ignore"):
            steps = np.exp2(np.floor(np.log2(np.minimum.accumulate(np.diff(rest)))) - 1)
            fits = (rest[1:] - rest[0] <= _MOST_STEPS * steps) & (steps > 1e-100) & (steps < 1e100)
        own = rest[: 1 + int(fits.cumprod().sum())]
        step = float(steps[len(own) - 2]) if len(own) > 1 else 0.0
        places = [math.floor(value / step) for value in own.tolist()] if step else [0]
        shift = numbers[-1] + 1 - places[0]
        stretches.append(Stretch(float(own[-1]), shift, step))
        numbers += [place + shift for place in places]
        first += len(own)
    return Bins(stretches, np.array(numbers[1:], np.int64), values, None)


class _Quantiles:
    """Bins with round edges, about one for each tile."""

    def __init__(self, tiles: Tiles, is_date: bool) -> None:
        self.tiles, self.is_date = tiles, is_date
        ends = np.concatenate([tiles.lows, tiles.highs])
        units = TIME_UNITS if is_date else (1,)
        self.grain = next((unit for unit in units if not (ends % unit).any()), 0)
        middles = tiles.lows / 2 + tiles.highs / 2
        self.middles = middles - middles % self.grain if self.grain else middles
        has_many_rows = tiles.rows * MOST_VALUES > 2 * tiles.rows.sum()
        self.is_heavy = (tiles.lows == tiles.highs) & has_many_rows
        self.ends = np.array([*map(self._cut_after, range(len(middles)))])

    def bins(self) -> Bins:
        stretches: list[Stretch] = []
        edges: list[float] = []
        for first, last in self._runs():
            end = float(self.ends[last])
            stretch, inner = Stretch(end, len(edges)), []
            if last > first:
                step, divisor = self._step(edges[-1], end, last - first)
                steps = np.arange(edges[-1] * divisor // step - 1, end * divisor // step + 2)
                cuts = np.nextafter(steps * step / divisor, -np.inf)
                is_inside = (edges[-1] < cuts) & (cuts < end)
                if inner := cuts[is_inside].tolist():
                    stretch = Stretch(end, len(edges) + 1 - int(steps[is_inside][0]), step, divisor)
            stretches.append(stretch)
            edges += [*inner, end]
        cuts = np.array(edges[:-1])
        values = np.append(cuts, above(cuts[-1]) if len(cuts) else 0)
        return Bins(stretches, np.arange(len(values)), values, cuts)

    def _runs(self) -> Iterator[tuple[int, int]]:
        """The first and last tile of each stretch. The two ends and the heavy tiles stand alone."""
        is_alone = self.is_heavy.copy()
        is_alone[[0, -1]] = True
        first = 0
        while first < len(is_alone):
            free = int(is_alone[first:].argmax())
            size = self._even_tiles(self.ends[first - 1 : first + free]) if free else 1
            yield first, first + size - 1
            first += size

    def _even_tiles(self, borders: Floats) -> int:
        """How many of the tiles between these, from the first on, can share bins of one width."""
        if len(borders) <= _WINDOW:
            return len(borders) - 1
        tightest = np.minimum.accumulate(borders[_WINDOW:] - borders[:-_WINDOW])
        widths = (borders[_WINDOW:] - borders[0]) / np.arange(_WINDOW, len(borders))
        return _WINDOW - 1 + int((_FEWEST_BINS * 1.15 * widths <= tightest).cumprod().sum())

    def _cut_after(self, tile: int) -> float:
        if tile + 1 == len(self.middles):
            return math.inf
        low, high = self.middles[tile : tile + 2].tolist()
        if self.is_heavy[tile : tile + 2].any():
            low, high = float(self.tiles.highs[tile]), float(self.tiles.lows[tile + 1])
        return date_cut(low, high) if self.is_date else short_cut(low, high, self.grain > 0)

    def _step(self, start: float, end: float, count: int) -> tuple[float, float]:
        """A round step, with its divisor, of which so many reach from `start` to `end`."""
        least, farthest = max(end / count - start / count, self.grain), max(-start, end)
        if self.is_date:
            unit = next(unit for unit in TIME_UNITS if unit <= least)
            return float(math.ceil(least / unit) * unit), 1.0
        power = math.floor(math.log10(least)) - 1
        would_be_rounded = power < -22 or farthest > min(_FARTHEST * least, 2**52)
        if would_be_rounded:
            return 2.0 ** math.ceil(math.log2(max(least, farthest / 2**52))), 1.0
        steps = [
            (digits * 10.0 ** max(power, 0), 10.0 ** max(-power, 0)) for digits in _ROUND_STEPS
        ]
        step, divisor = next(
            (step, divisor)
            for step, divisor in steps
            if step / divisor >= least and not (self.grain and step % divisor)
        )
        return (step, divisor) if step % divisor else (step / divisor, 1.0)
