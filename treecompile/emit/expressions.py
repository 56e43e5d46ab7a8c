"""Printing an expression in any language. The language gives a form for each operator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treecompile.lower.program import Constant, Decision, Expression, Operation, Operator

# How tightly a piece of text holds together. One that is too loose for its place gets brackets.
LOOSE, OR, AND, CHAIN, NOT, COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(10)

Strengths = Mapping[str, tuple[int, int]]  # an operation's own, and the least for its operands

_CALL = (ATOM, LOOSE)
USUAL_STRENGTHS: Strengths = {
    "keep": (LOOSE, LOOSE),
    "or": (OR, OR),
    "and": (AND, AND),
    **dict.fromkeys(["< <", "< <=", "<= <", "<= <="], (CHAIN, SUM)),
    "not": (NOT, NOT),
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!=", "in", "not in"], (COMPARISON, SUM)),
    **dict.fromkeys(["is null", "is not null"], (COMPARISON, SUM)),
    **dict.fromkeys(["+", "-", "total"], (SUM, PRODUCT)),
    **dict.fromkeys(["*", "/"], (PRODUCT, SIGN)),
    "past odd cuts": (PRODUCT, LOOSE),
    "negate": (SIGN, ATOM),
    **dict.fromkeys(["item", "to float"], (ATOM, ATOM)),
}

# A form stands between the operands or, if it has braces, takes them as `{0}`, `{1}` or `{all}`.
# Their number is `{count}`.
Forms = Mapping[Operator, str]
USUAL_FORMS: Forms = {
    "+": " + ",
    "-": " - ",
    "*": " * ",
    "/": " / ",
    "<": " < ",
    "<=": " <= ",
    ">": " > ",
    ">=": " >= ",
    "negate": "-{0}",
    "item": "{0}[{1}]",
}


class StepLine(NamedTuple):
    """A step, as a template sees it."""

    depth: int
    test: str  # empty for the line that ends a block
    result: str | None  # None opens a block
    comment: str = ""


class Printer(ABC):
    forms: Forms
    strengths = USUAL_STRENGTHS

    @abstractmethod
    def operand(self, expression: Expression) -> tuple[str, int]:
        """The text and the strength of anything but an operation."""

    def form(self, operation: Operation) -> str:
        return self.forms[operation.operator]

    def text(self, expression: Expression, place: int = LOOSE) -> str:
        if isinstance(expression, Operation):
            strength, least = self.strengths.get(expression.operator, _CALL)
            form = self.form(expression)
            parts = [self.text(each, least) for each in expression.operands]
            if "{" in form:
                text = form.format(*parts, all=", ".join(parts), count=len(parts))
            else:
                text = form.join(parts)
        else:
            text, strength = self.operand(expression)
        return f"({text})" if strength < place else text

    def lines(self, decision: Decision, comments: Sequence[str] = ()) -> list[StepLine]:
        """`comments` go with the results, in their order."""
        lines = []
        for step in decision.steps:
            test, at = "" if step.when is None else self.text(step.when), step.result
            if at is None:
                lines.append(StepLine(step.depth, test, None))
                continue
            result = self.text(Constant(decision.results[at]))
            comment = comments[at] if at < len(comments) and not step.is_shared else ""
            lines.append(StepLine(step.depth, test, result, comment))
        return lines
