"""How a query refers to each input: as the table's column, a parameter, or a helper column."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from treecompile.emit.sql.dialect import Dialect, Nan, applied
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.readings import as_read
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column
from treecompile.lower.names import plain_name


@dataclass(frozen=True)
class Operand:
    column: Column
    keys: Collection[str]  # the texts that it is compared with
    sql: str  # its value, as the model reads it
    minus: str  # minus that, as a double
    nan: Nan  # where the engine sorts the blank that is not NULL, if this can be one
    is_stored: bool  # it is the stored value itself
    is_helper: bool = False  # a subquery has worked it out


Operands = dict[str, Operand]  # by column


def operands_of(
    logic: RuleSet, sql: Literals, parameters: dict[str, str] | None = None
) -> Operands:
    """A function's parameters have their types, so of those only text is left to be read."""
    operands, dialect = {}, sql.dialect
    for column in logic.inputs:
        keys = logic.tested_levels.get(column.name, ())
        value = stored = parameters[column.name] if parameters else sql.name(column.name)
        if not parameters or column.kind == "text":
            value = as_read(sql, column, stored, keys)
        is_stored, nan = value == stored, dialect.nan if column.kind == "number" else "absent"
        if column.kind == "number" and dialect.keeps_text and is_stored:
            nan = "greatest"  # as the text '' is
        minus = f"-{_hidden(dialect, value) if is_stored else value}"
        operands[column.name] = Operand(column, keys, value, minus, nan, is_stored)
    return operands


def in_subquery(
    logic: RuleSet, operands: Operands, sql: Literals, tested: set[str], on_minus: set[str]
) -> tuple[Operands, dict[str, str]]:
    """Operands that a subquery works out once, and that subquery's columns.

    `tested` are the columns that are tested as they are. With none `on_minus`, NaN becomes NULL.
    """
    has_nan = sql.dialect.nan != "absent"
    costly = [o for o in operands.values() if not o.is_stored or (has_nan and o.nan != "absent")]
    names = aliases([operand.column for operand in costly], [*logic.columns, "source_"])
    operands, helpers = dict(operands), {}
    for operand in costly:
        column = operand.column.name
        name, minus = names[column], f"minus__{names[column]}"
        if column in tested:
            helpers[name] = _as_helper(operand, sql, is_clean=not on_minus)
        if column in on_minus:
            helpers[minus] = operand.minus
        nan = operand.nan if on_minus else "absent"
        operands[column] = replace(
            operand, sql=name, minus=minus, nan=nan, is_stored=False, is_helper=True
        )
    return operands, helpers


def aliases(columns: Sequence[Column], taken: Iterable[str]) -> dict[str, str]:
    """Names such as `income_`, which are no keywords and need no quotes in any dialect."""
    used, names = {name.lower() for name in taken}, {}
    for number, column in enumerate(columns, 1):
        stem = plain_name(column.name)
        name = names[column.name] = f"{stem}_{number}_" if f"{stem}_" in used else f"{stem}_"
        used.add(name)
    return names


def _as_helper(operand: Operand, sql: Literals, is_clean: bool) -> str:
    dialect = sql.dialect
    if operand.nan == "absent":
        return operand.sql
    if not operand.is_stored and dialect.nan == "greatest":  # it is a double by now
        return f"NULLIF({operand.sql}, {dialect.as_double.format(sql.text('NaN'))})"
    value = applied(dialect.from_decimal, operand.sql)
    return applied(dialect.without_nan, value) if is_clean else _hidden(dialect, value)


def _hidden(dialect: Dialect, value: str) -> str:
    """Only for a stored value: round a reading, TRY would hide the error for a stray text."""
    return applied(dialect.as_double, applied(dialect.opaque, value))
