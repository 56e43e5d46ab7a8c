"""Telling a column that identifies people or accounts. Its values must reach no output."""

import re

import numpy as np

from treecompile.data.table import Cells

_EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
_LONG_NUMBER = r"\D{0,8}(\d[\W_]{0,2}[A-Za-z]{0,4}){7,}"  # a phone, card, account or tax number
_TOKEN = r"[0-9a-fA-F-]{24,}"
_IP_ADDRESS = r"(\d{1,3}\.){3}\d{1,3}"
_STREET = (
    r"(?i:\d+\w?,? .*\b(st|street|rd|road|ave|avenue|lane|ln|drive|dr|way|blvd|court|place)\b.*)"
)
_VALUE = re.compile(f"{_EMAIL}|{_LONG_NUMBER}|{_TOKEN}|{_IP_ADDRESS}|{_STREET}")
_BAND = re.compile(r"\D*[\d.,]+ ?(-|–|to) ?\D?[\d.,]+\D*")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ].*)?")
_NAME = re.compile(
    r"\b(e ?mail|(tele)?phone|mobile|msisdn|iban|ssn|passport|address|surname|user ?name"
    r"|(account|acct|card|customer|client|member|patient|user|employee)( (no|nr|num|number|id))?"
    r"|(first|last|full|customer|client|patient|employee) name|^name|id)$"
)
_FEWEST_BY_VALUE, _FEWEST_BY_NAME = 10, 33  # distinct values; fewer are categories
_GLANCE, _LONGEST = 200, 80
_EPOCH_UNITS = (1e9, 1e12, 1e15, 1e18)  # seconds to nanoseconds since 1970
_YEAR_UNITS = (1e6, 1e8, 1e10)  # 2024030112, and the same with minutes and seconds


def is_identifier(name: str, cells: Cells) -> bool:
    if cells.kind == "text":
        return _are_text_identifiers(name, cells.levels)
    return cells.kind == "number" and _are_number_identifiers(name, cells)


def _is_named_so(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    return bool(_NAME.search(words))


def _are_text_identifiers(name: str, levels: tuple[str, ...]) -> bool:
    if len(levels) >= _FEWEST_BY_NAME and _is_named_so(name):
        return True
    texts = [level.strip()[:_LONGEST] for level in levels[:: len(levels) // _GLANCE + 1]]
    if len(levels) < _FEWEST_BY_VALUE:
        return any(re.fullmatch(_EMAIL, text) for text in texts)
    matches = [text for text in texts if _VALUE.fullmatch(text) and not _DATE.fullmatch(text)]
    if len(levels) < _FEWEST_BY_NAME:  # a few bands such as 10000-25000 are no phone numbers
        matches = [text for text in matches if not _BAND.fullmatch(text)]
    return 2 * len(matches) > len(texts)


def _are_number_identifiers(name: str, cells: Cells) -> bool:
    """Long whole numbers: named as identifiers, or all of one length and neither sums nor times."""
    values = cells.values[:: len(cells.values) // (10 * _GLANCE) + 1].astype(np.float64)
    values = np.unique(values[np.isfinite(values)])
    if len(values) < _FEWEST_BY_NAME or values[0] < 10_000 or (values % 1).any():
        return False
    if _is_named_so(name):
        return True
    shortest, longest = len(str(int(values[0]))), len(str(int(values[-1])))
    are_times = any(0.9 * unit < values[0] and values[-1] < 2.1 * unit for unit in _EPOCH_UNITS)
    are_stamps = any(1900 * unit < values[0] and values[-1] < 2100 * unit for unit in _YEAR_UNITS)
    are_round = (values % 100 == 0).mean() > 0.2
    return 9 <= shortest == longest < 20 and not (are_times or are_stamps or are_round)
