"""What can be told of an expression from its form alone."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlglot import exp

from treecompile.importers.sql.arithmetic import ARITHMETIC, operands_of

OF_MANY_ROWS = (exp.AggFunc, exp.Window, exp.Filter, exp.WithinGroup, exp.Subquery, exp.Exists)
TESTS = (exp.Predicate, exp.Connector, exp.Not)

_CHOICES = ("CASE", "IF", "IFF", "IIF", "MULTIIF", "DECODE_CASE", "NVL2")
_KEEP_NULL = (*ARITHMETIC, exp.Paren, exp.Neg, exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Abs)


def function_name(node: Any) -> str:
    if not isinstance(node, exp.Func):
        return ""
    return str(node.name if isinstance(node, exp.Anonymous) else node.sql_name()).upper()


def is_case(node: Any) -> bool:
    return isinstance(node, exp.Case | exp.If)


def arms_of(case: Any) -> tuple[list[tuple[Any, Any]], Any]:
    """The tests and results of a CASE or an IF, and what it gives otherwise."""
    arms = [case] if isinstance(case, exp.If) else case.args["ifs"]
    default = case.args.get("false" if isinstance(case, exp.If) else "default")
    return [(arm.this, arm.args["true"]) for arm in arms], default or exp.Null()


def case_of(arms: list[tuple[Any, Any]], default: Any) -> exp.Case:
    return exp.Case(ifs=[exp.If(this=test, true=then) for test, then in arms], default=default)


def names_in(node: Any) -> set[str]:
    return {column.name.lower() for column in node.find_all(exp.Column)}


def _within_a_row(node: Any) -> Iterator[Any]:
    parts = node.walk(prune=lambda part: isinstance(part, OF_MANY_ROWS))
    return (part for part in parts if not isinstance(part, OF_MANY_ROWS))


def has_choice(node: Any, chosen: Collection[str] = ()) -> bool:
    """Whether it holds a CASE or the like, or one of the columns that are known to."""
    return any(
        function_name(part) in _CHOICES
        or (isinstance(part, exp.Column) and part.name.lower() in chosen)
        for part in _within_a_row(node)
    )


def gives_constants(node: Any, chosen: Collection[str] = ()) -> bool:
    """Whether columns only choose among its values, and never make one."""
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, (exp.Column, exp.Star, *OF_MANY_ROWS)):
            if part.name.lower() not in chosen:
                return False
        elif is_case(part):
            arms, default = arms_of(part)
            pending += [default, *(then for _, then in arms)]
        elif not isinstance(part, TESTS):
            pending += part.iter_expressions()
    return True


def is_sum(node: Any) -> bool:
    """Whether it is arithmetic on CASEs of constants, as a points score is."""
    return _has_arithmetic(node) and node.find(exp.Column) is not None and gives_constants(node)


def _has_arithmetic(node: Any) -> bool:
    node = node.unnest()
    return isinstance(node, ARITHMETIC) or any(map(_has_arithmetic, operands_of(node)))


def keeps_null(node: Any) -> bool:
    """Whether it is NULL where all its columns are."""
    if isinstance(node, _KEEP_NULL):
        return any(map(keeps_null, node.iter_expressions()))
    return isinstance(node, exp.Column)
