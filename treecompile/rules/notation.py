"""Conditions in short notation, such as `20 < age ≤ 35 AND Job IN ('fixed', 'other')`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Label, natural
from treecompile.ir.special import apart
from treecompile.ir.spelling import comparisons, members

_SIGNS = {"<=": "≤", "<": "<", ">": ">", ">=": "≥"}
_MIRRORED = {">": "<", ">=": "≤"}


@dataclass(frozen=True)
class Listing:
    """A condition as a list of values."""

    values: list[Label]
    all_but: bool
    unseen: bool = False  # it also takes values that the data did not have


def listing(condition: Condition, column: Column) -> Listing | None:
    """Name the known categories that are in, unless it is much shorter to name those out."""
    listed = members(condition, column)
    if listed is None:
        return None
    named, all_but = listed
    order = {level: place for place, level in enumerate(column.levels)}
    values = sorted(named, key=lambda value: order.get(value, len(order)))
    if all_but and values and all(value in order for value in values):
        out = set(values)
        known: list[Label] = [level for level in column.levels if level not in out]
        if 0 < len(known) <= max(3, len(values)):
            return Listing(known, False, True)
    return Listing(values, all_but)


def is_zero_count(condition: Condition, column: Column) -> bool:
    """Whether it is "0 or less" of a count, which people call 0."""
    is_up_to_zero = isinstance(condition, Ranges) and condition.cuts == (0,) and condition.lowest
    return column.is_count and not (column.levels or column.special) and is_up_to_zero


def named_blanks(column: Column) -> list[str]:
    """The word None is read as a blank, but it is an answer, so a rule that takes it says so."""
    return [text for text in column.reading.blanks if text == "None" and column.kind == "text"]


def notation(model: RuleSet, rules: Iterable[Sequence[Box]]) -> Iterator[str]:
    """Each rule's conditions."""
    worded = lru_cache(4096)(lambda test: clause(test, model.columns[test.column]))
    for boxes in rules:
        texts = [" AND ".join(map(worded, box.values())) for box in boxes]
        if len(texts) > 1:
            yield " OR ".join(f"({text})" for text in texts)
        else:
            yield texts[0] or "otherwise"


def clause(condition: Condition, column: Column, brief: bool = False) -> str:
    """`brief` leaves out the blanks and categories that the data lacked."""
    name, listed = column.name, listing(condition, column)
    blanks = named_blanks(column) if condition.missing else []
    named = [f"{name} = {literal(text)}" for text in blanks]
    if named and not condition.has_values:
        return f"({' OR '.join(named)} OR missing)"
    if not condition.has_values:
        return f"{name} is missing" if condition.missing else "never"
    if not (~condition).has_values:
        return f"{name} is anything" if condition.missing else f"{name} is not missing"
    if listed is None:
        assert isinstance(condition, Ranges)
        options = _ranges(condition, column)
    elif len(listed.values) == 1:
        options = [f"{name} {'≠' if listed.all_but else '='} {literal(listed.values[0])}"]
    else:
        values = ", ".join(map(literal, listed.values))
        options = [f"{name} {'NOT IN' if listed.all_but else 'IN'} ({values})"]
    if listed and listed.unseen and not brief:
        options.append("unseen")
    if condition.missing and not (brief and column.blanks == 0):
        options += [*named, "missing"]
    return options[0] if len(options) == 1 else f"({' OR '.join(options)})"


def literal(value: Label) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)


def _ranges(condition: Ranges, column: Column) -> list[str]:
    """Special codes are always named, and never left to be read from the bounds."""
    name, coded = column.name, apart(condition, column)
    options = [_span(name, span) for span in comparisons(coded.numbers, column)]
    if coded.excepted:
        options[-1] += f" except {', '.join(_codes(coded.excepted))}"
    return options + [f"{name} = {code}" for code in _codes(coded.taken)]


def _codes(codes: list[float]) -> list[str]:
    return [literal(natural("number", code)) for code in codes]


def _span(name: str, bounds: list[tuple[str, Label]]) -> str:
    sign, value = bounds[-1]
    text = f"{name} {_SIGNS[sign]} {literal(value)}"
    if len(bounds) == 1:
        return text
    sign, low = bounds[0]
    return f"{literal(low)} {_MIRRORED[sign]} {text}"
