"""What the data shows of the columns that the SQL reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pandas.api.types import infer_dtype

from treecompile.data.frames import FrameSource
from treecompile.data.sources import TableSource
from treecompile.data.stored import ParquetSource
from treecompile.data.table import Cells
from treecompile.importers.sql.kinds import ISO_DATE
from treecompile.ir.schema import Column, Kind, find_column

_DAY = 86_400_000_000  # microseconds


class Stored(NamedTuple):
    columns: dict[str, Column]  # as the table spells and types them
    types: dict[str, str]  # how each is held, by the name that the SQL has for it
    texts: dict[str, Sequence[str]]


def stored_in(source: TableSource, kinds: Mapping[str, Kind | None]) -> Stored:
    """`kinds` are those that the SQL shows."""
    names = {name: find_column(name, source.names) for name in kinds}
    table = source.read(dict.fromkeys(names.values(), "categories"))
    stored = Stored({}, {}, {})
    for name, spelled in names.items():
        cells = table.cells[spelled]
        kind = _kind(cells, kinds[name])
        stored.columns[spelled] = Column(spelled, kind)
        stored.types[name.lower()] = _declared(source, spelled) or _held(cells)
        stored.texts[spelled] = cells.levels if cells.kind == "text" else ()
    return stored


def _kind(cells: Cells, shown: Kind | None) -> Kind:
    if cells.missing.all():
        return shown or cells.kind
    # A constant such as '007' shows that a column is text, though its cells look numeric.
    if (shown, cells.kind) == ("text", "number") and cells.reading.takes_text:
        return "text"
    if (shown, cells.kind) == ("date", "text"):  # such text is in the order of its dates
        days = map(ISO_DATE.fullmatch, cells.levels)
        return "date" if all(day and not day["time"] for day in days) else "text"
    return cells.kind


def _held(cells: Cells) -> str:
    if cells.kind == "date":
        return "time" if np.nansum(cells.values % _DAY) else "day"
    if cells.kind == "number":
        return "whole" if cells.integers else "double"
    return cells.kind


def _declared(source: TableSource, name: str) -> str:
    """The types whose arithmetic is not that of doubles, which a column's cells no longer show."""
    declared = ""
    if isinstance(source, ParquetSource):
        declared = str(source.connection.sql("FROM source").types[source.names.index(name)])
    elif isinstance(source, FrameSource):
        column = source.frame.iloc[:, source.names.index(name)]
        declared = infer_dtype(column) if column.dtype == object else str(column.dtype)
    if declared.lower().startswith("decimal"):
        return "decimal"
    return "single" if declared.lower().partition("[")[0] in ("float", "float32") else ""
