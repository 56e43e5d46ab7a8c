"""A model: its columns, its behaviour, and the evidence that was measured on it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from treecompile.errors import TreecompileError
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Categories, Condition, Ranges
from treecompile.ir.profile import Profile
from treecompile.ir.record import Record
from treecompile.ir.schema import Change, Column, Control, Label, Target
from treecompile.ir.summaries import Grouping, Scores
from treecompile.ir.tree import Tree

Link = Literal["identity", "logistic", "softmax", "exp", "square"]
Floats = NDArray[np.float64]

EXP_LIMIT = 700  # the argument of every exponential is clamped to this size
_GROUP = 100  # SQL engines limit the length of a sum, and Spark runs out of memory before that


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

    listed: tuple[tuple[Box, ...], ...]  # a listed rule matches if any of its boxes does
    tree: Tree
    rules: tuple[Rule, ...]  # the listed rules, then the leaves

    @property
    def trees(self) -> tuple[Tree, ...]:
        return (self.tree,)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees whose leaves add up: the result is `link(scale * (base + leaves) / divisor)`.

    So that every output rounds alike, the trees are added in order within each of `groups`, and
    then the groups in order.
    """

    trees: tuple[Tree, ...]
    values: tuple[Floats, ...]  # for each tree, leaves x the scores that it adds to
    first_score: tuple[int, ...]  # for each tree, the first of those scores
    base: tuple[float, ...]
    link: Link = "identity"
    divisor: float = 1.0
    scale: float = 1.0
    cut: float = 0.0  # with two classes and one score, the second wins above this

    @property
    def groups(self) -> list[range]:
        trees = range(len(self.trees))
        return [trees[start : start + _GROUP] for start in trees[::_GROUP]]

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
        return float(self.scale * reach.max() / self.divisor)

    @property
    def margin(self) -> float:
        """Far more than rounding can move a score by, in whatever order it is added up."""
        return 1e-9 * self.reach


class Imitation(Record, frozen=True):
    """The ensemble that a distilled tree stands in for, and their agreement on held-out rows."""

    fingerprint: Annotated[str, Meta(pattern="^[0-9a-f]{16}$", max_length=16)]
    trees: int
    agreement: float  # the share of equal outcomes or, for a number, R squared
    rows: int


@dataclass(frozen=True, eq=False)
class Evidence:
    """What was counted when the rows of one table were routed through the rules."""

    source: str
    rows: int
    covered: NDArray[np.int64]
    counts: NDArray[np.int64] | None = None  # rules x classes
    moments: Floats | None = None  # rules x (mean, population SD) of a numeric target
    scores: Scores | None = None  # where the rules' counts cannot give them
    profile: Profile | None = None  # only the current sample's is used, and saved

    @property
    def has_outcomes(self) -> bool:
        return self.counts is not None or self.moments is not None


