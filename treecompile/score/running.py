"""Taking a table through the trees: in threads, in batches, and by the kernel that is quicker."""

import math
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.ir.model import RuleSet
from treecompile.kernels import in_parallel
from treecompile.score.derived import values_of
from treecompile.score.masks import BLOCK, MASK_BYTES
from treecompile.score.nodes import FlatModel, Nodes
from treecompile.score.ranks import Grids, find_cells, grids_over
from treecompile.score.sieve import MOST_EXITS, Sieve, sieve_of
from treecompile.score.sift import TOGETHER, Masks, sift
from treecompile.score.walk import Batch, Results, walk

Kernel = Callable[[Nodes, Batch, Results], None]

_BATCH_CELLS = 2**18  # the columns in use are copied in batches that stay in the cache
_FEWEST_SIFTED = 100  # rows, since a block takes as long when it is nearly empty
_WALKS_FOR_A_NODE = 50  # of a row down a tree, which take as long as a node's part of a sieve


class KernelRunner:
    def __init__(self, model: RuleSet, flat: FlatModel) -> None:
        self.model, self.flat = model, flat
        self._rows_so_far = 0

    def run(self, table: Table, trees: slice, results: Results) -> None:
        nodes = self.flat.nodes.of_trees(trees)
        new_kernel = self._kernel_maker(table, trees, results)
        numeric = [self._numbers(table, name) for name in self.flat.numbers]
        coded = [self._encoder(table, place) for place in range(len(self.flat.coders))]
        size = max(2048, _BATCH_CELLS // (len(numeric) + len(coded) + 1)) // BLOCK * BLOCK

        # The odd width keeps the columns from sharing cache sets.
        width = min(size, table.rows) + 24
        rooms: dict[int, tuple[Any, ...]] = {}  # by thread

        def new_room() -> tuple[Any, ...]:
            numbers = _aligned(len(numeric) or 1, width, np.float64)
            cells = np.zeros((len(coded) + 1, numbers.shape[1]), np.uint32)
            group_sums = results.base[:, None].repeat(BLOCK, axis=1)
            return new_kernel(), numbers, cells, _aligned(2, BLOCK, np.uint32), group_sums

        def task(first_block: int, last_block: int) -> None:
            first, last = first_block * BLOCK, min(last_block * BLOCK, table.rows)
            if (thread := threading.get_ident()) not in rooms:
                rooms[thread] = new_room()
            kernel, numbers, cells, scratch, group_sums = rooms[thread]
            for start in range(first, last, size):
                rows = min(size, last - start)
                for row, column in zip(numbers, numeric, strict=False):
                    row[:rows] = column(slice(start, start + rows))
                for row, encode in zip(cells[1:], coded, strict=True):
                    encode(slice(start, start + rows), row[:rows])
                kernel(nodes, Batch(start, rows, numbers, cells, scratch, group_sums), results)

        in_parallel(task, -(-table.rows // BLOCK), work=table.rows * len(nodes.roots))

    def _numbers(self, table: Table, name: str) -> Callable[[slice], Any]:
        """It gives some rows of a column. A formula is worked out for those alone, in the cache."""
        if name in self.model.formulas:
            return lambda rows: values_of(self.model.formulas[name], table.take(rows))
        return table.cells[name].values.__getitem__

    def _encoder(self, table: Table, place: int) -> Callable[[slice, Any], object]:
        """It writes the cells of some rows of a coded column."""
        coder = self.flat.coders[place]
        if coder.column in self.model.tested_levels:
            own, read = table.cells[coder.column], self.model.readers.get(coder.column)
            by_code = coder.of_texts([*(map(read, own.levels) if read else own.levels), None])
            return lambda rows, cells: by_code.take(own.values[rows], out=cells, mode="wrap")
        grids, numbers = self._coded_grids, self._numbers(table, coder.column)
        return lambda rows, cells: find_cells(grids, place, numbers(rows).astype(float), cells)

    @cached_property
    def _coded_grids(self) -> Grids:
        texts = self.model.tested_levels
        return grids_over(
            [np.array([] if c.column in texts else c.marks) for c in self.flat.coders]
        )

    def _kernel_maker(self, table: Table, trees: slice, results: Results) -> Callable[[], Kernel]:
        """Each thread needs masks of its own."""
        self._rows_so_far += table.rows
        if not self._is_worth_a_sieve(table.rows, trees):
            return lambda: walk
        sieve = self._sieve.of_trees(trees)
        values = results.values.take(sieve.exits, 1) if len(results.values) else results.values
        by_exit = results._replace(leaf_of=results.leaf_of[sieve.exits], values=values)

        def with_new_masks() -> Kernel:
            tests = _aligned(sieve.mask_count, MASK_BYTES, np.uint8)
            exits = _aligned(MOST_EXITS + 1, MASK_BYTES, np.uint8)
            codes = _aligned(TOGETHER, BLOCK, np.uint8)
            return partial(sift, sieve, Masks(tests, exits, codes), by_exit)

        return with_new_masks

    def _is_worth_a_sieve(self, rows: int, trees: slice) -> bool:
        """One row walks a level in about the time that it takes to rank a value, or make a mask."""
        flat, count = self.flat, len(self.flat.nodes.roots)
        is_repaid = self._rows_so_far * count >= _WALKS_FOR_A_NODE * len(flat.nodes.leaf)
        if count == 1 or rows < _FEWEST_SIFTED or not is_repaid:
            return False
        gain = self._spared_levels[trees].sum() - len(flat.numbers) - len(flat.coders)
        return bool(gain > 0 and gain * BLOCK > self._sieve.mask_count + len(self._sieve.terms))

    @cached_property
    def _spared_levels(self) -> Any:
        depths = [tree.depth.max() for tree in self.model.body.trees]
        return np.minimum(depths, math.log2(MOST_EXITS))

    @cached_property
    def _sieve(self) -> Sieve:
        return sieve_of(self.flat)


def _aligned(rows: int, width: int, dtype: Any) -> Any:
    """Zeros, with each row at the start of a cache line, so that no vector load straddles two."""
    line = 64 // np.dtype(dtype).itemsize
    width += -width % line
    room = np.zeros(rows * width + line, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + rows * width].reshape(rows, width)
