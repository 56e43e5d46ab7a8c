"""Conditions in one SQL dialect, each meaning exactly what the IR means."""

import copy
from collections.abc import Iterable, Mapping, Sequence

from treecompile.emit.dialects import Dialect, applied
from treecompile.emit.layout import Test
from treecompile.emit.names import plain_name
from treecompile.emit.sql_literals import Literals
from treecompile.ir.conditions import Condition, Ranges, bounds, spell_cut
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import comparisons, members

_FLOAT32_WHOLE = 2**24  # up to here a whole number compares alike with every numeric type
_DOUBLE_WHOLE = 2**53
_MINUS = "minus__"
_TRUTH_WORDS = {"yes", "no", "y", "n", "true", "false", "t", "f"}


def aliases(columns: Sequence[Column], taken: Iterable[str]) -> dict[str, str]:
    """Names such as `income_`, which are no keywords and need no quotes in any dialect."""
    used, names = {name.lower() for name in taken}, {}
    for number, column in enumerate(columns, 1):
        stem = plain_name(column.name)
        name = names[column.name] = f"{stem}_{number}_" if f"{stem}_" in used else f"{stem}_"
        used.add(name)
    return names


class Terms(Literals):
    def __init__(
        self,
        dialect: Dialect,
        columns: Mapping[str, Column],
        fold_names: bool = False,
        may_negate: bool = False,
    ) -> None:
        """With `may_negate`, `x > 5` is written `-x < -5` where NaN would pass it."""
        super().__init__(dialect, fold_names)
        self.columns, self.may_negate = columns, may_negate and dialect.takes_shortcuts
        self.aliases: dict[str, str] = {}  # columns that go by another name
        self.helpers: dict[str, str] | None = None  # the columns that a subquery must work out
        self.are_clean = self.has_negated = False

    def on_helpers(self, inputs: Sequence[Column], are_clean: bool) -> "Terms":
        """Terms that test doubles from a subquery. If those `are_clean`, NaN is NULL in them."""
        terms = copy.copy(self)
        terms.helpers, terms.are_clean = {}, are_clean or not self.may_negate
        numbers = [c for c in inputs if c.kind == "number" and self.dialect.nan != "absent"]
        terms.aliases = aliases(numbers, [*self.columns, "source_"])
        return terms

    def sorted_helpers(self) -> dict[str, str]:
        used = self.helpers or {}
        names = (sign + alias for alias in self.aliases.values() for sign in ("", _MINUS))
        return {name: used[name] for name in names if name in used}

    def exceeds(self, value: str, cut: float) -> str:
        ((sign, bound),) = bounds((cut, None))
        return f"{value} {sign} {self.double(bound)}"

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
        has_nan = column.kind == "number" and self.dialect.nan != "absent"
        may_be_nan = has_nan and not test.is_present and not self.are_clean
        listed = members(condition, column)
        needs_guard = may_be_nan and self._nan_would_pass(condition, bool(listed and listed[1]))
        if needs_guard and self.may_negate and (negated := self._negated(condition, column)):
            return [negated]
        name = operand = self._named(column)
        present = applied(self.dialect.without_nan, name) if may_be_nan else name
        blank = [f"{present} IS NULL"] if condition.missing else []
        if not condition.has_values:
            return blank or ["1 = 0"]
        if not (~condition).has_values:
            return [f"{present} IS NOT NULL", *blank]
        if isinstance(condition, Ranges):
            operand = self._comparable(name, condition, column)
        if needs_guard:
            operand = applied(self.dialect.without_nan, operand)
        elif may_be_nan and self.helpers is None:
            operand = applied(self.dialect.opaque, operand)
        if listed:
            return [*self._membership(operand, column, *listed, operand != name), *blank]
        assert isinstance(condition, Ranges)
        return [
            " AND ".join(
                f"{operand} {sign} {self._bound(column, at, operand != name)}" for sign, at in span
            )
            for span in comparisons(condition, column)
        ] + blank

    def _named(self, column: Column) -> str:
        alias, dialect = self.aliases.get(column.name), self.dialect
        if alias and self.helpers is not None and alias not in self.helpers:
            value = applied(dialect.from_decimal, self.name(column.name))
            self.helpers[alias] = (
                applied(dialect.without_nan, value) if self.are_clean else self._opaque(value)
            )
        return alias or self.name(column.name)

    def _negated(self, condition: Condition, column: Column) -> str | None:
        """Minus NaN is NaN, which is below no number."""
        assert isinstance(condition, Ranges)
        if condition.missing or len(condition.cuts) != 1:
            return None
        ((sign, bound),) = bounds((condition.cuts[0], None))
        self.has_negated = True
        if self.helpers is None:
            operand = f"-{self._opaque(self._named(column))}"
        elif (operand := _MINUS + self.aliases[column.name]) not in self.helpers:
            self.helpers[operand] = f"-{self._opaque(self.name(column.name))}"
        return f"{operand} {sign.replace('>', '<')} {self._bound(column, -bound, True)}"

    def _opaque(self, value: str) -> str:
        return applied(self.dialect.as_double, applied(self.dialect.opaque, value))

    def _nan_would_pass(self, condition: Condition, is_negated: bool) -> bool:
        if self.dialect.nan == "erratic" or is_negated:
            return True
        return self.dialect.nan == "greatest" and float("inf") in condition

    def _comparable(self, operand: str, condition: Ranges, column: Column) -> str:
        if column.kind == "date" and not _are_whole_days(condition, column):
            return applied(self.dialect.as_timestamp, operand)
        if column.kind != "number" or operand in (self.helpers or ()):
            return operand
        if any(abs(cut) >= _DOUBLE_WHOLE for cut in condition.cuts):
            return applied(self.dialect.as_double, operand)
        if self.dialect.from_decimal == "{}" or all(
            _is_small_whole(spell_cut(c)[0]) for c in condition.cuts
        ):
            return operand
        return applied(self.dialect.from_decimal, operand)

    def _membership(
        self, operand: str, column: Column, values: list[Label], all_but: bool, is_cast: bool
    ) -> list[str]:
        literals = [self._bound(column, value, is_cast) for value in values]
        if (
            column.kind == "text"
            and self.dialect.name == "duckdb"
            and _is_yes_or_no(column, values)
        ):
            # DuckDB loads such a CSV column as BOOLEAN, which as text would be 'true'.
            literals[0] += " COLLATE C"
        elif column.kind == "text":
            operand = self.dialect.exact_text.format(operand)
        if len(literals) == 1:
            return [f"{operand} {'<>' if all_but else '='} {literals[0]}"]
        size = self.dialect.most_in_list
        test = f"{operand} {'NOT IN' if all_but else 'IN'}"
        lists = [
            f"{test} ({', '.join(literals[at : at + size])})"
            for at in range(0, len(literals), size)
        ]
        return [" AND ".join(lists)] if all_but else lists

    def _bound(self, column: Column, value: Label, is_cast: bool) -> str:
        if column.kind == "date":  # where it is text, both sides are padded to one length
            return self.moment(f"{value}" + " 00:00:00.000000"[len(str(value)) - 10 :] * is_cast)
        if column.kind == "text":
            if not value and self.dialect.empty_is_null:
                raise self.refusal(f"the category '' of {column.name!r} is NULL there")
            return self.text(f"{value}{self.dialect.end_mark}")
        is_bare = column.kind == "boolean" or _is_small_whole(float(value))
        return self.value(value if is_bare else float(value))


def _is_small_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= _FLOAT32_WHOLE


def _is_yes_or_no(column: Column, values: list[Label]) -> bool:
    return all(str(level).lower() in _TRUTH_WORDS for level in (*values, *column.levels))


def _are_whole_days(condition: Ranges, column: Column) -> bool:
    limits = [bound for span in comparisons(condition, column) for bound in span]
    return all(sign in ("<", ">=") and " " not in str(moment) for sign, moment in limits)
