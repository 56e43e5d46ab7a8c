"""Which rows of a decision table can hold for the same case."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from treecompile.importers.sheet.rows import Row
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.regions import witness
from treecompile.ir.schema import Column


@dataclass(frozen=True)
class Overlap:
    upper: Row  # which wins
    lower: Row

    @property
    def box(self) -> Box:
        return narrowed(self.upper.box, self.lower.box.values())

    @property
    def is_swapped(self) -> bool:
        """Whether the lower row used to win."""
        upper, lower = self.upper.was, self.lower.was
        if upper is None or lower is None:
            return False
        if upper.rule is lower.rule and self.upper.then == self.lower.then:
            return False  # two alternatives of one rule
        return upper.place > lower.place and meet(upper.box, lower.box)


def meet(box: Box, other: Box) -> bool:
    return all(test & box[name] for name, test in other.items() if name in box)


def find_overlaps(rows: list[Row], columns: Mapping[str, Column]) -> list[Overlap]:
    """Leaves that were not touched still exclude one another, so they need no comparing."""
    loose = [row for row in rows if not row.is_leaf or row.is_reworded]
    is_loose, found = set(loose), []
    for lower in rows:
        for upper in rows if lower in is_loose else loose:
            if upper.line < lower.line and meet(upper.box, lower.box):
                overlap = Overlap(upper, lower)
                if example(overlap.box, [], columns) is not None:
                    found.append(overlap)
    return found


def example(box: Box, rows: Iterable[Row], columns: Mapping[str, Column]) -> dict[str, Any] | None:
    """A case in the box that none of the rows takes."""
    return witness(box, [row.box for row in rows], columns)
