"""Made-up rows that find the faults which real rows miss.

Each rule gets a row that reaches it. From there, one column at a time takes each value on and
one ulp beside its thresholds, its categories and near misses of them, and the missing value.
"""

import math
import random
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.ir.boxes import Box, part_outside
from treecompile.ir.conditions import Condition, Ranges, above, below, spell_cut
from treecompile.ir.model import Policy, RuleSet
from treecompile.ir.schema import Column

_MOST_VARIANTS = 100_000
_MOST_TREE_WALKS = 3_000_000  # variants x trees
_FROM_OTHER_RULES = 2  # values of each column, for mixed rows


def probe_table(model: RuleSet) -> Table:
    chance = random.Random(0)
    pools: dict[str, dict[Any, None]] = {column.name: {} for column in model.inputs}
    for condition in set(model.conditions()):
        pools[condition.column].update(
            dict.fromkeys(telling(condition, model.columns[condition.column]))
        )
    anywhere = {name: sorted(pool, key=repr) for name, pool in pools.items()}

    is_policy = isinstance(model.body, Policy)
    budget = min(_MOST_VARIANTS, _MOST_TREE_WALKS // len(model.body.trees))
    share = 1 if is_policy else budget / 4 / model.rule_count
    each = max(3, math.ceil(budget / model.rule_count))
    rows: list[dict[str, Any]] = []
    for box in _reaching(model):
        if chance.random() > share:
            continue
        changes = [
            (name, value) for name in box for value in telling(box[name], model.columns[name])
        ]
        inside = {name: example(test, model.columns[name]) for name, test in box.items()}
        rows.append(inside)
        rows += [inside | dict([c]) for c in chance.sample(changes, min(each, len(changes)))]
    rows += [{}] * min(budget, 100 + _FROM_OTHER_RULES * model.rule_count)
    cells = {}
    for name, pool in anywhere.items():
        spare = chance.choices(pool, k=len(rows))
        values = [row.get(name, other) for row, other in zip(rows, spare, strict=True)]
        cells[name] = as_cells(model.columns[name], [*values, None])
    return Table("boundary rows", len(rows) + 1, cells)


def telling(condition: Condition, column: Column) -> list[Any]:
    """The values that would show a slip in how a condition was written."""
    if not isinstance(condition, Ranges):
        levels = sorted(condition.levels)
        misses = [miss for level in levels[:2] for miss in _near_misses(level)]
        unseen = "unseen" + "!" * max((len(x) for x in levels if x.startswith("unseen")), default=0)
        return [*levels, *column.levels[:20], unseen, *misses, None]
    if column.kind == "boolean":
        return [0.0, 1.0, None]
    marks = [spell_cut(cut)[0] for cut in condition.cuts]
    if column.kind == "date":
        step = [max(1, math.ulp(mark)) for mark in marks]
        near = [
            mark + side * by for mark, by in zip(marks, step, strict=True) for side in (-1, 0, 1)
        ]
        return [*near, 0.0, None]
    near = [value for mark in marks for value in (below(mark), mark, above(mark))]
    return [*filter(math.isfinite, near), 0.0, None]


def example(condition: Condition, column: Column) -> Any:
    """A value that meets the condition."""
    return next((value for value in telling(condition, column) if value in condition), None)


def as_cells(column: Column, values: list[Any]) -> Cells:
    if column.kind != "text":
        return Cells(column.kind, np.array(values, np.float64))
    levels = {level: code for code, level in enumerate(sorted(set(values) - {None}))}
    return Cells("text", np.array([levels.get(value, -1) for value in values]), tuple(levels))


def _reaching(model: RuleSet) -> Iterator[Box]:
    """Each rule's boxes, narrowed to get past the listed rules before it where that can be done."""
    listed = model.body.listed if isinstance(model.body, Policy) else ()
    earlier: list[Box] = []
    for rule, boxes in enumerate(model.alternatives()):
        yield from (part_outside(box, earlier) or box if earlier else box for box in boxes)
        earlier += boxes if rule < len(listed) else ()


def _near_misses(level: str) -> list[str]:
    """Texts that a collation might take for the level."""
    accented = unicodedata.normalize("NFC", level[:1] + "\u0301" + level[1:])
    return [level.swapcase(), level + " ", accented, unicodedata.normalize("NFD", level)]
