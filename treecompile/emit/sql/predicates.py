"""A predicate in one SQL dialect, which means exactly what its condition means."""

import math
import re

from treecompile.emit.sql.codes import AS_FLOAT32, Codes, codes_in
from treecompile.emit.sql.dialect import applied
from treecompile.emit.sql.literals import Literals, is_small_whole
from treecompile.emit.sql.operands import Operand, without_nan
from treecompile.emit.sql.readings import FALSE_WORDS, TRUE_WORDS, glob, is_globbed
from treecompile.ir.conditions import Ranges, Span, above, bounds, spell_cut, with_missing
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import comparisons, members
from treecompile.lower.program import Predicate

_DOUBLE_WHOLE = 2**53
_LONGEST_CHAIN = 12  # of spans, which are tried one after another
LOADED_OTHERWISE = re.compile(  # by DuckDB: as a boolean, as a number or as a time
    rf"(?i){'|'.join(FALSE_WORDS + TRUE_WORDS)}|0\d+|\d\d?:\d\d"
)


def alternatives(sql: Literals, operand: Operand, predicate: Predicate) -> list[str]:
    """Comparisons, of which any one is enough. NULL fails all but a test for it."""
    dialect, condition, column = sql.dialect, predicate.condition, operand.column
    if predicate.on_minus:
        assert isinstance(condition, Ranges)
        ((sign, bound),) = bounds((condition.cuts[0], None))
        return [f"{operand.minus} {sign.replace('>', '<')} {_bound(sql, column, -bound)}"]
    may_be_nan = operand.nan != "absent" and not predicate.is_present
    present = without_nan(sql, operand, operand.sql) if may_be_nan else operand.sql
    blank = [f"{present} IS NULL"] if condition.missing else []
    if not condition.has_values:
        return blank or ["1 = 0"]
    if not (~condition).has_values:
        return [f"{present} IS NOT NULL", *blank]
    listed = members(condition, column)
    if not isinstance(condition, Ranges):
        assert listed is not None
        return _membership(sql, operand, operand.sql, *listed) + blank
    if column.kind == "number" and (codes := codes_in(_bounded_side(condition))):
        return _by_codes(sql, operand, predicate, codes) + blank
    if not listed and len(condition.spans()) > _LONGEST_CHAIN:
        return _in_groups(sql, operand, predicate) + blank
    value = _comparable(sql, operand, condition)
    needs_guard = may_be_nan and _nan_would_pass(operand, condition, listed)
    if dialect.keeps_text and column.kind == "number" and not column.formula:  # it may be text
        if listed or value != operand.sql:
            value = applied(dialect.as_double, applied(dialect.without_nan, operand.sql))
        if not listed:
            needs_guard = needs_guard and value == operand.sql
            return [_within(sql, value, span, needs_guard) for span in condition.spans()] + blank
    elif needs_guard:
        value = without_nan(sql, operand, value)
    elif may_be_nan and operand.is_stored:
        value = applied(dialect.opaque, value)
    if listed:
        return _membership(sql, operand, value, *listed) + blank
    is_cast = value != operand.sql
    return [
        " AND ".join(f"{value} {sign} {_bound(sql, column, at, is_cast)}" for sign, at in span)
        for span in comparisons(condition, column)
    ] + blank


def _bounded_side(condition: Ranges) -> Ranges:
    return ~condition if condition.lowest else condition


def _by_codes(sql: Literals, operand: Operand, predicate: Predicate, codes: Codes) -> list[str]:
    """A list of codes, and comparisons for the rest. NaN and SQLite's '' have no listed code."""
    dialect, condition = sql.dialect, predicate.condition
    assert isinstance(condition, Ranges)
    value = operand.sql
    if operand.nan == "erratic":
        value = without_nan(sql, operand, value)
    elif operand.is_formula:
        value = f"({value})"
    elif operand.is_stored:
        value = applied(dialect.opaque, value)
    is_plain_cast = dialect.from_decimal == "{}" or operand.is_helper or operand.is_formula
    value = applied(dialect.as_double if is_plain_cast else dialect.from_decimal, value)
    code = applied(dialect.whole_part, applied(AS_FLOAT32, value) if codes.is_float32 else value)
    tests = _in_lists(sql, code, [*map(str, codes.codes)], all_but=condition.lowest)
    listed = codes.numbers(condition.column)
    rest = with_missing(condition | listed if condition.lowest else condition & ~listed, False)
    others = alternatives(sql, operand, Predicate(rest, predicate.is_present)) if rest else []
    return [f"{tests[0]} AND ({' OR '.join(others)})"] if condition.lowest else tests + others


