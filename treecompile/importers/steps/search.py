"""Where a function of one number crosses each of many cuts, to the last bit.

The search goes by *places*: whole numbers that count the floats in order, with 0 for zero.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.head import Floats

Places = NDArray[np.int64]
AtPlaces = Callable[[Places], Floats]  # a function's results, in the shape of its places

_POINTS_PER_CALL = 2048  # about what takes a step as long to compute as to check its input
_MOST_TURNS = 8  # a function with more may well be periodic, with turns that no grid shows
_MOST_RECROSSINGS = 40  # on average, by rounding near a crossing
_MOST_ROUNDS = 24
_PARTS = 64  # into which a round divides a gap of the grid
_CLEAR_STEPS = 16  # a result that has changed this often since a cut is clear of its rounding
_CLEAR_DISTANCE = 1e-3  # and so is one this far from it
# Distances from a crossing: every float at first, and then 16 for each doubling.
_LADDER = [
    np.arange(1, 33),
    *(
        np.concatenate([np.arange(17, 33) << power for power in range(first, min(first + 4, 58))])
        for first in range(1, 58, 4)
    ),
]


class ErraticError(Exception):
    """The function turns too often for all its crossings to be found."""


def places_of(numbers: NDArray[Any]) -> Places:
    bits: Places = np.abs(numbers).view(f"i{numbers.itemsize}").astype(np.int64)
    return np.where(numbers < 0, -bits, bits)


def numbers_at(places: Places, dtype: type[np.floating]) -> NDArray[Any]:
    sizes = np.abs(places).astype(f"i{np.dtype(dtype).itemsize}").view(dtype)
    return np.where(places < 0, -sizes, sizes)


def monotone_grid(
    function: AtPlaces, grid: Places, special: Places, rounding: float
) -> tuple[Places, Floats]:
    """The grid, with places added until the function neither turns nor ends between any two.

    The grid must hold 0, so that no gap overflows. The function's results come with it. It may
    leave its course at each `special` place alone. A fall by the share `rounding` is no turn.
    """
    results = function(grid)
    for _ in range(_MOST_ROUNDS):
        is_odd = _are_spikes(grid, results)
        if not np.isin(grid[is_odd], special).all():
            break
        course = np.where(is_odd, np.roll(results, 1), results)
        before, after = _turns(course, rounding)
        edges = np.flatnonzero(np.diff(np.isnan(course)))
        if max(len(before), len(edges)) > _MOST_TURNS:
            break
        moves, flats = np.append(before, after), np.append(before + 1, after - 1)
        flats = np.setdiff1d(flats, moves)
        moves = moves[_are_moves(course, 2 * _PARTS * rounding)[moves]]  # in each of their parts
        gaps = np.unique(np.concatenate([moves, flats, edges]))
        gaps = gaps[grid[gaps + 1] - grid[gaps] > 1]
        if not len(gaps):
            return grid, results
        added = _between(grid[gaps], grid[gaps + 1], _PARTS).ravel()
        grid, order = np.unique(np.concatenate([grid, added]), return_index=True)
        results = np.concatenate([results, function(added)])[order]
    raise ErraticError


def _are_spikes(grid: Places, results: Floats) -> NDArray[np.bool_]:
    """Whether each result stands apart from those of both the floats beside it."""
    are_alike = partial(np.isclose, equal_nan=True)
    left, own, right = results[:-2], results[1:-1], results[2:]
    is_flanked = grid[2:] - 2 == grid[:-2]
    return np.pad(is_flanked & are_alike(left, right) & ~are_alike(left, own), 1)


def _turns(results: Floats, rounding: float) -> tuple[Places, Places]:
    """For each turn, the gaps of the last move one way and of the first move back."""
    moves = np.flatnonzero(_are_moves(results, rounding))
    turns = np.flatnonzero(np.diff(results[moves + 1] > results[moves]))
    return moves[turns], moves[turns + 1]


def _are_moves(results: Floats, rounding: float) -> NDArray[np.bool_]:
    """For each gap, whether the results at its ends differ by more than rounding."""
    rises, sizes = np.abs(np.diff(results)), np.abs(results)
    return np.asarray((rises > rounding * np.minimum(sizes[1:], sizes[:-1])) | np.isinf(rises))


def crossings(function: AtPlaces, grid: Places, results: Floats, cuts: Floats) -> Places:
    """Rows of a cut's index and a place just after which `result <= cut` flips.

    The cuts are sorted. A blank result counts as beyond every cut.
    """
    passed = np.searchsorted(cuts, results)
    first, counts = np.minimum(passed[:-1], passed[1:]), np.abs(np.diff(passed))
    gaps = np.repeat(np.arange(len(counts)), counts)
    which = first[gaps] + np.arange(len(gaps)) - np.repeat(np.cumsum(counts) - counts, counts)
    low, high = grid[gaps], grid[gaps + 1]
    found: set[tuple[int, int]] = set()
    for _ in range(_MOST_ROUNDS):
        places = _bisected(function, cuts[which], low, high)
        new = set(zip(which.tolist(), places.tolist(), strict=True)) - found
        found |= new
        if len(found) > _MOST_RECROSSINGS * len(gaps):
            break
        if not new:
            return np.array(sorted(found), np.int64).reshape(-1, 2)
        which, places = np.array([*new]).T
        near, low, high = _crossings_near(function, cuts[which], places, grid[-1])
        which = which[near]
    raise ErraticError


def _between(low: Places, high: Places, parts: int) -> Places:
    """For each pair a row of places, which ends with the high one."""
    step = (high - low - 1) // parts + 1
    offsets: Places = np.minimum(step[:, None] * np.arange(1, parts + 1), (high - low)[:, None])
    return low[:, None] + offsets


def _bisected(function: AtPlaces, cuts: Floats, low: Places, high: Places) -> Places:
    """A crossing between each low and high place. With few cuts, each round tries many places."""
    low, high = low.copy(), high.copy()
    starts_in = function(low) <= cuts if len(cuts) else np.empty(0, bool)
    while len(wide := np.flatnonzero(high - low > 1)):
        tried = _between(low[wide], high[wide], max(2, _POINTS_PER_CALL // len(wide)))
        is_past = np.ones(tried.shape, bool)
        is_past[:, :-1] = (function(tried[:, :-1]) <= cuts[wide, None]) != starts_in[wide, None]
        rows, first = np.arange(len(wide)), is_past.argmax(1)
        low[wide] = np.where(first > 0, tried[rows, first - 1], low[wide])
        high[wide] = tried[rows, first]
    return low


def _crossings_near(function: AtPlaces, cuts: Floats, places: Places, top: int) -> Places:
    """Rounding can take a function back over a cut. Look each way until it is clear of that.

    The three rows are a crossing's index, and the low and high ends of another near to it.
    """
    which, sides = np.tile(np.arange(len(cuts)), 2), np.repeat([-1, 1], len(cuts))
    starts = last = places[which] + (sides > 0)
    changes, found = np.zeros(len(which), int), []
    for distances in _LADDER:
        room = top - np.maximum(starts * sides, 0)
        further = starts[:, None] + sides[:, None] * np.minimum(distances, room[:, None])
        tried = np.column_stack([last, further])
        results, own = function(tried), cuts[which]
        rows, at = np.nonzero(np.diff(results <= own[:, None]))
        ends = np.sort([tried[rows, at], tried[rows, at + 1]], axis=0)
        found.append(np.vstack([which[rows], ends]))
        changes += (results[:, 1:] != results[:, :-1]).sum(1)
        is_near = np.abs(results[:, -1] - own) <= _CLEAR_DISTANCE * np.maximum(np.abs(own), 1)
        going = is_near & (changes < _CLEAR_STEPS)
        if not going.any():
            break
        which, sides, starts, changes = which[going], sides[going], starts[going], changes[going]
        last = tried[going, -1]
    return np.hstack(found)
