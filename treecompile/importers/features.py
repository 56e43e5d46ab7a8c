"""A feature is a raw column after some steps. A condition on it is *pulled back* through them,
last step first, until it is a condition on the raw column."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.errors import TreecompileError, some
from treecompile.ir.conditions import Categories, Condition, Ranges, below, union, with_missing
from treecompile.ir.schema import Kind, natural

Pull = Callable[[Any], Condition]

LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
# Stand-ins for a category that no model was fitted on.
UNSEEN, UNSEEN_INTEGER = "an unseen category", -987654321
_INFINITY32 = np.float32(np.inf)


class BatchStep(ABC):
    """A step that is far quicker if it is shown all its conditions before it pulls any."""

    @abstractmethod
    def prepare(self, conditions: Iterable[Condition]) -> None: ...

    @abstractmethod
    def __call__(self, condition: Any) -> Condition: ...


@dataclass(frozen=True, eq=False)
class Feature:
    column: str
    steps: tuple[Pull, ...] = ()
    kind: Kind = "number"  # of the raw column
    levels: tuple[Any, ...] = ()  # the raw column's known categories
    is_filled: bool = False  # an imputer has replaced NaN
    extent: tuple[float, ...] = ()  # two cuts that held nearly all raw training values, if known
    is_raw: bool = True  # its values are still the raw column's, but for a few that were replaced
    codes: tuple[float, ...] = ()  # all the values that it can have, if they are few
    # Values that it has in the user's data, to try a function on. Texts have the dtype object.
    seen: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    _pulled: dict[Condition, Condition] = field(default_factory=dict, init=False)

    def after(self, step: Pull) -> "Feature":
        return replace(self, steps=(step, *self.steps), codes=())

    def computed(self, step: Pull, codes: Iterable[float] = (), seen: Any = ()) -> "Feature":
        """After a step that gives other numbers."""
        codes = tuple(np.unique([*codes]).tolist())
        seen = np.array(codes or seen, float)
        return replace(self, steps=(step, *self.steps), is_raw=False, codes=codes, seen=seen)

    def refused(self, error: TreecompileError) -> "Feature":
        """After a step that cannot be compiled, which matters only if the model tests it."""

        def pull(condition: Condition) -> Condition:
            raise error

        return self.computed(pull)

    def pull(self, condition: Condition) -> Condition:
        if self._pulled and condition in self._pulled:
            return self._pulled[condition]
        for step in self.steps:
            condition = step(condition)
        return condition

    @property
    def has_batch_step(self) -> bool:
        return any(isinstance(step, BatchStep) for step in self.steps)

    def prepare(self, conditions: Sequence[Condition]) -> None:
        """Pull many conditions at once, and keep the answers for `pull`."""
        pulled = conditions
        for step in self.steps:
            if isinstance(step, BatchStep):
                step.prepare(pulled)
            pulled = [*map(step, pulled)]
        self._pulled.update(zip(conditions, pulled, strict=True))

    def seen_within(self, low: float, high: float) -> "Feature":
        """With a range that a step or a model saved, of the values that it got in training."""
        if self.extent or self.levels or not -math.inf < low <= high < math.inf:
            return self
        with suppress(TreecompileError):
            raw = self.pull(Ranges.span(self.column, below(low), high))
            if isinstance(raw, Ranges) and len(raw.cuts) == 2 and not raw.lowest:
                return replace(self, extent=raw.cuts)
        return self

    def encoded(
        self,
        levels: Sequence[Any],
        codes: Mapping[Any, float],
        unseen: float = math.nan,
        missing: float = math.nan,
    ) -> "Feature":
        """After an encoder. The `levels` that `codes` leaves out are coded as unseen ones are."""
        kind = _kind_of(self.column, levels)

        def pull(condition: Condition) -> Condition:
            all_but = unseen in condition
            listed = [level for level, code in codes.items() if (code in condition) != all_but]
            members: Condition
            if kind == "text":
                members = Categories(self.column, frozenset(map(str, listed)))
            else:
                members = Ranges.points(self.column, map(float, listed))
            return with_missing(~members if all_but else members, missing in condition)

        feature = self.computed(pull, [*codes.values(), unseen, missing])
        if not self.is_raw:  # so these are not the raw categories
            return feature
        known = (str(v) if kind == "text" else natural("number", float(v)) for v in levels)
        return replace(feature, kind=kind, levels=tuple(known))

    def numbered(self, levels: Sequence[Any]) -> "Feature":
        """As a pandas categorical is: each level by its place."""
        return self.encoded(levels, {level: place for place, level in enumerate(levels)})


def _kind_of(column: str, levels: Sequence[Any]) -> Kind:
    if all(isinstance(level, str) for level in levels):
        return "text"
    if all(isinstance(level, bool | np.bool_) for level in levels):
        return "boolean"
    if all(isinstance(level, Real) and abs(float(level)) < 2**53 for level in levels):
        return "number"
    raise TreecompileError(
        f"The categories of {column!r} are not all text or all plain numbers: {some(levels, 4)}."
    )


def moved_cuts(move: Callable[[float], float]) -> Pull:
    """The step of a rising function. `move(c)` is the greatest input whose result is at most c."""

    def pull(condition: Ranges) -> Ranges:
        if any(map(math.isnan, condition.cuts)):
            raise ValueError("a threshold is not a number")
        cuts: list[float] = []
        for cut in map(move, condition.cuts):
            if cuts and cuts[-1] == cut:
                cuts.pop()
            elif cut < math.inf:
                cuts.append(cut + 0.0)
        return Ranges(condition.column, tuple(cuts), condition.lowest, condition.missing)

    return pull


def _float32_cut(cut: float) -> float:
    if abs(cut) >= LARGEST_FLOAT32:
        return math.inf if cut > 0 else -LARGEST_FLOAT32
    low = np.float32(cut)
    if float(low) > cut:
        low = np.nextafter(low, -_INFINITY32)
    middle = (float(low) + float(np.nextafter(low, _INFINITY32))) / 2
    return middle if np.float32(middle) == low else below(middle)  # a tie rounds to even


to_float32 = moved_cuts(_float32_cut)


def replacing(source: Any, result: Any) -> Pull:
    """The step that replaces one value by another. None stands for the missing value."""

    def pull(condition: Condition) -> Condition:
        if source is None:
            return with_missing(condition, result in condition)
        name, only = condition.column, frozenset([source])
        replaced = Categories(name, only) if isinstance(source, str) else Ranges.points(name, only)
        return condition | replaced if result in condition else condition & ~replaced

    return pull


def truncated_to(column: str, codes: Iterable[int], lowest: float) -> Condition:
    """The numbers whose whole part is one of the codes. Code 0 starts just above `lowest`."""
    spans = [
        Ranges.span(column, below(code) if code else lowest, below(code + 1)) for code in codes
    ]
    return union([Ranges(column, (), False), *spans])


def set_bits(words: Sequence[int]) -> list[int]:
    """The members of a set that is kept as words of 32 bits."""
    filled = [(32 * place, word) for place, word in enumerate(words) if word]
    return [start + bit for start, word in filled for bit in range(32) if word >> bit & 1]
