"""Made-up inputs that bring a derived column to the values that a probe asks of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Cells, Table
from treecompile.ir.formulas import Arithmetic, Formula, Term, columns_in
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.score.derived import values_of

_WHOLE = (1.0, 2.0, 3.0, 7.0, 10.0, 64.0, 1000.0, -3.0)  # dividing these as integers would show
_TINY, _HUGE = 1e-30, 1e30  # some engines stop at a product that no double can hold
_LARGEST_INTEGER = 2**31 - 1
_BLANKED_ROWS = 100  # for each way in which a formula can come to be blank


def sources_of(model: RuleSet) -> list[str]:
    """The columns that its formulas use."""
    return sorted({name for formula in model.formulas.values() for name in columns_in(formula)})


def plain_values(special: tuple[float, ...]) -> list[float | None]:
    """For a column that a formula uses. Most of them give a number."""
    return [*_WHOLE, *_WHOLE, 0.1, 0.0, *special, None]


def solved(model: RuleSet, wishes: Table, is_set: Mapping[str, NDArray[np.bool_]]) -> Table:
    """The model's inputs, changed so that each derived column comes as near as it can to its wish.

    `is_set` marks the cells that a row's own rule needs. They are the last to be changed.
    """
    table, draw = wishes, np.random.default_rng(0)
    claims = {name: is_set[name].astype(float) for name in wishes.names}
    for name in sources_of(model):
        values = table.cells[name].values
        table = _with_values(table, name, np.where(_is_extreme(values), 0.0, values))
    for name, formula in model.formulas.items():
        sources, wish = columns_in(formula), wishes.cells[name].values
        # Undoing a formula is exact only for a column that it has once.
        costs = [claims[source] + 1.5 * (_uses(formula, source) > 1) for source in sources]
        free = np.argmin(costs + draw.random((len(sources), table.rows)), axis=0)
        for place, source in enumerate(sources):
            answer = _answer(formula, source, wish, table)
            is_usable = np.isnan(wish) | ~(np.isnan(answer) | _is_extreme(answer))
            is_wanted = is_set[name] | (claims[source] == 0)
            rows = (free == place) & is_usable & is_wanted
            table = _with_values(table, source, np.where(rows, answer, table.cells[source].values))
        for source in sources:
            claims[source] += is_set[name]
    return _with_blanked_rows(model, table.read({column.name: column for column in model.inputs}))


def on_integers(model: RuleSet, probes: Table) -> Table:
    """The rows, with whole numbers in the columns that formulas use."""
    cells = {}
    for name in sources_of(model):
        values = probes.cells[name].values.clip(-_LARGEST_INTEGER, _LARGEST_INTEGER).round()
        cells[name] = Cells("number", values, integers=True)
    return replace(probes.with_cells(cells), name="boundary rows as integers")


def _with_blanked_rows(model: RuleSet, table: Table) -> Table:
    """Some rows once more for each special code, and for each divisor, which is brought to zero."""
    some = table.take(slice(None, None, table.rows // _BLANKED_ROWS + 1))
    parts = [table]
    for name in sources_of(model):
        for code in model.columns[name].special:
            parts.append(_with_values(some, name, np.full(some.rows, code)))
    divisors = (each for formula in model.formulas.values() for each in _divisors(formula))
    for divisor in dict.fromkeys(divisors):
        source = columns_in(divisor)[0]
        answer = _answer(divisor, source, np.zeros(some.rows), some)
        parts.append(_with_values(some, source, np.where(_is_extreme(answer), 0.0, answer)))
    cells = {
        name: replace(own, values=np.concatenate([part.cells[name].values for part in parts]))
        for name, own in table.cells.items()
    }
    return Table(table.name, sum(part.rows for part in parts), cells)


def _divisors(formula: Formula) -> Iterator[Formula]:
    """Those that depend on the row."""
    if isinstance(formula, Arithmetic):
        if formula.sign == "/" and columns_in(formula.right):
            yield formula.right
        yield from _divisors(formula.left)
        yield from _divisors(formula.right)


def _uses(formula: Formula, source: str) -> int:
    if isinstance(formula, Arithmetic):
        return _uses(formula.left, source) + _uses(formula.right, source)
    return int(columns_in(formula) == [source])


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
