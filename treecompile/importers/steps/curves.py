"""A function of one number as a step. Only the function itself is asked what it does."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treecompile.errors import TreecompileError
from treecompile.importers.features import BatchStep, Feature, to_float32
from treecompile.importers.foreign import refuse
from treecompile.importers.steps import search
from treecompile.importers.steps.search import Places, numbers_at, places_of
from treecompile.ir.conditions import Condition, Ranges
from treecompile.ir.head import Floats

Function = Callable[[NDArray[Any]], Floats]  # of a column's values, each on its own

BEFOREHAND = "Compute its result as a column of the table, and fit the model on that."
_CUTS_AT_ONCE = 4096
_ROUNDING: dict[type, float] = {np.float32: 2e-6, np.float64: 1e-13}  # relative


@contextmanager
def quietly() -> Iterator[None]:
    """Steps warn of the odd values that they are tried on."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def attempt(function: Callable[[Any], Any], values: Any) -> Any:
    """The results, or None if the function refuses. A user's function may raise anything."""
    try:
        with quietly():
            return function(values)
    except TreecompileError:
        raise
    except Exception:  # noqa: BLE001
        return None


@dataclass(eq=False)
class Curve(BatchStep):
    what: str  # the step, as messages call it
    function: Function
    dtype: type[np.floating]  # of its input
    special: ArrayLike = ()  # inputs that it holds, and so may treat like no others, as it may 0
    marks: ArrayLike = ()  # more inputs to try it on
    # For each cut, the inputs after which the function crosses it.
    _flips: dict[float, list[float]] = field(default_factory=dict, init=False)

    def after(self, feature: Feature) -> Feature:
        """The feature after this step."""
        if feature.codes and not any(abs(code) >= 2**53 for code in feature.codes):
            return self._looked_up(feature)
        rounded = feature.after(to_float32) if self.dtype is np.float32 else feature
        with quietly():
            seen = feature.seen[np.isfinite(feature.seen)].astype(self.dtype)
        results = attempt(self.function, seen) if len(seen) else None
        return rounded.computed(self, seen=() if results is None else results)

    def _looked_up(self, feature: Feature) -> Feature:
        """A feature with few values needs no search."""
        codes = np.array([code for code in feature.codes if not math.isnan(code)])
        results = attempt(self.function, codes.astype(self.dtype))
        if results is None:
            results = self._extended(codes.astype(self.dtype))
        blank = self._blank if len(codes) < len(feature.codes) else math.nan
        table = dict(zip(codes.tolist(), results.tolist(), strict=True))
        return feature.encoded([*table], table, missing=blank)

    def prepare(self, conditions: Iterable[Condition]) -> None:
        wanted = {cut for each in conditions if isinstance(each, Ranges) for cut in each.cuts}
        new = np.array(sorted(wanted - self._flips.keys()))
        if np.isnan(new).any():
            raise ValueError("a threshold is not a number")
        if len(new) and self._is_identity:
            self._flips |= {cut: [cut] for cut in new.tolist()}
            return
        for start in range(0, len(new), _CUTS_AT_ONCE):
            cuts = new[start : start + _CUTS_AT_ONCE]
            with self._searching():
                which, places = search.crossings(self._at, *self._grid, cuts).T
            self._flips |= {cut: [] for cut in cuts.tolist()}
            inputs = numbers_at(places, self.dtype)
            for cut, flip in zip(cuts[which].tolist(), inputs.tolist(), strict=True):
                self._flips[cut].append(flip)

    def __call__(self, condition: Condition) -> Ranges:
        if not isinstance(condition, Ranges):
            raise refuse(f"{self.what}, which makes text of {condition.column!r},", BEFOREHAND)
        if any(cut not in self._flips for cut in condition.cuts):
            self.prepare([condition])
        flips: set[float] = set()
        for cut in condition.cuts:
            flips.symmetric_difference_update(self._flips[cut])
        if (math.inf in condition) != condition.missing:  # the search took blanks for infinite
            flips.symmetric_difference_update(self._blank_edges)
        lowest = self._grid[1].item(0) in condition
        return Ranges(condition.column, tuple(sorted(flips)), lowest, self._blank in condition)

    @contextmanager
    def _searching(self) -> Iterator[None]:
        try:
            with quietly():
                yield
        except search.ErraticError:
            raise refuse(f"{self.what}, which keeps rising and falling,", BEFOREHAND) from None

    @cached_property
    def _first_grid(self) -> Places:
        """Places spread over all the floats, and each mark with its neighbours."""
        top = places_of(np.array([np.inf], self.dtype))[0]
        spread = np.arange(256) * (top // 256)
        near = np.append(self._special, self._places(self.marks))[:, None] + [-1, 0, 1]
        return np.unique(np.concatenate([spread, -spread, near.ravel(), [-top, top]]))

    @property
    def _special(self) -> Places:
        return np.append(self._places(self.special), 0)

    def _places(self, inputs: ArrayLike) -> Places:
        with quietly():
            rounded = np.asarray(inputs).astype(self.dtype)
        return places_of(rounded[np.isfinite(rounded)])

    @cached_property
    def _grid(self) -> tuple[Places, Floats]:
        rounding = _ROUNDING[self.dtype]
        with self._searching():
            return search.monotone_grid(self._at, self._first_grid, self._special, rounding)

    @cached_property
    def _is_identity(self) -> bool:
        """As for most of the columns that a function of a whole table is given."""
        grid, results = self._grid
        return bool((numbers_at(grid, self.dtype) == results).all())

    @cached_property
    def _blank_edges(self) -> list[float]:
        grid, results = self._grid
        return list(numbers_at(grid[:-1][np.diff(np.isnan(results))], self.dtype).tolist())

    @cached_property
    def _blank(self) -> float:
        """What a blank becomes. It stays blank if the function refuses it."""
        results = attempt(self.function, np.array([np.nan], self.dtype))
        return math.nan if results is None else float(results[0])

    @cached_property
    def _domain(self) -> tuple[float, float, float | None]:
        """The least and the greatest input that it takes, and a result for any below those."""
        limits, inputs = np.finfo(self.dtype), numbers_at(self._first_grid, self.dtype)
        largest, least = float(limits.max), float(limits.smallest_subnormal)
        for high in (math.inf, largest):
            if attempt(self.function, inputs.clip(-high, high)) is not None:
                return -high, high, None
        for low in (0.0, least):
            results = attempt(self.function, inputs.clip(low, largest))
            outside = np.array([low - least], self.dtype)
            if results is not None and attempt(self.function, outside) is None:
                return low, largest, math.inf if results[0] > results[-1] else -math.inf
        raise self._failure()

    def _failure(self) -> TreecompileError:
        return refuse(f"{self.what}, which fails on some numbers,", BEFOREHAND)

    def _extended(self, inputs: NDArray[Any]) -> Floats:
        """The function, with a result for the inputs that it refuses too."""
        low, high, beneath = self._domain
        results: Floats | None = attempt(self.function, inputs.clip(low, high))
        if results is None:
            raise self._failure()
        return results if beneath is None else np.where(inputs < low, beneath, results)

    def _at(self, places: Places) -> Floats:
        return self._extended(numbers_at(places.ravel(), self.dtype)).reshape(places.shape)
