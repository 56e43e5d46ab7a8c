"""The many ways to write a choice or a comparison, brought down to a few."""

from typing import Any

from sqlglot import exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.importers.sql.guards import filling
from treecompile.importers.sql.shapes import arms_of, case_of, function_name

_WILDCARDS = set("%_\\[")


def in_plain_terms(root: Any, dialect: Dialect) -> Any:
    """With no simple CASE, DECODE, NVL2, CONVERT, ANY, IS DISTINCT FROM or needless LIKE."""
    holder = exp.Paren(this=root)
    for node in reversed(list(root.walk())):  # each after all that is inside it
        if (plain := _plain(node, dialect)) is not None:
            node.replace(plain)
    return holder.this.pop()


def _plain(node: Any, dialect: Dialect) -> Any:
    if isinstance(node, exp.Case) and node.this:
        arms, default = arms_of(node)
        return case_of([(_equal(node.this, value), then) for value, then in arms], default)
    if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
        same = _same(node.this, node.expression)
        return same if isinstance(node, exp.NullSafeEQ) else exp.Not(this=same)
    if isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any):  # as PostgreSQL dumps IN
        items = node.expression.this.unnest()
        return (
            exp.In(this=node.this, expressions=items.expressions)
            if isinstance(items, exp.Array)
            else None
        )
    if isinstance(node, exp.Like | exp.ILike):
        return _like(node, dialect)
    if isinstance(node, exp.Convert) and dialect.name == "tsql" and not node.args.get("style"):
        return exp.Cast(this=node.expression, to=node.this)
    if isinstance(node, exp.Coalesce) and (total := filling(dialect.long_sum, node, dialect)):
        return exp.Paren(this=total)
    if dialect.own_method and (part := _set_apart(node, dialect)):
        return part
    if isinstance(node, exp.Dot) and node.sql().upper().startswith("UTL_RAW.CAST_TO_RAW("):
        return node.expression.expressions[0]  # as our function for Oracle compares text
    name = function_name(node)
    if name == "NVL2":
        return case_of(
            [(exp.Not(this=is_null(node.this)), node.args["true"])], node.args.get("false")
        )
    if name not in ("DECODE_CASE", "IFF", "MULTIIF", "ISNULL") or len(node.expressions) < 2:
        return None
    first, *rest = node.expressions
    if name == "ISNULL":
        return exp.Coalesce(this=first, expressions=rest)
    parts = rest if name == "DECODE_CASE" else node.expressions
    arms = list(zip(parts[::2], parts[1::2], strict=False))
    if name == "DECODE_CASE":
        arms = [(_same(first, value), then) for value, then in arms]
    return case_of(arms, parts[-1] if len(parts) % 2 else None)


def _set_apart(node: Any, dialect: Dialect) -> Any:
    """A large CASE for Trino has parts. If it may be NULL, each result is in an array."""
    if isinstance(node, exp.Coalesce):
        return filling(dialect.own_method, node, dialect)
    if not isinstance(node, exp.Bracket) or not node.sql(dialect.name).endswith("END)[1]"):
        return None
    case = node.this.copy()
    for array in list(case.find_all(exp.Array)):
        if not isinstance(array.parent, exp.If | exp.Case) or len(array.expressions) != 1:
            return None
        array.replace(array.expressions[0])
    return case


def is_null(node: Any) -> Any:
    return exp.Is(this=node.copy(), expression=exp.Null())


def _equal(left: Any, right: Any) -> Any:
    return exp.EQ(this=left.copy(), expression=right.copy())


def _same(left: Any, right: Any) -> Any:
    """Equal, or both NULL. It is never NULL itself."""
    if isinstance(right, exp.Null):
        return exp.Paren(this=is_null(left))
    equal = exp.Paren(this=exp.Is(this=exp.Paren(this=_equal(left, right)), expression=exp.true()))
    if isinstance(right, exp.Literal | exp.Boolean):
        return equal
    neither = exp.And(this=is_null(left), expression=is_null(right))
    return exp.Paren(this=exp.Or(this=equal, expression=neither))


def _like(node: Any, dialect: Dialect) -> Any:
    """LIKE minds trailing spaces where `=` may not, so it is taken only where neither is lax."""
    pattern, subject = node.expression, node.this.copy()
    if not pattern.is_string or _WILDCARDS & set(pattern.name) or dialect.own_reading.tidies:
        return None
    if isinstance(node.parent, exp.Escape):
        return None
    if isinstance(node, exp.ILike) or dialect.name == "sqlite":  # whose LIKE ignores case
        subject, pattern = exp.Lower(this=subject), exp.Lower(this=pattern.copy())
    return (exp.NEQ if node.args.get("negate") else exp.EQ)(this=subject, expression=pattern.copy())
