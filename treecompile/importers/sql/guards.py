"""Knowing the wrappings of a column that change no value: casts, and those that we write."""

from functools import cache, reduce
from itertools import product
from typing import Any

import sqlglot
from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect, applied
from treecompile.ir.schema import Kind


@cache
def shape_of(pattern: str, dialect: Dialect) -> Any:
    return sqlglot.parse_one(applied(pattern, "x"), read=dialect.name)


def filling(pattern: str, node: Any, dialect: Dialect) -> Any:
    """What stands for `{}`, if the node is the pattern. Otherwise None."""
    shape = shape_of(pattern, dialect)
    if type(node) is not type(shape):
        return None
    # Depth first, the two trees are alike as far as the first place that is filled.
    pairs = zip(shape.dfs(), node.dfs(), strict=False)
    inner = next((own for part, own in pairs if isinstance(part, exp.Column)), None)
    if inner is None:
        return None
    filled = shape.transform(lambda part: inner.copy() if isinstance(part, exp.Column) else part)
    return inner if filled == node else None


def nan_guards(dialect: Dialect) -> tuple[str, ...]:
    nan_as_null = "NULLIF({}, " + dialect.as_double.format("'NaN'") + ")"
    return "NULLIF({}, 'NaN')", nan_as_null, dialect.without_nan


@cache
def guards(dialect: Dialect) -> dict[Any, Kind]:
    """Each shape, with the kind of column that it leaves as it is."""
    numbers = product(
        (*nan_guards(dialect), "{}"),
        (dialect.as_double, dialect.from_decimal, "{}"),
        {dialect.opaque, "{}"},
        {dialect.as_double, dialect.without_nan, "{}"},
    )
    patterns: dict[str, Kind] = {reduce(applied, layers): "number" for layers in numbers}
    patterns |= {dialect.exact_text: "text", dialect.as_text: "text", dialect.as_timestamp: "date"}
    return {shape_of(pattern, dialect): kind for pattern, kind in patterns.items()}
