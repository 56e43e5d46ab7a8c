"""A derived column's formula in FEEL, where its 34-digit decimals can decide as doubles do.

Both hold a whole number below 10^15 exactly, and so its sums and products. One quotient of two such
is rounded otherwise, but never lies so near to halfway between two doubles that 34 digits mistake
its side. So its cuts are moved to those points. One operation on any numbers has the right sign.
"""

from collections.abc import Iterator, Mapping

from treecompile.emit.standards.feel import literal
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Ranges, spell_cut
from treecompile.ir.formulas import Arithmetic, Formula, Term, columns_in
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column


def is_quotient(formula: Formula | None) -> bool:
    return isinstance(formula, Arithmetic) and formula.sign == "/"


def needs_whole_numbers(model: RuleSet, name: str) -> bool:
    """Unless the formula is one operation, and the rules ask only for its sign."""
    tests = [test for test in model.conditions() if test.column == name]
    cuts = {cut for test in tests if isinstance(test, Ranges) for cut in test.cuts}
    operations = [part for part in _parts(model.formulas[name]) if isinstance(part, Arithmetic)]
    return len(operations) > 1 or any(spell_cut(cut)[0] for cut in cuts)


def check_formulas(model: RuleSet) -> None:
    for name, formula in model.formulas.items():
        if needs_whole_numbers(model, name) and (cause := _inexact(formula, model.columns)):
            raise TreecompileError(
                f"DMN cannot say the derived column {name!r} exactly, since it works in decimals "
                f"and not doubles, and {cause}. Export it as .pmml, or as code."
            )


def _inexact(formula: Formula, columns: Mapping[str, Column]) -> str:
    """Why it is not worked out on whole numbers, but for a last division."""
    for part in _parts(formula):
        if isinstance(part, Term) and not columns[part.column].is_whole:
            return f"{part.column!r} is not known to hold only whole numbers"
        if isinstance(part, float) and not part.is_integer():
            return f"{part} is not a whole number"
        if is_quotient(part) and part is not formula:
            return "it goes on after a division (a / b * 100 can be written 100 * a / b)"
    return ""


def expression(formula: Formula, names: Mapping[str, str]) -> str:
    """Engines differ on arithmetic with null, and on a zero divisor, so neither is let happen."""
    assert isinstance(formula, Arithmetic)
    blanks = [f"{names[column]} = null" for column in columns_in(formula)]
    for term in dict.fromkeys(part for part in _parts(formula) if isinstance(part, Term)):
        blanks += [f"{names[term.column]} = {literal(code)}" for code in term.special]
    guards = [" or ".join(blanks)]
    is_safe = isinstance(formula.right, float) and formula.right != 0
    if is_quotient(formula) and not is_safe:
        guards.append(f"{_text(formula.right, names)} = 0")
    return "".join(f"if {test} then null else " for test in guards) + _text(formula, names)


def _text(formula: Formula, names: Mapping[str, str]) -> str:
    if isinstance(formula, float):
        return literal(formula)
    if isinstance(formula, Term):
        return names[formula.column]
    sides = [
        f"({_text(side, names)})" if isinstance(side, Arithmetic) else _text(side, names)
        for side in (formula.left, formula.right)
    ]
    return f" {formula.sign} ".join(sides)


def _parts(formula: Formula) -> Iterator[Formula]:
    yield formula
    if isinstance(formula, Arithmetic):
        yield from (*_parts(formula.left), *_parts(formula.right))
