"""Columns that already have types: DataFrames and Parquet. Their values are taken as they are."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from treecompile.data.table import Cells, Table, Typing, Wanted
from treecompile.data.typed import from_text
from treecompile.errors import TreecompileError
from treecompile.ir.schema import Column, Kind, find_column, from_moment

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_CELLS_FOR_A_COLUMN = 20_000  # pandas copies these in the time that it takes to hand a column over
_FEWEST_TAKEN_WHOLE = 3  # columns
_DESCRIBED = {"number": "numbers", "text": "text", "boolean": "true or false", "date": "dates"}


class FrameSource:
    def __init__(self, frame: pd.DataFrame, name: str = "a DataFrame") -> None:
        self.frame, self.name = frame, name
        self.names = [str(name) for name in frame.columns.tolist()]

    def read(self, wanted: Wanted) -> Table:
        labels = dict(zip(self.names, self.frame.columns.tolist(), strict=True))
        counts, floats, cells = Counter(self.names), self._floats(len(wanted)), {}
        for name, column in wanted.items():
            spelled = name if counts[name] == 1 else find_column(name, self.names)
            if spelled in floats and isinstance(column, Column) and column.kind == "number":
                cells[name] = Cells("number", floats[spelled])
            else:
                cells[name] = typed_cells(name, self.frame[labels[spelled]], column)
        return Table(self.name, len(self.frame), cells)

    def _floats(self, wanted: int) -> dict[str, NDArray[np.float64]]:
        """A short frame of doubles is quicker to take whole than a column at a time."""
        if wanted < _FEWEST_TAKEN_WHOLE or self.frame.size > wanted * _CELLS_FOR_A_COLUMN:
            return {}
        if any(dtype != np.float64 for dtype in self.frame.dtypes.tolist()):
            return {}
        return dict(zip(self.names, self.frame.to_numpy().T, strict=True))


def typed_cells(name: str, series: "pd.Series[Any]", column: Typing) -> Cells:
    cells = _cells(name, series)
    if not isinstance(column, Column) or cells.kind == column.kind:
        return cells
    if cells.missing.all():
        return Cells.blank(column.kind, len(series))
    if {cells.kind, column.kind} == {"number", "boolean"} and _are_flags(cells):
        return replace(cells, kind=column.kind)
    if cells.kind == "text" and column.reading.takes_text:
        return from_text(name, series, column)
    if cells.kind == "number" and column.reading.codes and (codes := _as_codes(series)):
        return codes
    if column.kind == "text" and column.reading.any_type:
        places, distinct = pd.factorize(cells.values)
        return Cells("text", places, tuple(str(cells.label(value)) for value in distinct))
    if (cells.kind, column.kind) == ("text", "date"):
        with suppress(ValueError, TypeError):  # ISO text is how JSON and SQLite hold a date
            moments = [from_moment(datetime.fromisoformat(level)) for level in cells.levels]
            return _spread(Cells("date", np.array(moments)), cells.values)
    raise TreecompileError(
        f"Column {name!r} holds {_DESCRIBED[cells.kind]}, such as "
        f"{cells.label(cells.values[~cells.missing][0])!r}, but the rules need "
        f"{_DESCRIBED[column.kind]}. Convert it first."
    )


def _as_codes(series: "pd.Series[Any]") -> Cells | None:
    """Whole numbers as digits, unless a float may have rounded them."""
    codes, distinct = pd.factorize(series)
    numbers = distinct.tolist()
    if any(x % 1 or (isinstance(x, float) and abs(x) >= 2**53) for x in numbers):
        return None
    return Cells("text", codes, tuple(str(int(number)) for number in numbers))


def _are_flags(cells: Cells) -> bool:
    return bool(((cells.values == 0) | (cells.values == 1) | cells.missing).all())


def _cells(name: str, series: "pd.Series[Any]") -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        kind: Kind = "boolean" if dtype.kind == "b" else "number"
        return Cells(kind, series.to_numpy(), integers=dtype.kind in "iu")
    if isinstance(dtype, pd.CategoricalDtype):
        if isinstance(dtype.categories.dtype, pd.StringDtype):  # which spares a second factorize
            levels = _distinct_cells(name, np.asarray(dtype.categories, object))
        else:
            levels = _cells(name, pd.Series(dtype.categories))
        cells = _spread(levels, pd.Categorical(series).codes)
        declared = levels.levels if levels.kind == "text" else tuple(levels.values.tolist())
        if levels.kind in ("text", "number"):
            return replace(cells, levels=declared, declared=True, ordered=bool(dtype.ordered))
        return cells
    if types.is_bool_dtype(dtype) or dtype.kind in "fiu":
        kind = "boolean" if types.is_bool_dtype(dtype) else "number"
        values = series.to_numpy(np.float64, na_value=np.nan)
        return Cells(kind, values, integers=dtype.kind in "iu")
    if dtype.kind == "M":
        return _dates(name, series)
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError):
        raise _unusable(name, "lists or other nested values") from None
    return _spread(_distinct_cells(name, np.asarray(distinct, object)), codes)


def _distinct_cells(name: str, distinct: NDArray[np.object_]) -> Cells:
    found = types.infer_dtype(distinct)
    if found == "string":
        try:
            "".join(distinct).encode()
        except UnicodeError:
            raise _unusable(name, "text that is not valid Unicode") from None
        return Cells("text", np.arange(len(distinct)), tuple(map(str, distinct)))
    if found == "boolean":
        return Cells("boolean", distinct.astype(np.float64))
    if found in _NUMBERS or all(isinstance(value, Real | Decimal) for value in distinct):
        return Cells("number", distinct.astype(np.float64), integers=found == "integer")
    if found in _DATES:
        return _dates(name, pd.Series(distinct, dtype=object))
    examples = {type(value).__name__: value for value in distinct[::-1]}
    raise _unusable(name, " and ".join(f"{kind} ({value!r})" for kind, value in examples.items()))


def _spread(distinct: Cells, codes: NDArray[np.integer]) -> Cells:
    """From the distinct values, and each row's index among them or -1, to the whole column."""
    if distinct.kind == "text":
        return replace(distinct, values=codes)
    return replace(distinct, values=np.append(distinct.values, np.nan)[codes])


def _dates(name: str, series: "pd.Series[Any]") -> Cells:
    samples = series.dropna() if series.dtype == object else series.dropna().iloc[:1]
    if any(getattr(value, "tzinfo", None) for value in samples):
        raise _unusable(name, "times with a zone, which databases compare in different ways")
    moments = series.astype("datetime64[us]").to_numpy()
    return Cells("date", np.where(np.isnat(moments), np.nan, moments.astype(np.int64)))


def _unusable(name: str, what: str) -> TreecompileError:
    return TreecompileError(
        f"Column {name!r} holds {what}. Convert it to plain text, numbers or dates, or exclude it."
    )
