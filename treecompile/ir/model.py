"""A model: its columns, its behaviour, and the evidence that was measured on it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, to_builtins
from numpy.typing import NDArray

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble, Policy, Rewrite, Rule
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Categories, Condition, Ranges
from treecompile.ir.cutoffs import Goal, Tradeoff
from treecompile.ir.formulas import Formula, columns_in, parse, terms_of
from treecompile.ir.head import Floats
from treecompile.ir.profile import Profile
from treecompile.ir.record import Record
from treecompile.ir.schema import Change, Column, Control, Label, Target
from treecompile.ir.summaries import Grouping, Scores

Counts = NDArray[np.int64]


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

    def totals(self) -> NDArray[Any]:
        """For each rule, its count of each class, or one column with its sum of the target."""
        if self.counts is not None:
            return self.counts
        assert self.moments is not None
        return np.nan_to_num(self.moments[:, :1]) * self.covered[:, None]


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
    tradeoff: Tradeoff | None = None  # while the rules are as a share or gains decided them

    @property
    def goal(self) -> Goal | None:
        """What the present bands were chosen for, unless they were given as rates."""
        return next((c.goal for c in reversed(self.history) if c.action == "decide"), None)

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
        if self.target.classes:
            match = f"agrees on {of.agreement:.1%} of"
        else:
            match = f"has an R2 of {of.agreement:.3f} on"
        original = f"the {of.trees:,}-tree model {of.fingerprint}"
        return f"This tree only imitates {original}: it {match} {of.rows:,} held-out rows."

    def policy(self, purpose: str) -> Policy:
        """The body, for a purpose that needs every row to have exactly one rule."""
        if isinstance(self.body, Ensemble):
            raise TreecompileError(
                f"{purpose} needs a single tree or rule list, and this model is a sum of "
                f"{self.body}. To get a tree that imitates it, use distill."
            )
        return self.body

    @cached_property
    def outcomes(self) -> tuple[Label | None, ...]:
        """What `predict` can return, unless that is a number."""
        return self.body.outcomes(self.target) if self.target.classes else ()

    @property
    def has_probabilities(self) -> bool:
        return bool(self.target.classes) and self.body.has_probabilities()

    @property
    def outputs(self) -> tuple[str, ...]:
        """Those that generated code can give."""
        shares = ("probability",) if self.has_probabilities else ()
        figures = self.body.figure_outputs(self.target)
        codes = ("reason_codes",) if "reasons" in figures and self.has_reason_codes else ()
        return self.body.main_outputs + figures + codes + shares

    @property
    def has_reason_codes(self) -> bool:
        return any(column.has_reason_code for column in self.columns.values())

    @property
    def has_overrides(self) -> bool:
        return self.has_probabilities and self.estimator is not self

    def check_probabilities(self) -> None:
        if not self.has_probabilities:
            raise TreecompileError("This model has no probabilities.")

    @cached_property
    def estimator(self) -> "RuleSet":
        """The rules that give the probabilities."""
        self.check_probabilities()
        body = self.body.estimator()
        return self if body is self.body else RuleSet(self.target, self.columns, body)

    @cached_property
    def rule_count(self) -> int:
        return len(self.body.listed) + sum(len(tree.leaves) for tree in self.body.trees)

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """A policy's rules, or an ensemble's leaves."""
        return self.body.all_rules(self.target)

    @cached_property
    def tree_spans(self) -> list[slice]:
        """Each tree's place among the rules. The listed rules go with the first."""
        sizes = [len(tree.leaves) for tree in self.body.trees]
        sizes[0] += len(self.body.listed)
        return [slice(*ends) for ends in pairwise([0, *accumulate(sizes)])]

    @cached_property
    def outcome_indices(self) -> list[int]:
        """For each rule, the place of its outcome among `outcomes`."""
        return [self.outcomes.index(rule.then) for rule in self.rules]

    def alternatives(self) -> Iterator[tuple[Box, ...]]:
        """Each rule's own conditions, leaving aside the listed rules before it."""
        yield from self.body.listed
        yield from ((box,) for tree in self.body.trees for box in tree.boxes())

    def conditions(self) -> Iterator[Condition]:
        for boxes in self.body.listed:
            for box in boxes:
                yield from box.values()
        for tree in self.body.trees:
            yield from tree.edges

    def with_conditions(self, rewrite: Rewrite) -> "RuleSet":
        return replace(self, body=self.body.with_conditions(rewrite))

    @property
    def supplied(self) -> list[str]:
        """The names of all the columns that are not derived, tested or not."""
        return [name for name, column in self.columns.items() if not column.formula]

    @cached_property
    def tested(self) -> list[Column]:
        """The columns that some condition tests, derived ones among them."""
        names = {condition.column for condition in self.conditions()}
        return [column for column in self.columns.values() if column.name in names]

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        """Those of the derived columns that are tested."""
        terms = terms_of(self.columns)
        return {
            column.name: parse(column.formula, terms) for column in self.tested if column.formula
        }

    @cached_property
    def inputs(self) -> list[Column]:
        """The columns that a row must supply: those that are tested, or that a formula uses."""
        names = {column.name for column in self.tested if not column.formula}
        names.update(*map(columns_in, self.formulas.values()))
        return [column for column in self.columns.values() if column.name in names]

    @cached_property
    def used(self) -> list[Column]:
        """The inputs, and the derived columns that are tested."""
        return [*self.inputs, *(self.columns[name] for name in self.formulas)]

    @cached_property
    def tested_levels(self) -> dict[str, set[str]]:
        """For each text input, the categories that its conditions name."""
        levels = {column.name: set[str]() for column in self.inputs if column.kind == "text"}
        if not levels:
            return {}
        for condition in self.conditions():
            if isinstance(condition, Categories):
                levels[condition.column] |= condition.levels
        return levels

    @cached_property
    def listed_categories(self) -> int:
        """About how many stand in code. A split's branches name them twice, and code once."""
        lists = [test.levels for test in self.conditions() if isinstance(test, Categories)]
        return sum(map(len, lists)) // 2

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
            yield body.first_score, body.base, *body.head.behaviour()
            yield (
                self.target.decisions,
                self.target.bounds and (self.target.event, self.target.bounds),
            )
            yield from (values.tolist() for values in body.values)
        for tree in body.trees:
            yield tree.depth.tolist(), [*map(plain if self.readers else _plain, tree.edges)]
        for name in sorted(self.readers):
            if (reading := self.columns[name].reading).tidies:
                yield name, reading.trim, reading.ignore
        for name in sorted(self.formulas):
            yield name, to_builtins(self.formulas[name])


def certain(rules: tuple[Rule, ...], target: Target) -> tuple[Rule, ...]:
    """Rules that nobody trained are certain of their classes, if classes are all that they give."""
    classes = target.classes
    if not all(rule.then in classes for rule in rules):
        return rules
    shares = {then: tuple(1.0 if label == then else 0.0 for label in classes) for then in classes}
    return tuple(Rule(r.id, r.then, shares[r.then], r.reason) for r in rules if r.then is not None)


def _plain(condition: Condition) -> tuple[Any, ...]:
    if isinstance(condition, Ranges):
        return condition.column, condition.cuts, condition.lowest, condition.missing
    return condition.column, sorted(condition.levels), condition.all_but, condition.missing
