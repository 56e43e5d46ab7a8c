"""Derived columns in generated Python: for one row, and for arrays."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from treecompile.emit.code.python_readings import literal
from treecompile.emit.formulas import ArithmeticPrinter
from treecompile.ir.formulas import columns_in
from treecompile.ir.model import RuleSet
from treecompile.lower.formulas import lower_formula


class Derivation(NamedTuple):
    """A derived column, as a template sees it."""

    name: str  # a literal
    function: str
    sources: dict[str, str]  # the literal of each one's name, to its variable
    on_floats: str
    on_arrays: str


def function_for(variable: str) -> str:
    return f"_derive_{variable}"


def derivations(model: RuleSet, variables: Mapping[str, str]) -> list[Derivation]:
    def text(name: str, blank_at: Callable[[str, list[float]], str]) -> str:
        return ArithmeticPrinter(variables, repr, blank_at).text(
            lower_formula(model.formulas[name])
        )

    return [
        Derivation(
            literal(name),
            function_for(variables[name]),
            {literal(source): variables[source] for source in columns_in(formula)},
            text(name, _nan_at),
            text(name, lambda values, numbers: f"_nan_at({values}, {_listed(numbers)})"),
        )
        for name, formula in model.formulas.items()
    ]


def _nan_at(value: str, numbers: list[float]) -> str:
    """Only a variable has special codes, so nothing is worked out twice."""
    if numbers == [0]:
        return f"({value} or math.nan)"
    test = f"== {numbers[0]!r}" if len(numbers) == 1 else f"in ({_listed(numbers)})"
    return f"(math.nan if {value} {test} else {value})"


def _listed(numbers: list[float]) -> str:
    return ", ".join(map(repr, numbers))
