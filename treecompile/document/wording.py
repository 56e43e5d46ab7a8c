"""A model in the words and number format of one language. No cut-off is ever rounded."""

import tomllib
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, visible
from treecompile.ir.bodies import Rule
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges
from treecompile.ir.cutoffs import NEVER
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, Label, Target, natural
from treecompile.ir.special import apart
from treecompile.ir.spelling import comparisons
from treecompile.rules.notation import is_zero_count, listing, named_blanks

_BOUNDS = {"<=": "at_most", "<": "below", ">": "above", ">=": "at_least"}
_MOST_IDS = 12


class Wording:
    def __init__(
        self, model: RuleSet, lang: str = "en", templates: Templates | None = None
    ) -> None:
        self.model, self.lang, self.templates = model, lang, templates or Templates(None)
        self.catalogue = _catalogue(Templates(None), "en") | _catalogue(self.templates, lang)
        self._marks = str.maketrans(".,", self("decimal_mark") + self("thousands_mark"))
        self.sentence = lru_cache(4096)(self._sentence)  # neighbouring rules share most

    def __call__(self, key: str, /, **values: Any) -> str:
        """A message. A whole number in it is written as a count."""
        values = {name: self.count(v) if type(v) is int else v for name, v in values.items()}
        try:
            return self.catalogue[key].format(**values)
        except (KeyError, IndexError, ValueError, AttributeError) as error:
            raise TreecompileError(
                f"The message {key!r} of language {self.lang!r} has a fault: {error}."
            ) from None

    def count(self, number: int) -> str:
        return f"{number:,}".translate(self._marks)

    def percent(self, share: float | None, decimals: int = 1) -> str:
        return "–" if share is None else f"{share:.{decimals}%}".translate(self._marks)

    def rate(self, share: float | None, decimals: int = 1) -> str:
        """With as many more digits as it takes not to seem to cross a decision's bound."""
        if share is not None and decimals:
            band = self.model.target.band
            while band(round(share, decimals + 2)) != band(share):
                decimals += 1
        return self.percent(share, decimals)

    def fixed(self, number: float | None, decimals: int = 1) -> str:
        return "–" if number is None else f"{number:.{decimals}f}".translate(self._marks)

    def estimate(self, number: float | None) -> str:
        """A rounded figure in the target's unit."""
        return "–" if number is None else self.with_unit(self.rounded(number), self.model.target)

    def with_unit(self, digits: str, column: Column | Target) -> str:
        unit = visible(column.unit)
        if len(unit) == 1 and unicodedata.category(unit) == "Sc":
            sign, digits = ("-", digits[1:]) if digits.startswith("-") else ("", digits)
            return sign + self("money", value=digits, unit=unit)
        return f"{digits}{unit}" if unit in ("", "%") else f"{digits} {unit}"

    def day(self, iso: str) -> str:
        with suppress(ValueError):
            return datetime.fromisoformat(iso).strftime(self("date"))
        return visible(iso)

    def source(self, name: str) -> str:
        """What a table is called. Those with no name of their own have a message."""
        key = name.replace(" ", "_").lower()
        return self(key) if key in ("a_dataframe", "the_training_data") else visible(name)

    def bands(self, outcomes: Sequence[str], bounds: Sequence[float]) -> str:
        """A band that no rate falls in is left out."""
        steps = [
            self("band", outcome=outcome, rate=self.exact_percent(low))
            for outcome, low, high in zip(outcomes, bounds, (NEVER, *bounds), strict=False)
            if low < high
        ]
        return self("band_rest" if steps else "band_all", bands="; ".join(steps), rest=outcomes[-1])

    def exact_percent(self, share: float) -> str:
        return self.exact(float(f"{share * 100:.15g}")) + "%"

    def rounded(self, number: float | None, digits: int = 4) -> str:
        """For a figure that decides nothing."""
        if number is None:
            return "–"
        is_large = 10**digits <= abs(number) < 1e15
        return self.exact(round(number) if is_large else float(f"{number:.{digits}g}"))

    def exact(self, number: float) -> str:
        is_plain = not number or 1e-7 <= abs(number) < 1e16
        digits = f"{Decimal(repr(number)).normalize():,f}" if is_plain else repr(number)
        return digits.translate(self._marks)

    def joined(self, items: Sequence[str], last: str = "and") -> str:
        if len(items) < 2:
            return "".join(items)
        return self(last, first=self("separator").join(items[:-1]), last=items[-1])

    def ids(self, ids: Sequence[str]) -> str:
        if len(ids) <= _MOST_IDS:
            return self.joined(ids)
        return self.joined([*ids[:_MOST_IDS], self("more_rules", count=len(ids) - _MOST_IDS)])

    def quoted(self, text: str) -> str:
        return self("quoted", text=visible(text))

    def in_sample(self, figure: str, sample: str | None) -> str:
        return self("in_sample", figure=figure, sample=self.sample(sample))

    def sample(self, name: str | None) -> str:
        if name is None:
            return self("cross_validation")
        return self(name) if name in ("development", "holdout") else visible(name)

    def field(self, column: Column | Target) -> str:
        """A label that two columns share is told apart by their names."""
        if not column.label:
            return visible(column.name)
        labels = [other.label or other.name for other in self.model.used]
        is_shared = labels.count(column.label) > 1
        return visible(f"{column.label} ({column.name})" if is_shared else column.label)

    def input(self, name: str) -> str:
        return self.field(self.model.columns[name])

    def outcome(self, then: Label | None) -> str:
        target = self.model.target
        if then is None:
            return self("no_outcome")
        if not target.classes:
            return self.with_unit(self.exact(float(then)), target)
        return visible(target.value_names.get(str(then), str(then)))

    def short_outcome(self, then: Label | None) -> str:
        """A long number is rounded, and marked so. The appendix has it in full."""
        if self.model.target.classes or then is None:
            return self.outcome(then)
        is_short = self.rounded(float(then)) == self.exact(float(then))
        return self.outcome(then) if is_short else f"≈ {self.estimate(float(then))}"

    def conclusion(self, rule: Rule) -> str:
        return f"{rule.id} · {self.short_outcome(rule.then)}"

    def value(self, column: Column, value: Label, with_time: bool = False) -> str:
        if (name := column.value_names.get(str(value))) and name not in column.levels:
            return self.quoted(name)
        if column.kind == "text":
            return self.quoted(str(value))
        if column.kind == "boolean":
            return self("true" if value else "false")
        if column.kind == "number":
            return self.with_unit(self.exact(float(value)), column)
        moment, time = datetime.fromisoformat(str(value)), str(value)[10:]
        if with_time and not time:
            time = " 00:00"
        return moment.strftime(self("date")) + time

    def member(self, column: Column, value: Label) -> str:
        """A value in a list. A special code is called one, so that nobody takes it for a bound."""
        if value not in column.special:
            return self.value(column, value, with_time=True)
        name = column.value_names.get(str(value))
        code = self("code", code=str(value).translate(self._marks))
        return self("named_code", name=self.quoted(name), code=code) if name else code

    def predicate(self, condition: Condition, in_full: bool) -> str:
        """What a value must be. Unless `in_full`, what the data never had is left unsaid."""
        column = self.model.columns[condition.column]
        named = [self.value(column, text) for text in named_blanks(column) if condition.missing]
        if named and not condition.has_values:
            return self("blank_or", values=self.joined(named, "or"))
        if not condition.has_values:
            return self("blank" if condition.missing else "never")
        if not (~condition).has_values:
            return self("anything" if condition.missing else "given")
        listed = listing(condition, column)
        if not in_full and is_zero_count(condition, column):
            text = self("one_of", values=self.value(column, 0))
        elif listed is None:
            assert isinstance(condition, Ranges)
            text = self._ranges(condition, column)
        else:
            if in_full and listed.unseen:
                listed = listing(condition, Column(column.name, column.kind))
                assert listed is not None
            values = [self.member(column, value) for value in listed.values]
            if not listed.all_but:
                values += named
            text = self("none_of" if listed.all_but else "one_of", values=self.joined(values, "or"))
        says_blank = condition.missing and (in_full or column.blanks != 0)
        return self("or_blank", what=text) if says_blank else text

    def _sentence(self, condition: Condition, in_full: bool = False) -> str:
        field = self.input(condition.column)
        return self("condition", field=field, what=self.predicate(condition, in_full))

    def lines(self, alternatives: Sequence[Box], in_full: bool = False) -> list[str]:
        """One line for each condition or, if there are alternatives, for each of those."""
        parts = [[self.sentence(test, in_full) for test in box.values()] for box in alternatives]
        if len(parts) == 1:
            return parts[0] or [self("otherwise")]
        return [
            self("or_else" if at else "either", conditions=self("and_also").join(part))
            for at, part in enumerate(parts)
        ]

    def _ranges(self, condition: Ranges, column: Column) -> str:
        """The codes that it takes come first, or they would seem to be among those excepted."""
        coded = apart(condition, column)
        taken, excepted = (
            [self.member(column, natural("number", code)) for code in codes]
            for codes in (coded.taken, coded.excepted)
        )
        spans = [self._span(column, span) for span in comparisons(coded.numbers, column)]
        text = self.joined([*taken, *spans], "or")
        return self("except", what=text, values=self.joined(excepted, "or")) if excepted else text

    def _span(self, column: Column, bounds: list[tuple[str, Label]]) -> str:
        prefix = "date_" if column.kind == "date" else ""
        ends = [
            self(prefix + _BOUNDS[sign], value=self.value(column, at, sign in ("<=", ">")))
            for sign, at in bounds
        ]
        return self("between", low=ends[0], high=ends[1]) if len(ends) > 1 else ends[0]


def _catalogue(templates: Templates, lang: str) -> dict[str, str]:
    if (source := templates.source(f"languages/{lang}.toml")) is None:
        raise TreecompileError(
            f"No language {lang!r}. Use en or vi, or add languages/{lang}.toml to your templates."
        )
    try:
        return tomllib.loads(source)
    except tomllib.TOMLDecodeError as error:
        raise TreecompileError(f"Cannot read languages/{lang}.toml: {error}.") from None
