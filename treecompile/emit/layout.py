"""Laying a tree out as a flat list of steps, for Python and SQL alike.

A block is a run of tests, and ends with the result for the rows that met none. Of a split's
branches one continues the block and the others nest, so code stays shallow however deep the tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

from treecompile.emit.simplify import simplified
from treecompile.ir.conditions import Categories, Condition, with_missing
from treecompile.ir.model import RuleSet
from treecompile.ir.tree import Tree


class Test(NamedTuple):
    condition: Condition
    is_present: bool = False  # earlier tests have shown that the value is not missing


class Step(NamedTuple):
    depth: int
    when: Sequence[Sequence[Test]]  # any one of these lists in full; none ends the block
    result: str | None  # None opens a block
    rule: int | None = None  # the rule or leaf that gives the result, if only one does


def policy_steps(model: RuleSet, results: Sequence[str], slack: int) -> list[Step]:
    """`results` has the code for each rule's result."""
    policy, measured = model.policy("Code"), model.current_evidence
    listed = [
        Step(0, [[Test(test) for test in box.values()] for box in boxes], results[rule], rule)
        for rule, boxes in enumerate(policy.listed)
    ]
    first = len(listed)
    rows = measured.covered[first:].tolist() if measured else []
    return listed + tree_steps(policy.tree, results[first:], slack, rows, first)


def tree_steps(
    tree: Tree, results: Sequence[str], slack: int, rows: Sequence[int] = (), first_rule: int = 0
) -> list[Step]:
    """The steps of the simplified tree.

    A missing value fails every plain test, so it is cheapest to continue with the branch that
    takes it. That is done for as long as the nesting stays within `slack`.
    """
    root, splits, leaves, shared = simplified(tree, results, rows)
    nesting = dict.fromkeys(leaves, 0)  # the least that each subtree needs
    for node, branches in reversed(splits.items()):
        *_, second, deepest = sorted([nesting[branch.node] for branch in branches])
        nesting[node] = max(deepest, second + 1)

    def leaf_step(depth: int, when: Sequence[Sequence[Test]], node: int, is_shared: bool) -> Step:
        rule = None if is_shared or node in shared else first_rule + leaves[node]
        return Step(depth, when, results[leaves[node]], rule)

    limit = max(nesting[root], slack)
    steps: list[Step] = []
    pending: list[Step | tuple[int, int, frozenset[str], bool]] = [(root, 0, frozenset(), False)]
    while pending:
        item = pending.pop()
        if isinstance(item, Step):
            steps.append(item)
            continue
        node, depth, present, is_shared = item
        if node in leaves:
            steps.append(leaf_step(depth, (), node, is_shared))
            continue
        branches, is_shared = splits[node], is_shared or node in shared
        last = max(branches, key=lambda branch: nesting[branch.node])
        if depth + nesting[last.node] < limit:
            last = max(branches, key=lambda b: _as_last(b.when, present, nesting[b.node]))
        is_present, known = last.when.column in present, present | {last.when.column}
        pending.append((last.node, depth, present if last.when.missing else known, is_shared))
        for branch in reversed(branches):
            if branch is last:
                continue
            edge, child = branch
            when = [[Test(with_missing(edge, False), True) if is_present else Test(edge)]]
            if child in leaves:
                pending.append(leaf_step(depth, when, child, is_shared))
            else:
                pending.append((child, depth + 1, present if edge.missing else known, is_shared))
                pending.append(Step(depth, when, None))
    return steps


def _as_last(edge: Condition, present: frozenset[str], nesting: int) -> tuple[bool, bool, int]:
    """How much a branch gains from having no test of its own."""
    is_open_ended = isinstance(edge, Categories) and edge.all_but
    return edge.missing and edge.column not in present, is_open_ended, nesting


def flattened(steps: list[Step], nesting: int) -> list[Step]:
    """Within a limit on nesting: a deeper block's steps take the test that would have opened it."""
    flat, opened = [], list[Test]()
    for step in steps:
        if step.depth < nesting - 1 or (step.depth < nesting and step.result is not None):
            flat.append(step)
            continue
        opened[step.depth - nesting + 1 :] = step.when[0] if step.when else ()
        if step.result is not None:
            flat.append(step._replace(depth=nesting - 1, when=[opened.copy()]))
    return flat
