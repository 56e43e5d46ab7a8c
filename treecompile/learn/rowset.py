"""All that the learner asks of some training rows, be they in memory or in a database."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from treecompile.ir.conditions import Condition
from treecompile.learn.arrays import Floats, Ints, Mask, Stats
from treecompile.learn.features import EncodedFeature
from treecompile.learn.search.counting import Counts, Totals
from treecompile.learn.search.split import Splits


class Summary(NamedTuple):
    rows: Ints  # of each class or, for a numeric target, a single count
    stats: Stats  # a numeric target is centred on the mean
    mean: float


class RowSet(ABC):
    @cached_property
    def summary(self) -> Summary:
        return self._summarised()

    @property
    def count(self) -> int:
        return int(self.summary.rows.sum())

    @abstractmethod
    def _summarised(self) -> Summary: ...

    @abstractmethod
    def divided(self, conditions: Sequence[Condition]) -> Sequence["RowSet"]:
        """The rows that meet each of the conditions, which share out one column's values."""

    @abstractmethod
    def by_value(self, feature: EncodedFeature) -> tuple[Floats, Stats]:
        """The distinct values, with NaN last if it occurs, and the stats of each."""


class LevelCounter(Protocol):
    """Follows some rows down one growing tree, a level at a time."""

    def totals(self) -> Totals: ...

    def counts(self, wanted: Mask) -> Counts:
        """It need have entries only for the wanted nodes."""

    def descend(self, splits: Splits, is_last: bool) -> tuple[Floats, Floats]:
        """Go to the next level, and return the lowest and highest value in each piece."""
