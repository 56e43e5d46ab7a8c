"""Values that meet a condition, and values that lie on its edges."""

import math
import unicodedata
from collections.abc import Mapping
from typing import Any

from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges, above, below, spell_cut
from treecompile.ir.schema import Column


def telling(condition: Condition, column: Column) -> list[Any]:
    """The values that would show a slip in how a condition was written."""
    if not isinstance(condition, Ranges):
        levels = sorted(condition.levels)
        misses = [miss for level in levels[:2] for miss in _near_misses(level)]
        unseen = "unseen" + "!" * max((len(x) for x in levels if x.startswith("unseen")), default=0)
        reading = column.reading
        others = [key for level in levels[:20] for key in sorted(reading.keys(level) - {level})]
        misses += [f" {level.upper()}" for level in levels[:20] if reading.tidies]
        return [*levels, *column.levels[:20], unseen, *misses, *others, *reading.blanks, None]
    if column.kind == "boolean":
        return [0.0, 1.0, None]
    marks = [spell_cut(cut)[0] for cut in condition.cuts]
    if column.kind == "date":
        near = [mark + side * max(1, math.ulp(mark)) for mark in marks for side in (-1, 0, 1)]
        return [*near, 0.0, None]
    near = [value for mark in marks for value in (below(mark), mark, above(mark))]
    return [*filter(math.isfinite, near), 0.0, None]


def _example(condition: Condition, column: Column) -> Any:
    """A value that meets the condition."""
    candidates = telling(condition, column)
    if isinstance(condition, Ranges) and column.kind == "number":  # whole numbers read better
        floors = [math.floor(x) for x in candidates if x is not None]
        candidates += [float(floor + up) for floor in floors for up in (0, 1)]
    inside = [value for value in candidates if value is not None and value in condition]
    return min(inside, key=lambda x: len(repr(x)) if isinstance(x, float) else 0, default=None)


def example_row(box: Box, columns: Mapping[str, Column]) -> dict[str, Any] | None:
    """Values for the box's columns that meet it, if a real row can. None is a missing value."""
    row = {name: _example(condition, columns[name]) for name, condition in box.items()}
    return row if all(row[name] in condition for name, condition in box.items()) else None


def _near_misses(level: str) -> list[str]:
    """Texts that a collation might take for the level."""
    accented = unicodedata.normalize("NFC", level[:1] + "\u0301" + level[1:])
    return [level.swapcase(), level + " ", accented, unicodedata.normalize("NFD", level)]
