"""Steering at one rule: listing its candidates, splitting it, and growing it further."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Rule
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Action, Change
from treecompile.learn.arrays import weights_of
from treecompile.learn.candidates import best_of, candidate_table
from treecompile.learn.options import Options
from treecompile.learn.rowset import RowSet
from treecompile.learn.steer.bench import Bench
from treecompile.learn.steer.draft import DraftNode, graft
from treecompile.learn.steer.given import sides_at
from treecompile.learn.steer.lesson import LessonMaker
from treecompile.learn.steer.reshape import Reshaper, route, rule_for
from treecompile.rules.edits import find_rule


class OpenRule:
    """A rule with the rows of a table that reach it. Each method is for one use."""

    def __init__(
        self,
        model: RuleSet,
        name: str,
        lesson_for: LessonMaker,
        column: str | None,
        min_leaf: int | None,
        keep_directions: bool,
    ) -> None:
        model.policy("Steering")
        self.name, self.column, rule = name, column, find_rule(model, name)
        self.lesson = lesson_for(model, [name], column, min_leaf)
        sample = self.lesson.sample
        columns = [feature.column for feature in sample.features]
        self.bench = Bench(model, [rule], columns, keep_directions)
        kept = {direction.column.name: direction for direction in self.bench.guard.directions}
        features = [replace(own, direction=kept.get(own.column.name)) for own in sample.features]
        self.sample = replace(sample, features=features)
        self.grower = self.lesson.grower(self.sample)
        self.reshaper = Reshaper(self.grower, self.bench.guard, self._conclusion)
        self.min_leaf = min_leaf or model.origin.get("min_leaf")

    def candidates(self) -> pd.DataFrame:
        """Where directions or `min_leaf` rule out the best, `best` marks what `split` takes."""
        table = candidate_table(self.sample, self.lesson.grower)
        if self.bench.leaves and (self.bench.guard.directions or self.min_leaf):
            leaf = self._leaf()
            own = table[self._are_like(table, leaf)] if self._split_best(leaf) else table[:0]
            table["best"] = table.index.isin(own.index[best_of(own)])
        return table

    def split(self, at: Any, note: str) -> RuleSet:
        leaf = self._leaf()
        if at is not None:
            if self.column is None:
                raise TreecompileError("Name the column that is to be split there.")
            self.reshaper.split(leaf, sides_at(self.sample, leaf.rows, at))
            self.bench.refuse_breach(leaf.children, "That split")
        elif not self._split_best(leaf):
            if best := next(self.reshaper.choices(leaf), None):
                self.reshaper.split(leaf, best)
                self.bench.refuse_breach(
                    leaf.children, f"No split of {self.name} keeps the directions. The best"
                )
            on = "" if self.column is None else f" on {self.column!r}"
            why = "its rows are alike, or too few"
            if self.bench.guard.directions:
                why += ", or no cut goes the way of its direction"
            raise TreecompileError(f"{self.name} has no split{on}: {why}.")
        return self._finished(leaf, "split", note)

    def grow(self, max_rules: int | None, note: str) -> RuleSet:
        """Cross-validation on the rule's own rows chooses how far."""
        leaf, most = self._leaf(), Options.checked({"max_rules": max_rules}).max_rules
        options = replace(self.sample.options, prune="cost-complexity", max_rules=most)
        options = replace(options, min_leaf=self.min_leaf or 0)
        graft(leaf, self.lesson.learned(replace(self.sample, options=options)))
        route(leaf)
        for node in leaf.leaves():
            node.rule = self._conclusion(node.rows)
        grown = leaf.branches
        self.reshaper.repair(leaf)
        if grown and not leaf.branches:
            raise TreecompileError(
                f"No tree in place of {self.name} keeps the directions. To grow one all the same, "
                "pass --ignore-directions (keep_directions=False)."
            )
        if not leaf.branches:
            raise TreecompileError(
                f"No split of {self.name} holds up in cross-validation. To make one anyway, "
                "use split."
            )
        return self._finished(leaf, "grow", note)

    def _leaf(self) -> DraftNode:
        if not self.bench.leaves:
            raise TreecompileError(
                f"{self.name} is a listed rule, and only a rule of the tree can be split. "
                "Add an override instead."
            )
        (leaf,) = self.bench.leaves
        leaf.rows = self.grower.rows
        return leaf

    def _conclusion(self, rows: RowSet) -> Rule:
        return self.bench.decided(rule_for(self.sample.target, rows))

    def _split_best(self, leaf: DraftNode) -> bool:
        choices = self.reshaper.choices(leaf)
        return any(self.reshaper.split_if_allowed(leaf, sides) for sides in choices)

    def _are_like(self, table: pd.DataFrame, node: DraftNode) -> list[bool]:
        """Whether each candidate parts the node's column into sides of the same sizes."""
        stats = np.array([child.rows.summary.stats for child in node.children])
        sizes = np.sort(weights_of(stats, self.sample.classes > 0))
        name = node.branches[0][0].column
        return [
            column == name and len(rows) == len(sizes) and np.allclose(sorted(rows), sizes)
            for column, rows in zip(table["column"], table["rows"], strict=True)
        ]

    def _finished(self, top: DraftNode, action: Action, note: str) -> RuleSet:
        model = self.bench.model
        tested = dict.fromkeys(test.column for node in top.below() for test, _ in node.branches)
        change = Change(action, ", ".join(tested), model.fingerprint, note)
        return self.lesson.with_effect(model, self.bench.finished(top.leaves(), change))
