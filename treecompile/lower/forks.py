"""A sum's trees as numbered nodes, each of which has two children or is a leaf.

A row is read into slots, and a node tests one. A slot holds a column's number or its negative, and
the row takes the second child if that reaches the node's cut. NaN reaches none, so the first child
is the one for blanks. Any test that is not one cut looks up a slot that holds the column's cell.
"""

import math
from typing import Literal, NamedTuple

from treecompile.ir.conditions import Categories, Condition, above
from treecompile.ir.simplify import Branch
from treecompile.lower.program import Addend, TreeSum

NO_CUT = 1.0  # which a lookup fails, since a cell's slot has the number 0


class Slot(NamedTuple):
    column: str
    holds: Literal["number", "negative", "cell"]


class Forks:
    def __init__(self, whole: TreeSum) -> None:
        self.slot_numbers: dict[Slot, int] = {}  # from 1, as 0 is the leaves' and holds NaN

        # For each node
        self.first_child: list[int] = []  # the second follows it, and a leaf is its own
        self.slots: list[int] = []
        self.cuts: list[float] = []  # a leaf's is its value, or where its `values` start
        self.lookups: dict[int, Condition] = {}  # the test for the second child, if it is no cut

        # For each tree
        self.roots: list[int] = []
        self.scores: list[int] = []  # the one that it adds to, unless leaves have `values`
        self.depths: list[list[int]] = []  # of its leaves

        addends = [addend for group in whole.groups for addend in group]
        is_wide = any(len(addend.decision.results[0]) > 1 for addend in addends)
        self.values: list[float] = []  # one for every score, where trees add to several
        self._leaf_width = whole.width if is_wide else 1
        self._starts: dict[tuple[float, ...], int] = {}  # in `values`
        for addend in addends:
            self._add_tree(addend)

    def add_empty_tree(self) -> None:
        self.cuts[self._new_root(0)] = self._leaf_cut((0.0,), 0)
        self.depths.append([0])

    def _add_tree(self, addend: Addend) -> None:
        shape, results, depths = addend.decision.shape, addend.decision.results, []

        def ahead_of(node: int) -> list[Branch] | int:
            """A split's branches, or the leaf."""
            return shape.splits.get(node, node)

        pending = [(self._new_root(addend.first), ahead_of(shape.root), 0)]
        while pending:
            node, ahead, depth = pending.pop()
            if isinstance(ahead, int):
                self.cuts[node] = self._leaf_cut(results[shape.leaves[ahead]], addend.first)
                depths.append(depth)
                continue
            branch, *others = ahead
            first = others if len(others) > 1 else ahead_of(others[0].node)
            second, test = ahead_of(branch.node), branch.when
            if test.missing:
                first, second, test = second, first, ~test
            child = self._split(node, test)
            pending += [(child + 1, second, depth + 1), (child, first, depth + 1)]
        self.depths.append(depths)

    def _new_nodes(self, count: int) -> int:
        start = len(self.slots)
        self.first_child += range(start, start + count)
        self.slots += [0] * count
        self.cuts += [NO_CUT] * count
        return start

    def _new_root(self, score: int) -> int:
        self.roots.append(self._new_nodes(1))
        self.scores.append(score)
        return self.roots[-1]

    def _leaf_cut(self, adds: tuple[float, ...], first: int) -> float:
        if self._leaf_width == 1:
            return adds[0]
        adds = (0.0,) * first + adds + (0.0,) * (self._leaf_width - first - len(adds))
        if adds not in self._starts:
            self._starts[adds] = len(self.values)
            self.values += adds
        return float(self._starts[adds])

    def _split(self, node: int, test: Condition) -> int:
        """Give a node its test and its children. Return the first of those."""
        self.slots[node], self.cuts[node], lookup = self.spelled(test)
        if lookup is not None:
            self.lookups[node] = lookup
        self.first_child[node] = self._new_nodes(2)
        return self.first_child[node]

    def spelled(self, test: Condition) -> tuple[int, float, Condition | None]:
        """The slot and the cut of a test that blanks fail, and the test if it is a lookup."""
        lookup = None
        if isinstance(test, Categories) or len(test.cuts) > 1:
            slot, cut, lookup = Slot(test.column, "cell"), NO_CUT, test
        elif test.cuts and test.lowest:
            slot, cut = Slot(test.column, "negative"), -test.cuts[0]
        else:
            slot, cut = Slot(test.column, "number"), above(test.cuts[0]) if test.cuts else -math.inf
        return self.slot_numbers.setdefault(slot, len(self.slot_numbers) + 1), cut, lookup
