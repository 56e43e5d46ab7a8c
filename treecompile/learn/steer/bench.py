"""A model's tree, opened at some of its rules for a person to change."""

import re
from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, log
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.keys import check_spellings
from treecompile.ir.model import RuleSet, certain
from treecompile.ir.schema import Change, Column
from treecompile.learn.steer.draft import DraftNode, Guard, as_policy, drafted
from treecompile.learn.train import kept_columns
from treecompile.rules.by_hand import band_of, class_by_threshold, set_by_hand
from treecompile.rules.directions import directions_of
from treecompile.rules.edits import checked, recorded
from treecompile.rules.figures import event_of, is_ranked
from treecompile.rules.loopholes import wrong_moves


class Bench:
    def __init__(
        self, model: RuleSet, rules: list[Rule], columns: Sequence[Column], keep_directions: bool
    ) -> None:
        """`columns` are those that new rules may test."""
        self.model, self.rules, self.policy = model, rules, model.policy("Steering")
        self.columns = {**model.columns, **{column.name: column for column in columns}}
        self.root = drafted(self.policy)
        self.leaves = [leaf for leaf in self.root.leaves() if leaf.rule in rules]
        self.by_hand = [rule for rule in set_by_hand(model) if rule in rules]
        self.guard = self._guard() if keep_directions else Guard(self.root, [], [])

    def decided(self, rule: Rule) -> Rule:
        """A new rule decides as the model's others do, unless a person chose its rows' outcome."""
        model = self.model
        if model.target.classes and not model.has_probabilities:
            return self.rules[0]
        if model.target.bounds:
            rule = changed(rule, then=band_of(model.target, rule))
        elif (thresholded := class_by_threshold(model, rule)) is not None:
            rule = changed(rule, then=thresholded)
        if self.by_hand:
            rule = changed(rule, then=self.by_hand[0].then, reason=self.by_hand[0].reason)
        return certain((rule,), model.target)[0] if _only_names_classes(model) else rule

    def refuse_breach(self, leaves: Sequence[DraftNode], what: str) -> None:
        if breach := next(self.guard.breaches(leaves), None):
            start, end = (self._named(end, leaves) for end in (breach.start, breach.end))
            raise TreecompileError(
                f"{what} would go against the direction of {breach.direction.column.name!r}: "
                f"a riskier value could move a row from {start} to {end}. To make it all the same, "
                "pass --ignore-directions (keep_directions=False)."
            )

    def _named(self, leaf: DraftNode, new: Sequence[DraftNode]) -> str:
        rule, event = leaf.rule, event_of(self.model)
        name = "a new rule" if leaf in new else rule.id
        if event is None or not rule.probabilities:
            return f"{name} ({rule.then})"
        return f"{name} ({rule.then}, {rule.probabilities[event]:.1%})"

    def finished(self, leaves: Sequence[DraftNode], change: Change) -> RuleSet:
        """The leaves get ids that no rule has had. The figures are left to be measured."""
        model, listed = self.model, self.policy.listed
        used = [rule.id for rule in model.rules] + [name for c in model.history for name in c.rules]
        last = max((int(name[1:]) for name in used if re.fullmatch("R[0-9]+", name)), default=0)
        for number, leaf in enumerate(leaves, last + 1):
            leaf.rule = changed(leaf.rule, id=f"R{number}")
        grown = as_policy(self.root)
        body = Policy(listed, grown.tree, (*model.rules[: len(listed)], *grown.rules))
        edited = replace(model, columns=self.columns, body=body, evidence={})
        added = {column.name for column in edited.tested} - {each.name for each in model.tested}
        columns = {name: own for name, own in kept_columns(edited).items() if name in added}
        edited = checked(replace(edited, columns={**model.columns, **columns}))
        check_spellings(edited)
        if self.by_hand:
            log.warning("The outcome of %s was set by hand, and is kept.", self.by_hand[0].id)
        new, old = tuple(leaf.rule.id for leaf in leaves), tuple(rule.id for rule in self.rules)
        return recorded(edited, changed(change, rules=new, replaced=old))

    def _guard(self) -> Guard:
        """A direction that the tree breaks already is left to `check`."""
        moves, declared = wrong_moves(self.model), directions_of(self.columns, self.columns)
        kept = [
            direction
            for direction in (declared.by_column.values() if is_ranked(self.model) else ())
            if not any(Guard(self.root, [direction], moves).breaches(self.root.leaves()))
        ]
        return Guard(self.root, kept, moves)


def _only_names_classes(model: RuleSet) -> bool:
    """As rules do that were written by hand or in SQL. They estimate no rate."""
    is_estimated = any(0 < share < 1 for rule in model.rules for share in rule.probabilities)
    is_learned = model.origin.get("method", "sql") != "sql"
    return bool(model.target.classes) and not (is_estimated or is_learned or model.target.bounds)