def _in_groups(sql: Literals, operand: Operand, predicate: Predicate) -> list[str]:
    """A row is tried only on the group of spans that it falls in. SQLite also limits a chain."""
    condition = predicate.condition
    assert isinstance(condition, Ranges)

    def test(span: Span) -> str:
        part = Predicate(Ranges.span(condition.column, *span), predicate.is_present)
        return alternatives(sql, operand, part)[0]

    spans = condition.spans()
    size = math.isqrt(len(spans)) + 1
    groups = [spans[at : at + size] for at in range(0, len(spans), size)]
    return [
        f"{test((own[0][0], own[-1][1]))} AND ({' OR '.join(map(test, own))})" for own in groups
    ]


def _within(sql: Literals, value: str, span: Span, needs_guard: bool) -> str:
    def real(number: float) -> str:  # only beside a cast is the text '10' a number
        return applied(sql.dialect.as_double, sql.bound(number))

    low, high = span
    if low is None or high is not None or not needs_guard:
        return " AND ".join(f"{value} {sign} {real(at)}" for sign, at in bounds(span))
    top = applied(sql.dialect.as_double, "9e999")  # infinity; '' sorts above it
    if len(repr(above(low))) <= len(repr(low)) + 2:  # BETWEEN reads the column only once
        return f"{value} BETWEEN {real(above(low))} AND {top}"
    ((sign, bound),) = bounds(span)
    return f"{value} {sign} {real(bound)} AND {value} <= {top}"


def _nan_would_pass(
    operand: Operand, condition: Ranges, listed: tuple[list[Label], bool] | None
) -> bool:
    is_all_but = listed is not None and listed[1]
    if operand.nan == "erratic" or is_all_but:
        return True
    return operand.nan == "greatest" and math.inf in condition


def _comparable(sql: Literals, operand: Operand, condition: Ranges) -> str:
    dialect, column, value = sql.dialect, operand.column, operand.sql
    if column.kind == "date" and not _are_whole_days(condition, column):
        return applied(dialect.as_timestamp, value)
    if column.kind != "number" or operand.is_helper or operand.is_formula:
        return value
    if any(abs(cut) >= _DOUBLE_WHOLE for cut in condition.cuts):
        return applied(dialect.as_double, value)
    if dialect.from_decimal == "{}":
        return value
    are_whole = all(is_small_whole(spell_cut(cut)[0]) for cut in condition.cuts)
    return value if are_whole else applied(dialect.from_decimal, value)


def _membership(
    sql: Literals, operand: Operand, value: str, items: list[Label], all_but: bool
) -> list[str]:
    column = operand.column
    if is_globbed(sql, column.reading, operand.keys):
        test = f"{value} {'NOT GLOB' if all_but else 'GLOB'}"
        tests = [f"{test} {sql.text(glob(column.reading, str(item)))}" for item in items]
        return [" AND ".join(tests)] if all_but else tests
    literals = [_bound(sql, column, item, value != operand.sql) for item in items]
    if column.kind == "text" and _is_left_to_its_type(sql, operand, items):
        literals[0] += " COLLATE C"
    elif column.kind == "text":
        value = applied(sql.dialect.exact_text, value)
    return _in_lists(sql, value, literals, all_but)


def _in_lists(sql: Literals, value: str, literals: list[str], all_but: bool) -> list[str]:
    if len(literals) == 1:
        return [f"{value} {'<>' if all_but else '='} {literals[0]}"]
    test, size = f"{value} {'NOT IN' if all_but else 'IN'}", sql.dialect.most_in_list
    lists = [
        f"{test} ({', '.join(literals[at : at + size])})" for at in range(0, len(literals), size)
    ]
    return [" AND ".join(lists)] if all_but else lists


def _is_left_to_its_type(sql: Literals, operand: Operand, items: list[Label]) -> bool:
    """DuckDB may have loaded 'yes' as true, or '007' as 7. It then reads our text likewise."""
    if not sql.dialect.guesses_types or not operand.is_stored or operand.column.reading.codes:
        return False
    return "" not in items and any(LOADED_OTHERWISE.fullmatch(str(item)) for item in items)


def _bound(sql: Literals, column: Column, value: Label, is_cast: bool = False) -> str:
    if column.kind == "date":  # where it is text, both sides are padded to one length
        iso = str(value)
        return sql.moment(iso + " 00:00:00.000000"[len(iso) - 10 :] if is_cast else iso)
    if column.kind == "text":
        return applied(sql.dialect.exact_literal, sql.text(f"{value}{sql.dialect.end_mark}"))
    is_bare = column.kind == "boolean" or is_small_whole(float(value))
    return sql.value(value if is_bare else float(value))


def _are_whole_days(condition: Ranges, column: Column) -> bool:
    limits = [bound for span in comparisons(condition, column) for bound in span]
    return all(sign in ("<", ">=") and " " not in str(moment) for sign, moment in limits)
