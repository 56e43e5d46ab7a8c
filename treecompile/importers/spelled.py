"""Categories that a library saves as text, whatever the type of their column."""

from collections.abc import Callable, Sequence
from typing import Any

from treecompile.data.table import Cells
from treecompile.importers.features import Feature

Spelling = Callable[[float], str]  # how a library writes a number as text


def as_whole(number: float) -> str:
    return str(int(number))


def numbers_in(labels: Sequence[str], spelling: Spelling) -> list[Any] | None:
    """The numbers that the labels stand for, unless one is spelled as no number would be."""
    try:
        numbers = [float(label) for label in labels]
        return numbers if [*map(spelling, numbers)] == [*labels] else None
    except (ValueError, OverflowError):
        return None


def may_hold_numbers(feature: Feature, cells: Cells | None) -> bool:
    """An encoder gives numbers. With no data, labels that are all numbers are taken for those."""
    return not feature.is_raw or cells is None or cells.kind != "text"
