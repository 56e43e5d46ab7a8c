"""Categories as people type them: which spellings are one value, and which are blanks."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from treecompile.data.table import Cells
from treecompile.ir.reading import FROM_TEXT, Reading, folded, is_digits
from treecompile.ir.schema import Label

# pandas loads each of these as NaN, so no program after it can tell them from an empty cell.
LOADED_AS_BLANK = frozenset(
    {"", "NA", "N/A", "n/a", "#NA", "#N/A", "#N/A N/A", "<NA>", "None", "NULL", "null"}
    | {"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
_TIME = re.compile(r"(\d\d?):(\d\d)(:\d\d)?")
_SHORT_WORDS = ("yes", "no")


def neat(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def loose(text: str) -> str:
    """What is left of a text without all that a typist or a spreadsheet may have changed."""
    text = folded(neat(text))
    return (text.lstrip("0") or "0") if is_digits(text) else text


def respelled(cells: Cells, read: Callable[[str], str | None]) -> Cells:
    """Each text as `read` gives it, where None is a blank."""
    meant = [*map(read, cells.levels)]
    levels = sorted({level for level in meant if level is not None})
    code: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
    codes = np.array([*(code.get(level, -1) for level in meant), -1], np.int32)
    return Cells("text", codes[cells.values], tuple(levels))


def learn_reading(cells: Cells, outcomes: Any) -> tuple[Reading, Cells]:
    """How a file's column is to be read, and its categories. `outcomes` has a code for each row."""
    tidy = respelled(cells, neat)
    twins = _twins(tidy)
    ignores_case = bool(twins) and (_are_words(tidy, twins) or _fare_alike(tidy, twins, outcomes))
    quoted = cells.reading.spellings
    reading = Reading(
        trim="both" if quoted or any(text != text.strip(" ") for text in cells.levels) else "",
        ignore="case" if ignores_case else "",
        exact=bool(twins) and not ignores_case,
    )
    blanks = {text.strip(" ") for text in cells.levels if neat(text) in LOADED_AS_BLANK}
    reading = changed(reading, blanks=tuple(sorted({"", *blanks})))
    commonest = reading.reader(_commonest_first(tidy))
    meant = {text: commonest(neat(text)) for text in cells.levels}
    levels = {level for level in meant.values() if level is not None}
    spellings = {
        text.strip(" "): level
        for text, level in meant.items()
        if level is not None and reading.key(text) != reading.key(level)
    }
    spellings |= {text: level for text in quoted if (level := commonest(quoted[text]))}
    spellings |= _as_times(levels)
    reading = changed(reading, spellings=spellings, codes=are_codes(levels))
    return reading, respelled(cells, meant.__getitem__)


def adopted_reading(cells: Cells, known: Collection[str], blanks: Collection[str]) -> Reading:
    """For rules that were made elsewhere: their own categories stay exactly as they are."""
    found = {"", *(text for text in cells.levels if text in blanks)}.difference(known)
    texts = {*cells.levels, *known} - found
    has_lookalikes = not is_plain(texts) or not texts.isdisjoint(LOADED_AS_BLANK)
    return Reading(blanks=tuple(sorted(found)), codes=are_codes(texts), exact=has_lookalikes)


def is_plain(texts: Iterable[str]) -> bool:
    """Whether no two of them look alike, and none looks like a blank."""
    alike = Counter(map(loose, texts))
    return "" not in alike and all(count == 1 for count in alike.values())


def are_codes(levels: Collection[str]) -> bool:
    """Whether a loader would make numbers of them, and each number still tells which it was."""
    return bool(levels) and all(map(is_digits, levels)) and is_plain(levels)


def learn_labels(cells: Cells) -> Cells:
    """A target's labels, each in its commonest spelling. Short codes in even use stay apart."""
    tidy = respelled(cells, lambda text: neat(text) or None)
    twins, counts = _twins(tidy), _counts(tidy)
    if not twins:
        return tidy
    rarer = sum(counts[codes].sum() - counts[codes].max() for codes in twins)
    if not _are_words(tidy, twins) and 3 * rarer >= sum(counts[codes].sum() for codes in twins):
        return tidy
    return respelled(tidy, Reading(ignore="case").reader(_commonest_first(tidy)))


def as_classes(cells: Cells, classes: Sequence[Label]) -> Cells:
    """A label that is no class is taken for the one class that it looks like, if there is one."""
    if cells.kind != "text":
        return cells
    alike = defaultdict(list)
    for label in map(str, classes):
        alike[loose(label)].append(label)

    def read(text: str) -> str | None:
        matches = alike.get(loose(text), [])
        if text in matches:
            return text
        if len(matches) == 1:
            return matches[0]
        return (neat(text) or None) if cells.is_typed else text

    return respelled(cells, read)


def quoted_spellings(cells: Cells) -> Cells:
    """After a space, most loaders keep the quotes around a cell."""
    spellings = {f'"{text}"': neat(text) for text in cells.levels if neat(text)}
    return replace(cells, reading=changed(FROM_TEXT, spellings=spellings))


def _counts(cells: Cells) -> NDArray[np.intp]:
    return np.bincount(cells.values[~cells.missing], minlength=len(cells.levels))


def _commonest_first(cells: Cells) -> list[str]:
    return [cells.levels[code] for code in np.argsort(-_counts(cells), kind="stable")]


def _twins(cells: Cells) -> list[list[int]]:
    """The codes of each set of levels that differ only in letter case."""
    alike = defaultdict(list)
    for code, level in enumerate(cells.levels):
        alike[folded(level)].append(code)
    return [codes for codes in alike.values() if len(codes) > 1]


def _are_words(cells: Cells, twins: list[list[int]]) -> bool:
    """Whether some twins are a word, retyped in lower case, in capitals or as a title."""

    def is_word(spellings: list[str]) -> bool:
        first = spellings[0].lower()
        is_long = re.search(r"[^\W\d_]{4}", first) and not re.search(r"\d", first)
        usual = {first, first.upper(), first.title(), first.capitalize()}
        return bool(is_long or first in _SHORT_WORDS) and len(set(spellings) - usual) <= 1

    return any(is_word([cells.levels[code] for code in codes]) for codes in twins)


def _fare_alike(cells: Cells, twins: list[list[int]], outcomes: Any) -> bool:
    """A G-test of whether twins differ in their outcomes, which errs once in about 2,000."""
    known = ~cells.missing & (outcomes >= 0)
    counts = np.zeros((len(cells.levels), outcomes.max() + 1))
    np.add.at(counts, (cells.values[known], outcomes[known]), 1)
    statistic, freedom = 0.0, 0
    for codes in twins:
        found = counts[codes]
        by_spelling, by_outcome, seen = found.sum(1), found.sum(0), found > 0
        if seen.any():
            expected = np.outer(by_spelling, by_outcome) / found.sum()
            statistic += 2 * float(found[seen] @ np.log(found[seen] / expected[seen]))
            freedom += int((np.count_nonzero(by_spelling) - 1) * (np.count_nonzero(by_outcome) - 1))
    if not freedom:
        return True
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's form of the chi-squared limit
    return statistic < freedom * (1 - spread + 3.3 * math.sqrt(spread)) ** 3


def _as_times(levels: Collection[str]) -> dict[str, str]:
    """DuckDB loads a column of times as such, and spells each with its seconds."""
    times = [time for time in map(_TIME.fullmatch, levels) if time]
    if len(times) < len(levels):
        return {}
    full = {f"{time[1]:0>2}:{time[2]}{time[3] or ':00'}": time[0] for time in times}
    return {text: level for text, level in full.items() if text not in levels}
