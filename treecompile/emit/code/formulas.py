"""A derived column's formula as the body of a function, in any language that has a `Syntax`.

Each operation is a statement of its own, so that no compiler fuses two and rounds only once.
"""

from collections.abc import Mapping

from treecompile.emit.code.syntax import Syntax
from treecompile.ir.formulas import Formula
from treecompile.lower.formulas import blanked, lower_formula
from treecompile.lower.program import Constant, Expression, Input, Operation


class FormulaPrinter:
    def __init__(self, syntax: Syntax, variables: Mapping[str, str]) -> None:
        """`variables` hold the columns that the formula uses."""
        self.syntax, self.variables = syntax, variables
        self._lines: list[str] = []
        self._tested: set[str] = set()
        self._parts = 0

    def statements(self, formula: Formula) -> list[str]:
        whole = lower_formula(formula)
        assert isinstance(whole, Operation)
        result = self._operation(whole)
        return [*self._lines, self.syntax.last_return.format(result)]

    def _operation(self, operation: Operation) -> str:
        is_sum = operation.operator in ("+", "-")
        left, right = (self._operand(each, is_sum) for each in operation.operands)
        if all(isinstance(each, Constant) for each in operation.operands):
            left = self._held(left)  # Go would work on two constants exactly, and not in doubles
        return self.syntax.forms[operation.operator].join([left, right])

    def _operand(self, value: Expression, is_added: bool) -> str:
        value, numbers = blanked(value)
        codes = [*map(self.syntax.number, numbers)]
        if isinstance(value, Input):
            text = self.variables[value.column]
        elif isinstance(value, Operation):
            text = self._held(self._operation(value), is_added)
        else:
            assert isinstance(value, Constant)
            text = self.syntax.number(value.value)
            text = self._held(text) if codes else text  # compilers refuse to divide by a plain 0
        self._give_up_if([self.syntax.forms["=="].join([text, code]) for code in codes])
        return text

    def _held(self, text: str, is_added: bool = False) -> str:
        self._parts += 1
        name = f"part{self._parts}"  # which `Syntax.names` gives to no column
        let = (is_added and self.syntax.let_rounded) or self.syntax.let_number
        self._lines.append(let.format(name, text))
        return name

    def _give_up_if(self, tests: list[str]) -> None:
        """A blank in any part makes the whole blank."""
        syntax = self.syntax
        if new := [test for test in dict.fromkeys(tests) if test not in self._tested]:
            self._tested.update(new)
            opening = syntax.opening.format(syntax.forms["or"].join(new))
            self._lines += [opening, f"{syntax.indent}return {syntax.nan}{syntax.end}", "}"]
