"""Deciding what a target column is: classes or a number."""

import numpy as np
from msgspec.structs import replace

from treecompile.data.table import Cells
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.reading import EXACT
from treecompile.ir.schema import Target
from treecompile.rules.edits import find_label

MAX_CLASSES = 1_000
_FEW_NUMBERS = 10


def infer_target(name: str, cells: Cells, task: str) -> Target:
    """`cells` has no missing values."""
    if cells.kind == "date" or (task == "regression" and cells.kind == "text"):
        raise TreecompileError(
            f"The target {name!r} holds {cells.label(cells.values[0])!r} and the like, "
            f"which cannot be predicted{' as a number' if cells.kind == 'text' else ''}."
        )
    number = Target(name, reading=cells.reading if cells.reading.percent else EXACT)
    if task == "regression":
        return number
    distinct = np.unique(cells.values)
    if len(distinct) < 2:
        raise TreecompileError(
            f"The target {name!r} is always {cells.label(distinct[0])!r}: nothing can be learned."
        )
    if cells.kind == "number" and not task and not cells.levels:
        if len(distinct) > _FEW_NUMBERS or (distinct % 1).any():
            return number
        log.warning(
            "The values of %r are taken as classes: %s. To predict a number, set task to "
            "regression.",
            name,
            some([cells.label(value) for value in distinct]),
        )
    if cells.kind == "text":
        classes = cells.levels if cells.declared else tuple(sorted(map(cells.label, distinct)))
    else:
        classes = tuple(map(cells.label, cells.levels or distinct))
    if len(classes) > MAX_CLASSES:
        raise TreecompileError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}."
        )
    return Target(name, classes)


def with_event(target: Target, event: object) -> Target:
    if event is None:
        return target
    if not target.classes:
        raise TreecompileError(f"An event is one of the classes, and {target.name!r} is a number.")
    return replace(target, event=find_label("class", event, target.classes))
