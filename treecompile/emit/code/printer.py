"""A program's functions as statements, in any language that has a `Syntax`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from treecompile.emit.code.formulas import FormulaPrinter
from treecompile.emit.code.readings import tidying_name
from treecompile.emit.code.syntax import Read, ResultType, Syntax
from treecompile.emit.expressions import (
    ATOM,
    LOOSE,
    NOT,
    OR,
    SIGN,
    USUAL_STRENGTHS,
    Printer,
    Strengths,
)
from treecompile.ir.formulas import columns_in
from treecompile.ir.schema import from_moment, iso_text
from treecompile.lower.head import SUMS
from treecompile.lower.parts import in_parts
from treecompile.lower.program import (
    Choice,
    Constant,
    Decision,
    Expression,
    Input,
    Operation,
    Program,
    Steps,
    Variable,
    parts,
)

_STRENGTHS: Strengths = {
    **USUAL_STRENGTHS,
    "or": (OR, NOT),  # compilers ask for brackets round an "and" inside it
    "not": (SIGN, ATOM),
    "in": (ATOM, LOOSE),
}


class Function(NamedTuple):
    name: str
    body: str


class BracePrinter(Printer):
    strengths = _STRENGTHS

    def __init__(self, program: Program, syntax: Syntax) -> None:
        self.program, self.syntax, self.forms = program, syntax, syntax.forms
        self.columns = program.logic.columns
        self.fields = syntax.names(self.columns, syntax.field_case)
        self.names = names = syntax.names(self.columns, syntax.variable_case)
        self.variables = {c: names[c] for c in names if self.way_to_read(c) not in syntax.in_place}
        self.derivers = self._deriver_names()
        self.read = cache(self._read)
        self.sets = {name: syntax.set_name(name, n) for n, name in enumerate(program.constants)}

    def _deriver_names(self) -> dict[str, str]:
        """For each derived column, its function. No variable may hide one."""
        syntax, taken = self.syntax, {*self.names.values(), self.syntax.name}
        formulas = self.program.logic.formulas
        names = syntax.names(formulas, lambda words: syntax.function_case(f"derive {words}"))
        for column in names:
            while names[column] in taken:
                names[column] += "_"
        return names

    def is_on_text(self, operation: Operation) -> bool:
        first = operation.operands[0]
        return isinstance(first, Input) and self.columns[first.column].kind == "text"

    def form(self, operation: Operation) -> str:
        if self.is_on_text(operation) and operation.operator in self.syntax.text_forms:
            return self.syntax.text_forms[operation.operator]
        return super().form(operation)

    def text(self, expression: Expression, place: int = LOOSE) -> str:
        match expression:
            case Operation("item", (Variable(name), Constant(index))):
                return f"{name}[{index}]"
            case Operation("curve", (value, Constant(first), Constant(stop))):
                function = self.syntax.function_case("on curve")
                return f"{function}({self.text(value)}, {first}, {stop})"
            case Variable(SUMS.name):  # the sums are a list, even if there is one
                return f"{SUMS.name}[0]"
        return super().text(expression, place)

    def operand(self, expression: Expression) -> tuple[str, int]:
        match expression:
            case Input(column):
                return self.variables.get(column) or self.read(column), ATOM
            case Variable(name):
                return self.sets.get(name) or self.syntax.variable_case(name), ATOM
            case Constant(str(text)):
                return self.syntax.quote(text), ATOM
            case Constant(datetime() as moment):
                return f"{self.syntax.number(from_moment(moment))} /* {iso_text(moment)} */", ATOM
            case Constant(value):
                return self.syntax.number(value), ATOM
        raise TypeError(f"{type(expression).__name__} is a statement in {self.syntax.language}")

    def way_to_read(self, name: str) -> Read:
        column = self.columns[name]
        if column.formula:
            return "derived"
        return "key" if column.kind == "text" and column.reading.tidies else column.kind

    def _read(self, name: str) -> str:
        syntax = self.syntax
        if name in self.derivers:
            return f"{self.derivers[name]}(row)"
        return syntax.reads[self.way_to_read(name)].format(
            field=self.fields[name],
            column=syntax.quote(name),
            tidying=syntax.constant_case(tidying_name(self.columns[name].reading)),
        )

    def deriver(self, name: str) -> Function:
        syntax, formula = self.syntax, self.program.logic.formulas[name]
        reads = [syntax.let_number.format(self.names[c], self.read(c)) for c in columns_in(formula)]
        statements = FormulaPrinter(syntax, self.names).statements(formula)
        return Function(self.derivers[name], "\n".join(reads + statements))

    def functions(
        self, name: str, decision: Decision, results: Sequence[str], comments: Sequence[str]
    ) -> list[Function]:
        """The function of this name, and then those that a long one goes on in."""
        syntax, pieces = self.syntax, in_parts(decision)
        names = [syntax.function_case(f"{name} part {n}") for n in range(len(pieces), 1, -1)]
        results = [*results, *map(syntax.call, names)]
        bodies = [[*self._deciding(steps, results, comments)] for steps in pieces]
        names.append(syntax.function_case(name))
        return [*map(Function, names, map("\n".join, bodies))][::-1]

    def _deciding(
        self, steps: Steps, results: Sequence[str], comments: Sequence[str]
    ) -> Iterator[str]:
        syntax = self.syntax
        for name in tested_columns(steps):
            if name in self.variables:
                let = syntax.let_text if self.columns[name].kind == "text" else syntax.let_number
                yield let.format(self.variables[name], self.read(name))
        if len(steps) == 1 and syntax.ignore_row:
            yield syntax.ignore_row
        for step in steps:
            depth, at = step.depth, step.result
            if step.when is not None:
                yield from self._opening(step.when, depth)
                depth += 1
            if at is not None:
                line = self._return(results[at], depth)
                has_comment = at < len(comments) and not step.is_shared
                yield f"{line} // {comments[at]}" if has_comment else line
                if depth:
                    yield syntax.indent * (depth - 1) + "}"

    def _opening(self, test: Expression, depth: int) -> list[str]:
        lines = self.syntax.opening.format(self.text(test)).split("\n")
        return [self.syntax.indent * depth + line for line in lines]

    def _return(self, result: str, depth: int) -> str:
        if not depth:
            return self.syntax.last_return.format(result)
        return f"{self.syntax.indent * depth}return {result}{self.syntax.end}"

    def assignments(self, program: Program) -> list[str]:
        """The template gives the sums."""
        return [
            self.syntax.let_number.format(self.text(Variable(name)), self.text(value))
            for name, value in program.values.items()
            if name != SUMS.name
        ]

    def returning(self, result: Expression, of_type: ResultType) -> Iterator[str]:
        if not isinstance(result, Choice):
            yield self._return(self.text(result), 0)
            return
        for test, label in [*result.tested_arms(), (None, result.otherwise)]:
            assert isinstance(label, Constant)
            text = self.syntax.result(label.value, of_type)
            if test is None:
                yield self._return(text, 0)
            else:
                yield from (*self._opening(test, 0), self._return(text, 1), "}")


def tested_columns(steps: Steps) -> list[str]:
    found = (part for step in steps if step.when is not None for part in parts(step.when))
    return list(dict.fromkeys(part.column for part in found if isinstance(part, Input)))
