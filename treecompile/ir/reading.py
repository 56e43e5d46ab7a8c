"""How a column's cells become values. It is part of the model, so every output obeys it."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Literal

from msgspec import field

from treecompile.ir.conditions import Categories
from treecompile.ir.record import Record

Ignored = Literal["", "case", "case and accents"]
Percent = Literal["", "fraction", "points"]

_SIGNS = {"(": "-", "−": "-"}
_LAST_CASED = 0x1E943  # no later character has a capital form


class Reading(Record, frozen=True, kw_only=True):
    """How cells are read. With nothing set, text is matched exactly, and is never a number."""

    blanks: tuple[str, ...] = ()  # the texts that are a missing value

    # Categories
    trim: Literal["", "both", "end"] = ""  # where spaces do not count
    ignore: Ignored = ""
    spellings: dict[str, str] = field(default_factory=dict)  # another text, to its category
    codes: bool = False  # a number, which has lost its leading zeros, stands for the code
    exact: bool = False  # texts that look alike are known to differ, so no file is refused for one
    any_type: bool = False  # the source tested it only for blanks, so any value stands as its text

    # Numbers that come as text
    decimal: Literal["", ".", ","] = ""
    symbols: tuple[str, ...] = ()  # such as a currency, a thousands mark or a percent sign
    percent: Percent = ""  # whether 12% is 0.12 or 12

    # Format 1 tidied the text of files and nothing else, and took 12% in a text cell for 12.
    as_format_1: bool = False

    @property
    def takes_text(self) -> bool:
        """Whether cells may come as a text file holds them, whatever the column's type."""
        return "" in self.blanks

    @property
    def is_parsed(self) -> bool:
        """Whether the data's numbers had more in them than a loader takes for a number."""
        return bool(self.symbols) or any(self.blanks)

    @property
    def tidies(self) -> bool:
        return bool(self.trim or self.ignore)

    def key(self, text: str) -> str:
        """What is left of a text to compare."""
        if self.trim:
            text = text.strip(" ") if self.trim == "both" else text.rstrip(" ")
        return folded(text, self.ignore) if self.ignore else text

    def keys(self, level: str) -> set[str]:
        """The keys of all that stands for a category."""
        texts = [level, *(text for text, meant in self.spellings.items() if meant == level)]
        if self.codes and is_digits(level):
            number = level.lstrip("0") or "0"
            texts += [number, f"{number}.0"]
        return {*map(self.key, texts)}

    def reader(self, levels: Iterable[str]) -> Callable[[str], str | None]:
        """From a cell to the one of `levels` that it stands for, to None, or else to its key."""
        meant: dict[str, str | None] = {}
        for level in levels:
            for key in self.keys(level):
                meant.setdefault(key, level)
        meant |= dict.fromkeys(map(self.key, self.blanks))
        return lambda text: meant.get(key := self.key(text), key)

    def on_keys(self, condition: Categories) -> Categories:
        """The condition as code tests it: on a cell's key, with no spelling left to look up."""
        keys = {key for level in condition.levels for key in self.keys(level)}
        blanks = {*map(self.key, self.blanks)}
        keys = keys - blanks if condition.missing == condition.all_but else keys | blanks
        return Categories(condition.column, frozenset(keys), condition.all_but, condition.missing)

    def replacements(self) -> dict[str, str]:
        """What to put for each symbol, in order, so that a cell becomes a plain number."""
        meanings = _SIGNS | {"%": "e-2" if self.percent == "fraction" else ""}
        longest_first = sorted(self.symbols, key=len, reverse=True)
        return {symbol: meanings.get(symbol, "") for symbol in longest_first}

    def odd_letters(self, keys: Iterable[str]) -> dict[str, str]:
        """The letters outside ASCII that count as one in the keys. Engines differ on those."""
        # Some lower a last capital sigma to its final form, and the model never does.
        wanted = set("".join(keys).replace("ς", "ςσ"))
        return {odd: plain for odd, plain in _folds(self.ignore).items() if plain in wanted}

    def misfolded_letters(self, keys: Iterable[str]) -> dict[str, str]:
        """The odd letters that Unicode's own lower case gets wrong, as at the end of a word."""
        letters = self.odd_letters(keys).items()
        return {odd: plain for odd, plain in letters if f"a{odd}".lower() != f"a{plain}"}


EXACT = Reading()
FROM_TEXT = Reading(blanks=("",))


def is_digits(text: str) -> bool:
    return text.isascii() and text.isdigit()


def folded(text: str, ignore: Ignored = "case") -> str:
    """In lower case, letter by letter. `str.lower` can add a letter, or look at the next."""
    return text.lower() if text.isascii() else "".join(_fold(letter, ignore) for letter in text)


def _fold(letter: str, ignore: Ignored) -> str:
    base = unicodedata.normalize("NFD", letter)[0]
    if ignore == "case and accents" and base.isascii() and base.isalpha():
        letter = base
    return letter.lower()[0]


@cache
def _folds(ignore: Ignored) -> dict[str, str]:
    letters = map(chr, range(128, _LAST_CASED + 1)) if ignore else ()
    return {odd: plain for odd in letters if (plain := _fold(odd, ignore)) != odd}
