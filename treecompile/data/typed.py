"""Giving a type to a column of text that people typed, and saying what was tidied."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.dates import parse_date
from treecompile.data.numbers import BLANKS, INFINITIES, is_ambiguous, parse_number
from treecompile.data.table import Cells, Reading, Table
from treecompile.errors import TreecompileError, some
from treecompile.ir.schema import Column, Kind, find_column, from_moment

_BOOLEANS = {"true": 1.0, "false": 0.0}
_FLAGS = _BOOLEANS | {"1": 1.0, "0": 0.0}
_NEEDED = {"number": "a number", "date": "a date", "boolean": "true or false"}
_GLANCE = 200  # distinct values that suggest a type


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates, where its cells cannot show it."""

    decimal: str | None = None
    day_first: bool | None = None
    doubtful: str = ""  # marks that are refused in numbers such as 1.234


class TypedColumn:
    def __init__(self, name: str, raw: Any, spelling: Spelling, rows_before: int) -> None:
        self.name, self.spelling, self.rows_before = name, spelling, rows_before
        self.codes, distinct = pd.factorize(raw)
        self.texts = [unicodedata.normalize("NFC", text).strip() for text in distinct]
        self.tidied = self.texts != list(distinct)
        self.words = [i for i, text in enumerate(self.texts) if text.lower() not in BLANKS]
        self.notes: list[str] = []

    def cells(self, reading: Reading) -> Cells:
        column = reading if isinstance(reading, Column) else None
        kind = column.kind if column else self._apparent_kind()
        if kind == "text":
            return self._text(column.levels if column else ())
        day_first = self._day_first(column) if kind == "date" else None
        parsed = self._parse(kind, self.words, bool(day_first))
        strays = [word for word, value in zip(self.words, parsed, strict=True) if value is None]
        if strays and reading == "categories":
            return self._text(())
        if strays and not column and not self._are_slips(strays):
            self.notes.append(
                f"Column {self.name!r} is read as text, because of "
                f"{some([self.texts[word] for word in strays], 3)}."
            )
            return self._text(())
        if strays:
            remedy = "" if column else ", or name the column as categorical"
            raise self._error(strays[0], f"is not {_NEEDED[kind]}. Correct or clear it{remedy}")
        numbers = np.full(len(self.texts) + 1, np.nan)
        numbers[self.words] = np.array(parsed, np.float64)
        cells = Cells(kind, numbers[self.codes], day_first=day_first)
        return self._checked_numbers(cells) if kind == "number" else cells

    def _apparent_kind(self) -> Kind:
        glance = self.words[:: max(1, len(self.words) // _GLANCE)]
        texts = [self.texts[word] for word in glance]
        if texts and all(text.lower() in _BOOLEANS for text in texts):
            return "boolean"
        if code := next(filter(_is_code, self.texts), None):
            self.notes.append(
                f"Column {self.name!r} is read as text, to keep codes such as {code!r}."
            )
        if code or not texts:
            return "text"
        for kind, day_first in (("number", False), ("date", False), ("date", True)):
            parsed = self._parse(kind, glance, day_first)
            if 2 * sum(value is not None for value in parsed) > len(parsed):
                return "number" if kind == "number" else "date"
        return "text"

    def _parse(self, kind: str, words: list[int], day_first: bool) -> list[float | None]:
        texts = [self.texts[word] for word in words]
        if kind == "boolean":
            return [_FLAGS.get(text.lower()) for text in texts]
        if kind == "number":
            mark = self.spelling.decimal or "."
            return [
                float(text) if _is_code(text) or INFINITIES.fullmatch(text) else number
                for text in texts
                for number in [parse_number(text, mark)]
            ]
        moments = [parse_date(text, day_first) for text in texts]
        for word, moment in zip(words, moments, strict=True):
            if moment and moment.tzinfo:
                raise self._error(word, "has a time zone. Remove the zones, or exclude the column")
        return [from_moment(moment) if moment else None for moment in moments]

    def _day_first(self, column: Column | None) -> bool | None:
        """The order of day and month: as stated, or the only one in which the dates exist."""
        if self.spelling.day_first is not None:
            return self.spelling.day_first
        by_day, by_month = (self._parse("date", self.words, order) for order in (True, False))
        if by_day == by_month:
            return None
        if column and column.day_first is not None:
            return column.day_first
        if by_day.count(None) != by_month.count(None):
            return by_day.count(None) < by_month.count(None)
        word = next(w for w, a, b in zip(self.words, by_day, by_month, strict=True) if a != b)
        raise self._error(word, "could be day or month first. Pass --day-first or --month-first")

    def _are_slips(self, strays: list[int]) -> bool:
        """Whether these are a few slips among numbers, and not levels such as 3+."""
        cells, slips = np.isin(self.codes, self.words).sum(), np.isin(self.codes, strays).sum()
        return bool(slips <= 2 or (slips <= cells / 20 and len(self.words) - len(strays) > 10))

    def _checked_numbers(self, cells: Cells) -> Cells:
        for word in self.words if self.spelling.doubtful else ():
            if is_ambiguous(self.texts[word], self.spelling.doubtful):
                raise self._error(
                    word, "could have decimals or thousands. Pass --decimal . or --decimal ,"
                )
        for word in self.words:
            text = self.texts[word]
            if not text.lstrip("-").replace(self.spelling.decimal or ".", "").isdigit():
                number = cells.values[np.argmax(self.codes == word)]
                self.notes.append(f"Column {self.name!r}: {text!r} is read as {number:.15g}.")
                break
        return with_integers(cells)

    def _text(self, known: tuple[Any, ...]) -> Cells:
        levels = sorted(set(self.texts) - {""})
        if self.tidied and levels:
            self.notes.append(
                f"Column {self.name!r}: spaces were trimmed or accents composed. "
                "Generated code matches the tidied text."
            )
        spellings = defaultdict(list)
        for level in sorted({*levels, *known}):
            spellings[level.casefold()].append(level)
        if twins := next((same for same in spellings.values() if len(same) > 1), None):
            self.notes.append(
                f"Column {self.name!r}: {some(twins)} differ only by letter case, "
                "and are separate categories."
            )
        code = {level: index for index, level in enumerate(levels)}
        codes = np.array([*(code.get(text, -1) for text in self.texts), -1], np.int32)
        return Cells("text", codes[self.codes], tuple(levels))

    def _error(self, word: int, problem: str) -> TreecompileError:
        row = self.rows_before + int(np.argmax(self.codes == word)) + 1
        return TreecompileError(
            f"Column {self.name!r}, row {row:,}: {self.texts[word][:60]!r} {problem}."
        )


def with_integers(cells: Cells) -> Cells:
    """Text does not tell 1 from 1.0, so whole numbers count as integers."""
    return replace(cells, integers=not (np.floor(cells.values) < cells.values).any())


def _is_code(text: str) -> bool:
    return text.isascii() and text.isdigit() and (len(text) > 15 or text[0] == "0" != text)


def typed_row(
    texts: Mapping[str, str],
    columns: Mapping[str, Column],
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Table:
    """One row, typed by hand. The columns that it leaves out are blank."""
    given, spelling = (
        {find_column(name, columns): text for name, text in texts.items()},
        Spelling(decimal, day_first, "" if decimal else ","),
    )
    cells = {
        name: TypedColumn(name, np.array([given.get(name, "")], object), spelling, 0).cells(column)
        for name, column in columns.items()
    }
    return Table("the case", 1, cells)
