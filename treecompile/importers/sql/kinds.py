"""What kind each column is, as far as the SQL shows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql.arithmetic import exact
from treecompile.importers.sql.rewriting import COMPARISONS
from treecompile.importers.sql.shapes import TESTS, arms_of, is_case
from treecompile.importers.sql.values import NotConstant
from treecompile.ir.schema import Kind

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")

_KINDS: dict[type, Kind] = {str: "text", bool: "boolean", datetime: "date"}
_TAKES: dict[type, Kind] = {
    **dict.fromkeys((exp.Lower, exp.Upper, exp.Trim), "text"),
    **dict.fromkeys((exp.Year, exp.Extract, exp.Date, exp.TsOrDsToDate), "date"),
    **dict.fromkeys((exp.Sub, exp.Mul, exp.Div, exp.Abs, exp.Neg, exp.Round), "number"),
}


def kind_of(value: Any) -> Kind:
    return _KINDS.get(type(value), "number")


def kinds_in(tree: Any, dialect: Dialect) -> dict[str, Kind | None]:
    """By each name in lower case. A column that is only tested for NULL has None, for any kind."""
    kinds: dict[str, Kind | None] = {}
    compared = set()
    for node in tree.walk(bfs=False):
        for side, kind in _uses(node, dialect):
            for name, own in _carried(side, kind):
                kinds[name] = kinds.get(name) or own
                if not isinstance(node, exp.Is):
                    compared.add(name)
    return {name: kind for name, kind in kinds.items() if kind or name not in compared}


def _uses(node: Any, dialect: Dialect) -> Iterator[tuple[Any, Kind | None]]:
    """The node's operands, each with the kind that it must be."""
    if isinstance(node, exp.If):
        yield node.this, "boolean"
    elif isinstance(node, exp.Connector | exp.Not):
        yield from ((side, "boolean") for side in node.iter_expressions())
    elif isinstance(node, exp.Is):
        yield node.this, None if isinstance(node.expression, exp.Null) else "boolean"
    elif type(node) in (*COMPARISONS, exp.In, exp.Between) or (
        isinstance(node, exp.Nullif) and node.expression.name != "NaN"
    ):
        sides = list(node.iter_expressions())
        kind = _by_constants(node, sides, dialect)
        if kind == "text" and isinstance(node, exp.Nullif):  # any kind may come as blank text
            kind = kind if node.find_ancestor(exp.Is) else None
        yield from ((side, kind) for side in sides)
    elif isinstance(node, exp.Coalesce) and (
        kind := _by_constants(node, node.expressions, dialect)
    ):
        yield node, kind


def _by_constants(node: Any, sides: list[Any], dialect: Dialect) -> Kind | None:
    values = []
    for side in sides:
        with suppress(NotConstant):
            values.append(exact(side, dialect))
    if not (values := [value for value in values if value is not None]):
        return None
    if all(isinstance(value, str) and ISO_DATE.fullmatch(value) for value in values):
        is_ordered = not isinstance(node, exp.EQ | exp.NEQ | exp.In)
        if is_ordered or not node.find(exp.Collate, exp.Cast, exp.Anonymous):
            return "date"
    return kind_of(values[0])


def _carried(node: Any, kind: Kind | None) -> Iterator[tuple[str, Kind | None]]:
    """The columns whose values the node may pass on, as those that COALESCE chooses among."""
    pending = [(node, kind)]
    while pending:
        part, kind = pending.pop()
        if isinstance(part, exp.Column):
            yield part.name.lower(), kind
        elif is_case(part):
            arms, default = arms_of(part)
            pending += [(default, kind), *((then, kind) for _, then in arms)]
        elif not isinstance(part, TESTS):
            own = _taken_by(part, kind)
            pending += [(inner, own) for inner in part.iter_expressions()]


def _taken_by(node: Any, kind: Kind | None) -> Kind | None:
    if isinstance(node, exp.Cast) and node.to.is_type("date"):
        return "date"
    if isinstance(node, exp.Cast) and node.to.is_type("double", "float"):
        return "number"
    if isinstance(node, exp.Add | exp.Least | exp.Greatest) or (
        type(node) is exp.Nullif and node.expression.name == "NaN"
    ):
        return kind or "number"
    return _TAKES.get(type(node), kind)
