"""The condition in a cell. The grammar is the catalogue's, so it reads what any language writes.

Every way to read a text is tried, so that one with two meanings is refused and never guessed at.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from string import Formatter

from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError, unknown
from treecompile.importers.sheet.values import CellValues, loose
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.schema import Column, Label
from treecompile.ir.spelling import one_of, to_number
from treecompile.rules.notation import clause, named_blanks

# What people type in any language.
_SIGNS = {
    "at_most": ["<= {value}", "=< {value}", "≤ {value}"],
    "below": ["< {value}"],
    "above": ["> {value}"],
    "at_least": [">= {value}", "=> {value}", "≥ {value}", "{value} +"],
    "between": ["{low} & {high}"],
    "one_of": ["= {values}"],
    "none_of": ["<> {values}", "!= {values}", "≠ {values}"],
    "except": ["{what} except {values}", "{what}, except {values}"],
    "anything": ["-", "–", "—", "−", "*"],
}
_BOUNDS = {"at_most": "<=", "below": "<", "above": ">", "at_least": ">="}
_MOST_JOINS = 4  # within one option, as in "1 or more but 5 or less"
_MOST_MEANINGS = 8


class Phrases:
    """Reads one column's cells."""

    def __init__(self, words: Wording, column: Column) -> None:
        self.words, self.column, self.values = words, column, CellValues(words, column)
        self.grammars = [_Grammar(self.values, is_typed) for is_typed in (False, True)]
        self.meanings = cache(self._meanings)  # neighbouring rows share most of their cells

    def read(self, text: str, was: Condition | None = None) -> Condition:
        """`was` is what the cell was written from. It only settles a tie between meanings."""
        meanings = self.meanings(text)
        if len(meanings) == 1:
            return next(iter(meanings))
        if was is not None and was in meanings:
            return was
        if not meanings:
            raise self._not_understood(text)
        first, second, *_ = sorted(clause(each, self.column) for each in meanings)
        raise TreecompileError(
            f"{text!r} could mean {first}, or else {second}. Write it as the other cells do, "
            "with categories in quotes and in their own letter case, and a comma before the "
            "words for a missing value."
        )

    def _meanings(self, text: str) -> set[Condition]:
        """The document's own words come first, so a category named "given" cannot hide them."""
        printed, typed = self.grammars
        field = re.escape(self.words.field(self.column))  # as in "Income <= 80"
        tidy = re.sub(rf"(?i)^\s*{field}\s*(?=[<>=≤≥≠!])", "", unicodedata.normalize("NFC", text))
        return printed.condition(text) or typed.condition(text) or typed.condition(tidy)

    def _not_understood(self, text: str) -> TreecompileError:
        words, column = self.words, self.column
        if column.kind == "text":
            pieces = self.grammars[1].joins.split(text)
            stray = next((each for each in pieces if not self.meanings(each)), text)
            problem = unknown("category", stray.strip("“”\"' "), self.values.named)
            how = "edit --override" if column.levels else "quotes around it"
            return TreecompileError(f"{problem} For a category that really is new, use {how}.")
        if column.kind == "boolean":
            forms = [words("true"), words("false")]
        elif column.kind == "date":
            day = words.value(column, "2024-03-25")
            forms = [words("date_below", value=day), f">= {day}"]
        else:
            forms = [words("at_most", value=words.exact(1500.5)), "> 80", ">= 20 & < 30"]
        return TreecompileError(
            f"Cannot read {text!r} as a condition on {words.field(column)}. "
            f"Write it like {', '.join(map(repr, forms))} or {words('blank')!r}."
        )


