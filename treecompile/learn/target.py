"""Deciding what a target column is: classes or a number."""

import numpy as np

from treecompile.data.table import Cells
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.schema import Target

MAX_CLASSES = 1_000
_FEW_NUMBERS = 10


def infer_target(name: str, cells: Cells, task: str) -> Target:
    """`cells` has no missing values."""
    if cells.kind == "date" or (task == "regression" and cells.kind == "text"):
        raise TreecompileError(
            f"The target {name!r} holds {cells.label(cells.values[0])!r} and the like, "
            f"which cannot be predicted{' as a number' if cells.kind == 'text' else ''}."
        )
    if task == "regression":
        return Target(name)
    distinct = np.unique(cells.values)
    if len(distinct) < 2:
        raise TreecompileError(
            f"The target {name!r} is always {cells.label(distinct[0])!r}: nothing can be learned."
        )
    if cells.kind == "number" and not task and not cells.levels:
        if len(distinct) > _FEW_NUMBERS or (distinct % 1).any():
            return Target(name)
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
