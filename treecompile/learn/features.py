"""The columns that a tree may split on: how each is read, and its values as numbers."""

import shlex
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
from treecompile.ir.conditions import Condition, Ranges
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import Reading
from treecompile.ir.schema import Column, Label, natural
from treecompile.ir.special import MOST_CODES
from treecompile.ir.spelling import to_number
from treecompile.learn.arrays import Floats, Ints, Mask
from treecompile.learn.options import Options
from treecompile.rules.directions import Direction
from treecompile.rules.stray_codes import undeclared_codes

_EXACT_CODE = 2**53
FEWEST_IDS = 5  # fewer distinct values than this say nothing
_QUARTILES = (0.25, 0.5, 0.75)

# These take the place of a column's special codes, which so sort after all its numbers.
STAND_INS = np.linspace(1e308, 1.5e308, MOST_CODES)


@dataclass(frozen=True, eq=False)
class EncodedFeature:
    column: Column
    scale: Literal["numeric", "ordinal", "nominal"]
    values: NDArray[Any]  # the numbers, or indices into `levels`; NaN is missing
    levels: Sequence[Label] = ()
    direction: Direction | None = None
    has_rest: bool = False  # the last of `levels` stands for all that were too rare to list

    @cached_property
    def is_whole(self) -> bool:
        head = self.values[:100]  # most columns show a fraction at once
        return not ((np.floor(head) < head).any() or (np.floor(self.values) < self.values).any())

    def meets(self, condition: Condition, rows: Ints) -> Mask:
        """Whether each of these rows meets a condition on this column."""
        values, column = self.values[rows].astype(np.float64), self.column
        if self.scale != "numeric":
            cells = [v if column.kind == "text" else to_number(column, v) for v in self.levels]
            by_level = np.array([cell in condition for cell in (*cells, None)])
            return np.asarray(by_level[np.nan_to_num(values, nan=-1).astype(int)])
        assert isinstance(condition, Ranges)
        for code, stand_in in zip(column.special, STAND_INS, strict=False):
            values[values == stand_in] = code
        is_inside = np.searchsorted(condition.cuts, values) % 2 != condition.lowest
        return np.where(np.isnan(values), condition.missing, is_inside)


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
        return EncodedFeature(column, "numeric", _with_stand_ins(cells.values, special))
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


def _with_stand_ins(values: NDArray[Any], special: Sequence[float]) -> NDArray[Any]:
    for code, stand_in in zip(special, STAND_INS, strict=False):
        values = np.where(values == np.float64(code), stand_in, values)
    return values


def is_id(cells: Cells) -> bool:
    """Whether a column is all-distinct text, or a run of consecutive integers."""
    values, rows = cells.values, len(cells.values)
    if rows < FEWEST_IDS or cells.declared:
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


def say_stray_codes(features: Sequence[EncodedFeature]) -> None:
    found = {}
    for feature in features:
        if codes := undeclared_codes(feature.column, feature.values):
            declared = [natural("number", code) for code in feature.column.special]
            found[feature.column.name] = ",".join(map(str, [*codes, *declared]))
    if found:
        flags = [f"--special {shlex.quote(f'{name}={codes}')}" for name, codes in found.items()]
        log.warning(
            "Some values of %s stand far from the rest, and were taken as quantities. If they are "
            "codes, declare them: %s (special= in Python).",
            some(list(found)),
            " ".join(flags[:3]),
        )
