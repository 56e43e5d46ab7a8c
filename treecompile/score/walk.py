"""The scoring kernel: a block of rows goes down a level at a time, with no branches.

Indices are unsigned, which spares numba the test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np

from treecompile.kernels import kernel
from treecompile.score.program import Nodes

BLOCK = 128
_STRIDE = 8  # levels between sweeps that drop the rows which have arrived


class Batch(NamedTuple):
    first: int  # its place in the table
    rows: int
    numbers: Any  # columns x rows
    cells: Any
    scratch: Any  # 3 x BLOCK


@kernel
def walk(nodes: Nodes, batch: Batch, values: Any, spans: Any, leaves: Any, sums: Any) -> None:
    """Put each row's leaf in `leaves[tree, row]` or, given leaf `values`, add those to `sums`.

    `spans` says which scores each tree adds to.
    """
    first, rows, numbers, cells, scratch = batch
    at, row_of, arrived = scratch[0], scratch[1], scratch[2]
    has_lookups = len(nodes.branches) > 1
    for start in range(0, rows, BLOCK):
        size = min(BLOCK, rows - start)
        for tree in range(len(nodes.roots)):
            for i in range(size):
                at[i] = nodes.roots[tree]
                row_of[i] = start + i
            walking, levels = size, nodes.depths[tree]
            while walking:
                for _ in range(min(levels, _STRIDE)):
                    for i in range(walking):
                        node, row = at[i], row_of[i]
                        x = numbers[nodes.number[node], row]
                        right = (x > nodes.threshold[node]) | (
                            np.isnan(x) & nodes.missing_right[node]
                        )
                        child = nodes.first_child[node] + np.uint32(right)
                        if has_lookups:
                            child += nodes.branches[
                                nodes.table[node] + cells[nodes.cell[node], row]
                            ]
                        at[i] = child
                levels -= _STRIDE
                kept = np.uint32(0)
                for i in range(walking):
                    node, row = at[i], row_of[i]
                    leaf = nodes.leaf[node]
                    arrived[np.uint32(row - start)] = leaf
                    at[kept], row_of[kept] = node, row
                    kept = np.uint32(kept + (leaf < 0))
                walking = int(kept)
            if len(values) == 0:
                for i in range(size):
                    leaves[tree, first + start + i] = arrived[i]
                continue
            for score in range(spans[tree, 0], spans[tree, 1]):
                added, total = values[score - spans[tree, 0]], sums[score, first + start :]
                for i in range(size):
                    total[i] += added[arrived[i]]
