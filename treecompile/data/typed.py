"""Giving a type to a column of text that people typed, and noting how its numbers are written."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace as changed

from treecompile.data.categories import neat, respelled
from treecompile.data.dates import parse_date
from treecompile.data.numbers import BLANKS, INFINITIES, is_ambiguous, parse_number, symbols_in
from treecompile.data.table import Cells, Table, Typing
from treecompile.errors import TreecompileError, some
from treecompile.ir.reading import EXACT, FROM_TEXT, Percent, Reading, is_digits
from treecompile.ir.schema import Column, Kind, find_column, from_moment

_BOOLEANS = {"true": 1.0, "false": 0.0}
_FLAGS = _BOOLEANS | {"1": 1.0, "0": 0.0}
_NEEDED = {"number": "a number", "date": "a date", "boolean": "true or false"}
_SHEET_ERRORS = {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
_GLANCE = 200  # distinct values that suggest a type


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates, where its cells cannot show it."""

    decimal: str | None = None
    day_first: bool | None = None
    percent: Percent = ""
    doubtful: str = ""  # marks that are refused in numbers such as 1.234


class TypedColumn:
    def __init__(self, name: str, raw: Any, spelling: Spelling, rows_before: int) -> None:
        self.name, self.spelling, self.rows_before = name, spelling, rows_before
        self.codes, distinct = pd.factorize(raw)
        self.typed: list[str] = distinct.tolist()
        self.texts = [*map(neat, self.typed)]
        self.words = [i for i, text in enumerate(self.texts) if text.lower() not in BLANKS]
        self.notes: list[str] = []

    def cells(self, typing: Typing) -> Cells:
        column = typing if isinstance(typing, Column) else None
        if typing != "categories":
            self._refuse_sheet_errors(column.levels if column else ())
        kind = column.kind if column else self._apparent_kind()
        if kind == "text":
            return self._text(column.reading if column else EXACT)
        day_first = self._day_first(column) if kind == "date" else None
        percent = self._percent(column) if kind == "number" else ""
        parsed = self._parse(kind, self.words, bool(day_first), percent)
        strays = [word for word, value in zip(self.words, parsed, strict=True) if value is None]
        if strays and typing == "categories":
            return self._text(EXACT)
        if strays and not column and not self._are_slips(strays):
            examples = some([self.texts[word] for word in strays], 3)
            self.notes.append(f"Column {self.name!r} is read as text, because of {examples}.")
            return self._text(EXACT)
        if strays:
            remedy = "" if column else ", or name the column as categorical"
            raise self._error(strays[0], f"is not {_NEEDED[kind]}. Correct or clear it{remedy}")
        numbers = np.full(len(self.texts) + 1, np.nan)
        numbers[self.words] = np.array(parsed, np.float64)
        reading = Reading(blanks=self._blanks(), percent=percent)
        cells = Cells(kind, numbers[self.codes], day_first=day_first, reading=reading)
        return self._checked_numbers(cells) if kind == "number" else cells

    def _refuse_sheet_errors(self, levels: Collection[object]) -> None:
        if errors := _SHEET_ERRORS.intersection(self.texts).difference(levels):
            first = min(map(self.texts.index, errors))
            raise self._error(first, "is a formula's error. Correct or clear it")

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

    def _parse(
        self, kind: str, words: list[int], day_first: bool, percent: Percent = ""
    ) -> list[float | None]:
        texts = [self.texts[word] for word in words]
        if kind == "boolean":
            return [_FLAGS.get(text.lower()) for text in texts]
        if kind == "number":
            return [_number(text, self.spelling.decimal or ".", percent) for text in texts]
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

    def _percent(self, column: Column | None) -> Percent:
        """What a percent sign means, if the column has one: as the model says, or as stated."""
        signed = [word for word in self.words if "%" in self.texts[word]]
        if not signed:
            return ""
        stated, known = self.spelling.percent, column.reading if column else EXACT
        if stated and known.percent not in ("", stated):
            raise self._error(signed[0], f"is in {known.percent} for these rules. Drop --percent")
        if meaning := stated or known.percent:
            return meaning
        if known.as_format_1:
            return "points"
        if column:
            problem = "is a percentage, and the rules do not say if 12% is 0.12 or 12"
            raise self._error(signed[0], f"{problem}. Pass --percent fraction or --percent points")
        return "fraction"

    def _blanks(self) -> tuple[str, ...]:
        """A cell of spaces counts apart from an empty one, as it makes loaders keep text."""
        pairs = zip(self.typed, self.texts, strict=True)
        blanks = {typed.strip(" ") or " " for typed, text in pairs if text.lower() in BLANKS}
        return tuple(sorted({"", *blanks}))

    def _are_slips(self, strays: list[int]) -> bool:
        """Whether these are a few slips among numbers, and not levels such as 3+."""
        cells, slips = np.isin(self.codes, self.words).sum(), np.isin(self.codes, strays).sum()
        return bool(slips <= 2 or (slips <= cells / 20 and len(self.words) - len(strays) > 10))

    def _checked_numbers(self, cells: Cells) -> Cells:
        mark, doubtful = self.spelling.decimal or ".", self.spelling.doubtful
        texts = {word: self.texts[word] for word in self.words}
        if doubtful:
            advice = "could have decimals or thousands. Pass --decimal . or --decimal ,"
            for word, text in texts.items():
                if is_ambiguous(text, doubtful):
                    raise self._error(word, advice)
        if cells.reading.percent == "fraction":
            for word, text in texts.items():
                if "%" not in text and parse_number(text, mark):
                    raise self._error(word, "has no percent sign, as others do. Write them alike")
        if symbols := symbols_in(texts.values(), mark):
            word = next(w for w, text in texts.items() if any(each in text for each in symbols))
            number = cells.values[np.argmax(self.codes == word)]
            self.notes.append(f"Column {self.name!r}: {texts[word]!r} is read as {number:.15g}.")
        return as_written(replace(cells, reading=changed(cells.reading, symbols=symbols)), mark)

    def _text(self, reading: Reading) -> Cells:
        cells = Cells("text", self.codes, tuple(self.typed))
        if reading.as_format_1:
            return respelled(cells, lambda text: neat(text) or None)
        return replace(respelled(cells, lambda text: text or None), reading=FROM_TEXT)

    def _error(self, word: int, problem: str) -> TreecompileError:
        row = self.rows_before + int(np.argmax(self.codes == word)) + 1
        text = self.texts[word][:60]
        return TreecompileError(f"Column {self.name!r}, row {row:,}: {text!r} {problem}.")


