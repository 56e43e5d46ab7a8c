"""Numbers as people type them."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from treecompile.ir.reading import Percent

BLANKS = ("", "?", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", ".", "\\n", "<na>")
INFINITIES = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)

_UNIT = r"(?:[$€£¥₫₹₩₽đ%]|US\$|R\$|USD|EUR|GBP|VND|CHF)"
_DRESSED = re.compile(rf"([-+]?)\s*{_UNIT}?\s*([-+]?)([0-9.,][0-9.,'’\seE+-]*?)\s*{_UNIT}?(-?)")
_SYMBOL = re.compile(rf"{_UNIT}|[.,'’()−\s]")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_TOO_LONG = 60  # characters, for a number with symbols


def plain_pattern(mark: str) -> str:
    """A number with no ornament. Leading zeros, or 16 digits on their own, make a code."""
    fraction = rf"(?:0|[1-9][0-9]*)[{mark}][0-9]*|[{mark}][0-9]+"
    return rf"[-+]?(?:0|[1-9][0-9]{{0,14}}|{fraction})(?:[eE][-+]?[0-9]{{1,3}})?"


def _patterns(mark: str, group: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    thousands = rf"[1-9][0-9]{{0,2}}(?:[{group}'’\s][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    grouped = rf"(?:{thousands}|{lakhs})(?:[{mark}][0-9]*)?"
    return re.compile(plain_pattern(mark)), re.compile(grouped)


_PATTERNS = {".": _patterns(".", ","), ",": _patterns(",", ".")}


def parse_number(text: str, mark: str, percent: Percent = "points") -> float | None:
    """The number that `text` shows, given the decimal mark."""
    plain, grouped = _PATTERNS[mark]
    sign, digits = (1, text) if plain.fullmatch(text) else _undressed(text)
    if grouped.fullmatch(digits):
        digits = re.sub(rf"[^0-9{mark}]", "", digits)
    elif not plain.fullmatch(digits):
        return None
    digits = digits.replace(",", ".")
    if percent == "fraction" and "%" in text:  # dividing by 100 would round twice
        return sign * float(Decimal(digits).scaleb(-2))
    return sign * float(digits)


def symbols_in(texts: Iterable[str], mark: str) -> tuple[str, ...]:
    """What some numbers have beside their digits, sign and decimal mark."""
    found = {symbol for text in texts for symbol in _SYMBOL.findall(text)}
    return tuple(sorted(found - {mark}))


def is_ambiguous(text: str, marks: str) -> bool:
    """Whether one of `marks` could be a decimal mark here, or a thousands separator."""
    digits = _undressed(text)[1]
    return bool(_AMBIGUOUS.fullmatch(digits)) and digits[-4] in marks


def mark_votes(texts: Iterable[str]) -> Counter[str]:
    """For each decimal mark, how many of the texts are numbers with that mark alone."""
    marked = [text for text in texts if "." in text or "," in text]
    fits = [[mark for mark in ".," if parse_number(text, mark) is not None] for text in marked]
    return Counter(marks[0] for marks in fits if len(marks) == 1)


def _undressed(text: str) -> tuple[int, str]:
    """The sign and the digits, without currency, percent or an accountant's brackets."""
    if len(text) >= _TOO_LONG:
        return 1, ""
    is_bracketed = text.startswith("(") and text.endswith(")")
    parts = _DRESSED.fullmatch((text[1:-1] if is_bracketed else text).replace("−", "-"))
    if not parts:
        return 1, ""
    signs = parts[1] + parts[2] + parts[4] + ("-" if is_bracketed else "")
    if len(signs) > 1:
        return 1, ""
    return -1 if signs == "-" else 1, parts[3]
