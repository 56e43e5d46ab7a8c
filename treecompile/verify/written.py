"""Boundary rows with their numbers as a text file writes them, for the code that reads those."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import cycle

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column
from treecompile.score.probes import as_cells

_MOST_ROWS = 200
_DIGITS = 5  # older SQLite misreads some longer numbers
_NO_CURRENCY = ".,()−%"


def short_rows(probes: Table) -> Table:
    """Some of the rows, with numbers that a person might type."""
    rows = probes.take(slice(None, None, probes.rows // _MOST_ROWS + 1))

    def shortened(cells: Cells) -> Cells:
        numbers = [float(f"{x:.{_DIGITS}g}") for x in np.clip(cells.values, -1e12, 1e12).round(6)]
        return replace(cells, values=np.array(numbers))

    numbers = {name: shortened(c) for name, c in rows.cells.items() if c.kind == "number"}
    return replace(rows.with_cells(numbers), name="boundary rows as text")


def as_written(table: Table, columns: Iterable[Column]) -> Table:
    texts = {}
    for column in columns:
        if column.kind in ("number", "boolean"):
            blanks = cycle(column.reading.blanks or [""])
            values = table.cells[column.name].objects()
            cells = [next(blanks) if x is None else _text(x, column.reading) for x in values]
            texts[column.name] = as_cells(Column(column.name, "text"), cells)
    return table.with_cells(texts)


def _text(value: float | bool, reading: Reading) -> str:
    if isinstance(value, bool):
        return str(value)
    number, suffix = Decimal(repr(value)), "%" if "%" in reading.symbols else ""
    if suffix and reading.percent == "fraction":
        number = number.scaleb(2)
    digits = f"{number:.8f}".replace(".", reading.decimal or ".")
    currency = next((symbol for symbol in reading.symbols if symbol not in _NO_CURRENCY), "")
    return digits + (suffix or currency)