@dataclass(frozen=True, eq=False)
class RuleSet:
    target: Target
    columns: Mapping[str, Column]
    body: Policy | Ensemble
    evidence: Mapping[str, Evidence] = field(default_factory=dict)  # by the sample's name
    origin: Mapping[str, Any] = field(default_factory=dict)  # how it was made, for readers
    imitation: Imitation | None = None
    control: Control = field(default_factory=Control)
    history: tuple[Change, ...] = ()
    current: str = "development"  # the sample whose figures the code carries
    cross_validation: Scores | None = None  # of the rules as they were trained
    groupings: tuple[Grouping, ...] = ()

    @property
    def current_evidence(self) -> Evidence | None:
        return self.evidence.get(self.current)

    @property
    def unseen(self) -> dict[str, Evidence]:
        """The samples with outcomes that the rules were not built on, the latest last."""
        labelled = {name: each for name, each in self.evidence.items() if each.has_outcomes}
        return {name: each for name, each in labelled.items() if name != "development"}

    @property
    def caveat(self) -> str:
        """What every output of a distilled tree must say."""
        if not (of := self.imitation):
            return ""
        match = (
            f"agrees on {of.agreement:.1%} of"
            if self.target.classes
            else f"has an R2 of {of.agreement:.3f} on"
        )
        return (
            f"This tree only imitates the {of.trees:,}-tree model {of.fingerprint}: "
            f"it {match} {of.rows:,} held-out rows."
        )

    def policy(self, purpose: str) -> Policy:
        """The body, for a purpose that needs every row to have exactly one rule."""
        if isinstance(self.body, Ensemble):
            raise TreecompileError(
                f"{purpose} needs a single tree or rule list, and this model is a sum of "
                f"{len(self.body.trees):,} trees. To get a tree that imitates it, use distill."
            )
        return self.body

    @cached_property
    def outcomes(self) -> tuple[Label | None, ...]:
        """What `predict` can return, unless that is a number."""
        classes, decisions = self.target.classes, self.target.decisions
        if isinstance(self.body, Ensemble) or not classes:
            return decisions or classes
        given = {rule.then for rule in self.body.rules}
        uses_classes = not decisions or given & (set(classes) - set(decisions))
        return tuple(
            dict.fromkeys([*(classes if uses_classes else ()), *decisions, *given & {None}])
        )

    @property
    def has_probabilities(self) -> bool:
        is_sum = isinstance(self.body, Ensemble)
        return bool(self.target.classes if is_sum else self.rules[-1].probabilities)

    @cached_property
    def estimator(self) -> "RuleSet":
        """The rules that give the probabilities. An override changes a decision, not the risk."""
        body = self.body
        if not self.has_probabilities:
            raise TreecompileError("This model has no probabilities.")
        if isinstance(body, Ensemble) or all(rule.probabilities for rule in body.rules):
            return self
        listed = [
            boxes
            for boxes, rule in zip(body.listed, body.rules, strict=False)
            if rule.probabilities
        ]
        rules = tuple(rule for rule in body.rules if rule.probabilities)
        return RuleSet(self.target, self.columns, Policy(tuple(listed), body.tree, rules))

    @property
    def rule_count(self) -> int:
        if isinstance(self.body, Policy):
            return len(self.body.rules)
        return sum(len(values) for values in self.body.values)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """A policy's rules, or an ensemble's leaves, each with the outcome that it argues for."""
        body, classes = self.body, self.target.classes
        if isinstance(body, Policy):
            return body.rules

        def favoured(adds: list[float], score: int) -> Label:
            if not classes:
                return adds[0]
            return classes[adds[0] > 0 if len(body.base) == 1 else score + adds.index(max(adds))]

        return tuple(
            Rule(f"T{tree}.R{leaf}", favoured(adds, score))
            for tree, (values, score) in enumerate(
                zip(body.values, body.first_score, strict=True), 1
            )
            for leaf, adds in enumerate(values.tolist(), 1)
        )

    def alternatives(self) -> Iterator[tuple[Box, ...]]:
        """Each rule's own conditions, leaving aside the listed rules before it."""
        if isinstance(self.body, Policy):
            yield from self.body.listed
        yield from ((box,) for tree in self.body.trees for box in tree.boxes())

    def conditions(self) -> Iterator[Condition]:
        if isinstance(self.body, Policy):
            for boxes in self.body.listed:
                for box in boxes:
                    yield from box.values()
        for tree in self.body.trees:
            yield from tree.edges

    def with_conditions(self, change: Callable[[Condition], Condition]) -> "RuleSet":
        body = self.body
        trees = tuple(Tree(tree.depth, tuple(map(change, tree.edges))) for tree in body.trees)
        if isinstance(body, Ensemble):
            return replace(self, body=replace(body, trees=trees))
        listed = tuple(
            tuple({name: change(test) for name, test in box.items()} for box in boxes)
            for boxes in body.listed
        )
        return replace(self, body=Policy(listed, trees[0], body.rules))

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that some condition tests."""
        tested = {condition.column for condition in self.conditions()}
        return [column for column in self.columns.values() if column.name in tested]

    @cached_property
    def tested_levels(self) -> dict[str, set[str]]:
        """For each text input, the categories that its conditions name."""
        levels = {column.name: set[str]() for column in self.inputs if column.kind == "text"}
        for condition in self.conditions() if levels else ():
            if isinstance(condition, Categories):
                levels[condition.column] |= condition.levels
        return levels

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """For each text column, all that are known: the tested ones, and then the data's."""
        known = {}
        for name, column in self.columns.items():
            if column.kind == "text":
                tested = sorted(self.tested_levels.get(name, ()))
                known[name] = list(dict.fromkeys([*tested, *map(str, column.levels)]))
        return known

    @cached_property
    def readers(self) -> dict[str, Callable[[str], str | None]]:
        """From a cell to its category, for each text input that is not matched as it stands."""
        readings = {name: self.columns[name].reading for name in self.tested_levels}
        return {
            name: reading.reader(self.categories[name])
            for name, reading in readings.items()
            if reading.tidies or reading.blanks or reading.spellings or reading.codes
        }

    def keyed(self, condition: Condition) -> Condition:
        """The condition on a cell's key. See `Reading.on_keys`."""
        if isinstance(condition, Categories) and condition.column in self.readers:
            return self.columns[condition.column].reading.on_keys(condition)
        return condition

    @cached_property
    def fingerprint(self) -> str:
        """A digest of behaviour alone. Stored files carry it, so its recipe must never change."""
        digest = hashlib.sha256()
        for part in self._behaviour():
            digest.update(ascii(part).encode())
        return digest.hexdigest()[:16]

    def _behaviour(self) -> Iterator[object]:
        def plain(condition: Condition) -> tuple[Any, ...]:
            return _plain(self.keyed(condition))

        body = self.body
        yield self.target.classes
        yield sorted((column.name, column.kind) for column in self.inputs)
        if isinstance(body, Policy):
            yield [[sorted(map(plain, box.values())) for box in rule] for rule in body.listed]
            yield [(rule.id, rule.then, rule.probabilities) for rule in body.rules]
        else:
            yield body.first_score, body.base, body.link, body.divisor, body.scale, body.cut
            yield (
                self.target.decisions,
                self.target.bounds and (self.target.event, self.target.bounds),
            )
            yield from (values.tolist() for values in body.values)
        for tree in body.trees:
            yield tree.depth.tolist(), [plain(edge) for edge in tree.edges]
        for name in sorted(self.readers):
            if (reading := self.columns[name].reading).tidies:
                yield name, reading.trim, reading.ignore


def link_fits(link: Link, scores: int, classes: int) -> bool:
    if classes < 2:
        return not classes and scores == 1 and link != "softmax"
    if scores == 1:
        return classes == 2 and link == "logistic"
    return scores == classes and link in ("identity", "logistic", "softmax")


def certain(rules: tuple[Rule, ...], target: Target) -> tuple[Rule, ...]:
    """Rules that nobody trained are certain of their classes, if classes are all that they give."""
    if not all(rule.then in target.classes for rule in rules):
        return rules
    shares = {
        then: tuple(float(then == label) for label in target.classes) for then in target.classes
    }
    return tuple(Rule(r.id, r.then, shares[r.then], r.reason) for r in rules if r.then is not None)


def _plain(condition: Condition) -> tuple[Any, ...]:
    if isinstance(condition, Ranges):
        return condition.column, condition.cuts, condition.lowest, condition.missing
    return condition.column, sorted(condition.levels), condition.all_but, condition.missing
