"""Learning how a text file's categories are to be read, and saying so."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import adopted_reading, is_plain, learn_reading
from treecompile.data.table import Cells, Table
from treecompile.errors import log, some
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import Reading
from treecompile.learn.arrays import Floats, Ints

_QUARTILES = (0.25, 0.5, 0.75)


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
