"""The two kinds of behaviour that a model can have. Both answer the same questions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from msgspec import Struct

from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition
from treecompile.ir.head import Floats, Head
from treecompile.ir.schema import Label, Target
from treecompile.ir.tree import Tree

Listed = tuple[tuple[Box, ...], ...]  # a listed rule matches if any of its boxes does
Rewrite = Callable[[Condition], Condition]

GROUP_SIZE = 100  # SQL engines limit the length of a sum, and Spark runs out of memory sooner


class Rule(Struct, frozen=True, gc=False):
    """What a rule concludes. Its conditions come from its place in the policy."""

    id: str
    then: Label | None  # None is a gap, where the rules give no outcome
    probabilities: tuple[float, ...] = ()  # a listed rule with none leaves them to later rules
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Policy:
    """Listed rules, of which the first match wins, and then a tree for all other rows.

    A plain tree lists no rules, and a plain rule list ends in a tree of one leaf.
    """

    listed: Listed
    tree: Tree
    rules: tuple[Rule, ...]  # the listed rules, then the leaves

    main_outputs: ClassVar[tuple[str, ...]] = ("prediction", "rule_id")  # the last tells most

    def __str__(self) -> str:
        return f"{len(self.rules):,} rules"

    @property
    def trees(self) -> tuple[Tree, ...]:
        return (self.tree,)

    @property
    def deciding_rules(self) -> tuple[Rule, ...]:
        """The rules that give their rows an outcome outright."""
        return self.rules

    def all_rules(self, target: Target) -> tuple[Rule, ...]:
        return self.rules

    def figure_outputs(self, target: Target) -> tuple[str, ...]:
        """What can be said about a row, from the rule that it reaches."""
        figures = ("support", "confidence", "reasons") if target.classes else ("support",)
        return figures if target.event is None else (*figures, "event_rate")

    def added_scores(self) -> list[float]:
        return []

    def given_outcomes(self, target: Target) -> set[Label | None]:
        return {rule.then for rule in self.rules}

    def is_judged_by_counts(self) -> bool:
        """Whether the rules' counts tell how well it does. An override hides its rows' risk."""
        return not self.has_probabilities() or all(rule.probabilities for rule in self.rules)

    def outcomes(self, target: Target) -> tuple[Label | None, ...]:
        classes, decisions = target.classes, target.decisions
        given = self.given_outcomes(target)
        uses_classes = not decisions or given & (set(classes) - set(decisions))
        labels = [*classes, *decisions] if uses_classes else decisions
        return tuple(dict.fromkeys([*labels, *given & {None}]))

    def has_probabilities(self) -> bool:
        return bool(self.rules[-1].probabilities)

    def estimator(self) -> "Policy":
        """Without the overrides, which change a decision and not the risk."""
        rules = tuple(rule for rule in self.rules if rule.probabilities)
        if len(rules) == len(self.rules):
            return self
        pairs = zip(self.listed, self.rules, strict=False)
        return Policy(tuple(boxes for boxes, rule in pairs if rule.probabilities), self.tree, rules)

    def with_conditions(self, rewrite: Rewrite) -> "Policy":
        listed = tuple(
            tuple({name: rewrite(test) for name, test in box.items()} for box in boxes)
            for boxes in self.listed
        )
        return Policy(listed, self.tree.with_edges(rewrite), self.rules)

    def with_deciding_rules(self, rewrite: Callable[[Rule], Rule]) -> "Policy":
        return replace(self, rules=tuple(map(rewrite, self.rules)))


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees whose leaves are added to `base`. The `head` makes outputs of the sums.

    So that every output rounds alike, the trees are added in order within each of `groups`, and
    then the groups in order.
    """

    trees: tuple[Tree, ...]
    values: tuple[Floats, ...]  # for each tree, leaves x the scores that it adds to
    first_score: tuple[int, ...]  # for each tree, the first of those scores
    base: tuple[float, ...]
    head: Head
    # For each tree, its leaves' training rows or their weight, if the source saved them.
    # They only share a score out among the columns, and never change it.
    weights: tuple[Floats, ...] = ()

    listed: ClassVar[Listed] = ()
    main_outputs: ClassVar[tuple[str, ...]] = ("prediction",)
    deciding_rules: ClassVar[tuple[Rule, ...]] = ()  # a leaf only adds to a score

    def __str__(self) -> str:
        return f"{len(self.trees):,} trees"

    def all_rules(self, target: Target) -> tuple[Rule, ...]:
        """The leaves, each with the outcome that it argues for."""

        def favoured(values: Floats, first: int) -> list[Label]:
            if not target.classes:
                return [*values[:, 0].tolist()]
            lowest = self.head.class_of(first) if len(self.base) > 1 else None
            if lowest is not None:
                return [target.classes[lowest + at] for at in values.argmax(1).tolist()]
            # Only log odds are neutral at 0.
            neutral = 0 if self.head.link == "logistic" else values.mean()
            return [target.classes[is_above] for is_above in (values[:, 0] > neutral).tolist()]

        members = enumerate(zip(self.values, self.first_score, strict=True), 1)
        return tuple(
            Rule(f"T{tree}.R{leaf}", then)
            for tree, (values, first) in members
            for leaf, then in enumerate(favoured(values, first), 1)
        )

    def outcomes(self, target: Target) -> tuple[Label | None, ...]:
        return target.decisions or target.classes

    def figure_outputs(self, target: Target) -> tuple[str, ...]:
        return ()

    def added_scores(self) -> list[float]:
        """For each leaf, the most that it adds to any score."""
        return [max(adds) for values in self.values for adds in values.tolist()]

    def given_outcomes(self, target: Target) -> set[Label | None]:
        return set(self.outcomes(target))

    def is_judged_by_counts(self) -> bool:
        return False

    def has_probabilities(self) -> bool:
        return True

    def estimator(self) -> "Ensemble":
        return self

    def with_conditions(self, rewrite: Rewrite) -> "Ensemble":
        return replace(self, trees=tuple(tree.with_edges(rewrite) for tree in self.trees))

    def with_deciding_rules(self, rewrite: Callable[[Rule], Rule]) -> "Ensemble":
        return self

    def pooled(self) -> "Ensemble":
        """The same trees with a plain head, to say which columns move a result, and which way.

        Its scores are the mean of the parts' own before their links and curves: one for each of
        three or more classes, and otherwise just one.
        """
        parts = self.head.parts
        if not parts:
            return self
        total, blocks = sum(part.weight for part in parts), []
        for part in parts:
            signs = np.diag([-1.0 if part.falls(at) else 1.0 for at in range(part.scores)])
            if part.scores == 2:  # the difference tells the two classes apart
                signs = signs @ [[-0.5], [0.5]]
            blocks.append(signs * part.weight / total * self.head.scores(part.scale / part.divisor))
        factors = np.concatenate(blocks)  # scores x pooled scores
        firsts = (np.abs(factors).argmax(1)[[*self.first_score]]).tolist()
        values = tuple(
            own @ factors[old : old + own.shape[1], new : new + own.shape[1]]
            for own, old, new in zip(self.values, self.first_score, firsts, strict=True)
        )
        base = tuple((self.base @ factors).tolist())
        return replace(self, values=values, first_score=tuple(firsts), base=base, head=Head())

    @property
    def groups(self) -> list[range]:
        trees = range(len(self.trees))
        return [trees[start : start + GROUP_SIZE] for start in trees[::GROUP_SIZE]]

    @property
    def padded_values(self) -> Floats:
        """Every leaf's values in one array, as wide as the widest tree's."""
        width = max(values.shape[1] for values in self.values)
        return np.concatenate([np.pad(v, ((0, 0), (0, width - v.shape[1]))) for v in self.values])

    @property
    def adds_to_every_score(self) -> bool:
        """As a forest's trees do. A boosted tree adds to one."""
        return all(values.shape[1] == len(self.base) for values in self.values)

    @cached_property
    def reach(self) -> float:
        """No score is larger in size than this."""
        reach = np.abs(self.base)
        for values, first in zip(self.values, self.first_score, strict=True):
            reach[first : first + values.shape[1]] += np.abs(values).max(0)
        return float(self.head.scores(reach.max()))

    @property
    def margin(self) -> float:
        """Far more than rounding can move a score by, in whatever order it is added up."""
        return 1e-9 * self.reach
