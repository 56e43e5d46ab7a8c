"""Comparing two policies that have derived columns, whose names say nothing of their values."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.table import Table
from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition
from treecompile.ir.examples import example_row, telling
from treecompile.ir.formulas import Arithmetic, Formula
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column
from treecompile.ir.tree import Tree
from treecompile.rules.renaming import with_names
from treecompile.score.derived_probes import plain_values, solved
from treecompile.score.probes import as_cells

_MOST_BOXES, _TRIES = 200, 100


def named_by_formula(old: RuleSet, new: RuleSet) -> tuple[RuleSet, RuleSet]:
    """Two derived columns then share a name if they have one formula, and else do not."""
    taken, names = {*old.columns, *new.columns}, dict[Formula, str]()

    def name_for(column: str, formula: Formula) -> str:
        if (key := _in_order(formula)) not in names:
            while column in taken:
                column += "_"
            taken.add(column)
            names[key] = column
        return names[key]

    def renamed(model: RuleSet) -> RuleSet:
        own = {column: name_for(column, formula) for column, formula in model.formulas.items()}
        return with_names(model, own) if own else model

    return renamed(old), renamed(new)


def _in_order(formula: Formula) -> Formula:
    """Even in doubles a + b is b + a, and a * b is b * a."""
    if not isinstance(formula, Arithmetic):
        return formula
    sides = [_in_order(formula.left), _in_order(formula.right)]
    return Arithmetic(formula.sign, *(sorted(sides, key=repr) if formula.sign in "+*" else sides))


def rows_aimed_at(
    boxes: Iterable[Box], old: RuleSet, new: RuleSet, columns: Mapping[str, Column]
) -> Table:
    """Rows of inputs, of which some may lie in each box. The plainest come first."""
    aims, draw = [*islice(boxes, _MOST_BOXES)], np.random.default_rng(0)
    policy = Policy(tuple((box,) for box in aims), Tree.single_leaf(), ())
    # What is a special code in one model may be a number in the other, so it is tried as a number.
    codes = {code for column in (*old.inputs, *new.inputs) for code in column.special}
    joint = RuleSet(old.target, {n: changed(c, special=()) for n, c in columns.items()}, policy)
    cells, is_set = {}, {}
    for name, column in columns.items():
        pools = [np.array(_values(box.get(name), column, codes), object) for box in aims]
        values = [value for pool in pools for value in draw.choice(pool, _TRIES)]
        cells[name] = as_cells(column, values)
        is_set[name] = np.repeat([name in box for box in aims], _TRIES)
    table = solved(joint, Table("an example", len(aims) * _TRIES, cells), is_set)
    oddness = np.zeros(table.rows)
    for own in table.cells.values():
        oddness += [*map(_oddness, own.objects())]
    order = oddness.argsort(kind="stable")
    return table.with_cells({name: own.take(order) for name, own in table.cells.items()})


def _values(test: Condition | None, column: Column, codes: set[float]) -> list[Any]:
    """Some that meet the test. An input that nothing tests may still be in a formula."""
    plain: list[Any] = plain_values(tuple(sorted(codes))) if column.kind == "number" else [None]
    if test is None:
        return plain
    example = example_row({column.name: test}, {column.name: column}) or {}
    values = [*plain, *telling(test, column), *example.values()]
    return [value for value in values if value in test] or [None]


def _oddness(value: object) -> int:
    """Few real values are negative, or have many digits."""
    return len(repr(value)) + (10 if isinstance(value, float) and value < 0 else 0)
