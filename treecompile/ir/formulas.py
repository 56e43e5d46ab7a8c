"""The formulas of derived columns: + - * / on other columns and on numbers, in doubles."""

import ast
import math
import re
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from treecompile.errors import TreecompileError
from treecompile.ir.schema import Column, find_column, natural

Sign = Literal["+", "-", "*", "/"]

MOST_TERMS = 40  # columns and numbers in one formula
_MOST_CHARACTERS = 2_000
_SIGNS: dict[type, Sign] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2}
_QUOTED = r'"(?:[^"]|"")*"'
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])"
_WORD = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|(?P<name>{_QUOTED}|{_WORD})|(?P<sign>[-+*/()])|\S")


class Term(Struct, frozen=True):
    """A column's value. A special code is no quantity, so here it counts as a blank."""

    column: str
    special: tuple[float, ...] = ()


class Arithmetic(Struct, frozen=True):
    """It is blank if either side is, or if it divides by zero."""

    sign: Sign
    left: "Formula"
    right: "Formula"


Formula = Term | float | Arithmetic


def terms_of(columns: Mapping[str, Column]) -> dict[str, Formula | None]:
    """What each name stands for in a formula, or None if it cannot be in one."""
    return {
        name: Term(name, column.special) if column.kind == "number" and not column.formula else None
        for name, column in columns.items()
    }


def parse(text: str, terms: Mapping[str, Formula | None]) -> Formula:
    """A name that is not one plain word stands in double quotes."""
    unreadable = TreecompileError(
        f"The formula {text[:80]!r} cannot be read. It may hold columns, numbers, + - * / and "
        "brackets, with double quotes round a name that is not one word."
    )
    if len(text) > _MOST_CHARACTERS:
        raise TreecompileError(f"A formula may have {_MOST_CHARACTERS:,} characters at most.")
    values: dict[str, Formula] = {}

    def as_python(token: re.Match[str]) -> str:
        if token["sign"]:
            return token["sign"]
        if token["name"]:
            value = _named(token["name"], terms)
        elif token["number"] and math.isfinite(float(token["number"])):
            value = float(token["number"])
        else:
            raise unreadable
        values[f"v{token.start()}"] = value
        return f"v{token.start()}"

    def formula_of(node: ast.expr) -> Formula:
        if isinstance(node, ast.Name):
            return values[node.id]
        if isinstance(node, ast.BinOp) and type(node.op) in _SIGNS:
            return Arithmetic(_SIGNS[type(node.op)], formula_of(node.left), formula_of(node.right))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            inner = formula_of(node.operand)
            return 0.0 - inner if isinstance(inner, float) else Arithmetic("-", 0.0, inner)
        raise unreadable

    try:
        source = " ".join(map(as_python, _TOKEN.finditer(text)))
        formula = formula_of(ast.parse(source, mode="eval").body)
    except (SyntaxError, RecursionError):
        raise unreadable from None
    if len([*_leaves(formula)]) > MOST_TERMS:
        raise TreecompileError(f"A formula may hold {MOST_TERMS} columns and numbers at most.")
    if not isinstance(formula, Arithmetic) or not columns_in(formula):
        raise TreecompileError(f"The formula {text!r} needs a column, and one of + - * /.")
    return formula


def refuse_twins(formulas: Mapping[str, Formula]) -> None:
    """SQL that is read back could not tell them apart."""
    names: dict[Formula, str] = {}
    for name, formula in formulas.items():
        if (first := names.setdefault(formula, name)) != name:
            raise TreecompileError(f"{first!r} and {name!r} have the same formula. Keep one.")


def with_quotes(text: str, names: list[str]) -> str:
    """People type `Loan amount / Income`. The longest name that fits is taken."""
    bare = [name for name in names if name.strip() and not re.fullmatch(_NUMBER, name)]
    longest_first = "|".join(map(re.escape, sorted(bare, key=len, reverse=True)))
    pattern = rf"{_QUOTED}|(?<![\w.])({longest_first})(?!\w)"
    return re.sub(pattern, lambda m: _quoted(m[1]) if m[1] else m[0], text, flags=re.IGNORECASE)


def spelled(formula: Formula, names: Mapping[str, str] | None = None) -> str:
    """The text that `parse` reads back or, given what readers call the columns, one for them."""
    if isinstance(formula, float):
        return str(natural("number", formula))
    if isinstance(formula, Term):
        name = formula.column
        if names:
            return names[name]
        return name if re.fullmatch(_WORD, name) else _quoted(name)
    left, right = spelled(formula.left, names), spelled(formula.right, names)
    if _binding(formula.left) < _binding(formula):
        left = f"({left})"
    if _binding(formula.right) <= _binding(formula):  # doubles round a + (b + c) otherwise
        right = f"({right})"
    return f"{left} {formula.sign} {right}"


def columns_in(formula: Formula) -> list[str]:
    return list(dict.fromkeys(leaf.column for leaf in _leaves(formula) if isinstance(leaf, Term)))


def _leaves(formula: Formula) -> Iterator[Term | float]:
    pending = [formula]
    while pending:
        part = pending.pop()
        if isinstance(part, Arithmetic):
            pending += [part.right, part.left]
        else:
            yield part


def _named(token: str, terms: Mapping[str, Formula | None]) -> Formula:
    name = find_column(token[1:-1].replace('""', '"') if token[0] == '"' else token, terms)
    if (term := terms[name]) is None:
        raise TreecompileError(f"{name!r} is not a column of numbers, so no formula can use it.")
    return term


def _binding(formula: Formula) -> int:
    return _BINDING[formula.sign] if isinstance(formula, Arithmetic) else 3


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
