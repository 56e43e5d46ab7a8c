"""Conditions in one SQL dialect, each meaning exactly what the IR means."""

import copy
import re
from collections.abc import Iterable, Sequence

from treecompile.emit.layout import Test
from treecompile.emit.sql.dialects import Dialect, applied
from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.readings import FALSE_WORDS, TRUE_WORDS, as_read, glob, is_globbed
from treecompile.ir.conditions import Condition, Ranges, Span, above, bounds, spell_cut
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import comparisons, members
from treecompile.lower.names import plain_name

_FLOAT32_WHOLE = 2**24  # up to here a whole number compares alike with every numeric type
_DOUBLE_WHOLE = 2**53
_MINUS = "minus__"
_LOADED_OTHERWISE = re.compile(  # by DuckDB: as a boolean, as a number or as a time
    rf"(?i){'|'.join(FALSE_WORDS + TRUE_WORDS)}|0\d+|\d\d?:\d\d"
)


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
        self, dialect: Dialect, model: RuleSet, fold_names: bool = False, may_negate: bool = False
    ) -> None:
        """`model` is on keys. With `may_negate`, `x > 5` is `-x < -5` where NaN would pass it."""
        super().__init__(dialect, fold_names)
        self.columns, self.keys = model.columns, model.tested_levels
        self.may_negate = may_negate and dialect.takes_shortcuts and not dialect.keeps_text
        self.aliases: dict[str, str] = {}  # columns that go by another name
        self.helpers: dict[str, str] | None = None  # the columns that a subquery must work out
        self.are_clean = self.has_negated = False
        self.rewritten = {c.name for c in model.inputs if self._as_read(c, "x") != "x"}
        self._values: dict[str, str] = {}

    def on_helpers(self, inputs: Sequence[Column], are_clean: bool) -> "Terms":
        """Terms that test values from a subquery. If those `are_clean`, NaN is NULL in them."""
        terms = copy.copy(self)
        has_nan = self.dialect.nan != "absent"
        terms.helpers, terms.are_clean = {}, has_nan and (are_clean or not self.may_negate)
        worked_out = [
            c for c in inputs if (has_nan and c.kind == "number") or c.name in self.rewritten
        ]
        terms.aliases = aliases(worked_out, [*self.columns, "source_"])
        return terms

    def use_parameters(self, names: dict[str, str]) -> None:
        """A function's parameters have their types, so only text is left to be read."""
        for name, parameter in names.items():
            column = self.columns[name]
            is_text = column.kind == "text"
            self.aliases[name] = self._as_read(column, parameter) if is_text else parameter
            if not is_text:
                self.rewritten.discard(name)

    @property
    def most_nesting(self) -> int:
        """Reading a column takes some of the levels that an engine allows."""
        levels = self.dialect.most_nesting
        return max(1, levels - 4) if self.rewritten else levels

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
        may_be_nan = self._nan(column) != "absent" and not test.is_present and not self.are_clean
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
            if self.dialect.keeps_text and column.kind == "number":
                return [*self._as_numbers(name, operand, condition, needs_guard), *blank]
        if needs_guard:
            operand = applied(self.dialect.without_nan, operand)
        elif may_be_nan and self.helpers is None and column.name not in self.rewritten:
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

    def _as_numbers(self, name: str, operand: str, condition: Ranges, guard: bool) -> list[str]:
        """For SQLite, where a number may be text, and a blank may be ''."""
        column, dialect = self.columns[condition.column], self.dialect
        listed = members(condition, column)
        if listed or operand != name:
            operand = applied(dialect.as_double, applied(dialect.without_nan, name))
        if listed:
            return self._membership(operand, column, *listed, True)
        return [
            self._within(operand, span, guard and operand == name) for span in condition.spans()
        ]

    def _within(self, operand: str, span: Span, guard: bool) -> str:
        def real(number: float) -> str:  # only beside a cast is the text '10' a number
            digits = self.value(int(number) if _is_small_whole(number) else number)
            return applied(self.dialect.as_double, digits)

        low, high = span
        tests = [f"{operand} {sign} {real(at)}" for sign, at in bounds(span)]
        if low is None or high is not None or not guard:
            return " AND ".join(tests)
        top = applied(self.dialect.as_double, "9e999")  # infinity; '' sorts above it
        if len(repr(above(low))) <= len(repr(low)) + 2:  # BETWEEN reads the column only once
            return f"{operand} BETWEEN {real(above(low))} AND {top}"
        return f"{tests[0]} AND {operand} <= {top}"

    def _as_read(self, column: Column, value: str) -> str:
        return as_read(self, column, value, self.keys.get(column.name, ()))

    def _nan(self, column: Column) -> str:
        """Where the engine sorts the blank that is not NULL, if the column can hold one."""
        if column.kind != "number":
            return "absent"
        if self.dialect.keeps_text and column.name not in self.rewritten:
            return "greatest"
        return self.dialect.nan

    def operand(self, column: Column) -> str:
        """The table's column, as the model reads it."""
        if column.name not in self._values:
            self._values[column.name] = self._as_read(column, self.name(column.name))
        return self._values[column.name]

    def _named(self, column: Column) -> str:
        alias = self.aliases.get(column.name)
        if alias and self.helpers is not None and alias not in self.helpers:
            value = self.operand(column)
            is_number = self._nan(column) != "absent"
            self.helpers[alias] = self._as_double(column, value) if is_number else value
        return alias or self.operand(column)

    def _as_double(self, column: Column, value: str) -> str:
        dialect = self.dialect
        if column.name in self.rewritten and dialect.nan == "greatest":  # it is a double by now
            return f"NULLIF({value}, {dialect.as_double.format(self.text('NaN'))})"
        value = applied(dialect.from_decimal, value)
        if self.are_clean:
            return applied(dialect.without_nan, value)
        return self._opaque(column, value)

    def _negated(self, condition: Condition, column: Column) -> str | None:
        """Minus NaN is NaN, which is below no number."""
        assert isinstance(condition, Ranges)
        if condition.missing or len(condition.cuts) != 1:
            return None
        ((sign, bound),) = bounds((condition.cuts[0], None))
        self.has_negated = True
        if self.helpers is None:
            operand = f"-{self._opaque(column, self._named(column))}"
        elif (operand := _MINUS + self.aliases[column.name]) not in self.helpers:
            self.helpers[operand] = f"-{self._opaque(column, self.operand(column))}"
        return f"{operand} {sign.replace('>', '<')} {self._bound(column, -bound, True)}"

    def _opaque(self, column: Column, value: str) -> str:
        if column.name in self.rewritten:  # TRY would hide the error for text that is no number
            return value
        return applied(self.dialect.as_double, applied(self.dialect.opaque, value))

    def _nan_would_pass(self, condition: Condition, is_negated: bool) -> bool:
        if self.dialect.nan == "erratic" or is_negated:
            return True
        return self._nan(self.columns[condition.column]) == "greatest" and float("inf") in condition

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
        keys = self.keys.get(column.name, ())
        if is_globbed(self, column.reading, keys):
            test = f"{operand} {'NOT GLOB' if all_but else 'GLOB'}"
            tests = [f"{test} {self.text(glob(column.reading, str(value)))}" for value in values]
            return [" AND ".join(tests)] if all_but else tests
        literals = [self._bound(column, value, is_cast) for value in values]
        if column.kind == "text" and self._is_left_to_its_type(column, values):
            literals[0] += " COLLATE C"
        elif column.kind == "text":
            operand = applied(self.dialect.exact_text, operand)
        if len(literals) == 1:
            return [f"{operand} {'<>' if all_but else '='} {literals[0]}"]
        size = self.dialect.most_in_list
        test = f"{operand} {'NOT IN' if all_but else 'IN'}"
        lists = [
            f"{test} ({', '.join(literals[at : at + size])})"
            for at in range(0, len(literals), size)
        ]
        return [" AND ".join(lists)] if all_but else lists

    def _is_left_to_its_type(self, column: Column, values: list[Label]) -> bool:
        """DuckDB may have loaded 'yes' as true, or '007' as 7. It then reads our text likewise."""
        if not self.dialect.guesses_types or column.name in self.rewritten or "" in values:
            return False
        return not column.reading.codes and any(_LOADED_OTHERWISE.fullmatch(str(v)) for v in values)

    def _bound(self, column: Column, value: Label, is_cast: bool) -> str:
        if column.kind == "date":  # where it is text, both sides are padded to one length
            return self.moment(f"{value}" + " 00:00:00.000000"[len(str(value)) - 10 :] * is_cast)
        if column.kind == "text":
            return applied(self.dialect.exact_literal, self.text(f"{value}{self.dialect.end_mark}"))
        is_bare = column.kind == "boolean" or _is_small_whole(float(value))
        return self.value(value if is_bare else float(value))


def _is_small_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= _FLOAT32_WHOLE


def _are_whole_days(condition: Ranges, column: Column) -> bool:
    limits = [bound for span in comparisons(condition, column) for bound in span]
    return all(sign in ("<", ">=") and " " not in str(moment) for sign, moment in limits)
