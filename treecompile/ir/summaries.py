"""Figures that the rules' own counts cannot give, so they are stored as they were measured."""

from typing import Annotated

from msgspec import Meta

from treecompile.ir.record import Record
from treecompile.ir.schema import Label

Count = Annotated[int, Meta(ge=0, le=2**62)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Scores(Record, frozen=True, kw_only=True):
    """How well the predictions did on some rows."""

    rows: Annotated[int, Meta(ge=1, le=2**62)]
    folds: Count = 0  # of a cross-validation
    accuracy: Share | None = None
    usual: Share | None = None  # the accuracy of always giving the commonest class
    auc: Share | None = None
    ks: Share | None = None
    error: float | None = None  # the root of the mean squared error
    spread: float | None = None  # the same, of always giving the mean
    predicted: tuple[tuple[Count, ...], ...] = ()  # the class given x the true class

    # The rows by the rate that was expected of one class, so that any bands can be measured later.
    rated: Label | None = None
    by_rate: tuple[tuple[Share, Count, Count], ...] = ()  # from this rate up: rows, and events
    bounds: tuple[float, ...] = ()  # steps of that table, beside the rates of three digits


class Group(Record, frozen=True):
    """The rows that share a value. It is None for a blank."""

    value: Label | None
    rows: Annotated[int, Meta(ge=1, le=2**62)]
    counts: tuple[tuple[Count, ...], ...] = ()  # outcomes x classes
    means: tuple[float, float, float] | None = None  # of the estimate, the truth, the squared error


class Grouping(Record, frozen=True):
    """How the outcomes fell on the groups of one column."""

    column: str
    source: str
    groups: Annotated[tuple[Group, ...], Meta(min_length=1)]
