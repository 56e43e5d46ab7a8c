"""A policy's reasons in words.

A rule that takes both values and blanks in a column has other reasons for each, if the column has
words for a blank. So the rule is cut into variants. Most rules have just one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace as changed

from treecompile.ir.bodies import Policy, Rewrite
from treecompile.ir.boxes import narrowed
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition
from treecompile.ir.model import RuleSet
from treecompile.rules.notation import clause
from treecompile.rules.reason_words import MOST_REASONS, Reason, ReasonWords, blank_test
from treecompile.rules.reasons import Ground, grounds

_Node = int | list[Sequence[Condition]]  # a tree's own, or the tests left to some variants


class Variant(NamedTuple):
    rule: int  # its place among the model's rules
    when: tuple[Condition, ...]  # each is a test for a blank, or its opposite
    reasons: tuple[Reason, ...]


def variants(model: RuleSet) -> list[Variant]:
    """Those of each rule in turn. A rule's stated reason takes the place of its conditions."""
    words = ReasonWords(model.columns.values())

    @lru_cache(4096)  # neighbouring rules share most
    def worded(test: Condition, is_blank: bool) -> Reason:
        column = model.columns[test.column]
        notation = clause(test, changed(column, name=column.label or column.name))
        return words.of(column, is_blank, notation)

    found: list[Variant] = []
    for at, (rule, own) in enumerate(zip(model.rules, grounds(model), strict=True)):
        if rule.reason:
            found.append(Variant(at, (), (Reason(rule.reason, rule.id),)))
        else:
            found += _of_rule(model, at, own, worded)
    return found


def has_variants(model: RuleSet) -> bool:
    """Whether this is a policy in which some rule has more than one."""
    has_words = any(column.blank_reason for column in model.columns.values())
    return has_words and isinstance(model.body, Policy) and len(variants(model)) > model.rule_count


def _of_rule(
    model: RuleSet, rule: int, own: list[Ground], worded: Callable[[Condition, bool], Reason]
) -> Iterator[Variant]:
    """They are the leaves of a small tree, in order, which asks only of blanks that matter."""
    pending: list[tuple[Condition, ...]] = [()]
    while pending:
        when = pending.pop()
        is_blank = {test.column: test.missing for test in when}
        reasons: dict[str, Reason] = {}
        for ground in own:
            if len(reasons) == MOST_REASONS:
                continue  # a break would skip the yield below
            if unsettled := [t for t in ground if t.column not in is_blank and _is_open(model, t)]:
                blank = blank_test(model.columns[unsettled[0].column])
                pending += [(*when, ~blank), (*when, blank)]
                break
            reason = _one_of([worded(t, is_blank.get(t.column, not t.has_values)) for t in ground])
            reasons.setdefault(reason.text, reason)
        else:
            yield Variant(rule, when, tuple(reasons.values()))


def _is_open(model: RuleSet, test: Condition) -> bool:
    return test.missing and test.has_values and bool(model.columns[test.column].blank_reason)


def _one_of(reasons: list[Reason]) -> Reason:
    if len(reasons) == 1:
        return reasons[0]
    texts, codes = zip(*reasons, strict=True)
    return Reason(" OR ".join(dict.fromkeys(texts)), " OR ".join(dict.fromkeys(codes)))


def by_variant(model: RuleSet, found: Sequence[Variant], keyed: Rewrite | None = None) -> RuleSet:
    """The model with a rule for each variant. `keyed` is given if the model is on keys."""
    policy = model.policy("Reasons")
    if len(found) == len(policy.rules):
        return model
    tests = [[*map(keyed, each.when)] if keyed else each.when for each in found]
    listed = tuple(
        tuple(narrowed(box, own) for box in policy.listed[each.rule])
        for each, own in zip(found, tests, strict=True)
        if each.rule < len(policy.listed)
    )
    old, children = policy.tree, policy.tree.children()
    of_leaves = groupby(range(len(listed), len(found)), lambda at: found[at].rule)
    rests = {
        leaf: [tests[at] for at in places]
        for leaf, (_, places) in zip(old.leaves, of_leaves, strict=True)
    }

    def branches(node: _Node) -> list[tuple[Condition, _Node]]:
        if isinstance(node, int) and node in children:
            return [(old.edge(child), child) for child in children[node]]
        paths = rests[node] if isinstance(node, int) else node
        sides = groupby(filter(None, paths), lambda path: path[0])
        return [(test, [path[1:] for path in own]) for test, own in sides]

    root: _Node = 0
    tree, _ = build_tree(root, branches, check=False)
    rules = tuple(policy.rules[each.rule] for each in found)
    return replace(model, body=Policy(listed, tree, rules), evidence={})


def keyed_variants(model: RuleSet, logic: RuleSet) -> RuleSet:
    """`logic`, which is the model on keys, with a rule for each variant."""
    return by_variant(logic, variants(model), model.keyed) if has_variants(model) else logic
