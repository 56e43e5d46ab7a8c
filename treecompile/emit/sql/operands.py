"""How a query refers to each column: by its name, or as a parameter, a formula or a helper."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from treecompile.emit.sql.dialect import Dialect, Nan, applied
from treecompile.emit.sql.formulas import formula_sql, stored_as_double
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

    @property
    def is_formula(self) -> bool:
        """Whether `sql` is arithmetic on doubles, with no brackets round it."""
        return bool(self.column.formula) and not self.is_helper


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
    doubles = {
        name: applied(stored_as_double(dialect), operand.sql) if operand.is_stored else operand.sql
        for name, operand in operands.items()
    }
    for name, formula in logic.formulas.items():
        value = formula_sql(name, formula, doubles, sql)
        operands[name] = Operand(logic.columns[name], (), value, f"-({value})", dialect.nan, False)
    return operands


def without_nan(sql: Literals, operand: Operand, value: str) -> str:
    """`value`, which is the operand's, with NULL for NaN."""
    if not operand.is_formula:
        return applied(sql.dialect.without_nan, value)
    if sql.dialect.nan == "greatest":
        return _nan_as_null(sql, value)
    return applied(sql.dialect.without_nan, f"({value})")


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
        nan = operand.nan if on_minus or _keeps_nan(operand) else "absent"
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


def _keeps_nan(operand: Operand) -> bool:
    """Where NaN fails comparisons, few tests need a guard, and it would repeat the formula."""
    return operand.is_formula and operand.nan == "unordered"


def _as_helper(operand: Operand, sql: Literals, is_clean: bool) -> str:
    dialect = sql.dialect
    if operand.nan == "absent" or _keeps_nan(operand):
        return operand.sql
    if operand.is_formula:
        return without_nan(sql, operand, operand.sql)
    if not operand.is_stored and dialect.nan == "greatest":  # it is a double by now
        return _nan_as_null(sql, operand.sql)
    value = applied(dialect.from_decimal, operand.sql)
    return applied(dialect.without_nan, value) if is_clean else _hidden(dialect, value)


def _nan_as_null(sql: Literals, double: str) -> str:
    """Where NaN is the greatest number, it also equals itself."""
    return f"NULLIF({double}, {sql.dialect.as_double.format(sql.text('NaN'))})"


def _hidden(dialect: Dialect, value: str) -> str:
    """Only for a stored value: round a reading, TRY would hide the error for a stray text."""
    return applied(dialect.as_double, applied(dialect.opaque, value))
