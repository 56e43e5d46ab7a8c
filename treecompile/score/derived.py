"""Working out a table's derived columns."""

from collections.abc import Mapping

import numpy as np

from treecompile.data.table import Cells, Table
from treecompile.ir.formulas import Formula, Term
from treecompile.ir.head import Floats

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def with_derived(table: Table, formulas: Mapping[str, Formula]) -> Table:
    if not formulas:
        return table
    cells = {name: Cells("number", values_of(each, table)) for name, each in formulas.items()}
    return table.with_cells(cells)


def values_of(formula: Formula, table: Table) -> Floats:
    """NaN is a blank."""
    if isinstance(formula, float):
        return np.broadcast_to(formula, table.rows)
    if isinstance(formula, Term):
        values = table.cells[formula.column].values.astype(np.float64, copy=False)
        for code in formula.special:
            values = _blank_at(values, code)
        return values
    left, right = values_of(formula.left, table), values_of(formula.right, table)
    if formula.sign == "/":
        right = _blank_at(right, 0.0)
    with np.errstate(all="ignore"):
        return np.asarray(_OPERATIONS[formula.sign](left, right))


def _blank_at(values: Floats, number: float) -> Floats:
    return np.where(values == number, np.nan, values)
