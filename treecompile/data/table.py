"""Typed columns, which are all that the rest of the package sees of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.schema import Column, Kind, Label, from_moment, natural, to_moment

# How to type a column: as a model's column, by its cells, or by its cells with any word welcome.
Typing = Column | Literal["apparent", "categories"]
Wanted = Mapping[str, Typing]


@dataclass(frozen=True, eq=False)
class Cells:
    """A column. Text is codes into `levels` with -1 for missing; all else is numbers with NaN."""

    kind: Kind
    values: NDArray[Any]
    levels: tuple[Any, ...] = ()  # on a number column, these make it categorical
    declared: bool = False  # the user listed the levels, in this order
    ordered: bool = False
    integers: bool = False  # the user's numbers were integers, though blanks made them floats
    day_first: bool | None = None
    reading: Reading = EXACT  # what a text file showed of how the column is written

    @classmethod
    def blank(cls, kind: Kind, rows: int) -> "Cells":
        return cls(kind, np.full(rows, -1 if kind == "text" else np.nan))

    @property
    def is_typed(self) -> bool:
        """Whether these are categories from a text file or a sheet, still as they were typed."""
        return self.kind == "text" and self.reading.takes_text

    @property
    def missing(self) -> NDArray[np.bool_]:
        return self.values < 0 if self.kind == "text" else self.values != self.values

    @property
    def blank_share(self) -> float:
        return int(np.count_nonzero(self.missing)) / max(1, len(self.values))

    def take(self, rows: NDArray[Any] | slice) -> "Cells":
        return replace(self, values=self.values[rows])

    def label(self, value: Any) -> Label:
        """One of `values`, as the user gave it."""
        if self.kind == "text":
            return str(self.levels[value])
        if self.kind == "number":
            return int(value) if self.integers else float(value)
        return natural(self.kind, float(value))

    def codes(self, labels: Sequence[Any]) -> NDArray[np.intp]:
        """Each cell's index in `labels`, or -1."""
        if self.kind == "text":
            index = {label: place for place, label in enumerate(labels)}
            by_code = np.array([*(index.get(level, -1) for level in self.levels), -1], np.intp)
            return by_code.take(self.values)
        if self.kind == "date":
            labels = [from_moment(datetime.fromisoformat(label)) for label in labels]
        numbers = np.array([*labels, 0])
        order = np.append(np.argsort(numbers[:-1]), -1)
        nearest = order[np.searchsorted(numbers[order[:-1]], self.values)]
        return np.where(numbers[nearest] == self.values, nearest, -1)

    def objects(self) -> list[Any]:
        """The cells as a program would hold them, with None for missing."""
        if self.kind == "text":
            return list(np.array([*self.levels, None], object)[self.values].tolist())
        values: list[Any] = self.values.astype(float).tolist()
        for row in np.flatnonzero(self.missing).tolist():
            values[row] = None
        if self.kind == "number":
            return values
        convert = bool if self.kind == "boolean" else to_moment
        return [None if value is None else convert(value) for value in values]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    rows: int
    cells: Mapping[str, Cells]

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    def read(self, wanted: Wanted) -> "Table":
        """A table can stand in for its source."""
        return Table(self.name, self.rows, {name: self.cells[name] for name in wanted})

    def with_cells(self, cells: Mapping[str, Cells]) -> "Table":
        return replace(self, cells={**self.cells, **cells})

    def row(self, index: int) -> dict[str, Label | None]:
        cells = {name: column.take(slice(index, index + 1)) for name, column in self.cells.items()}
        return {name: None if c.missing[0] else c.label(c.values[0]) for name, c in cells.items()}

    def take(self, kept: NDArray[np.bool_] | slice) -> "Table":
        rows = len(range(self.rows)[kept]) if isinstance(kept, slice) else int(kept.sum())
        return Table(self.name, rows, {name: each.take(kept) for name, each in self.cells.items()})
