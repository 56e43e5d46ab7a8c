"""A program's expressions and statements as Python."""

import keyword
import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from treecompile.emit.code.python_formulas import function_for
from treecompile.emit.code.python_readings import checked_texts, literal
from treecompile.emit.expressions import ATOM, USUAL_FORMS, Forms, Printer
from treecompile.ir.schema import Column, iso_text
from treecompile.lower.names import plain_name
from treecompile.lower.program import (
    Addend,
    Choice,
    Constant,
    Expression,
    Input,
    Program,
    Steps,
    TreeSum,
    Variable,
)

_LONGEST_ELIF_CHAIN = 200  # Python's compiler recurses over one
_INDENT = "    "

FORMS: Forms = {
    **USUAL_FORMS,
    "abs": "abs({0})",
    "exp": "math.exp({0})",
    "log": "math.log({0})",
    "curve": "_on_curve({all})",
    "total": "sum([{all}])",  # its compiler would recurse over thousands of plus signs
    "max": "max({all})",
    "clamp": "max({1}, min({2}, {0}))",
    "==": " == ",
    "!=": " != ",
    "< <": "{0} < {1} < {2}",
    "< <=": "{0} < {1} <= {2}",
    "<= <": "{0} <= {1} < {2}",
    "<= <=": "{0} <= {1} <= {2}",
    "in": " in ",
    "not in": " not in ",
    "set": "{{{all}}}",
    "past odd cuts": "bisect_left({0}, {1}) % 2",
    "and": " and ",
    "or": " or ",
    "not": "not {0}",
    "is nan": "math.isnan({0})",
    "is null": "{0} is None",
    "is not null": "{0} is not None",
    "is blank": "_is_missing({0})",
    "to float": "float(+{0})",
    "keep": " := ",
}


class PythonPrinter(Printer):
    forms = FORMS

    def __init__(self, program: Program) -> None:
        self.program, self.columns = program, program.logic.columns
        derived = [self.columns[name] for name in program.logic.formulas]
        self.variables = _variable_names([*program.logic.inputs, *derived])
        self.checked = checked_texts(program.logic)

    def operand(self, expression: Expression) -> tuple[str, int]:
        match expression:
            case Input(column, is_held):
                return self.variables[column] if is_held else self.read(column), ATOM
            case Constant(value):
                return constant(value), ATOM
            case Variable(name):
                return name, ATOM
            case TreeSum(name):
                return f"_{name}(row)", ATOM
        raise TypeError(f"{type(expression).__name__} is a statement in Python")

    def read(self, name: str) -> str:
        if self.columns[name].formula:
            return f"{function_for(self.variables[name])}(row)"
        if name in self.checked:
            return f"_text(row[{literal(name)}], {literal(name)})"
        is_date = self.columns[name].kind == "date"
        return f"_moment(row, {literal(name)})" if is_date else f"row[{literal(name)}]"

    def assignments(self, program: Program) -> list[str]:
        return [f"{name} = {self.text(value)}" for name, value in program.values.items()]

    def returning(self, result: Expression) -> Iterator[str]:
        if isinstance(result, Choice):
            for test, value in result.tested_arms():
                yield f"if {self.text(test)}:"
                yield f"{_INDENT}return {self.text(value)}"
            result = result.otherwise
        yield f"return {self.text(result)}"

    def adding(self, whole: TreeSum) -> Iterator[str]:
        """The statements that add up the trees, and return the sum or a list of the sums."""
        assert isinstance(whole.start, Constant)
        suffixes = [f"_{at}" for at in range(whole.width)] if whole.width > 1 else [""]
        scores = [f"score{suffix}" for suffix in suffixes]
        totals = [f"total{suffix}" for suffix in suffixes] if len(whole.groups) > 1 else scores
        starts = whole.start.value
        for group in whole.groups:
            yield from (f"{name} = {start!r}" for name, start in zip(scores, starts, strict=True))
            for addend in group:
                yield from ("", f"# Tree {addend.number}", *self._tree(addend, scores))
            yield ""
            if totals is not scores:
                sign = "=" if group is whole.groups[0] else "+="
                yield from (f"{a} {sign} {b}" for a, b in zip(totals, scores, strict=True))
            starts = [0.0] * whole.width
        yield f"return {totals[0]}" if whole.width == 1 else f"return [{', '.join(totals)}]"

    def _tree(self, addend: Addend, scores: list[str]) -> Iterator[str]:
        def adds(result: int | None) -> list[str]:
            if result is None:
                return []
            values = addend.decision.results[result]
            pairs = zip(scores[addend.first :], values, strict=False)
            lines = [f"{name} += {add!r}" for name, add in pairs if add or len(values) == 1]
            return lines or ["pass"]

        steps = addend.decision.steps
        if len(steps) == 1:
            yield from adds(steps[0].result)
            return
        is_long, is_first = _longest_chain(steps) > _LONGEST_ELIF_CHAIN, True
        if is_long:
            yield "while True:"
        for step in steps:
            test = "" if step.when is None else self.text(step.when)
            indent, lines = _INDENT * step.depth, adds(step.result)
            if is_long:
                indent, lines = indent + _INDENT, [*lines, "break"] if lines else []
            if test:
                yield f"{indent}{'if' if is_first or is_long else 'elif'} {test}:"
            elif not is_long:
                yield f"{indent}else:"
            inner = indent + _INDENT if test or not is_long else indent
            yield from (inner + line for line in lines)
            is_first = step.result is None


def constant(value: Any) -> str:
    """Booleans get names, or linters would ask for the last test to be returned as it is."""
    if isinstance(value, bool):
        return "_YES" if value else "_NO"
    if isinstance(value, datetime):
        return "_AT_" + re.sub(r"\D", "_", iso_text(value))
    return "-math.inf" if value == -math.inf else literal(value)


def _longest_chain(steps: Steps) -> int:
    """The most tests that stand between the start and any one step."""
    before, longest = [0], 0  # by depth
    for step in steps:
        del before[step.depth + 1 :]
        before[-1] += 1
        longest = max(longest, before[-1])
        before.append(before[-1])
    return longest


def _variable_names(columns: Sequence[Column]) -> dict[str, str]:
    """A name for each column that is no keyword, and that generated code has no other use for."""
    taken = {"math", "row", "type", "float", "str", "l", "predict", "rule_id", *keyword.kwlist}
    taken.add("bisect_left")
    names: dict[str, str] = {}
    for column in columns:
        name = plain_name(column.name)
        if re.fullmatch(r"(score|total)(_\d+)?", name):
            name = f"x_{name}"
        if name in taken:
            name = f"{name}__{len(names)}"
        names[column.name] = name
        taken.add(name)
    return names
