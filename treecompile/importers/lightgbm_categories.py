"""Which columns of a LightGBM model were pandas categoricals.

The file lists their labels in order of column, but not the columns. Those that it flags as
categorical are no sure guide: an ordered categorical is not flagged, and a column of plain
integers may be.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from treecompile.data.table import Cells
from treecompile.importers.foreign import refuse

Labels = list[Any]


@dataclass(frozen=True)
class Candidate:
    info: str  # from feature_infos: "none", a range such as "[0:3]", or codes such as "-1:0:2:1"
    is_flagged: bool
    cells: Cells | None

    @property
    def seen(self) -> list[float]:
        """The codes that training saw, or the ends of the range."""
        return [] if self.info == "none" else [*map(float, self.info.strip("[]").split(":"))]

    def may_have(self, labels: Labels) -> bool:
        least = -1 if self.is_flagged else 0
        if not all(code.is_integer() and least <= code < len(labels) for code in self.seen):
            return False
        if self.cells is None or self.cells.missing.all():
            return True
        if self.cells.kind == "text" or _are_text(labels):
            return _are_text(labels) and (self.cells.kind == "text" or self.is_flagged)
        if self.is_flagged or self.cells.declared:  # new data may have new categories
            return bool((self.cells.codes(labels) >= 0).any())
        return bool((self.cells.codes(labels) >= 0)[~self.cells.missing].mean() > 0.5)

    def seems_ordered(self, labels: Labels) -> bool:
        """A column of 0 and 1 is common, and is not taken for two of many categories."""
        top = max(self.seen, default=0)
        return not self.is_flagged and top >= min(2, len(labels) - 1) and self.may_have(labels)


def labels_by_place(columns: Sequence[Candidate], lists: list[Labels]) -> dict[int, Labels]:
    def fit(places: list[int]) -> bool:
        pairs = zip(places, lists, strict=True)
        return len(places) == len(lists) and all(columns[at].may_have(own) for at, own in pairs)

    declared = [at for at, each in enumerate(columns) if each.cells and each.cells.declared]
    text = [at for at, each in enumerate(columns) if each.cells and each.cells.kind == "text"]
    flagged = [at for at, each in enumerate(columns) if each.is_flagged or at in text]
    for places in (declared, text):
        if fit(places):
            return dict(zip(places, lists, strict=True))
    if fit(flagged) and not _has_rival(columns, lists, flagged):
        return dict(zip(flagged, lists, strict=True))
    raise refuse(
        "LightGBM's ordered or unflagged categoricals, whose columns it does not save,",
        "Pass as data the DataFrame that it was trained on.",
    )


def _has_rival(columns: Sequence[Candidate], lists: list[Labels], places: list[int]) -> bool:
    """Whether a flagged column could be plain integers, with its labels on some other column."""

    def outermost(order: Iterable[int], lists: Iterable[Labels]) -> list[int]:
        remaining = iter(order)
        return [next(at for at in remaining if could_be(at, own)) for own in lists]

    def could_be(at: int, labels: Labels) -> bool:
        return columns[at].may_have(labels) if at in places else columns[at].seems_ordered(labels)

    earliest = outermost(range(len(columns)), lists)
    latest = outermost(reversed(range(len(columns))), reversed(lists))[::-1]
    choices = zip(earliest, latest, lists, strict=True)
    return any(first != last and not _is_harmless(labels) for first, last, labels in choices)


def _is_harmless(labels: Labels) -> bool:
    """Labels 0, 1, 2 are their own codes, and rules that expect text refuse a column of numbers."""
    return _are_text(labels) or labels == list(range(len(labels)))


def _are_text(labels: Labels) -> bool:
    return any(isinstance(label, str) for label in labels)
