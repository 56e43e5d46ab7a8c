"""Made-up rows that find the faults which real rows miss.

Each rule gets a row that reaches it. From there, one column at a time takes each value on and
one ulp beside its thresholds, its categories and near misses of them, and the missing value.
"""

import math
import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.ir.boxes import Box, part_outside
from treecompile.ir.conditions import Condition, Ranges
from treecompile.ir.examples import example_row, telling
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column
from treecompile.score.derived_probes import plain_values, solved, sources_of

_MOST_VARIANTS = 100_000
_MOST_TREE_WALKS = 3_000_000  # variants x trees
_FROM_OTHER_RULES = 2  # values of each column, for mixed rows


def probe_table(model: RuleSet) -> Table:
    @lru_cache(maxsize=4096)  # neighbouring rules have most conditions in common
    def values_for(test: Condition) -> tuple[dict[str, Any], list[Any]]:
        """A value that meets it, if there is one, and the values on its edges."""
        meeting = example_row({test.column: test}, model.columns)
        return meeting or {}, telling(test, model.columns[test.column])

    chance, trees = random.Random(0), len(model.body.trees)
    budget = min(_MOST_VARIANTS, _MOST_TREE_WALKS // trees)
    share = 1 if trees == 1 else budget / 4 / model.rule_count
    variants = max(3, math.ceil(budget / model.rule_count))
    # For each column, the rows that have a value of their own, and those values.
    own: dict[str, dict[int, Any]] = {c.name: {} for c in (*model.inputs, *model.tested)}
    rows = 0
    for box in _reaching(model):
        if chance.random() > share:
            continue
        found, names = [*map(values_for, box.values())], list(box)
        starts = [0, *accumulate(len(edges) for _, edges in found)]
        changes = chance.sample(range(starts[-1]), min(variants, starts[-1]))
        its_rows = range(rows, rows + 1 + len(changes))
        for meeting, _ in found:
            for name, value in meeting.items():
                own[name].update(dict.fromkeys(its_rows, value))
        for row, change in zip(its_rows[1:], changes, strict=True):
            at = bisect_right(starts, change) - 1
            own[names[at]][row] = found[at][1][change - starts[at]]
        rows = its_rows.stop
    rows += min(budget, 100 + _FROM_OTHER_RULES * model.rule_count)
    cells, draw = {}, np.random.default_rng(0)
    for name, pool in _pools(model).items():
        values = draw.choice(np.array(pool, object), rows)
        values[list(own[name])] = list(own[name].values())
        cells[name] = as_cells(model.columns[name], [*values.tolist(), None])
    table = Table("boundary rows", rows + 1, cells)
    if not model.formulas:
        return table
    is_set = {name: np.isin(np.arange(table.rows), list(own[name])) for name in cells}
    return solved(model, table, is_set)


def _pools(model: RuleSet) -> dict[str, list[Any]]:
    """For each column, the values on the edges of all its conditions."""
    cuts: dict[str, set[float]] = defaultdict(set)
    tests = set[Condition]()
    for test in model.conditions():
        if isinstance(test, Ranges):
            cuts[test.column].update(test.cuts)
        else:
            tests.add(test)
    pools: dict[str, set[Any]] = {column.name: set() for column in model.tested}
    for test in [*tests, *(Ranges(name, tuple(own), True) for name, own in cuts.items())]:
        pools[test.column].update(telling(test, model.columns[test.column]))
    values = {name: sorted(pool, key=repr) for name, pool in pools.items()}
    for name in sources_of(model):
        values[name] = values.get(name, []) + plain_values(model.columns[name].special)
    return values


def as_cells(column: Column, values: list[Any]) -> Cells:
    if column.kind != "text":
        return Cells(column.kind, np.array(values, np.float64))
    levels = {level: code for code, level in enumerate(sorted(set(values) - {None}))}
    return Cells("text", np.array([levels.get(value, -1) for value in values]), tuple(levels))


def _reaching(model: RuleSet) -> Iterator[Box]:
    """Each rule's boxes, narrowed to get past the listed rules before it where that can be done."""
    earlier: list[Box] = []
    for rule, boxes in enumerate(model.alternatives()):
        if earlier:
            yield from (part_outside(box, earlier) or box for box in boxes)
        else:
            yield from boxes
        if rule < len(model.body.listed):
            earlier += boxes