def as_written(cells: Cells, mark: str) -> Cells:
    """Text does not tell 1 from 1.0, so whole numbers are integers, and show no decimal mark."""
    are_whole = not (np.floor(cells.values) < cells.values).any()
    reading = cells.reading
    if not are_whole or reading.symbols or mark == ",":
        reading = changed(reading, decimal=mark)
    return replace(cells, integers=are_whole, reading=reading)


def from_text(name: str, series: "pd.Series[Any]", column: Column) -> Cells:
    """A column that its loader left as text, read as the rules' own file was."""
    mark = column.reading.decimal
    spelling = Spelling(mark or None, doubtful="" if mark else ".,")
    return replace(TypedColumn(name, series, spelling, 0).cells(column), reading=EXACT)


def _number(text: str, mark: str, percent: Percent) -> float | None:
    is_for_float = _is_code(text) or INFINITIES.fullmatch(text)
    return float(text) if is_for_float else parse_number(text, mark, percent)


def _is_code(text: str) -> bool:
    return is_digits(text) and (len(text) > 15 or (text.startswith("0") and text != "0"))


def typed_row(
    texts: Mapping[str, str],
    columns: Mapping[str, Column],
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Table:
    """One row, typed by hand. The columns that it leaves out are blank."""
    given = {find_column(name, columns): text for name, text in texts.items()}
    if derived := next((columns[name] for name in given if columns[name].formula), None):
        raise TreecompileError(f"{derived.name!r} is worked out as {derived.formula}. Set those.")
    spelling = Spelling(decimal, day_first, doubtful="" if decimal else ",")
    cells = {
        name: TypedColumn(name, np.array([given.get(name, "")], object), spelling, 0).cells(column)
        for name, column in columns.items()
    }
    return Table("the case", 1, cells)
