"""Telling a mistyped outcome from a new one."""

import re
import unicodedata
from collections.abc import Iterable

from treecompile.errors import TreecompileError
from treecompile.ir.schema import Label

# What tells the members of a series apart: tier1, grade_b, planC, Tier IV, BBB+.
_MARKS = re.compile(r"\d+|(?<![^\W\d_])(?:[^\W\d_]|[IVX]+)(?![^\W\d_])|(?<=[a-z])[A-Z]+$|[+-]+$")
_CODE = re.compile("[A-Z]{1,3}")
_SHORTEST_WORD, _LONG_WORD = 3, 7


def refuse_slip(name: Label, known: Iterable[Label]) -> None:
    """Refuse a new outcome that is more likely one of those known, mistyped."""
    meant = [each for each in known if _is_slip(str(name), str(each))]
    if meant:
        raise TreecompileError(
            f"No outcome {name!r}. Did you mean {meant[0]!r}? If {name!r} really is a new "
            "decision, pass --new-decision (new_decision=True in Python)."
        )


def _is_slip(typed: str, known: str) -> bool:
    (word, marks), (other, other_marks) = _parts(typed), _parts(known)
    if word == other:
        return marks == other_marks
    if _CODE.fullmatch(typed) and _CODE.fullmatch(known):
        return False  # AA and AAA
    length = max(len(word), len(other))
    if length < _SHORTEST_WORD:
        return False
    # Opposites such as increase and decrease differ by two letters too, but at the start.
    allowed = 2 if length >= _LONG_WORD and word[:2] == other[:2] else 1
    whole, other_whole = _letters(typed), _letters(known)
    return min(_distance(word, other), _distance(whole, other_whole)) <= allowed


def _parts(name: str) -> tuple[str, str]:
    """A name's words, and its place in a series."""
    name = unicodedata.normalize("NFC", name.strip())
    return _letters(_MARKS.sub("", name)), "".join(_MARKS.findall(name)).casefold()


def _letters(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


def _distance(first: str, second: str) -> int:
    """How many letters must be added, dropped, replaced or swapped with the next."""
    costs = [[i + j for j in range(len(second) + 1)] for i in range(len(first) + 1)]
    for i, letter in enumerate(first, 1):
        for j, other in enumerate(second, 1):
            replaced = costs[i - 1][j - 1] + (0 if letter == other else 1)
            costs[i][j] = min(costs[i - 1][j] + 1, costs[i][j - 1] + 1, replaced)
            if i > 1 and j > 1 and (letter, other) == (second[j - 2], first[i - 2]):
                costs[i][j] = min(costs[i][j], costs[i - 2][j - 2] + 1)
    return costs[-1][-1]
