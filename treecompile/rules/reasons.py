"""Why a row gets its outcome.

The path is not the reason, since most paths to a decline hold a favourable condition too. Each
column is credited with how far its splits raised a rate on the way down. With an event that is the
event's rate, and only adverse outcomes have reasons. With none it is the rate of the rule's own
outcome.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box, is_empty, narrowed
from treecompile.ir.conditions import Condition
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, RuleSet
from treecompile.ir.tree import Tree
from treecompile.rules.figures import event_of, outcome_levels
from treecompile.rules.reason_words import MOST_REASONS

Ground = Sequence[Condition]  # what a reason rests on. The row meets at least one of them.


def reason_columns(model: RuleSet) -> list[list[str]]:
    """For each rule, the columns that its reasons test, the strongest first."""
    strongest = (own[:MOST_REASONS] for own in grounds(model))
    columns = ([test.column for ground in own for test in ground] for own in strongest)
    return [list(dict.fromkeys(names)) for names in columns]


def grounds(model: RuleSet) -> list[list[Ground]]:
    """For each rule, all the conditions that argue for its outcome, the strongest first."""
    policy, event = model.policy("Reasons"), event_of(model)
    if not model.target.classes:
        return [[] for _ in policy.rules]
    return _for_own_outcome(model, policy) if event is None else _for_event(model, policy, event)


def _for_event(model: RuleSet, policy: Policy, event: int) -> list[list[Ground]]:
    """A listed rule's conditions all count. Only rates can tell which of a leaf's do."""
    tree, evidence, levels = policy.tree, model.current_evidence, outcome_levels(model)
    ranked = [_each(boxes[0]) if len(boxes) == 1 else [] for boxes in policy.listed]
    if evidence is None or evidence.counts is None:
        ranked += [[] for _ in tree.leaves]
    else:
        rates = _rates(tree, evidence.counts[len(policy.listed) :])
        ranked += _raising(tree, rates, [event] * len(tree.leaves))
    pairs = zip(policy.rules, ranked, strict=True)
    return [own if levels.get(rule.then) else [] for rule, own in pairs]


def _for_own_outcome(model: RuleSet, policy: Policy) -> list[list[Ground]]:
    ranked = [_of_listed(boxes) for boxes in policy.listed]
    ranked += _of_leaves(model, policy) if len(policy.tree) > 1 else [_of_the_rest(policy)]
    return [[] if rule.then is None else own for rule, own in zip(model.rules, ranked, strict=True)]


def _each(box: Box) -> list[Ground]:
    return [[test] for test in box.values()]


def _of_listed(boxes: Sequence[Box]) -> list[Ground]:
    """Only what holds whichever alternative the row met: what they share, and one of the rest."""
    first = boxes[0].items()
    shared = {name: test for name, test in first if all(box.get(name) == test for box in boxes)}
    rests = [[test for name, test in box.items() if name not in shared] for box in boxes]
    if not all(rests):
        return _each(shared)
    return [*_each(shared), list(dict.fromkeys(rest[0] for rest in rests))]


def _of_the_rest(policy: Policy) -> list[Ground]:
    """The last rule of a list has no conditions. Its rows failed those of every other outcome."""
    failed = [
        [~test for test in box.values()]
        for rule, boxes in zip(policy.rules, policy.listed, strict=False)
        if rule.then != policy.rules[-1].then
        for box in boxes
        if not is_empty(box)
    ]
    single = narrowed({}, [tests[0] for tests in failed if len(tests) == 1])
    return [*_each(single), *(tests for tests in failed if len(tests) > 1)]


def _of_leaves(model: RuleSet, policy: Policy) -> list[list[Ground]]:
    """A class has a rate in the data. For any other outcome, it is how often the rules give it."""
    tree, first, classes = policy.tree, len(policy.listed), model.target.classes
    evidence, outcomes = model.current_evidence, model.outcomes
    given = model.outcome_indices[first:]
    gives = np.equal.outer(given, range(len(outcomes))).astype(np.int64)
    if evidence is None:
        # With no rows to weigh the splits by, only the one that settles the outcome is credited.
        return list(_raising(tree, np.floor(_rates(tree, gives)), given))
    rows = np.maximum(evidence.covered[first:], 1)  # a rule that no row reached has reasons too
    rates = _rates(tree, gives * rows[:, None])
    if evidence.counts is not None:
        of_classes = _rates(tree, evidence.counts[first:])
        for place, outcome in enumerate(outcomes):
            if outcome in classes and of_classes[0, classes.index(outcome)]:
                rates[:, place] = of_classes[:, classes.index(outcome)]
    return list(_raising(tree, rates, given))


def _rates(tree: Tree, counts: Counts) -> Floats:
    """From each leaf's counts, each node's shares. A node with no rows has its parent's."""
    totals = tree.totals(counts)
    sizes = totals.sum(1)
    rates: Floats = totals / np.maximum(sizes, 1)[:, None]
    for node, branches in tree.children().items():
        for branch in branches:
            if not sizes[branch]:
                rates[branch] = rates[node]
    return rates


def _raising(tree: Tree, rates: Floats, followed: Sequence[int]) -> Iterator[list[Ground]]:
    """For each leaf, the conditions that raised the rate that it follows, the strongest first."""
    leaves = dict(zip(tree.leaves, zip(tree.boxes(), followed, strict=True), strict=True))
    path: list[tuple[Floats, dict[str, Any]]] = [(rates[0], {})]
    for node, depth in enumerate(tree.depth.tolist()):
        if depth:
            (above, rises), column = path[depth - 1], tree.edge(node).column
            rise = rises.get(column, 0) + rates[node] - above
            path[depth:] = [(rates[node], rises | {column: rise})]
        if node in leaves:
            box, place = leaves[node]
            own = {name: rise[place] for name, rise in path[-1][1].items() if rise[place] > 0}
            yield [[box[name]] for name in sorted(own, key=own.__getitem__, reverse=True)]
