"""Names, literals and conditions in one SQL dialect, each meaning exactly what the IR means."""

import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from treecompile.emit.dialects import Dialect
from treecompile.emit.layout import Test
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Ranges, bounds
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import comparisons, members

_FLOAT32_WHOLE = 2**24  # up to here a whole number compares alike with every numeric type
_DOUBLE_WHOLE = 2**53
_TRUTH_WORDS = {"yes", "no", "y", "n", "true", "false", "t", "f"}
_TABLE_PART = re.compile(r'"((?:[^"]|"")+)"|([^."]+)')


class Terms:
    def __init__(self, dialect: Dialect, columns: Mapping[str, Column]) -> None:
        self.dialect, self.columns = dialect, columns
        self.aliases: dict[str, str] = {}  # for number columns that a subquery has cleaned

    def clean_once(self, columns: Sequence[Column]) -> dict[str, str]:
        """From now on, refer to number columns by aliases. Return the SQL of each alias."""
        if self.dialect.without_nan == "{}":
            return {}
        for number, column in enumerate(columns, 1):
            if column.kind == "number":
                stem = re.sub("[^a-z0-9]+", "_", column.name.lower())[:20]
                self.aliases[column.name] = f"x{number}_{stem}_"
        return {
            alias: self.dialect.without_nan.format(self.name(name))
            for name, alias in self.aliases.items()
        }

    def least(self, values: Sequence[str]) -> str:
        return f"{self.dialect.extremes[0]}({', '.join(values)})"

    def greatest(self, values: Sequence[str]) -> str:
        return f"{self.dialect.extremes[1]}({', '.join(values)})"

    def exceeds(self, value: str, cut: float) -> str:
        ((sign, bound),) = bounds((cut, None))
        return f"{value} {sign} {self.double(bound)}"

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise TreecompileError(f"SQL cannot have the name {name!r}. Rename it.")
        opening, closing = self.dialect.quotes
        return opening + name.replace(closing, closing * 2) + closing

    def table_parts(self, path: str) -> list[str]:
        """Dots part schema from table, except inside double quotes."""
        parts = [bare or quoted.replace('""', '"') for quoted, bare in _TABLE_PART.findall(path)]
        return parts or [""]

    def table(self, path: str) -> str:
        return ".".join(map(self.name, self.table_parts(path)))

    def text(self, text: str) -> str:
        if "\0" in text:
            raise TreecompileError(f"SQL text cannot hold the NUL character in {text!r}.")
        return "'" + text.replace("'", "''") + "'"

    def double(self, number: float) -> str:
        if self.dialect.name == "sqlite":
            return _sqlite_double(number)
        digits = repr(number)
        return digits if "e" in digits else self.dialect.double.format(digits.removesuffix(".0"))

    def value(self, value: Label | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return self.dialect.booleans[value]
        if isinstance(value, str):
            return self.text(value)
        return str(value) if isinstance(value, int) else self.double(value)

    def predicate(self, alternatives: Sequence[Sequence[Test]]) -> str:
        def conjunction(tests: Sequence[Test]) -> str:
            options = [self._options(test) for test in tests]
            bracket = "({})" if len(tests) > 1 else "{}"
            return " AND ".join(
                bracket.format(" OR ".join(each)) if len(each) > 1 else each[0] for each in options
            )

        return " OR ".join(map(conjunction, alternatives))

    def _options(self, test: Test) -> list[str]:
        """Comparisons, of which any one is enough. NULL fails all but a test for it."""
        condition, column = test.condition, self.columns[test.condition.column]
        operand = self.name(column.name)
        if column.name in self.aliases:
            operand = self.aliases[column.name]
        elif column.kind == "number" and not test.is_present:
            operand = self.dialect.without_nan.format(operand)
        blank = [f"{operand} IS NULL"] if condition.missing else []
        if not condition.has_values:
            return blank or ["1 = 0"]
        if not (~condition).has_values:
            return [f"{operand} IS NOT NULL", *blank]
        if isinstance(condition, Ranges):
            operand = self._comparable(operand, condition, column)
        if listed := members(condition, column):
            return [self._membership(operand, column, *listed), *blank]
        assert isinstance(condition, Ranges)
        return [
            " AND ".join(
                f"{operand} {sign} {self._bound(column, at, operand)}" for sign, at in span
            )
            for span in comparisons(condition, column)
        ] + blank

    def _comparable(self, operand: str, condition: Ranges, column: Column) -> str:
        if column.kind == "number" and any(abs(cut) >= _DOUBLE_WHOLE for cut in condition.cuts):
            return self.dialect.as_double.format(operand)
        if column.kind == "date" and not _are_whole_days(condition, column):
            return self.dialect.as_timestamp.replace("{}", operand)
        return operand

    def _membership(self, operand: str, column: Column, values: list[Label], all_but: bool) -> str:
        literals = [self._bound(column, value, operand) for value in values]
        known = {str(level).lower() for level in (*values, *column.levels)}
        if column.kind == "text" and self.dialect.name == "duckdb" and known <= _TRUTH_WORDS:
            # DuckDB loads such a CSV column as BOOLEAN, which as text would be 'true'.
            literals[0] += " COLLATE C"
        elif column.kind == "text":
            operand = self.dialect.exact_text.format(operand)
        if len(literals) == 1:
            return f"{operand} {'<>' if all_but else '='} {literals[0]}"
        return f"{operand} {'NOT IN' if all_but else 'IN'} ({', '.join(literals)})"

    def _bound(self, column: Column, value: Label, operand: str) -> str:
        if column.kind == "date":
            moment = str(value)
            if operand != self.name(column.name):  # padded text, compared with padded text
                moment += " 00:00:00.000000"[len(moment) - 10 :]
            return (self.dialect.timestamp if " " in moment else self.dialect.date).format(moment)
        if column.kind == "number" and abs(float(value)) > _FLOAT32_WHOLE:
            return self.double(float(value))
        return self.value(value)


def _are_whole_days(condition: Ranges, column: Column) -> bool:
    bounds = [bound for span in comparisons(condition, column) for bound in span]
    return all(sign in ("<", ">=") and " " not in str(moment) for sign, moment in bounds)


def _sqlite_double(number: float) -> str:
    """Older SQLite misrounds decimals that lie near the middle of two doubles, or far from 1."""
    if number and not 1e-80 < abs(number) < 1e100:
        mantissa, exponent = math.frexp(number)
        steps, rest = divmod(abs(exponent - 53), 62)
        sign = " * " if exponent > 53 else " / "
        factors = [f"CAST({int(mantissa * 2**53)} AS REAL)", 2**rest, *[2**62] * steps]
        return f"({sign.join(map(str, factors))})"
    error = abs(Fraction(repr(number)) - Fraction(number))
    return repr(number) if error <= 0.45 * math.ulp(math.nextafter(number, 0)) else f"{number:.16e}"
