"""What generated code needs in any language, to read each column as the model does."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from treecompile.ir.model import RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column

# What is left of a number without its symbols. With no known mark, 1.500 may mean 1500.
_EXPONENT = "(e[-+]?[0-9]+)"
_PATTERNS = {
    ".": f"(([0-9]+|([0-9]+,)+[0-9]{{3}})([.][0-9]*)?|[.][0-9]+){_EXPONENT}?",
    ",": f"(([0-9]+|([0-9]+[.])+[0-9]{{3}})(,[0-9]*)?|,[0-9]+){_EXPONENT}?",
    "": f"([0-9]+[.]?|0*[.][0-9]+|[0-9]*[.]([0-9]{{1,2}}|[0-9]{{4,}})|[0-9]*[.]?[0-9]+{_EXPONENT})",
}


class TextForms(NamedTuple):
    """How a text file wrote a column that is not text. All of it is in lower case."""

    mark: str  # before the decimals, if the data showed it
    blanks: tuple[str, ...]
    symbols: tuple[tuple[str, str], ...]  # each with what it stands for

    @property
    def pattern(self) -> str:
        return f"^[-+]?{_PATTERNS[self.mark]}$"

    @property
    def group_mark(self) -> str:
        return "." if self.mark == "," else ","


class Tidying(NamedTuple):
    """What makes a text's key. Beyond ASCII, each of `odd` becomes its like in `plain`."""

    trims_start: bool
    trims_end: bool
    folds: bool
    odd: str
    plain: str
    longest: int  # of the keys that are tested, in bytes

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.odd, self.plain, strict=True))


def spelling_of(column: Column) -> TextForms:
    reading = column.reading
    meanings = {"true": "1", "false": "0"} if column.kind == "boolean" else reading.replacements()
    symbols = {text.lower(): meaning for text, meaning in meanings.items() if text not in ".,"}
    blanks = sorted({blank.strip().lower() for blank in reading.blanks})
    return TextForms(reading.decimal, tuple(blanks), tuple(symbols.items()))


def spellings(columns: Iterable[Column]) -> dict[TextForms, list[str]]:
    """Each, with the names of its columns."""
    found = defaultdict(list)
    for column in columns:
        found[spelling_of(column)].append(column.name)
    return dict(found)


def tidying_name(reading: Reading) -> str:
    trim = {"": "", "both": "trim", "end": "trim end"}[reading.trim]
    return f"key by {trim} {reading.ignore}"


def tidyings(model: RuleSet, columns: Iterable[str]) -> dict[str, Tidying]:
    """By name. A language's own lower case differs with its version, so the letters are listed."""
    readings: dict[str, Reading] = {}
    keys: dict[str, list[str]] = defaultdict(list)
    for column in columns:
        if column in model.tested_levels and (reading := model.columns[column].reading).tidies:
            readings[tidying_name(reading)] = reading
            keys[tidying_name(reading)] += model.tested_levels[column]
    found = {}
    for name, reading in readings.items():
        letters = reading.odd_letters(keys[name])
        found[name] = Tidying(
            trims_start=reading.trim == "both",
            trims_end=bool(reading.trim),
            folds=bool(reading.ignore),
            odd="".join(letters),
            plain="".join(letters.values()),
            longest=max((len(key.encode(errors="replace")) for key in keys[name]), default=0),
        )
    return found
