"""Made-up rows that find the faults which real rows miss.

Each rule gets a row that reaches it. From there, one column at a time takes each value on and
one ulp beside its thresholds, its categories and near misses of them, and the missing value.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box, part_outside
from treecompile.ir.conditions import Condition, Ranges
from treecompile.ir.examples import example_row, telling
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column

_MOST_VARIANTS = 100_000
_MOST_TREE_WALKS = 3_000_000  # variants x trees
_FROM_OTHER_RULES = 2  # values of each column, for mixed rows


def probe_table(model: RuleSet) -> Table:
    @lru_cache(maxsize=4096)  # neighbouring rules have most conditions in common
    def values_for(test: Condition) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
        """A value that meets it, if there is one, and the values on its edges."""
        name = test.column
        edges = [(name, value) for value in telling(test, model.columns[name])]
        return example_row({name: test}, model.columns) or {}, edges

    chance = random.Random(0)
    is_policy = isinstance(model.body, Policy)
    budget = min(_MOST_VARIANTS, _MOST_TREE_WALKS // len(model.body.trees))
    share = 1 if is_policy else budget / 4 / model.rule_count
    each = max(3, math.ceil(budget / model.rule_count))
    rows: list[dict[str, Any]] = []
    for box in _reaching(model):
        if chance.random() > share:
            continue
        inside, changes = dict[str, Any](), []
        for meeting, edges in map(values_for, box.values()):
            inside |= meeting
            changes += edges
        rows.append(inside)
        rows += [inside | dict([c]) for c in chance.sample(changes, min(each, len(changes)))]
    rows += [{}] * min(budget, 100 + _FROM_OTHER_RULES * model.rule_count)
    cells = {}
    for name, pool in _pools(model).items():
        spare = chance.choices(pool, k=len(rows))
        values = [row.get(name, other) for row, other in zip(rows, spare, strict=True)]
        cells[name] = as_cells(model.columns[name], [*values, None])
    return Table("boundary rows", len(rows) + 1, cells)


def _pools(model: RuleSet) -> dict[str, list[Any]]:
    """For each column, the values on the edges of all its conditions."""
    cuts: dict[str, set[float]] = defaultdict(set)
    tests = set[Condition]()
    for test in model.conditions():
        if isinstance(test, Ranges):
            cuts[test.column].update(test.cuts)
        else:
            tests.add(test)
    pools: dict[str, set[Any]] = {column.name: set() for column in model.inputs}
    for test in [*tests, *(Ranges(name, tuple(own), True) for name, own in cuts.items())]:
        pools[test.column].update(telling(test, model.columns[test.column]))
    return {name: sorted(pool, key=repr) for name, pool in pools.items()}


def as_cells(column: Column, values: list[Any]) -> Cells:
    if column.kind != "text":
        return Cells(column.kind, np.array(values, np.float64))
    levels = {level: code for code, level in enumerate(sorted(set(values) - {None}))}
    return Cells("text", np.array([levels.get(value, -1) for value in values]), tuple(levels))


def _reaching(model: RuleSet) -> Iterator[Box]:
    """Each rule's boxes, narrowed to get past the listed rules before it where that can be done."""
    earlier: list[Box] = []
    for rule, boxes in enumerate(model.alternatives()):
        yield from (part_outside(box, earlier) or box if earlier else box for box in boxes)
        earlier += boxes if rule < len(model.body.listed) else ()
