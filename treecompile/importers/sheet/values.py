"""One number, date or category in a cell: as the document prints it, or as a person types it."""

import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError, visible
from treecompile.ir.schema import Column, Label, natural
from treecompile.ir.spelling import to_number
from treecompile.rules.notation import named_blanks
from treecompile.rules.slips import refuse_slip

_QUOTED = re.compile('["\'“”\u2018’«„]([^"“”«»„]*)["\'“”\u2018’»]')
_TIME = re.compile(r"(.*?)(?:[ T]+(\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?))?", re.DOTALL)


def loose(text: str) -> str:
    """Without what a reader would not notice: letter case, spacing, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def is_slip(text: str, known: Iterable[Label]) -> bool:
    try:
        refuse_slip(text, known)
    except TreecompileError:
        return True
    return False


def read_number(text: str, words: Wording, column: Column) -> float | None:
    """In the marks of the workbook's language, with the column's unit on either side or none."""
    text, unit = text.strip().replace("−", "-"), re.escape(visible(column.unit).strip())
    point, group = words("decimal_mark"), words("thousands_mark")
    between = r"\s" if group.isspace() else re.escape(group)
    whole = rf"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+|[0-9]*"
    size = rf"({whole})(?:{re.escape(point)}([0-9]+))?(e[-+]?[0-9]{{1,3}})?"
    found = re.fullmatch(rf"([-+]?)(?:{unit}\s*)?(-?){size}\s*(?:{unit}|(%))?", text, re.IGNORECASE)
    if not found:
        return None
    sign, inner_sign, digits, decimals, exponent, percent = found.groups("")
    if not (digits or decimals) or (sign and inner_sign):
        return None
    number = Decimal(f"{sign}{inner_sign}0{re.sub('[^0-9]', '', digits)}.{decimals}{exponent}")
    if percent and not column.reading.percent:
        return None  # nothing says whether 12% is 12 or 0.12
    if percent and column.reading.percent == "fraction":
        number /= 100
    return float(number) if math.isfinite(float(number)) else None


def read_date(text: str, words: Wording) -> str | None:
    """In the language's own order, or as ISO writes it."""
    found = _TIME.fullmatch(text.strip())
    assert found is not None
    for layout in (words("date"), "%Y-%m-%d"):
        with suppress(ValueError):
            day = datetime.strptime(found[1], layout).date()
            return str(datetime.fromisoformat(f"{day} {found[2] or '00:00'}"))
    return None


class CellValues:
    """What a text can mean in one column. Several meanings are all given, and none is chosen."""

    def __init__(self, words: Wording, column: Column) -> None:
        self.words, self.column = words, column
        self.printed: dict[str, set[Label]] = {}
        self.named: dict[str, set[Label]] = {}
        self.alike: dict[str, set[Label]] = {}
        for value in self._known():
            self.printed.setdefault(words.value(column, value), set()).add(value)
            for name in self._names(value):
                self.named.setdefault(name, set()).add(value)
                self.alike.setdefault(loose(name), set()).add(value)
        for code in (natural("number", code) for code in column.special):
            self.printed[words.member(column, code)] = {code}
            self.alike[loose(words("code", code=str(code)))] = {code}

    def as_printed(self, text: str) -> set[Label]:
        if text in self.printed:
            return self.printed[text]
        value: Label | None = None
        if self.column.kind == "number":
            value = read_number(text, self.words, self.column)
        elif self.column.kind == "date":
            value = read_date(text, self.words)
        return set() if value is None else {value}

    def as_typed(self, text: str) -> set[Label]:
        quoted = _QUOTED.fullmatch(text)
        inner = quoted[1] if quoted else text
        found = self.as_printed(text) or self.named.get(inner) or self.alike.get(loose(inner))
        if found:
            return found
        # Rules that were never measured do not know their categories, so a new one may be meant.
        is_open = self.column.kind == "text" and not self.column.levels
        return {inner} if is_open and quoted and not is_slip(inner, self.named) else set()

    def _known(self) -> list[Label]:
        column = self.column
        if column.kind == "text":
            return [*self.words.model.categories[column.name], *named_blanks(column)]
        if column.kind == "boolean":
            return [False, True]
        known = []
        for key in column.value_names:
            with suppress(ValueError, TreecompileError):  # a name for a value that cannot occur
                number = to_number(column, key if column.kind == "date" else float(key))
                known.append(natural(column.kind, number))
        return known

    def _names(self, value: Label) -> list[str]:
        column, given = self.column, self.column.value_names.get(str(value))
        names = [given] if given and given not in column.levels else []
        if column.kind == "boolean":
            key = "true" if value else "false"
            names += [key, str(int(value)), self.words(key), *self.words(f"typed_{key}").split("|")]
        elif column.kind == "text":
            spellings = [text for text, meant in column.reading.spellings.items() if meant == value]
            names += [str(value), *spellings]
            if column.reading.codes:
                names += column.reading.keys(str(value))
        return names
