"""Changing a draft by what a sample's rows say: its rules' rates, its next split, its repair.

A direction must hold between any two rules that one change to a row can join, however far apart
they are in the tree. Growth sees only a split's own two sides. So the splits that break a direction
are taken out afterwards, and the best that keep it are made instead. No rate is ever adjusted.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from treecompile.ir.bodies import Rule
from treecompile.ir.conditions import Condition
from treecompile.ir.schema import Target
from treecompile.learn.freeze import conditions_of, leaf_rule, with_final_cuts
from treecompile.learn.grow import Grower
from treecompile.learn.rowset import RowSet
from treecompile.learn.steer.draft import DraftNode, Guard

Conclude = Callable[[RowSet], Rule]  # from the rows that reach a leaf


class Reshaper:
    def __init__(self, grower: Grower, guard: Guard, conclude: Conclude) -> None:
        self.grower, self.sample, self.guard, self.conclude = grower, grower.sample, guard, conclude

    def split(self, leaf: DraftNode, conditions: Sequence[Condition]) -> None:
        leaf.split(conditions)
        route(leaf)
        for child in leaf.children:
            child.rule = self.conclude(child.rows) if child.rows.count else leaf.rule

    def collapse(self, node: DraftNode) -> None:
        node.branches, node.rule = [], self.conclude(node.rows)

    def choices(self, leaf: DraftNode) -> Iterator[list[Condition]]:
        """The best split on each column, from the best column down."""
        for pick in range(len(self.sample.features)):
            grown = self.grower.split_of(leaf.rows, pick)
            if not grown.children(0):
                return
            yield conditions_of(with_final_cuts(grown, self.grower), 0, self.sample)

    def split_if_allowed(self, leaf: DraftNode, conditions: Sequence[Condition]) -> bool:
        self.split(leaf, conditions)
        if any(self.guard.breaches(leaf.children)):
            leaf.branches = []
        return bool(leaf.branches)

    def repair(self, top: DraftNode) -> None:
        """Make what is under `top` keep the directions."""
        size, leaves = len(top.leaves()), top.leaves()
        twigs = {leaf.parent for leaf in leaves if leaf.parent and leaf is not top}
        least_gain = min(map(self._gain, twigs), default=0.0)
        collapsed = self._collapse_breaches(top)
        self._regrow(collapsed, size - len(top.leaves()), least_gain)

    def _collapse_breaches(self, top: DraftNode) -> list[DraftNode]:
        """Of the two rules in a breach, give up the one whose split is worth less."""
        pending, collapsed, standing = top.leaves(), [], set(top.leaves())
        while pending:
            leaf = pending.pop()
            if leaf not in standing or not (breach := next(self.guard.breaches([leaf]), None)):
                continue
            ends = [end for end in (breach.start, breach.end) if end in standing and end is not top]
            if parents := [end.parent for end in ends if end.parent]:
                node = min(parents, key=self._gain)
                standing = standing.difference(node.leaves()) | {node}
                self.collapse(node)
                collapsed.append(node)
                pending += [leaf, node]
        return [node for node in collapsed if node in standing]

    def _regrow(self, leaves: list[DraftNode], spare: int, least_gain: float) -> None:
        """The best split first, up to the size that the tree had, and while they gain as much."""
        queue: list[tuple[float, int, DraftNode, list[Condition], Iterator[list[Condition]]]] = []
        arrivals = count()

        def offer(leaf: DraftNode, choices: Iterator[list[Condition]]) -> None:
            has_room = len([*leaf.above()]) < self.sample.options.max_depth
            if has_room and leaf.rows.count and (conditions := next(choices, None)):
                self.split(leaf, conditions)
                gain, leaf.branches = self._gain(leaf), []
                if gain >= least_gain:
                    heapq.heappush(queue, (-gain, next(arrivals), leaf, conditions, choices))

        for leaf in leaves:
            offer(leaf, self.choices(leaf))
        while queue and spare:
            _, _, leaf, conditions, choices = heapq.heappop(queue)
            if len(conditions) - 1 <= spare and self.split_if_allowed(leaf, conditions):
                spare -= len(conditions) - 1
                for child in leaf.children:
                    offer(child, self.choices(child))
            else:
                offer(leaf, choices)

    def _gain(self, node: DraftNode) -> float:
        """How much lower the squared error is with all that is under a node."""
        return self._errors(node) - sum(map(self._errors, node.leaves()))

    def _errors(self, node: DraftNode) -> float:
        stats = node.rows.summary.stats
        if not self.sample.classes:
            return float(stats[2])
        return float(stats.sum() - stats @ stats / max(stats.sum(), 1e-300))


def route(top: DraftNode) -> None:
    """Share out the rows of `top` among the nodes under it."""
    for node in top.below():
        if node.branches:
            parts = node.rows.divided([test for test, _ in node.branches])
            for child, rows in zip(node.children, parts, strict=True):
                child.rows = rows


def rule_for(target: Target, rows: RowSet) -> Rule:
    """With no id yet."""
    return leaf_rule("", rows.summary.stats, rows.summary.mean, target)
