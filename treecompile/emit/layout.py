"""Laying a tree out as a flat list of steps, for Python and SQL alike.

A block is a run of tests, and ends with the result for the rows that met none. Of a split's
branches one continues the block and the others nest, so code stays shallow however deep the tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

from treecompile.ir.conditions import Categories, Condition, union, with_missing
from treecompile.ir.model import Policy
from treecompile.ir.tree import Tree


class Test(NamedTuple):
    condition: Condition
    is_present: bool = False  # earlier tests have shown that the value is not missing


class Step(NamedTuple):
    depth: int
    when: Sequence[Sequence[Test]]  # any one of these lists in full; none ends the block
    result: str | None  # None opens a block
    rule: int | None = None  # the rule or leaf that gives the result, if only one does


def policy_steps(policy: Policy, results: Sequence[str], slack: int) -> list[Step]:
    """`results` has the code for each rule's result."""
    listed = [
        Step(0, [[Test(test) for test in box.values()] for box in boxes], results[rule], rule)
        for rule, boxes in enumerate(policy.listed)
    ]
    return listed + tree_steps(policy.tree, results[len(listed) :], slack, len(listed))


def tree_steps(tree: Tree, results: Sequence[str], slack: int, first_rule: int = 0) -> list[Step]:
    """Subtrees with a single result are merged.

    A missing value fails every plain test, so it is cheapest to continue with the branch that
    takes it. That is done for as long as the nesting stays within `slack`.
    """
    children = tree.children()
    rule = {leaf: index for index, leaf in enumerate(tree.leaves, first_rule)}
    result = dict(zip(tree.leaves, results, strict=True))
    nesting = dict.fromkeys(result, 0)  # the least that each subtree needs
    for node, branches in reversed(children.items()):
        if branches[0] in result and len({result.get(child) for child in branches}) == 1:
            result[node], nesting[node] = result[branches[0]], 0
        else:
            *_, second, deepest = sorted(nesting[child] for child in branches)
            nesting[node] = max(deepest, second + 1)

    limit = max(nesting[0], slack)
    steps: list[Step] = []
    pending: list[Step | tuple[int, int, frozenset[str]]] = [(0, 0, frozenset())]
    while pending:
        item = pending.pop()
        if isinstance(item, Step):
            steps.append(item)
            continue
        node, depth, present = item
        if node in result:
            steps.append(Step(depth, (), result[node], rule.get(node)))
            continue
        branches = children[node]
        last = max(branches, key=nesting.__getitem__)
        if depth + nesting[last] < limit:
            last = max(
                branches, key=lambda child: _as_last(tree.edge(child), present, nesting[child])
            )
        column = tree.edge(last).column
        is_present = column in present
        known = present | {column}
        pending.append((last, depth, present if tree.edge(last).missing else known))
        for group in reversed(_alike(branches, result)):
            child = group[0]
            if last in group:
                continue
            edge = union([*map(tree.edge, group)])
            test = Test(with_missing(edge, False), True) if is_present else Test(edge)
            if child not in result:
                pending.append((child, depth + 1, present if edge.missing else known))
            only_rule = rule.get(child) if len(group) == 1 else None
            pending.append(Step(depth, [[test]], result.get(child), only_rule))
        if last in result and any(result.get(c) == result[last] for c in branches if c != last):
            rule.pop(last, None)
    return steps


def _as_last(edge: Condition, present: frozenset[str], nesting: int) -> tuple[bool, bool, int]:
    """How much a branch gains from having no test of its own."""
    is_open_ended = isinstance(edge, Categories) and edge.all_but
    return edge.missing and edge.column not in present, is_open_ended, nesting


def _alike(branches: list[int], result: dict[int, str]) -> list[list[int]]:
    groups: dict[str | int, list[int]] = {}
    for child in branches:
        groups.setdefault(result.get(child, child), []).append(child)
    return list(groups.values())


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
