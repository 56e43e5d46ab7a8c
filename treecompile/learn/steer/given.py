"""The two sides of a split that a person states."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import one_of, to_number
from treecompile.learn.arrays import Floats, weights_of
from treecompile.learn.features import EncodedFeature
from treecompile.learn.outline import Outline
from treecompile.learn.rowset import RowSet
from treecompile.rules.edits import find_label, plain
from treecompile.rules.notation import clause


def sides_at(sample: Outline, rows: RowSet, at: Any) -> list[Condition]:
    """On the sample's one feature. Blanks and codes that are not named go where they fit best."""
    (feature,) = sample.features
    first, loose = _stated(feature, at)
    second = ~first
    for part in loose:
        first, second = first & ~part, second & ~part
    sides, found = [first, second], rows.divided([first, second, *loose])
    for side, own in zip(sides, found, strict=False):
        if not own.count:
            raise TreecompileError(f"No row of that rule has {clause(side, feature.column)}.")
    for part, own in zip(loose, found[2:], strict=True):
        if not part.has_values and feature.direction and feature.direction.blank_end:
            sides[1 if feature.direction.blank_is_high else 0] |= part
        else:
            sides[_side_for(own, found[:2], sample.classes > 0)] |= part
    return sides


def _stated(feature: EncodedFeature, at: Any) -> tuple[Condition, list[Condition]]:
    """The first side, and the values that are still to be given a side."""
    column, blank = feature.column, one_of(feature.column, [], missing=True)
    if isinstance(at, list | tuple | set | np.ndarray):
        listed = one_of(column, [_value(feature, each) for each in at if each is not None])
        return (with_missing(listed, True), []) if None in list(at) else (listed, [blank])
    value = _value(feature, at)
    if feature.scale == "ordinal":
        return one_of(column, list(feature.levels[: feature.levels.index(value) + 1])), [blank]
    if feature.scale == "nominal" or value in column.special:
        return one_of(column, [value]), [blank]
    sign = "<" if column.kind == "date" else "<="  # a day begins at its midnight
    codes = [Ranges.points(column.name, [code]) for code in column.special]
    return Ranges.compared(column.name, sign, to_number(column, value)), [*codes, blank]


def _value(feature: EncodedFeature, given: Any) -> Label:
    column = feature.column
    value = given.isoformat() if isinstance(given, date) else plain(given)
    if column.kind == "text":
        value = column.reading.reader(map(str, feature.levels))(str(value)) or value
    if column.kind == "boolean":
        value = str(value).title()
    if feature.scale != "numeric":
        return find_label(f"{column.name} value", value, feature.levels)
    return value if column.kind == "date" else _number(column, value)


def _number(column: Column, value: Label) -> float:
    try:
        if np.isfinite(number := float(value)):
            return number
    except ValueError:
        pass
    raise TreecompileError(f"{column.name!r} is cut at a number, which {value!r} is not.")


def _side_for(rows: RowSet, sides: Sequence[RowSet], has_classes: bool) -> int:
    """The side that these rows are most like or, if there are none, the heavier."""

    def average(of: RowSet) -> Floats | float:
        return of.summary.stats / of.summary.stats.sum() if has_classes else of.summary.mean

    if not rows.count:
        return int(np.argmax([weights_of(side.summary.stats, has_classes) for side in sides]))
    return int(np.argmin([np.square(average(side) - average(rows)).sum() for side in sides]))
