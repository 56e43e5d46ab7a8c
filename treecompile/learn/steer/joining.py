"""Making one rule of several that are sides of one split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Rule
from treecompile.ir.boxes import narrowed
from treecompile.ir.conditions import union
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Change
from treecompile.learn.freeze import leaf_rule
from treecompile.learn.steer.bench import Bench
from treecompile.learn.steer.draft import DraftNode
from treecompile.learn.steer.lesson import LessonMaker
from treecompile.learn.steer.reshape import rule_for
from treecompile.rules.by_hand import spelled
from treecompile.rules.edits import find_rule


def join(
    model: RuleSet,
    names: Sequence[str],
    lesson_for: LessonMaker | None,
    keep_directions: bool,
    note: str,
) -> RuleSet:
    """Without a table, the new rule's rate comes from the figures that the model holds."""
    model.policy("Steering")
    if len(set(names)) < max(2, len(names)):
        raise TreecompileError("Name two or more different rules to join.")
    bench = Bench(model, [find_rule(model, name) for name in names], (), keep_directions)
    parent = _parent_of_all(bench)
    was_chosen = bench.by_hand or (model.target.classes and not model.has_probabilities)
    if was_chosen and len({rule.then for rule in bench.rules}) > 1:
        raise TreecompileError(
            f"Joining would undo an outcome that was set by hand: {spelled(bench.rules)}. "
            "Give the rules one outcome first."
        )
    column = parent.branches[0][0].column
    lesson = lesson_for(model, names, column, None) if lesson_for else None
    if lesson is None:
        rule = _from_figures(model, bench.rules)
    else:
        rule = rule_for(model.target, lesson.grower(lesson.sample).rows)
    joined = _joined(parent, bench.leaves)
    joined.rule = bench.decided(rule)
    bench.refuse_breach([joined], "That join")
    edited = bench.finished([joined], Change("join", column, model.fingerprint, note))

    place = {rule.id: at for at, rule in enumerate(edited.rules)}
    goes_to = np.array([place.get(rule.id, place[joined.rule.id]) for rule in model.rules])
    if model.body.is_judged_by_counts():  # or else each sample's scores rest on the old rates
        samples = {name: _added_up(each, goes_to) for name, each in model.evidence.items()}
        edited = replace(edited, evidence=samples)
    return lesson.with_effect(model, edited) if lesson else edited


def _parent_of_all(bench: Bench) -> DraftNode:
    parents = {leaf.parent for leaf in bench.leaves}
    first = bench.leaves[0] if bench.leaves else None
    if first and first.parent and len(parents) == 1 and len(bench.leaves) == len(bench.rules):
        return first.parent
    names = " and ".join(rule.id for rule in bench.rules)
    problem = f"{names} are not sides of one split, so they cannot be joined."
    if first and first.parent:
        beside = [leaf.rule.id for leaf in first.parent.leaves() if leaf is not first]
        problem += f" The other side of {first.rule.id} has {', '.join(beside[:12])}."
    raise TreecompileError(problem)


def _joined(parent: DraftNode, leaves: list[DraftNode]) -> DraftNode:
    """The leaf that takes their place. If no other branch is left, that is their parent."""
    others = [(test, child) for test, child in parent.branches if child not in leaves]
    joined = parent
    if others:
        either = union([test for test, child in parent.branches if child in leaves])
        joined = DraftNode(narrowed(parent.box, [either]), parent)
        others.insert(parent.children.index(leaves[0]), (either, joined))
    parent.branches = others
    return joined


def _from_figures(model: RuleSet, rules: list[Rule]) -> Rule:
    """The mean of their rates, or of their numbers, by their rows."""
    evidence = model.evidence.get("development")
    if model.target.classes and not model.has_probabilities:
        return rules[0]
    if evidence is None or "weights" in model.origin or model.policy("Steering").listed:
        raise TreecompileError("To find the rate of the joined rule, give the data.")
    rows = evidence.covered[[model.rules.index(rule) for rule in rules]]
    estimates = [rule.probabilities or [float(rule.then or 0)] for rule in rules]
    mean = np.average(estimates, axis=0, weights=rows if rows.any() else None)
    return leaf_rule("", mean, float(mean[0]), model.target)


def _added_up(evidence: Evidence, goes_to: Any) -> Evidence:
    """The figures of the new rules, given the place among them of each old one."""

    def total(of_old: Any) -> Any:
        sums = np.zeros((goes_to.max() + 1, *of_old.shape[1:]), of_old.dtype)
        np.add.at(sums, goes_to, of_old)
        return sums

    rows, counts, moments = evidence.covered, evidence.counts, evidence.moments
    if moments is not None:
        means, sds = np.nan_to_num(moments).T
        with np.errstate(invalid="ignore"):
            mean = total(rows * means) / total(rows)
            spread = rows * (sds**2 + (means - np.nan_to_num(mean)[goes_to]) ** 2)
            moments = np.column_stack([mean, np.sqrt(total(spread) / total(rows))])
    counts = None if counts is None else total(counts)
    return replace(evidence, covered=total(rows), counts=counts, moments=moments)
