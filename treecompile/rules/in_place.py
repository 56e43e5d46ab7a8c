"""A table whose rows cannot be read, only counted where they are. An edit takes one as data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from treecompile.data.table import Cells
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, RuleSet


class Effect(NamedTuple):
    rows: int
    reached: int  # that the named rules take
    changed: int  # that get another outcome


class TableInPlace(ABC):
    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def rows(self) -> int: ...

    @abstractmethod
    def effect(self, old: RuleSet, new: RuleSet, rules: Sequence[str]) -> Effect: ...

    @abstractmethod
    def measured(self, model: RuleSet, before: RuleSet, name: str | None) -> RuleSet:
        """With the figures of the samples that `before` finds here. A new one gets the name."""

    @abstractmethod
    def known(self, model: RuleSet) -> list[str]:
        """The model's samples that make up the table, if they do."""

    @abstractmethod
    def labels(self, name: str) -> Cells:
        """The distinct values of a target, or enough of them to show that it is a number."""

    @abstractmethod
    def with_amount(self, model: RuleSet, name: str) -> tuple["TableInPlace", str]:
        """The table with each row counted by a column's amount, and that column's own name."""

    @abstractmethod
    def tally(self, model: RuleSet) -> tuple[Counts, Counts, Floats]:
        """For each rule: its rows, those of each class, and the amounts of each class."""
