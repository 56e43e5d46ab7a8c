"""Counting from sums, which someone else adds up.

As few are asked for as can be: the largest child of a split is its parent less its siblings.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Ranges
from treecompile.learn.arrays import Floats, Ints, Mask
from treecompile.learn.counts.cells import CellSums, Route, table_changed
from treecompile.learn.features import EncodedFeature
from treecompile.learn.rowset import Summary
from treecompile.learn.search.counting import (
    FIRST_CODE,
    LABEL_SHIFT,
    MAX_CASES,
    MISSING,
    RANK_SHIFT,
    Counts,
    Totals,
)
from treecompile.learn.search.split import LEAF, NO_BRANCH, Splits

MOST_NODES = 1_024  # that are searched at one level
_SAFE_TO_SUBTRACT = 1e-3  # of the sums that it comes from. A smaller rest would lose its digits.


# For several nodes of one level, given by their routes and means.
AddUp = Callable[[Sequence[Route], Sequence[float]], list[CellSums]]


@dataclass(eq=False)
class _Node:
    route: Route
    summary: Summary
    parent: "_Node | None" = None
    children: Sequence["_Node"] = ()
    sums: CellSums | None = None
    magnitude: float = 0  # of the sums that were really added up, on which its rounding depends


class SummedCounter:
    def __init__(
        self,
        features: Sequence[EncodedFeature],
        places: Sequence[range],
        classes: int,
        root: CellSums,
        add_up: AddUp,
    ) -> None:
        self.features, self.classes, self.add_up = features, classes, add_up
        self.places = places
        self.ranks = [*map(_ranks, features)]
        self.level = [_Node((), root.within(places[0]).summary(classes))]
        self._settle(self.level[0], root, None)

    def totals(self) -> Totals:
        rows, stats, means = zip(*(node.summary for node in self.level), strict=True)
        return Totals(np.sum(rows, 1), np.array(stats), np.array(means))

    def counts(self, wanted: Mask) -> Counts:
        if wanted.sum() > MOST_NODES:
            raise TreecompileError(
                f"The tree has over {MOST_NODES:,} nodes to split at one level, which is the limit "
                "in a database. Set max_depth, min_leaf or max_rules."
            )
        nodes = [node for node, is_wanted in zip(self.level, wanted, strict=True) if is_wanted]
        self._count([node for node in nodes if node.sums is None])
        return self._as_cases(nodes, wanted)

    def _count(self, nodes: list[_Node]) -> None:
        derived = [node for node in nodes if self._is_derived(node)]
        siblings = [each for node in derived if node.parent for each in node.parent.children]
        asked = [node for node in dict.fromkeys([*nodes, *siblings]) if node not in derived]
        found = self.add_up([n.route for n in asked], [n.summary.mean for n in asked])
        for node, sums in zip(asked, found, strict=True):
            self._settle(node, sums, None)
        for node in derived:
            assert node.parent and node.parent.sums
            others = [each.sums for each in node.parent.children if each.sums]
            self._settle(node, node.parent.sums.less(others, self.classes), node.parent.magnitude)
        for node in self.level:
            node.parent = None  # which frees the level above

    def _is_derived(self, node: _Node) -> bool:
        assert node.parent
        largest = max(node.parent.children, key=lambda child: child.summary.rows.sum())
        return node is largest and self._magnitude(node) > _SAFE_TO_SUBTRACT * node.parent.magnitude

    def _magnitude(self, node: _Node) -> float:
        return float(node.summary.stats.sum() if self.classes else node.summary.stats[2])

    def _settle(self, node: _Node, sums: CellSums, magnitude: float | None) -> None:
        """Its own sums replace those that its parent gave, which are rounded more."""
        own = sums.within(self.places[0])
        summary = own.summary(self.classes, self._spread(node.parent or node))
        if (summary.rows != node.summary.rows).any():
            raise table_changed()
        if not self.classes:
            weight, total, squares = own.sums.sum(0)
            if squares - total * total / weight <= 1e-9 * squares:  # every row has one number
                summary.stats[1:] = 0
        node.summary, node.sums = summary, sums.about(summary.mean)
        node.magnitude = self._magnitude(node) if magnitude is None else magnitude

    def _spread(self, node: _Node) -> float:
        stats = node.summary.stats
        return 0.0 if self.classes else math.sqrt(stats[2] / stats[0])

    def _as_cases(self, nodes: list[_Node], wanted: Mask) -> Counts:
        """Each column of a node is padded to one length with case 0, which has no rows."""
        case_rows: list[Ints] = [np.zeros(1, np.int64)]
        cases, blocks, first_case = [np.zeros((1, 2))], [], 1
        for node in nodes:
            assert node.sums
            columns = []
            for column, ranks in enumerate(self.ranks):
                place, label, rows, own = self._cases(node.sums.within(self.places[column]))
                keys = ranks[place - self.places[column].start] << RANK_SHIFT
                keys |= label.astype(np.uint64) << LABEL_SHIFT
                columns.append(
                    (keys, np.arange(first_case, first_case + len(rows), dtype=np.uint64))
                )
                cases.append(own)
                case_rows.append(rows)
                first_case += len(rows)
            block = np.empty((len(columns), max(len(keys) for keys, _ in columns)), np.uint64)
            for entries, (keys, numbers) in zip(block, columns, strict=True):
                entries[: len(keys)], entries[len(keys) :] = keys | numbers, keys[-1]
            blocks.append(block)
        if first_case > MAX_CASES:
            raise TreecompileError(
                "The counts of one level are too many. Set max_depth or min_leaf."
            )
        sizes = np.zeros(len(wanted), np.int64)
        sizes[wanted] = [block.shape[1] for block in blocks]
        entries = np.hstack([np.empty((len(self.ranks), 0), np.uint64), *blocks])
        starts = np.append(0, sizes.cumsum())
        return Counts(self.totals(), entries, starts, np.vstack(cases), np.hstack(case_rows))

    def _cases(self, own: CellSums) -> tuple[Ints, Ints, Ints, Floats]:
        """Their places, labels and rows, and the cases themselves."""
        weight = np.maximum(own.sums[:, 0], 1e-300)
        if self.classes:
            return own.place, own.label, own.rows, np.column_stack([weight, own.label])
        # Two cases, one SD either side of the mean, have the same three sums as all the rows.
        mean = own.sums[:, 1] / weight
        sd = np.sqrt(np.maximum(own.sums[:, 2] / weight - mean**2, 0))
        cases = np.column_stack([weight / 2, mean - sd, weight / 2, mean + sd]).reshape(-1, 2)
        rows = np.column_stack([own.rows, np.zeros_like(own.rows)]).ravel()
        return own.place.repeat(2), own.label.repeat(2), rows, cases

    def descend(self, splits: Splits, is_last: bool) -> tuple[Floats, Floats]:
        low, high = np.array([splits.rank, splits.rank], np.float64)  # a category is its own rank
        below: list[_Node] = []
        for at in np.flatnonzero(splits.records["column"] != LEAF):
            node, split = self.level[at], splits.records[at]
            assert node.sums
            column, first = split["column"], split["first_piece"]
            feature, ranks, places = self.features[column], self.ranks[column], self.places[column]
            own = node.sums.within(self.places[column])
            met = own.place - places.start
            pieces = slice(first, first + split["pieces"])
            piece = first + np.searchsorted(splits.rank[pieces][:-1], ranks.astype(np.int64))
            branch = np.maximum(splits.branch[piece], 0)  # NO_BRANCH is of cells with no rows here
            if split["missing"] != NO_BRANCH:
                branch[-1] = split["missing"]
            known = met[ranks[met] != MISSING]
            if feature.scale != "nominal":
                high[piece[known]] = feature.values[known]
                low[piece[known[::-1]]] = feature.values[known[::-1]]
            elif feature.has_rest and len(feature.levels) - 1 in known:
                split["unseen"] = branch[-2]
            node.children = [
                _Node(
                    (*node.route, _cells_where(branch == side, feature, places)),
                    self._estimated(own.taken(branch[met] == side), node),
                    node,
                )
                for side in range(split["branches"])
            ]
            below += node.children
        self.level = below
        return low, high

    def _estimated(self, own: CellSums, parent: _Node) -> Summary:
        """Only a node's own sums can show that its numbers are all the same."""
        summary = own.summary(self.classes, self._spread(parent))
        if not self.classes:
            summary.stats[2] = max(summary.stats[2], 1e-300)
        return summary


def _ranks(feature: EncodedFeature) -> Ints:
    ranks = np.arange(len(feature.values), dtype=np.uint64)
    codes = len(feature.column.special)
    ranks[-1 - codes :] = [*range(FIRST_CODE, FIRST_CODE + codes), MISSING]
    return ranks


def _cells_where(is_in: Mask, feature: EncodedFeature, places: range) -> Ranges:
    flips = places.start + np.flatnonzero(np.diff(is_in))
    return Ranges(
        feature.column.name, tuple(flips.astype(float).tolist()), bool(is_in[0]), bool(is_in[-1])
    )
