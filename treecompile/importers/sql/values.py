"""The constants in a SQL expression."""

from datetime import datetime
from typing import Any

from sqlglot import ErrorLevel, exp

from treecompile.emit.sql.dialect import Dialect
from treecompile.errors import TreecompileError

_DATE_FUNCTIONS = ("todate", "todate32", "todatetime", "todatetime64")
_TYPES = exp.DataType.Type
BINARY_TYPES = (_TYPES.BINARY, _TYPES.VARBINARY)


class NotConstant(Exception):
    pass


def quoted(node: exp.Expression, dialect: Dialect) -> str:
    """For a message."""
    sql = node.sql(dialect=dialect.name, comments=False, unsupported_level=ErrorLevel.IGNORE)
    return f"`{' '.join(sql.split())[:120]}`"


def refusal(node: exp.Expression, why: str, dialect: Dialect) -> TreecompileError:
    return TreecompileError(f"Cannot express {quoted(node, dialect)} as rules: {why}.")


def constant(node: exp.Expression) -> Any:
    """Text, a number, a boolean, a datetime or None."""
    if isinstance(node, exp.Paren | exp.Collate):
        return constant(node.this)
    if isinstance(node, exp.Null):
        return None
    if isinstance(node, exp.Boolean):
        return bool(node.this)
    if isinstance(node, exp.Literal):
        return node.this if node.is_string else _number(node.this)
    if isinstance(node, exp.National):
        return node.name
    if isinstance(node, exp.Introducer):
        return constant(node.expression)
    if isinstance(node, exp.Neg) and type(value := constant(node.this)) in (int, float):
        return -value
    if isinstance(node, exp.Cast) and (value := constant(node.this)) is not None:
        return _cast(value, node.to)
    if isinstance(node, exp.Func):
        return _function(node)
    if isinstance(node, exp.DPipe | exp.Add):
        return _joined([node.this, node.expression])
    raise NotConstant


def _number(text: str) -> int | float:
    return int(text) if text.isdigit() and len(text) < 19 else float(text)


def _cast(value: Any, to: exp.DataType) -> Any:
    try:
        if to.is_type(*exp.DataType.TEMPORAL_TYPES) and isinstance(value, str):
            moment = datetime.fromisoformat(value)
            midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
            return midnight if to.is_type(_TYPES.DATE) else moment
        if to.is_type(_TYPES.DOUBLE):
            return float(value)
    except ValueError:
        raise NotConstant from None
    is_text = to.is_type(*exp.DataType.TEXT_TYPES, *BINARY_TYPES)
    if is_text and isinstance(value, str) and not to.expressions:
        return value
    raise NotConstant


def _function(node: Any) -> Any:
    name = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
    if isinstance(node, exp.Concat) or (name == "binary" and len(node.expressions) == 1):
        return _joined(node.expressions)
    if (isinstance(node, exp.Chr) or name == "nchar") and len(node.expressions) == 1:
        code = constant(node.expressions[0])
        if type(code) is int and 0 < code < 128:
            return chr(code)
    is_iso = str(node.args.get("format") or "'%Y-%m-%d").startswith("'%Y-%m-%d")
    if isinstance(node, exp.StrToTime | exp.StrToDate | exp.DateStrToDate) and is_iso:
        return _cast(constant(node.this), exp.DataType.build("timestamp"))  # Oracle's literals
    if name in _DATE_FUNCTIONS and node.expressions:
        return _cast(constant(node.expressions[0]), exp.DataType.build("timestamp"))
    raise NotConstant


def _joined(nodes: list[exp.Expression]) -> str:
    parts = [*map(constant, nodes)]
    if not all(isinstance(part, str) for part in parts):
        raise NotConstant
    return "".join(parts)
