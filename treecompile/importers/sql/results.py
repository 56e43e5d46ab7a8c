"""Reading the results of a CASE, and whatever is done with them, as choices and operations."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from sqlglot import exp

from treecompile.errors import TreecompileError
from treecompile.importers.sql import engines
from treecompile.importers.sql.arithmetic import (
    DIVISIONS,
    NUMBERS,
    exact,
    is_double_type,
    operands_of,
    operate,
)
from treecompile.importers.sql.choices import (
    SUM_MARK,
    CaseTest,
    CaseValue,
    Computed,
    Value,
    When,
    spread_of,
    types_of,
    varies,
)
from treecompile.importers.sql.formulas import SIGNS
from treecompile.importers.sql.predicates import Predicates
from treecompile.importers.sql.shapes import TESTS, arms_of, is_case
from treecompile.importers.sql.values import NotConstant, refusal

_Function = Callable[[Sequence[Any]], Any]


class ResultReader:
    def __init__(self, predicates: Predicates) -> None:
        self.predicates, self.dialect = predicates, predicates.dialect
        self._sums: dict[str, Value] = {}

    def value(self, node: Any) -> Value:
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if is_case(node):
            arms, default = arms_of(node)
            chosen = tuple((self._when(test), self.value(then)) for test, then in arms)
            return self._of_one_type(CaseValue(chosen, self.value(default)))
        if isinstance(node, TESTS):
            return CaseValue(((self._when(node), True), (self._when(node, False), False)), None)
        if operands_of(node) and node.find(exp.Case, exp.If, *TESTS):
            return self._operation(node, [*map(self.value, operands_of(node))])
        with suppress(NotConstant):
            if _is_a_result(value := exact(node, self.dialect)):
                return value
        raise refusal(node, "a result must be text, a number, a boolean or NULL", self.dialect)

    def _when(self, test: Any, truth: bool = True) -> When:
        boxes = self.predicates.boxes(test, truth)
        return tuple(
            tuple(CaseTest(c, self._sum(name)) for name, c in box.items()) for box in boxes
        )

    def _sum(self, name: str) -> Value:
        if name.startswith(SUM_MARK) and name not in self._sums:
            node = next(
                node for node, own in self.predicates.comparisons.sums.items() if own == name
            )
            self._sums[name] = self.value(node)
            if not types_of(self._sums[name]) <= {*NUMBERS}:
                raise refusal(node, "it is compared as a number, and is none", self.dialect)
        return self._sums.get(name)

    def _of_one_type(self, choice: CaseValue) -> Value:
        """A CASE has the widest type of its results, which decides how it is divided."""
        if len(choice.types) < 2:
            return choice
        if not choice.types <= {*NUMBERS}:
            raise TreecompileError("The CASE mixes text, numbers or booleans in its results.")
        if self.dialect.name == "sqlite":
            return choice
        widest = max(choice.types, key=NUMBERS.index)
        return _applied("=", lambda own: None if own[0] is None else widest(own[0]), [choice], True)

    def _operation(self, node: Any, operands: list[Value]) -> Value:
        def function(values: Sequence[Any]) -> Any:
            with suppress(NotConstant):
                if _is_a_result(value := operate(node, values, self.dialect)):
                    return value
            shown = " and ".join(str(float(v) if type(v) is Fraction else v) for v in values)
            why = f"how {self.dialect.name} works that out for {shown[:60]} is not known"
            raise refusal(node, why, self.dialect)

        try:
            return _applied(
                self._sign(node, operands), function, operands, self._is_steady(node, operands)
            )
        except NotConstant:
            raise refusal(node, "it cannot be done to a sum of CASEs", self.dialect) from None

    def _sign(self, node: Any, operands: list[Value]) -> str:
        """Empty, unless the operation can be made on each term of a sum."""
        types, name = set[type]().union(*map(types_of, operands)), self.dialect.name
        if isinstance(node, exp.Cast):
            is_whole = types == {int} and node.to.is_type(
                *exp.DataType.INTEGER_TYPES, "decimal", "float"
            )
            return "=" if is_whole or is_double_type(node.to, self.dialect) else ""
        if isinstance(node, exp.Coalesce):
            return "" if None in spread_of(operands[0]) else "="
        if isinstance(node, DIVISIONS):
            may_truncate = all(int in types_of(each) for each in operands)
            if may_truncate and name in engines.QUOTIENT_IS_WHOLE:
                return ""
            if (
                float not in types
                and name not in engines.QUOTIENT_IS_DOUBLE + engines.KEEPS_MANY_PLACES
            ):
                return ""
        return "-" if isinstance(node, exp.Neg) else SIGNS.get(type(node), "")

    def _is_steady(self, node: Any, operands: list[Value]) -> bool:
        """Whether it only rises or only falls with each operand."""
        if isinstance(node, DIVISIONS):
            divisors = [value for value in spread_of(operands[1]) if value is not None]
            is_mixed = any(len(types_of(each)) > 1 for each in operands)  # as only SQLite's can be
            return not is_mixed and not (divisors and divisors[0] <= 0 <= divisors[-1])
        if isinstance(node, exp.Cast):
            return bool(node.to.is_type(*exp.DataType.NUMERIC_TYPES)) and not node.to.is_type("bit")
        return not isinstance(node, exp.Nullif)


def _applied(sign: str, function: _Function, operands: list[Value], is_steady: bool) -> Value:
    """An operation on one CASE is made on each of its results, which keeps its rules."""
    varying = [each for each in operands if varies(each)]
    if not varying:
        return function(operands)
    if len(varying) == 1 and isinstance(choice := varying[0], CaseValue):

        def on(result: Value) -> Value:
            return _applied(
                sign, function, [result if varies(o) else o for o in operands], is_steady
            )

        return CaseValue(tuple((when, on(then)) for when, then in choice.arms), on(choice.default))
    if not is_steady:
        raise NotConstant
    return Computed(sign, function, tuple(operands))


def _is_a_result(value: Any) -> bool:
    return math.isfinite(value) if type(value) in NUMBERS else isinstance(value, str | bool | None)
