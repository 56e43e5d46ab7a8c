"""How much room a text takes. The reader's font is unknown, so the widths are a wide font's."""

import re
import unicodedata
from functools import lru_cache

BOLD = 1.14  # times as wide as plain type

_NARROW = dict.fromkeys("iIjJl.,:;'’|· ", 0.32) | dict.fromkeys("frt()[]-/!", 0.41)
_WIDE = dict.fromkeys("mMW%@…—", 1.0) | dict.fromkeys("w≈<>=+&#~^", 0.84)
_EMS = _NARROW | _WIDE


@lru_cache(8192)
def width_of(text: str, size: float = 1) -> float:
    return size * sum(map(_ems, unicodedata.normalize("NFD", text)))


def wrapped(text: str, room: float, size: float) -> list[str]:
    """Lines that fit. A word is broken only if it is too long for a line of its own."""
    lines: list[str] = []
    for word in text.split(" "):
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines += _broken(word, room, size)
    return lines


def shortened(text: str, room: float, size: float) -> str:
    if width_of(text, size) <= room:
        return text
    return _start(text, room - width_of("…", size), size) + "…"


def _broken(word: str, room: float, size: float) -> list[str]:
    pieces = []
    while len(word) > 1 and width_of(word, size) > room:
        piece = _start(word, room, size)
        if at_joint := re.match(r".{3,}[_/]", piece):
            piece = at_joint[0]
        pieces.append(piece)
        word = word.removeprefix(piece)
    return [*pieces, word]


def _start(text: str, room: float, size: float) -> str:
    """As much as fits, and at least one letter."""
    for at, letter in enumerate(text):
        room -= width_of(letter, size)
        if at and room < 0:
            return text[:at]
    return text


def _ems(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.2
    return _EMS.get(letter, 0.76 if letter.isupper() else 0.64)
