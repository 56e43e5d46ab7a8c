"""A model as arrays that the scoring kernel can walk.

A plain cut compares a number with a threshold. Any other split looks up a branch by *cell*:
the value's place among all the cuts or categories that such splits mention for its column.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Cells
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Categories, Condition, Ranges
from treecompile.ir.model import Policy, RuleSet
from treecompile.ir.tree import Tree

_MISSING_CELL = 0
_UNSEEN_CELL = 1


class Nodes(NamedTuple):
    """The children of a node are adjacent. A leaf is its own first child."""

    number: NDArray[np.uint32]  # the number column that is compared
    threshold: NDArray[np.float64]
    missing_right: NDArray[np.uint8]
    cell: NDArray[np.uint32]  # the cell column that is looked up; column 0 is all zeros
    table: NDArray[np.uint32]  # where its branches start in `branches`
    first_child: NDArray[np.uint32]
    leaf: NDArray[np.int32]  # the rule or leaf that this is, counted over the whole model
    branches: NDArray[np.uint32]
    roots: NDArray[np.uint32]
    depths: NDArray[np.int32]

    def of_trees(self, trees: slice) -> "Nodes":
        return self._replace(roots=self.roots[trees], depths=self.depths[trees])


@dataclass(frozen=True)
class Coder:
    """Finds the cell of each value in one column."""

    column: str
    marks: list[Any]  # the sorted cuts or categories

    def encoder(self, cells: Cells) -> Any:
        if cells.kind == "text":
            cell_of = {level: cell for cell, level in enumerate(self.marks, _UNSEEN_CELL + 1)}
            by_code = [*(cell_of.get(level, _UNSEEN_CELL) for level in cells.levels), _MISSING_CELL]
            return np.array(by_code, np.uint32).take
        cuts = np.array(self.marks, np.float64)
        return lambda values: (np.searchsorted(cuts, values) + 1) * ~np.isnan(values)

    def table(self, branches: Sequence[Condition]) -> NDArray[np.uint32]:
        table = np.zeros(len(self.marks) + 2, np.uint32)
        for index, branch in enumerate(branches):
            if isinstance(branch, Categories) and branch.all_but:
                table[_UNSEEN_CELL:] = index
        for index, branch in enumerate(branches):
            if branch.missing:
                table[_MISSING_CELL] = index
            if isinstance(branch, Ranges):
                for low, high in branch.spans():
                    start = 1 if low is None else self._place(low) + 2
                    table[start : None if high is None else self._place(high) + 2] = index
            elif not branch.all_but:
                table[[self._place(level) + 2 for level in branch.levels]] = index
        return table

    def _place(self, mark: Any) -> int:
        return bisect_left(self.marks, mark)


@dataclass(frozen=True)
class Program:
    nodes: Nodes
    numbers: list[str]
    coders: list[Coder]


def compile_program(model: RuleSet) -> Program:
    builder = _Builder()
    leaves = len(model.body.listed) if isinstance(model.body, Policy) else 0
    for tree in model.body.trees:
        builder.add_tree(tree, leaves)
        leaves += len(tree.leaves)
    if isinstance(model.body, Policy):
        for rule, boxes in reversed(list(enumerate(model.body.listed))):
            for box in boxes:
                builder.put_first(box, rule)
    return builder.finish()


@dataclass
class _Builder:
    first_child: list[int] = field(default_factory=list)
    leaf: list[int] = field(default_factory=list)
    cuts: dict[int, Ranges] = field(default_factory=dict)  # node to its lower branch
    lookups: dict[int, list[Condition]] = field(default_factory=dict)  # node to its branches
    roots: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)

    def add_tree(self, tree: Tree, leaves_before: int) -> None:
        place = {0: self._new_nodes(1)}
        self.roots.append(place[0])
        self.depths.append(int(tree.depth.max()))
        for parent, children in tree.children().items():
            places = self._split(place[parent], [tree.edge(child) for child in children])
            place.update(zip(children, places, strict=True))
        for index, leaf in enumerate(tree.leaves, leaves_before):
            self.leaf[place[leaf]] = index

    def put_first(self, box: Box, rule: int) -> None:
        """Test a box before all that is there. A failed test jumps to the former root."""
        otherwise = self.roots[0]
        node = self.roots[0] = self._new_nodes(1)
        for condition in box.values():
            node, failed = self._split(node, [condition, ~condition])
            self.first_child[failed] = otherwise
        self.leaf[node] = rule
        self.depths[0] += len(box) + 1

    def _new_nodes(self, count: int) -> int:
        start = len(self.leaf)
        self.first_child += range(start, start + count)
        self.leaf += [-1] * count
        return start

    def _split(self, node: int, branches: list[Condition]) -> Sequence[int]:
        start = self.first_child[node] = self._new_nodes(len(branches))
        first = branches[0]
        if len(branches) == 2 and isinstance(first, Ranges) and len(first.cuts) < 2:
            self.cuts[node] = first if first.lowest else ~first
            return (start, start + 1) if first.lowest else (start + 1, start)
        self.lookups[node] = branches
        return range(start, start + len(branches))

    def finish(self) -> Program:
        size = len(self.leaf)
        number, cell, table = np.zeros((3, size), np.uint32)
        threshold, missing_right = np.full(size, np.inf), np.zeros(size, np.uint8)
        cuts, where = self.cuts.values(), list(self.cuts)
        numbers = {name: index for index, name in enumerate(sorted({c.column for c in cuts}))}
        number[where] = [numbers[cut.column] for cut in cuts]
        threshold[where] = [cut.cuts[0] if cut.cuts else np.inf for cut in cuts]
        missing_right[where] = [not cut.missing for cut in cuts]

        marks: dict[str, set[Any]] = {}
        for branches in self.lookups.values():
            for edge in branches:
                mentioned = edge.cuts if isinstance(edge, Ranges) else edge.levels
                marks.setdefault(edge.column, set()).update(mentioned)
        coders = [Coder(name, sorted(mentioned)) for name, mentioned in marks.items()]
        slots = {name: slot for slot, name in enumerate(marks, 1)}
        tables, offset = [np.zeros(1, np.uint32)], 1
        for node, branches in self.lookups.items():
            slot = slots[branches[0].column]
            cell[node], table[node] = slot, offset
            tables.append(coders[slot - 1].table(branches))
            offset += len(tables[-1])

        nodes = Nodes(
            *(number, threshold, missing_right, cell, table),
            np.array(self.first_child, np.uint32),
            np.array(self.leaf, np.int32),
            np.concatenate(tables),
            np.array(self.roots, np.uint32),
            np.array(self.depths, np.int32),
        )
        return Program(nodes, list(numbers), coders)
