"""The columns that a tree may split on: how each is read, and its values as numbers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from treecompile.data.categories import adopted_reading, is_plain, learn_reading
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column, Label, natural
from treecompile.learn.arrays import Floats, Ints
from treecompile.learn.options import Options

_EXACT_CODE = 2**53
_FEWEST_IDS = 5  # fewer distinct values than this say nothing
_QUARTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class EncodedFeature:
    column: Column
    scale: Literal["numeric", "ordinal", "nominal"]
    values: NDArray[Any]  # the numbers, or indices into `levels`; NaN is missing
    levels: Sequence[Label] = ()

    @cached_property
    def is_whole(self) -> bool:
        head = self.values[:100]  # most columns show a fraction at once
        return not ((np.floor(head) < head).any() or (np.floor(self.values) < self.values).any())


def as_feature(name: str, cells: Cells, reading: Reading, options: Options) -> EncodedFeature:
    categorical, order = name in options.categorical, options.ordinal.get(name)
    blanks = cells.blank_share
    if cells.kind == "number" and np.isinf(cells.values).any():
        raise TreecompileError(
            f"Column {name!r}, row {np.isinf(cells.values).argmax() + 1:,}: the value is "
            "infinite. Correct or clear it."
        )
    is_coded = cells.kind in ("text", "boolean") or cells.levels or categorical or order
    special, formula = tuple(options.special.get(name, ())), options.derive.get(name, "")
    if special and (is_coded or cells.kind != "number"):
        raise TreecompileError(f"Special codes are for a column of numbers, which {name!r} is not.")
    if not is_coded:
        column = Column(name, cells.kind, blanks=blanks, day_first=cells.day_first, reading=reading)
        column = changed(column, special=special, formula=formula)
        return EncodedFeature(column, "numeric", cells.values)
    levels = _levels(name, cells) if order is None else _stated_levels(name, cells, reading, order)
    if options.is_c45 and order is None and not cells.declared:
        # J48 breaks ties by the order of levels, which in a plain table is as they first appear.
        levels = [levels[code] for code in pd.unique(cells.codes(levels)) if code >= 0]
    codes = cells.codes(levels)
    if len(strays := np.flatnonzero((codes < 0) & ~cells.missing)):
        stray = cells.label(cells.values[strays[0]])
        raise TreecompileError(f"Column {name!r} holds {stray!r}, which its ordinal levels lack.")
    values = np.where(codes < 0, np.float32(np.nan), codes.astype(np.float32))
    shown: Any = tuple(levels) if cells.kind in ("text", "number") else ()
    column = Column(name, cells.kind, shown, blanks, cells.day_first, reading)
    is_ordered = order is not None or (cells.ordered and not categorical)
    return EncodedFeature(column, "ordinal" if is_ordered else "nominal", values, levels)


def is_id(cells: Cells) -> bool:
    """Whether a column is all-distinct text, or a run of consecutive integers."""
    values, rows = cells.values, len(cells.values)
    if rows < _FEWEST_IDS or cells.declared:
        return False
    if cells.kind == "text":
        return len(cells.levels) >= rows and values.min() >= 0 and len(np.unique(values)) == rows
    if cells.kind != "number" or values[0] % 1:
        return False
    if float(values.max()) - float(values.min()) != rows - 1:
        return False
    return not (values % 1).any() and len(np.unique(values)) == rows


def _levels(name: str, cells: Cells) -> list[Label]:
    if cells.kind == "text":
        return list(cells.levels) if cells.declared else sorted(cells.levels)
    numbers = cells.levels or np.unique(cells.values[~cells.missing]).tolist()
    if cells.kind == "number" and any(abs(number) >= _EXACT_CODE for number in numbers):
        raise TreecompileError(f"The codes in {name!r} are too long for numbers. Make them text.")
    return [natural(cells.kind, float(number)) for number in numbers]


def _stated_levels(name: str, cells: Cells, reading: Reading, order: Sequence[Any]) -> list[Label]:
    if cells.kind == "text":  # in the data's own spelling, and without what is read as a blank
        read = reading.reader([*cells.levels, *map(str, order)])
        order = [level for level in map(read, map(str, order)) if level is not None]
    try:
        if cells.kind not in ("text", "number"):
            raise ValueError
        levels = [str(v) if cells.kind == "text" else natural("number", float(v)) for v in order]
    except (TypeError, ValueError):
        raise TreecompileError(f"The ordinal levels of {name!r} do not suit its values.") from None
    if len(set(levels)) < len(levels):
        raise TreecompileError(f"The ordinal levels of {name!r} name one level twice.")
    return levels


def with_readings(
    table: Table, names: Collection[str], y: Floats, exact: Collection[str]
) -> tuple[Table, dict[str, Reading]]:
    """The table with these columns' categories as they will be read, and how each is read."""
    tidy, readings = dict(table.cells), {}
    outcomes = _as_codes(y) if any(table.cells[name].is_typed for name in names) else None
    for name in names:
        cells = table.cells[name]
        if cells.is_typed and name not in exact:
            readings[name], tidy[name] = learn_reading(cells, outcomes)
        elif cells.kind == "text":
            readings[name] = _as_they_stand(cells, name in exact)
        else:
            readings[name] = cells.reading
    return replace(table, cells=tidy), readings


def _as_they_stand(cells: Cells, is_stated: bool) -> Reading:
    if cells.is_typed:
        return changed(adopted_reading(cells, (), ()), exact=True)
    if is_stated or not is_plain(cells.levels):
        return changed(cells.reading, exact=True)
    return cells.reading


def _as_codes(y: Floats) -> Ints:
    values, codes = np.unique(y, return_inverse=True)
    return codes if len(values) <= 20 else np.searchsorted(np.quantile(y, _QUARTILES), y)


def say_readings(model: RuleSet) -> None:
    readings = {name: model.columns[name].reading for name in model.tested_levels}
    if names := [name for name, reading in readings.items() if reading.trim]:
        log.warning("Every output ignores the spaces around the values of %s.", some(names))
    if names := [name for name, reading in readings.items() if reading.ignore]:
        log.warning("Every output ignores letter case in %s. To mind it: --exact.", some(names))
    for name, reading in readings.items():
        if words := [text for text in reading.blanks if text]:
            log.warning("In %r, %s counts as a blank, as it does in pandas.", name, some(words))
