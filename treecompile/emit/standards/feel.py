"""Names, values and tests in FEEL, in the forms that Camunda, Drools and feelin read alike."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from treecompile.ir.conditions import Categories, Condition, Ranges, Span, above, below, bounds
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column, Kind, Label, to_moment
from treecompile.ir.spelling import members

Endpoint = Callable[[str, float], str]  # from a comparison's sign and number to FEEL

TYPES: dict[Kind, str] = {
    "number": "number",
    "text": "string",
    "boolean": "boolean",
    "date": "date and time",
}
ANYTHING = "-"

_RESERVED = {
    *("and", "between", "else", "every", "external", "false", "for", "function", "if", "in"),
    *("instance", "not", "null", "of", "or", "return", "satisfies", "some", "then", "true"),
    *("replace", "string"),  # a variable would hide the function
    "cellInput",  # Camunda's name for the value under test
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_MOST_DIGITS = 18  # that Java prints of a double
_FEEL_DIGITS = 34

# `$` alone will not do, since in Java it also matches before a last line break.
_TRIMS = {"both": "^ *(.*[^ ]) *$|^ +$", "end": "^(.*[^ ]) *$|^ +$"}


def names(texts: Iterable[str], taken: Collection[str] = ()) -> dict[str, str]:
    """A distinct name for each text. One that is a name already stays as it is."""
    plain = {text: _plain_name(text) for text in texts}
    used, named = {*_RESERVED, *taken}, {}
    for text in sorted(plain, key=lambda text: plain[text] != text):
        name = plain[text]
        while name in used:
            name += "_"
        used.add(name)
        named[text] = name
    return named


def _plain_name(text: str) -> str:
    """FEEL allows spaces and some signs in a name, but Camunda does not."""
    name = "".join(letter if _is_name_part(letter) else "_" for letter in text)
    return name if name[:1].isalpha() or name.startswith("_") else f"_{name}"


def _is_name_part(letter: str) -> bool:
    if letter.isascii():
        return letter.isalnum()
    category = unicodedata.category(letter)
    return "À" <= letter <= "\uffff" and (category[0] == "L" or category in ("Mn", "Mc", "Nd"))


def literal(value: Label | None) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPES)}"'
    return f"{Decimal(repr(value)):f}".removesuffix(".0")  # DMN 1.3 has no exponents


def as_read(column: Column, name: str, keys: Collection[str]) -> str:
    """The value that a column's tests are made on. `keys` are the texts that they name."""
    if column.kind == "date":
        value = f"date and time(string({name}))"  # Camunda 8 has a process's dates as text
    elif column.kind == "text" and column.reading.tidies:
        value = _key(column.reading, name, keys)
    else:
        return name
    return f"if {name} = null then null else {value}"  # in Drools a null argument is an error


def _key(reading: Reading, text: str, keys: Collection[str]) -> str:
    if reading.trim:
        text = f'replace({text}, "{_TRIMS[reading.trim]}", "$1", "s")'
    if not reading.ignore:
        return text
    odd_forms: dict[str, str] = defaultdict(str)
    for odd, plain in reading.misfolded_letters(keys).items():
        odd_forms[plain] += odd
    for plain, forms in sorted(odd_forms.items()):
        text = f'replace({text}, "[{forms}]", "{plain}")'
    return f"lower case({text})"


def unary_tests(condition: Condition, column: Column, is_quotient: bool = False) -> str:
    """A cell of a decision table, for a condition that something meets.

    Engines differ on whether null passes `not(> 5)`, so only plain values are ever negated.
    """
    if not ~condition:
        return ANYTHING
    values, all_but = members(condition, column) or (None, False)
    if isinstance(condition, Categories) or not condition.cuts:
        return _listed(values or [], all_but, condition.missing)
    if column.kind == "boolean":
        # Camunda takes `true` for a comparison only at the end of a cell.
        value = literal(not condition.lowest)
        return f"null, {value}" if condition.missing else value
    if is_quotient:  # which the engine works out in decimals, and does not round to a double
        return _intervals(condition, _quotient_endpoint)
    # Dates are never listed, since Drools finds two equal if their seconds are.
    if values and column.kind == "number" and all(_is_read_alike(float(x)) for x in values):
        return _listed(values, all_but, condition.missing)
    return _intervals(condition, _date_endpoint if column.kind == "date" else _number_endpoint)


def _listed(values: list[Label], all_but: bool, missing: bool) -> str:
    named = [*values, None] if missing != all_but else values
    listed = ", ".join(map(literal, named))
    return f"not({listed})" if all_but else listed


def _intervals(condition: Ranges, endpoint: Endpoint) -> str:
    tests = [_interval(span, endpoint) for span in condition.spans()]
    return ", ".join([*tests, "null"] if condition.missing else tests)


def _interval(span: Span, endpoint: Endpoint) -> str:
    ends = [(sign, endpoint(sign, value)) for sign, value in bounds(span)]
    if len(ends) == 1:
        return " ".join(ends[0])
    (low_sign, low), (high_sign, high) = ends
    opening, closing = "[" if low_sign == ">=" else "(", "]" if high_sign == "<=" else ")"
    return f"{opening}{low}..{high}{closing}"


def _date_endpoint(sign: str, value: float) -> str:
    return f'date and time("{to_moment(value).isoformat()}")'


def _number_endpoint(sign: str, value: float) -> str:
    return literal(value) if _is_read_alike(value) else _farthest_decimal(sign, value, _MOST_DIGITS)


def _quotient_endpoint(sign: str, value: float) -> str:
    return _farthest_decimal(sign, value, _FEEL_DIGITS) if value else "0"


def _is_read_alike(value: float) -> bool:
    """Whether every engine makes the same decimal of this double: its shortest.

    Camunda and Drools take the digits that Java prints. Before Java 19 those are not the shortest
    for some very large and very small numbers, so that 5e22 becomes 4.9999999999999996e22.
    """
    return value == 0 or 1e-6 <= abs(value) < 1e15


def _farthest_decimal(sign: str, value: float, digits: int) -> str:
    """The last decimal that still stands for this double, on the side where the sign cuts.

    However the double and its neighbour are printed, this parts them.
    """
    is_upward = sign in ("<=", ">")
    neighbour = above(value) if is_upward else below(value)
    if math.isinf(neighbour):
        return literal(value)
    inward = Context(digits, ROUND_FLOOR if is_upward else ROUND_CEILING)
    exact = Context(prec=1100)  # more than any double has
    edge = inward.divide(exact.add(Decimal(value), Decimal(neighbour)), 2)
    if float(edge) != value:  # it is just halfway, and rounds to the neighbour
        edge = inward.next_toward(edge, Decimal(value))
    return f"{edge:f}"
