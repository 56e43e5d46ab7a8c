"""What a language's template is told of any model: its interface, and the helpers that it needs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from treecompile.emit.code.literals import filled_lines, separator_for
from treecompile.emit.code.printer import BracePrinter, Function
from treecompile.emit.code.readings import spellings, tidyings
from treecompile.emit.code.syntax import ResultType, Syntax
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Kind
from treecompile.lower.program import Expression, Operation
from treecompile.rules.reason_words import reason_outputs
from treecompile.rules.table import figure_names

Context = dict[str, Any]


class Field(NamedTuple):
    name: str
    column: str
    kind: Kind
    is_parsed: bool  # the code can read it from a text


class DerivedValue(NamedTuple):
    column: str
    formula: str
    function: Function


class Constants(NamedTuple):
    """A named list of numbers or texts."""

    name: str
    kind: str  # text, number, integer or byte
    members: Sequence[Any]
    lines: list[str]

    @classmethod
    def of(cls, name: str, members: Sequence[Any], syntax: Syntax) -> "Constants":
        kinds: dict[type, tuple[str, Callable[[Any], str]]] = {
            str: ("text", syntax.quote),
            float: ("number", syntax.number),
            int: ("integer", str),
        }
        kind, spell = kinds[type(members[0])]
        lines = filled_lines(f"{spell(member)}," for member in members)
        return cls(syntax.constant_case(name), kind, members, lines)


def interface(model: RuleSet, syntax: Syntax) -> Context:
    class_type, parsed = ResultType.of(model.target.classes), parsed_columns(model, syntax)
    names = syntax.names(model.columns, syntax.field_case)
    return {
        "syntax": syntax,
        "quote": syntax.quote,
        "quote_all": lambda texts, between=", ": between.join(map(syntax.quote, texts)),
        "separator_for": separator_for,
        "fingerprint": model.fingerprint,
        "caveat": model.caveat,
        "target": model.target.name,
        "fields": [Field(names[c.name], c.name, c.kind, c.name in parsed) for c in model.inputs],
        "classes": [syntax.result(label, class_type) for label in model.target.classes],
        "class_type": class_type,
        "outcome_type": outcome_type(model),
        "has_probabilities": model.has_probabilities,
        "figures": figure_types(model),
        "figure_names": {name: syntax.field_case(name) for name in figure_types(model)},
        "reason_names": {name: syntax.field_case(name) for name in reason_outputs(model)},
        "codes": [column.name for column in model.inputs if column.reading.codes],
        "spellings": spellings(parsed.values()),
    }


def parsed_columns(model: RuleSet, syntax: Syntax) -> dict[str, Column]:
    """Typed code reads a file's numbers only if the language itself could not read them all."""
    columns = {c.name: c for c in model.inputs if c.kind != "text" and c.reading.takes_text}
    if syntax.takes_text:
        return columns
    numbers = {name: column for name, column in columns.items() if column.kind == "number"}
    is_needed = any(c.reading.is_parsed or c.reading.decimal == "," for c in numbers.values())
    return numbers if is_needed else {}


def outcome_type(model: RuleSet) -> ResultType:
    if model.target.classes:
        return ResultType.of(model.outcomes)
    return ResultType("number", None in model.body.given_outcomes(model.target))


def figure_types(model: RuleSet) -> dict[str, ResultType]:
    """An ensemble has none, as it has no one rule for a row."""
    if "rule_id" not in model.outputs:
        return {}
    label = ResultType.of([*model.target.classes, None])
    number = ResultType("number", is_optional=True)
    return {name: label if name == "confidence_in" else number for name in figure_names(model)}


def helpers(
    printer: BracePrinter,
    columns: Sequence[str],
    expressions: Iterable[Expression],
    sets: Mapping[str, Sequence[Any]],
) -> Context:
    """A function that is never called gets a warning, so a template writes only what is used."""
    syntax = printer.syntax
    lists = [Constants.of(name, members, syntax) for name, members in sets.items()]
    uses = {*map(printer.way_to_read, columns), *(f"{each.kind} set" for each in lists)}
    derived = [
        DerivedValue(column.name, column.formula, printer.deriver(column.name))
        for column in printer.program.logic.tested
        if column.formula and column.name in columns
    ]
    if derived:
        uses.add("number")
    for part in expressions:
        if isinstance(part, Operation):
            uses.add(f"text {part.operator}" if printer.is_on_text(part) else part.operator)
    found = tidyings(printer.program.logic, columns)
    return {
        "uses": uses,
        "sets": lists,
        "derived": derived,
        "tidyings": {syntax.constant_case(name): each for name, each in found.items()},
    }
