"""The words that readers see in place of a table's own spelling. They never change a result."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Target, find_column
from treecompile.rules.edits import find_label
from treecompile.rules.reason_words import check_codes

_OF_REASONS = {
    "reasons": "reason",
    "reason_codes": "reason_code",
    "blank_reasons": "blank_reason",
    "blank_reason_codes": "blank_reason_code",
}
_BY_COLUMN = {
    "labels": "label",
    "units": "unit",
    "values": "value_names",
    "directions": "direction",
    **_OF_REASONS,
}
_CONTROL = ("title", "version", "owner")


def described(model: RuleSet, given: Mapping[str, Any]) -> RuleSet:
    named: dict[str, Any] = {**model.columns, model.target.name: model.target}
    control = model.control
    for option, value in given.items():
        if option in _CONTROL:
            control = changed(control, **{option: str(value)})
        elif option == "date":
            control = changed(control, date=_day(value))
        elif option == "event":
            event = find_label("class", value, model.target.classes)
            if model.target.bounds and event != model.target.event:
                raise TreecompileError(
                    "The decisions rest on the event. To change it, decide again."
                )
            named[model.target.name] = changed(named[model.target.name], event=event)
        else:
            if not hasattr(value, "items"):
                raise TreecompileError(f"Give {option} as a dict, with a column as each key.")
            seen: dict[str, Any] = {}
            for spelling, words in value.items():
                name = find_column(spelling, named)
                if seen.setdefault(name, words) != words and option != "values":
                    raise TreecompileError(f"{name!r} is given two {option}. Choose one.")
                stated = _words(option, named[name], words)
                named[name] = changed(named[name], **{_BY_COLUMN[option]: stated})
    target = named.pop(model.target.name)
    columns = {**model.columns, **named}
    if given.keys() & _OF_REASONS:
        check_codes(columns.values())
    return replace(model, target=target, columns=columns, control=control)


def _day(value: object) -> str:
    try:
        return datetime.fromisoformat(str(value)).date().isoformat() if str(value) else ""
    except ValueError:
        raise TreecompileError(f"Write the date as 2024-03-25, and not as {value!r}.") from None


def _words(option: str, column: Column | Target, words: Any) -> str | dict[str, str]:
    if option == "values":
        if not hasattr(words, "items"):
            raise TreecompileError(
                f"Give the values of {column.name!r} as a dict, from each value to its name."
            )
        names = column.value_names | {str(value): str(name) for value, name in words.items()}
        if len(set(names.values())) < len(names):
            raise TreecompileError(f"Two values of {column.name!r} would have the same name.")
        return names
    if option in _OF_REASONS:
        if isinstance(column, Target):
            raise TreecompileError(f"{column.name!r} is the target, and no reason rests on that.")
        return "" if words is None else str(words).strip()
    has_order = isinstance(column, Column) and column.kind != "text"
    if option == "directions" and not (has_order and words in ("up", "down")):
        raise TreecompileError(
            f"A direction is up or down, for an input that is not text: {column.name!r}."
        )
    return str(words)
