"""Dates as people type them."""

import re
from datetime import datetime

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:.*)?")
_TYPED = re.compile(
    r"(\d{1,4}|[a-z]{3,9})\.?[-/. ]+(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]+(\d{1,4})"
    r"(?:[t, ]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?([ap]m)?)?"
)
_NO_CENTURY = range(40, 69)  # two-digit years that are as likely a birth as a maturity


def parse_date(text: str, day_first: bool) -> datetime | None:
    """The moment that `text` shows. `day_first` matters only for dates such as 01/02/2024."""
    try:
        if _ISO.fullmatch(text):
            return datetime.fromisoformat(text)
        typed = _TYPED.fullmatch(text.lower())
        return _assemble(typed, day_first) if typed else None
    except ValueError:
        return None


def _assemble(typed: re.Match[str], day_first: bool) -> datetime | None:
    first, second, last, hour, minute, seconds, fraction, half = typed.groups("")
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, last
    elif second.isalpha() or (first.isdigit() and day_first):
        day, month, year = first, second, last
    else:
        month, day, year = first, second, last
    may_be_a_code = len(first + second) == 2 and "/" not in typed[0]  # such as 1.2.10
    if len(year) == 2 and int(year) not in _NO_CENTURY and not may_be_a_code:
        year = ("20" if int(year) < _NO_CENTURY.start else "19") + year
    if len(year) != 4:
        return None
    if month.isalpha():
        month = next((str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(month)), "")
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + (12 if half == "pm" else 0)
    clock = hours, int(minute or 0), int(seconds or 0), int(fraction.ljust(6, "0")[:6])
    return datetime(int(year), int(month), int(day), *clock)
