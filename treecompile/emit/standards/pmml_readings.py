"""PMML expressions that read a cell as the model does. Their patterns are in Perl's syntax."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection

from treecompile.emit.standards.pmml_elements import PmmlElement, call, field_ref
from treecompile.ir.reading import Reading

Derive = Callable[[str, str, PmmlElement], str]  # from a role, a type and a value to a field's name

# `trimBlanks` would take tabs too, and `$` would match before a last line break.
_SPACES = {"both": r"\A +| +\z", "end": r" +\z"}
_ISO_DATE = (
    r"\A(\d{4})-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])"
    r"(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d{1,6})?)\d*)?)?\z"
)
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")  # the groups of that pattern
_DAYS_TO_1970 = 719_469  # from the last day of February in the year 0
# By the decimal mark. Indian groups have two digits, but for the last.
_THOUSANDS_MARKS = {".": r",(?=(?:\d\d,)*\d{3}(?!\d))", ",": r"\.(?=(?:\d\d\.)*\d{3}(?!\d))"}
# Java lowers these by the machine's language, and by their place in a word.
_LOWERED_TWO_WAYS = {"I": "i\u0131", "\u03a3": "\u03c3\u03c2"}


def category_key(cell: PmmlElement, reading: Reading, keys: Collection[str]) -> PmmlElement:
    text = _removed(cell, _SPACES[reading.trim]) if reading.trim else cell
    return if_present(cell, _folded(text, reading, keys) if reading.ignore else text)


def _folded(text: PmmlElement, reading: Reading, keys: Collection[str]) -> PmmlElement:
    """Letters that `lowercase` would get wrong are replaced first, if a key has them."""
    letters = set("".join(keys))
    odd_letters: dict[str, str] = defaultdict(str)
    for odd, plain in reading.odd_letters(keys).items():
        if odd.lower() != plain:
            odd_letters[plain] += odd
    for capital, forms in _LOWERED_TWO_WAYS.items():
        if letters.intersection(forms):
            odd_letters[forms[0]] += capital
    for plain, odd in sorted(odd_letters.items()):
        text = call("replace", text, f"[{odd}]", plain)
    return call("lowercase", text)


def unless_blank(cell: PmmlElement, reading: Reading) -> PmmlElement:
    """The cell without the spaces around it, or missing for one of the words that are blanks."""
    words = sorted({"", *(blank.strip(" ") for blank in reading.blanks)})
    blank = rf"(?i)\A *(?:{'|'.join(map(_literally, words))}) *\z"
    is_value = call("not", call("matches", cell, blank))
    return if_present(cell, call("if", is_value, _removed(cell, _SPACES["both"])))


def boolean_digit(text: PmmlElement) -> PmmlElement:
    digit = call("replace", call("replace", text, r"(?i)\Atrue\z", "1"), r"(?i)\Afalse\z", "0")
    return if_present(text, digit)


def plain_number(text: PmmlElement, reading: Reading) -> PmmlElement:
    """A mark that is out of place stays, so that 1,5 is not read as 15."""
    meanings = {s: meaning for s, meaning in reading.replacements().items() if s not in ".,"}
    dropped = [_literally(symbol) for symbol, meaning in meanings.items() if not meaning]
    if reading.decimal:
        dropped.append(_THOUSANDS_MARKS[reading.decimal])
    digits = _removed(text, "|".join(dropped)) if dropped else text
    for symbol, meaning in meanings.items():
        if meaning:
            digits = call("replace", digits, _literally(symbol), meaning)
    if reading.decimal == ",":
        # A number is not taken in place of the text, since 1.234 would pass for 1234 unnoticed.
        digits = call("replace", call("replace", digits, r"\.", "(point)"), ",", ".")
    return if_present(text, call("replace", digits, r"\A(.+)-\z", "-$1"))


def microseconds(text: PmmlElement, derive: Derive) -> PmmlElement:
    """Since 1970. PMML's own date functions stop at seconds, and pypmml reads no date type."""

    def number(role: str, value: PmmlElement) -> PmmlElement:
        return field_ref(derive(role, "double", value))

    if_iso = if_present(text, call("if", call("matches", text, _ISO_DATE), text))
    iso = field_ref(derive("iso", "string", if_iso))
    year, month, day, hour, minute, second = (
        number(part, if_present(iso, call("replace", iso, _ISO_DATE, f"0${group}")))
        for group, part in enumerate(_DATE_PARTS, 1)
    )
    # Years start in March, so that a leap day is the last of its year.
    is_early = call("lessThan", month, 3)
    years = number("years", if_present(iso, call("if", is_early, call("-", year, 1), year)))
    months = call("if", is_early, call("+", month, 9), call("-", month, 3))
    days = call(
        "sum",
        call("*", years, 365),
        call("-", _quotient(years, 4), _quotient(years, 100)),
        _quotient(years, 400),
        _quotient(call("+", call("*", months, 153), 2), 5),
        call("-", day, _DAYS_TO_1970),
    )
    minutes = call("sum", call("*", days, 1440), call("*", hour, 60), minute)
    moment = call("+", call("*", minutes, 60_000_000), call("rint", call("*", second, 10**6)))
    return if_present(iso, moment)


def checked(number: PmmlElement, text: PmmlElement, derive: Derive) -> PmmlElement:
    """The number that was made of a text. A text that gave none is an error.

    pypmml takes a text that is no double for a blank, but it does fail on one that is no boolean.
    """
    number = field_ref(derive("number", "double", number))
    is_sound = call("or", call("isMissing", text), call("isNotMissing", number))
    complaint = if_present(text, call("concat", "Cannot read ", text))
    is_read = derive("is_read", "boolean", call("if", is_sound, "true", complaint))
    return call("if", field_ref(is_read), number)


def if_present(cell: PmmlElement, value: PmmlElement) -> PmmlElement:
    """Missing where the cell is. JPMML's text functions and comparisons fail on that."""
    return call("if", call("isNotMissing", cell), value)


def _removed(text: PmmlElement, pattern: str) -> PmmlElement:
    """The replacement is an empty group, since pypmml takes an empty constant for missing."""
    return call("replace", text, f"(?:{pattern})()", "$1")


def _literally(text: str) -> str:
    """A pattern for this text, with no character that XML would change or refuse."""
    return "".join(re.escape(c) if c.isprintable() else rf"\x{{{ord(c):x}}}" for c in text)


def _quotient(number: PmmlElement, divisor: int) -> PmmlElement:
    return call("floor", call("/", number, divisor))
