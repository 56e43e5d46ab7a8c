"""An input's bins: choosing them, counting rows into them, and stating them as conditions."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.identifiers import is_identifier
from treecompile.data.table import Cells
from treecompile.ir.conditions import Condition, Ranges, above, below
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, RuleSet
from treecompile.ir.profile import Histogram
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import one_of

LARGEST = 1e100  # squares of it add up without overflow, and every engine can hold it
_QUANTILES = np.array([0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
_HEAVY = 0.05  # a value with this share of the rows gets a bin of its own
_MOST_LEVELS = 100
_COMMON_ROWS, _COMMON_SHARE = 30, 0.01
_DAY = 86_400e6


def histogram(model: RuleSet, column: Column, cells: Cells) -> Histogram:
    """It names no category that the rules file would not hold anyway, and no identifier."""
    bins = Histogram(column.name)
    cells = replace(cells, values=np.sort(cells.values))  # which speeds up each step below
    if column.kind == "boolean":
        bins = changed(bins, levels=(False, True))
    elif column.kind == "text" or column.levels:
        rows = np.unique(cells.values[~cells.missing], return_counts=True)[1]
        singles = int((rows == 1).sum())
        bins = changed(bins, levels=_listed(model, column, cells), singles=singles)
    elif not is_identifier(column.name, cells):
        values = cells.values.astype(np.float64)
        cuts = _cuts(column, values[~np.isin(values, column.special)])
        own_bins = [end for code in column.special for end in (code, above(code))]
        bins = changed(bins, cuts=tuple(sorted({*cuts, *own_bins})))
    return changed(bins, counts=tuple(count(bins, column, cells).tolist()))


def count(bins: Histogram, column: Column, cells: Cells) -> Counts:
    if bins.cuts:
        places = np.searchsorted(np.array(bins.cuts), cells.values, "right")
    else:
        places = cells.codes(bins.levels)
        places[places < 0] = len(bins.levels)
        if column.levels:
            places[cells.codes([*bins.levels, *column.levels]) < 0] = len(bins.levels) + 1
    places[cells.missing] = bins.size - 1
    return np.bincount(places, minlength=bins.size)


def conditions(bins: Histogram, column: Column) -> list[Condition]:
    """One for each bin. Nothing meets some of them."""
    nothing, blank = one_of(column, []), one_of(column, [], missing=True)
    if bins.cuts:
        return [*spans(column.name, bins.cuts), blank]
    unlisted = ~one_of(column, [*bins.levels], missing=True)
    new = unlisted & ~one_of(column, [*column.levels]) if column.levels else nothing
    return [*(one_of(column, [level]) for level in bins.levels), unlisted & ~new, new, blank]


def spans(name: str, cuts: tuple[float, ...]) -> list[Condition]:
    return [Ranges.span(name, *ends) for ends in pairwise([None, *map(below, cuts), None])]


def inner_cuts(values: Floats) -> tuple[float, ...]:
    """Round numbers near the deciles, and near each end."""
    distinct, rows = np.unique(values, return_counts=True)
    reached = np.searchsorted(rows.cumsum(), _QUANTILES * len(values))
    starts = {*(reached + 1).tolist(), *reached[rows[reached] >= _HEAVY * len(values)].tolist()}
    # Halfway from the value before, a cut stays clear of it in single precision too.
    lows, leeway = (distinct[:-1] + distinct[1:]) / 2, len(rows) // 200
    cuts = {
        _roundest(lows[at - 1], distinct[min(at + leeway, len(lows))])
        for at in starts
        if 0 < at <= len(lows)
    }
    return tuple(sorted(cuts))


def _cuts(column: Column, values: Floats) -> tuple[float, ...]:
    """The first and the last enclose the sorted values, so a code such as -999 falls outside."""
    values = values[np.abs(values) < LARGEST]
    if not len(values):
        return ()
    least, middle, most = values[[0, len(values) // 2, -1]].tolist()
    if column.kind == "date":
        moments = least, *inner_cuts(values), most + _DAY
        return tuple(sorted({moment // _DAY * _DAY for moment in moments}))
    # Each end has room by its own tail, or a long upper one would hide a -1.
    under, over = (middle - least) / 20, (most - middle or abs(most) or 1) / 20
    ends = _roundest(least - under, least), _roundest(most + over / 2, most + over)
    return tuple(sorted({*ends, *inner_cuts(values)}))


def _roundest(low: float, high: float) -> float:
    """The number from `low` to `high` that takes the fewest digits."""
    low, high = float(low), float(high)
    if low <= 0 <= high:
        return 0.0
    size = math.floor(math.log10(max(abs(low), abs(high))))
    rounded = (round((low + high) / 2, digits - size) for digits in range(16))
    return next((number for number in rounded if low <= number <= high), high)


def lists_identifiers(column: Column) -> bool:
    return is_identifier(column.name, Cells(column.kind, np.empty(0), column.levels))


def _listed(model: RuleSet, column: Column, cells: Cells) -> tuple[Label, ...]:
    """All of a short list of categories, or else the common ones among those that are known."""
    known: tuple[Label, ...] = () if lists_identifiers(column) else column.levels
    if 0 < len(known) <= _MOST_LEVELS:
        return known
    known = known or tuple(sorted(model.tested_levels.get(column.name, ())))
    rows = np.bincount(cells.codes(known) + 1, minlength=len(known) + 1)[1:]
    fewest = max(_COMMON_ROWS, _COMMON_SHARE * len(cells.values))
    return tuple(known[at] for at in np.flatnonzero(rows >= fewest))
