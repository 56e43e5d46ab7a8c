"""The two sides of a split that a person states."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import one_of, to_number
from treecompile.learn.arrays import Floats, Ints
from treecompile.learn.features import EncodedFeature
from treecompile.learn.sample import Sample
from treecompile.learn.steer.reshape import mean_of, stats_of
from treecompile.rules.edits import find_label, plain
from treecompile.rules.notation import clause


def sides_at(sample: Sample, at: Any) -> list[Condition]:
    """On the sample's one feature. Blanks and codes that are not named go where they fit best."""
    (feature,) = sample.features
    column, every = feature.column, np.arange(len(sample.y))
    first, loose = _stated(feature, at)
    second = ~first
    for part in loose:
        first, second = first & ~part, second & ~part
    sides = [first, second]
    rows = [every[feature.meets(side, every)] for side in sides]
    for side, own in zip(sides, rows, strict=True):
        if not len(own):
            raise TreecompileError(f"No row of that rule has {clause(side, column)}.")
    for part in loose:
        if not part.has_values and feature.direction and feature.direction.blank_end:
            sides[1 if feature.direction.blank_is_high else 0] |= part
        else:
            sides[_side_for(sample, every[feature.meets(part, every)], rows)] |= part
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


def _side_for(sample: Sample, rows: Ints, sides: Sequence[Ints]) -> int:
    """The side that these rows are most like or, if there are none, the heavier."""
    if not len(rows):
        return int(np.argmax([sample.weights[side].sum() for side in sides]))
    distances = [np.square(_average(sample, side) - _average(sample, rows)).sum() for side in sides]
    return int(np.argmin(distances))


def _average(sample: Sample, rows: Ints) -> Floats:
    if not sample.classes:
        return np.array([mean_of(sample, rows)])
    stats = stats_of(sample, rows, 0.0)
    return np.asarray(stats / stats.sum())
