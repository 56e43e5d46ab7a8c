"""A SQL condition as boxes. SQL has three truth values, so NOT cannot be a plain complement:
each part is read either for the rows that make it true, or for those that make it false."""

import math
import operator
from contextlib import suppress
from itertools import product
from typing import Any

from sqlglot import exp

from treecompile.errors import TreecompileError
from treecompile.importers.sql.arithmetic import NUMBERS, exact
from treecompile.importers.sql.comparisons import COMPARED_BY, Comparisons
from treecompile.importers.sql.formulas import InexactFormula, ZeroDivisor
from treecompile.importers.sql.rewriting import has_unlike_rounding, rewritten
from treecompile.importers.sql.shapes import TESTS, arms_of, is_case
from treecompile.importers.sql.values import NotConstant, refusal
from treecompile.ir.boxes import Box, is_empty, narrowed
from treecompile.ir.conditions import Condition, union

MOST_BOXES = 2_000
_MOST_REWRITES = 5_000
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Predicates:
    def __init__(self, comparisons: Comparisons) -> None:
        self.comparisons, self.formulas = comparisons, comparisons.formulas
        self.dialect, self.columns = comparisons.dialect, comparisons.columns
        self._rewrites = 0

    def boxes(self, node: Any, truth: bool = True, holds: bool = True) -> list[Box]:
        """The rows for which the condition has this truth value or, without `holds`, the others."""
        while isinstance(node, exp.Paren | exp.Not):
            node, truth = node.this, truth != isinstance(node, exp.Not)
        if isinstance(node, exp.And | exp.Or):
            parts = [self.boxes(part, truth, holds) for part in node.flatten()]
            needs_all = (isinstance(node, exp.And) == truth) == holds
            return self._all_of(parts, node) if needs_all else any_of(parts)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low = exp.GTE(this=node.this.copy(), expression=node.args["low"].copy())
            high = exp.LTE(this=node.this.copy(), expression=node.args["high"].copy())
            return self.boxes(exp.And(this=low, expression=high), truth, holds)
        if is_case(node):
            return self._of_case(node, truth, holds)
        is_of_a_test = isinstance(node, exp.Is) and isinstance(node.this.unnest(), TESTS)
        if is_of_a_test and isinstance(node.expression, exp.Boolean):
            is_so = (truth != bool(node.args.get("negate"))) == holds
            return self.boxes(node.this, node.expression.this, is_so)
        with suppress(NotConstant):
            return [{}] if (self._settled(node) == truth) == holds else []
        return self._of_comparison(node, truth, holds)

    def _of_comparison(self, node: Any, truth: bool, holds: bool) -> list[Box]:
        try:
            condition = self.comparisons.condition(node, truth)
        except NotConstant:
            error = refusal(node, self._why_unreadable(node), self.dialect)
        except InexactFormula as inexact:
            error = inexact
        else:
            return any_of([[{condition.column: condition if holds else ~condition}]])
        self._rewrites += 1
        if self.formulas.purpose == "proof" or self._rewrites > _MOST_REWRITES:
            raise error
        if (simpler := rewritten(node, self.dialect, self.formulas.types)) is None:
            raise error
        try:
            return self.boxes(simpler, truth, holds)
        except TreecompileError as later:
            is_clearer = isinstance(error, ZeroDivisor) and not isinstance(later, InexactFormula)
            raise (error if is_clearer else later) from None

    def _why_unreadable(self, node: Any) -> str:
        if has_unlike_rounding(node, self.dialect, self.formulas.types):
            return (
                f"{self.dialect.name} may not round a half as the rules would. "
                "Compare the unrounded value with a threshold"
            )
        return "a condition must compare columns, or formulas of + - * /, or constants"

    def _of_case(self, case: Any, truth: bool, holds: bool) -> list[Box]:
        """A CASE whose results are conditions."""
        arms, default = arms_of(case)
        found, passed = [], list[Any]()
        left: list[Box] = [{}]
        for test, result in (*arms, (exp.true(), default)):
            wanted = self.boxes(result, truth, holds)
            if wanted:
                left = self._all_of([left, *(self.boxes(t, True, False) for t in passed)], case)
                found.append(self._all_of([self.boxes(test), wanted, left], case))
                passed = []
            if wanted != [{}]:  # otherwise all of its rows are in, whichever arm finds them
                passed.append(test)
        return any_of(found)

    def _settled(self, node: Any) -> bool | None:
        """The truth of a condition that is the same for every row."""
        if isinstance(node, exp.Is):
            value, wanted = exact(node.this, self.dialect), exact(node.expression, self.dialect)
            if value == "" and self.dialect.empty_is_null:
                value = None
            return bool(value == wanted) != bool(node.args.get("negate"))
        if isinstance(node, exp.In) and node.expressions:
            left = exact(node.this, self.dialect)
            rights = [exact(each, self.dialect) for each in node.expressions]
            truths = {self._compared(left, "=", right, node) for right in rights}
            if True in truths:
                return True
            return None if None in truths else False
        if (sign := COMPARED_BY.get(type(node))) is None:
            if (value := exact(node, self.dialect)) not in (None, 0, 1):
                raise NotConstant
            return None if value is None else bool(value)
        if (left := exact(node.this, self.dialect)) is None:
            return None
        return self._compared(left, sign, exact(node.expression, self.dialect), node)

    def _compared(self, left: Any, sign: str, right: Any, node: Any) -> bool | None:
        blanks = (None, "") if self.dialect.empty_is_null else (None,)
        if left in blanks or right in blanks:
            return None
        if isinstance(left, str) and isinstance(right, str) and sign not in _ORDERS:
            return self.comparisons.texts.are_equal(left, right, node) == (sign == "=")
        sides = [left, right]
        if all(type(side) in (*NUMBERS, bool) for side in sides):
            left, right = (self._ranked(side, float in map(type, sides)) for side in sides)
        elif type(left) is not type(right) or isinstance(left, str):
            raise NotConstant
        if sign in _ORDERS:
            return bool(_ORDERS[sign](left, right))
        return bool(left == right) == (sign == "=")

    def _ranked(self, number: Any, as_double: bool) -> Any:
        if not as_double:
            return number
        return math.inf if math.isnan(number) and self.dialect.nan == "greatest" else float(number)

    def _all_of(self, parts: list[list[Box]], node: exp.Expression) -> list[Box]:
        boxes: list[Box] = [{}]
        for part in parts:
            if len(boxes) * len(part) > MOST_BOXES:
                raise refusal(node, f"it has more than {MOST_BOXES:,} alternatives", self.dialect)
            boxes = any_of([[narrowed(a, b.values()) for a, b in product(boxes, part)]])
        return boxes


def any_of(parts: list[list[Box]]) -> list[Box]:
    """Alternatives that test the same single column become one."""
    alone: dict[str, list[Condition]] = {}
    boxes: list[Box] = []
    for box in (box for part in parts for box in part if not is_empty(box)):
        if len(box) == 1:
            alone.setdefault(next(iter(box)), []).extend(box.values())
        else:
            boxes.append(box)
    boxes = [{name: union(tests)} for name, tests in alone.items()] + boxes
    boxes = [{name: test for name, test in box.items() if ~test} for box in boxes]
    return boxes if all(boxes) else [{}]
