"""The scoring kernel: a block of rows goes down a level at a time, with no branches.

Indices are unsigned, which spares numba the test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from treecompile.kernels import inline, kernel
from treecompile.score.nodes import Nodes

BLOCK = 512
_STRIDE = 4  # levels between sweeps that drop the rows which have arrived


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
    for start in range(0, batch.rows, BLOCK):
        size, place = min(BLOCK, batch.rows - start), batch.first + start
        for tree in range(len(nodes.roots)):
            for row in range(size):
                at[row] = nodes.roots[tree]
            for node in nodes.tops[tree]:
                if node < 0:
                    break
                _move_on(nodes, np.uint32(node), batch, start, at[:size])
            for _ in range(min(nodes.below[tree], _STRIDE)):
                for row in range(size):
                    at[row] = _child(nodes, at[row], batch, start + row)
            if nodes.below[tree] > _STRIDE:
                _stragglers(nodes, batch, start, size)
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
def _move_on(nodes: Nodes, node: Any, batch: Batch, start: int, at: Any) -> None:
    """Near the root it is quicker to make a split's test for every row, many rows at once."""
    first, sign, threshold = nodes.first_child[node], nodes.sign[node], nodes.threshold[node]
    if nodes.cell[node]:
        cells, branches = batch.cells[nodes.cell[node], start:], nodes.branches[nodes.table[node] :]
        for row in range(len(at)):
            child = np.uint32(first + branches[cells[row]])
            at[row] = child if at[row] == node else at[row]
    else:
        x = batch.numbers[nodes.number[node], start:]
        for row in range(len(at)):
            child = np.uint32(first + np.uint32(sign * x[row] >= threshold))
            at[row] = child if at[row] == node else at[row]


@inline
def _child(nodes: Nodes, node: Any, batch: Batch, row: Any) -> Any:
    x = batch.numbers[nodes.number[node], np.uint64(row)]
    child = nodes.first_child[node] + np.uint32(nodes.sign[node] * x >= nodes.threshold[node])
    if len(nodes.branches) > 1:
        child += nodes.branches[nodes.table[node] + batch.cells[nodes.cell[node], np.uint64(row)]]
    return child


@inline
def _stragglers(nodes: Nodes, batch: Batch, start: int, size: int) -> None:
    """Take on the rows that have not arrived, so that a deep tree costs only its deep rows."""
    at, rows = batch.scratch[0], batch.scratch[1]
    for index in range(size):
        rows[index] = index
    while size:
        kept = 0
        for index in range(size):
            rows[kept] = rows[index]
            kept += nodes.leaf[at[rows[index]]] < 0
        size = kept
        for _ in range(_STRIDE):
            for index in range(size):
                at[rows[index]] = _child(nodes, at[rows[index]], batch, start + rows[index])
