"""All that the printer needs to know of a language with braces. Most take the defaults."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from treecompile.emit.code.identifiers import Case, camel_case, told_apart, upper_case
from treecompile.emit.expressions import USUAL_FORMS, Forms
from treecompile.errors import TreecompileError
from treecompile.ir.schema import Label

Read = Literal["number", "boolean", "date", "text", "key", "derived", "text cell", "number cell"]

# As the printer names the parts of a function, the sets and the tidyings
MADE_UP_NAME = re.compile(r"(?i).*(part|set)_?\d+|key_?by_?(trim|case).*")

BRACE_FORMS: Forms = {
    **USUAL_FORMS,
    "total": " + ",
    "==": " == ",
    "!=": " != ",
    "< <": "{0} < {1} && {1} < {2}",
    "< <=": "{0} < {1} && {1} <= {2}",
    "<= <": "{0} <= {1} && {1} < {2}",
    "<= <=": "{0} <= {1} && {1} <= {2}",
    "and": " && ",
    "or": " || ",
    "not": "!{0}",
}


class ResultType(NamedTuple):
    kind: Literal["number", "integer", "boolean", "text"]
    is_optional: bool = False

    @classmethod
    def of(cls, labels: Collection[Label | None]) -> "ResultType":
        known = [label for label in labels if label is not None]
        is_optional = None in labels
        if known and isinstance(known[0], str | bool):
            return cls("text" if isinstance(known[0], str) else "boolean", is_optional)
        if known and all(isinstance(label, int) and abs(label) < 2**31 for label in known):
            return cls("integer", is_optional)
        return cls("number", is_optional)


@dataclass(frozen=True, kw_only=True)
class Syntax:
    language: str
    templates: str  # the folder
    name: str = ""  # of the class, or the prefix of all names
    package: str = ""
    takes_text: bool = False  # whether a row may hold text where the model has a number
    most_rules: int = 500_000

    # Names
    reserved: Collection[str]  # keywords, and the names that the template's own code uses
    field_case: Case = camel_case
    variable_case: Case = camel_case
    function_case: Case = camel_case
    constant_case: Case = upper_case

    # Values
    quote: Callable[[str], str]
    label: Callable[[str], str] = str  # ties a field to its column's name
    infinity: str
    nan: str
    booleans: tuple[str, str] = ("false", "true")
    some: str = "{}"  # a result that is there, of a type that lets it be absent
    no_number: str = "null"
    no_text: str = "null"

    # Expressions
    forms: Forms
    text_forms: Forms  # those that differ for a text
    reads: Mapping[Read, str]  # from a row's `{field}` to a number that may be NaN, or to a text
    in_place: Collection[Read] = ()  # made at each test, so that a row costs only what it meets
    call: Callable[[str], str] = "{}(row)".format  # of the part in which a function goes on
    sets_in_a_class: int = 0  # if a class cannot hold them all

    # Statements
    indent: str = "    "
    end: str = ";"
    let_number: str
    let_text: str
    let_rounded: str = ""  # where a product would otherwise be fused with the sum that it is in
    opening: str = "if ({}) {{"
    last_return: str = "return {};"
    ignore_row: str = ""  # where an unused parameter gets a warning

    def names(self, columns: Iterable[str], case: Case) -> dict[str, str]:
        """Given all of a table's columns, a field keeps its name when the rules test others."""
        names = {}
        for column, words in told_apart(columns).items():
            name = case(words)
            is_taken = name in self.reserved or MADE_UP_NAME.fullmatch(name)
            names[column] = f"{name}_" if is_taken else name
        return names

    def set_name(self, name: str, place: int) -> str:
        """As a function refers to it."""
        name, most = self.constant_case(name), self.sets_in_a_class
        return f"SetsPart{place // most}.{name}" if most and place >= most else name

    def number(self, value: float) -> str:
        if math.isinf(value):
            return self.infinity if value > 0 else f"-{self.infinity}"
        if float(value) != value:
            raise TreecompileError(f"The number {value} is too long for {self.language}.")
        return repr(float(value))

    def result(self, value: Any, of_type: ResultType) -> str:
        if value is None:
            return self.no_text if of_type.kind == "text" else self.no_number
        if of_type.kind == "text":
            text = self.quote(value)
        elif of_type.kind == "boolean":
            text = self.booleans[value]
        else:
            text = str(value) if of_type.kind == "integer" else self.number(value)
        return self.some.format(text) if of_type.is_optional else text


def unfit_name(name: str, what: str, example: str) -> TreecompileError:
    return TreecompileError(f"{name!r} cannot be the name of {what}. Choose one such as {example}.")
