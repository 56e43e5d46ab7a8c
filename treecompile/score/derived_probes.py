"""Made-up inputs that bring a derived column to the values that a probe asks of it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Cells, Table
from treecompile.ir.formulas import Arithmetic, Formula, Term, columns_in
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.score.derived import values_of

_WHOLE = (1.0, 2.0, 3.0, 7.0, 10.0, 64.0, 1000.0, -3.0)  # dividing these as integers would show
_TINY, _HUGE = 1e-30, 1e30  # some engines stop at a product that no double can hold


def plain_values(special: tuple[float, ...]) -> list[float | None]:
    """For a column that a formula uses. Most of them give a number."""
    return [*_WHOLE, *_WHOLE, 0.1, 0.0, *special, None]


def solved(model: RuleSet, wishes: Table, is_set: Mapping[str, NDArray[np.bool_]]) -> Table:
    """The model's inputs, changed so that each derived column comes as near as it can to its wish.

    `is_set` marks the cells that a row's own rule needs. They are the last to be changed.
    """
    table, draw = wishes, np.random.default_rng(0)
    claims = {name: is_set[name].astype(float) for name in wishes.names}
    for name in {name for formula in model.formulas.values() for name in columns_in(formula)}:
        values = table.cells[name].values
        table = _with_values(table, name, np.where(_is_extreme(values), 0.0, values))
    for name, formula in model.formulas.items():
        sources, wish = columns_in(formula), wishes.cells[name].values
        free = np.argmin([claims[source] + draw.random(table.rows) for source in sources], axis=0)
        for place, source in enumerate(sources):
            answer = _answer(formula, source, wish, table)
            is_usable = np.isnan(wish) | ~(np.isnan(answer) | _is_extreme(answer))
            is_wanted = is_set[name] | (claims[source] == 0)
            rows = (free == place) & is_usable & is_wanted
            table = _with_values(table, source, np.where(rows, answer, table.cells[source].values))
        for source in sources:
            claims[source] += is_set[name]
    return table.read({column.name: column for column in model.inputs})


def _answer(formula: Formula, source: str, wish: Floats, table: Table) -> Floats:
    """The value of `source` that gives the wish, found by undoing each operation in turn."""
    while isinstance(formula, Arithmetic):
        is_left = source in columns_in(formula.left)
        other = values_of(formula.right if is_left else formula.left, table)
        with np.errstate(all="ignore"):
            wish = {
                "+": wish - other,
                "-": wish + other if is_left else other - wish,
                "*": wish / other,
                "/": wish * other if is_left else other / wish,
            }[formula.sign]
        formula = formula.left if is_left else formula.right
    assert isinstance(formula, Term)
    return wish


def _is_extreme(values: Floats) -> NDArray[np.bool_]:
    size = np.abs(values)
    return np.asarray(((size > 0) & (size < _TINY)) | (size > _HUGE))


def _with_values(table: Table, name: str, values: Floats) -> Table:
    return table.with_cells({name: Cells("number", values)})