class _Grammar:
    """Each method gives all that a text can mean."""

    def __init__(self, values: CellValues, is_typed: bool) -> None:
        self.words, self.column, self.is_typed = values.words, values.column, is_typed
        self.value = values.as_typed if is_typed else values.as_printed
        self.forms = cache(self._forms)
        self.nothing = one_of(self.column, [])
        self.codes = one_of(self.column, [*self.column.special])
        self.opening, or_word, self.closing = re.split(r"\{\w+\}", self.words.catalogue["or"])
        self.comma_or = f",{or_word}"
        joins = [self.comma_or, or_word, self.words("separator")]
        patterns = [_pattern(join) for join in joins[:2]]
        patterns.append(re.escape(joins[2]) + r"\s*")  # its space tells 1, 500 from 1,500
        if is_typed:
            patterns.append(r"\s*[;,\n]\s*" if self.column.kind == "text" else r"\s*;\s*")
        self.joins = re.compile("|".join(patterns), re.IGNORECASE)
        own = [*values.printed, self.column.unit, self.words.catalogue["date"]]
        self.most_joins = _MOST_JOINS + 2 * max(len(self.joins.findall(text)) for text in own)

    def condition(self, text: str) -> set[Condition]:
        text = text.strip()
        found = self._values(text)
        for key, part in (("or_blank", "what"), ("blank_or", "values")):
            for parts in self._matches(key, text):
                found |= {with_missing(each, True) for each in self._values(parts[part])}
        anything, given = ~self.nothing, with_missing(~self.nothing, False)
        for key, meaning in (("anything", anything), ("never", self.nothing), ("given", given)):
            if loose(text) in map(loose, self.forms(key)):
                found.add(meaning)
        return found

    def _values(self, text: str) -> set[Condition]:
        found = self._options(text)
        for parts in self._matches("one_of", text):
            if parts["values"] != text:
                found |= self._options(parts["values"])
        for parts in self._matches("none_of", text):
            # Without a comma, "not rent or blank" can also mean neither of the two.
            may_bar_blank = self.is_typed and self.comma_or not in text.lower()
            listed = [o for o in self._options(parts["values"]) if may_bar_blank or not o.missing]
            found |= {with_missing(~each, False) for each in listed}
        for parts in self._matches("except", text):
            found |= self._without_codes(parts["what"], parts["values"])
        return found

    def _without_codes(self, what: str, values: str) -> set[Condition]:
        """Only special codes can be taken out, and only from bounds that hold them."""
        return {
            numbers & ~excepted
            for numbers in self._options(what)
            for excepted in self._options(values)
            if not excepted & ~(self.codes & numbers)
        }

    def _options(self, text: str) -> set[Condition]:
        """A list. An option may itself hold a joining word, as "80 or less" does."""
        joins = list(self.joins.finditer(text))
        if joins:
            text = text.removeprefix(self.opening).removesuffix(self.closing)
            joins = list(self.joins.finditer(text))
        starts = [0, *(join.end() for join in joins)]
        ends = [*(join.start() for join in joins), len(text)]
        before: list[set[Condition]] = [{self.nothing}]  # the meanings of the first n pieces
        for last, end in enumerate(ends):
            found = {
                earlier | option
                for first in range(max(0, last - self.most_joins), last + 1)
                if before[first]
                for option in self._option(text[starts[first] : end])
                for earlier in before[first]
                if not earlier & option & ~self.codes  # "> 20; < 30" was not meant as every number
            }
            before.append(set(list(found)[:_MOST_MEANINGS]))
        return before[-1]

    def _option(self, text: str) -> set[Condition]:
        found = {self._equal_to(value) for value in self.value(text)}
        if loose(text) in map(loose, self.forms("blank")):
            found.add(with_missing(self.nothing, True))
        if self.column.kind in ("number", "date"):
            found |= self._bound(text)
            for parts in self._matches("between", text):
                lows, highs = self._bound(parts["low"]), self._bound(parts["high"])
                spans = (low & high for low in lows for high in highs)
                found |= {span for span in spans if len(span.cuts) == 2}
        return found

    def _equal_to(self, value: Label) -> Condition:
        if value not in named_blanks(self.column):
            return one_of(self.column, [value])
        return with_missing(self.nothing, True)

    def _bound(self, text: str) -> set[Ranges]:
        return {
            Ranges.compared(self.column.name, sign, to_number(self.column, value))
            for key, sign in _BOUNDS.items()
            for parts in self._matches(key, text)
            for value in self.value(parts["value"])
        }

    def _matches(self, key: str, text: str) -> Iterator[dict[str, str]]:
        for form in self.forms(key):
            if found := _compiled(form).fullmatch(text):
                yield found.groupdict()

    def _forms(self, key: str) -> list[str]:
        catalogue = self.words.catalogue
        forms = [catalogue[key]] if key in catalogue else []
        if self.column.kind == "date" and f"date_{key}" in catalogue:
            forms.append(catalogue[f"date_{key}"])
        if self.is_typed:
            forms += filter(None, catalogue.get(f"typed_{key}", "").split("|"))
            forms += _SIGNS.get(key, [])
        if self.is_typed and key == "or_blank":
            forms += [
                self.words("or", first=first, last=blank)
                for first in ("{what}", "{what},")
                for blank in self.forms("blank")
            ]
        return forms


@cache
def _compiled(form: str) -> re.Pattern[str]:
    parts = [
        _pattern(literal) + (f"(?P<{name}>.+?)" if name else "")
        for literal, name, _, _ in Formatter().parse(form)
    ]
    return re.compile("".join(parts), re.IGNORECASE | re.DOTALL)


def _pattern(literal: str) -> str:
    """Spaces are needed beside a word, and are free beside a sign."""
    space = r"\s++" if any(map(str.isalpha, literal)) else r"\s*+"
    return space.join(map(re.escape, re.split(r"\s+", literal)))
