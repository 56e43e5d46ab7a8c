"""The scoring kernel: a block of rows goes down a level at a time, with no branches.

Indices are unsigned, which spares numba the test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from treecompile.kernels import inline, kernel
from treecompile.score.program import Nodes

BLOCK = 256
_STRIDE = 8  # levels between sweeps that drop the rows which have arrived


class Batch(NamedTuple):
    first: int  # its place in the table
    rows: int
    numbers: Any  # columns x rows
    cells: Any
    scratch: Any  # 2 x BLOCK


@kernel
def walk(nodes: Nodes, batch: Batch, values: Any, spans: Any, leaves: Any, sums: Any) -> None:
    """Put each row's leaf in `leaves[tree, row]` or, given `values` by node, add those to `sums`.

    `spans` says which scores each tree adds to.
    """
    at = batch.scratch[0]
    # Blanks cost a little at every step, so only a batch that has some pays for them.
    is_plain = len(nodes.branches) == 1 and not _has_nan(batch.numbers, batch.rows)
    for start in range(0, batch.rows, BLOCK):
        size, place = min(BLOCK, batch.rows - start), batch.first + start
        numbers, cells = batch.numbers[:, start:], batch.cells[:, start:]
        for tree in range(len(nodes.roots)):
            levels = min(nodes.depths[tree], _STRIDE)
            if is_plain and levels > 1:
                _two_levels(nodes, nodes.roots[tree], batch.numbers, start, at[:size])
                for _ in range(levels - 2):
                    for row in range(size):
                        node = at[row]
                        is_above = numbers[nodes.number[node], row] > nodes.threshold[node]
                        at[row] = nodes.first_child[node] + is_above
            else:
                for row in range(size):
                    at[row] = nodes.roots[tree]
                for _ in range(levels):
                    for row in range(size):
                        at[row] = _child(nodes, at[row], numbers, cells, row)
            if nodes.depths[tree] > _STRIDE:
                _stragglers(nodes, numbers, cells, size, batch.scratch)
            if len(values) == 0:
                found = leaves[tree, place:]
                for row in range(size):
                    found[row] = nodes.leaf[at[row]]
                continue
            for score in range(spans[tree, 0], spans[tree, 1]):
                added, total = values[score - spans[tree, 0]], sums[score, place:]
                for row in range(size):
                    total[row] += added[at[row]]


@inline
def _has_nan(numbers: Any, rows: int) -> bool:
    found = False
    for column in range(len(numbers)):
        for row in range(rows):
            found |= np.isnan(numbers[column, row])
    return found


@inline
def _two_levels(nodes: Nodes, root: Any, numbers: Any, start: int, at: Any) -> None:
    """Near the root it is quicker to make every comparison, for many rows at once."""
    low = nodes.first_child[root]
    high = low + np.uint32(1)
    x, x_low, x_high = (
        numbers[nodes.number[root], start:],
        numbers[nodes.number[low], start:],
        numbers[nodes.number[high], start:],
    )
    cut, cut_low, cut_high = nodes.threshold[root], nodes.threshold[low], nodes.threshold[high]
    under_low, under_high = nodes.first_child[low], nodes.first_child[high]
    for row in range(len(at)):
        if_low, if_high = under_low + (x_low[row] > cut_low), under_high + (x_high[row] > cut_high)
        at[row] = if_high if x[row] > cut else if_low


@inline
def _child(nodes: Nodes, node: Any, numbers: Any, cells: Any, row: Any) -> Any:
    x = numbers[nodes.number[node], row]
    goes_right = (x > nodes.threshold[node]) | (np.isnan(x) & nodes.missing_right[node])
    child = nodes.first_child[node] + np.uint32(goes_right)
    if len(nodes.branches) > 1:
        child += nodes.branches[nodes.table[node] + cells[nodes.cell[node], row]]
    return child


@inline
def _stragglers(nodes: Nodes, numbers: Any, cells: Any, size: int, scratch: Any) -> None:
    """Take on the rows that have not arrived, so that a deep tree costs only its deep rows."""
    at, rows = scratch[0], scratch[1]
    for index in range(size):
        rows[index] = index
    while size:
        kept = 0
        for index in range(size):
            rows[kept] = rows[index]
            kept += nodes.leaf[at[rows[index]]] < 0
        size = kept
        for _ in range(_STRIDE // 2):
            for index in range(size):
                at[rows[index]] = _child(nodes, at[rows[index]], numbers, cells, rows[index])
