"""The passes that make a tree quicker to run. None changes the result for any row."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from itertools import accumulate
from math import inf
from typing import NamedTuple

import numpy as np

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Categories, Condition, Ranges, union
from treecompile.ir.model import RuleSet
from treecompile.ir.tree import Tree


class Branch(NamedTuple):
    when: Condition
    node: int


# A parent comes before its children. Branches share out the values that can reach them.
Splits = dict[int, list[Branch]]


class Plan(NamedTuple):
    """What is left of a tree when only one result is wanted. Nodes keep their numbers."""

    root: int
    splits: Splits
    leaves: dict[int, int]  # node to its place among the tree's leaves
    shared: set[int]  # nodes that also stand for others, which gave the same results


def simplified(tree: Tree, results: Sequence[Hashable], rows: Sequence[int] = ()) -> Plan:
    """`results` and `rows` have an entry for each leaf. Rows, if known, steer the order."""
    plan = _merged(tree, _reachable(tree), results)
    if all(len(branches) == 2 for branches in plan.splits.values()):
        return plan
    return plan._replace(splits=_ordered(tree, plan.splits, rows))


def by_outcome(model: RuleSet) -> RuleSet:
    """For scoring: the same outcomes, with no split that only tells rules apart."""
    policy = model.policy("Simplifying")
    listed, own = policy.rules[: len(policy.listed)], policy.rules[len(policy.listed) :]
    plan = _merged(policy.tree, _reachable(policy.tree), [rule.then for rule in own])
    depths, edges, rules = [], [], list(listed)
    pending: list[tuple[int, Condition | None, int]] = [(0, None, plan.root)]
    while pending:
        depth, edge, node = pending.pop()
        depths.append(depth)
        edges += [] if edge is None else [edge]
        rules += [own[plan.leaves[node]]] if node in plan.leaves else []
        pending += [(depth + 1, *branch) for branch in reversed(plan.splits.get(node, []))]
    tree = Tree(np.array(depths, np.int32), tuple(edges))
    return RuleSet(model.target, model.columns, Policy(policy.listed, tree, tuple(rules)))


def _reachable(tree: Tree) -> Splits:
    """Drop the branches that the path to them has ruled out."""
    children, splits = tree.children(), {}
    paths: dict[int, Box] = {0: {}}
    for parent, nodes in children.items():
        if (path := paths.pop(parent, None)) is None:
            continue
        branches = splits[parent] = list[Branch]()
        for node in nodes:
            edge = tree.edge(node)
            known = path.get(edge.column)
            if values := edge if known is None else known & edge:
                branches.append(Branch(edge, node))
                if node in children:
                    paths[node] = {**path, edge.column: values}
    return splits


def _merged(tree: Tree, splits: Splits, results: Sequence[Hashable]) -> Plan:
    """Join the branches that lead to equal subtrees, and drop each split that has one left."""
    leaves = {node: place for place, node in enumerate(tree.leaves)}
    shapes: dict[Hashable, int] = {}  # equal subtrees get one number
    shape = {node: shapes.setdefault(results[at], len(shapes)) for node, at in leaves.items()}
    moved: dict[int, int] = {}  # a dropped split, to the node that takes its place
    kept: Splits = {}
    shared = set()
    for parent, branches in reversed(splits.items()):
        alike: dict[int, list[Branch]] = {}
        for branch in branches:
            alike.setdefault(shape[branch.node], []).append(branch)
        joined = []
        for group in alike.values():
            when, node = group[0].when, moved.get(group[0].node, group[0].node)
            if len(group) > 1:
                when = union([branch.when for branch in group])
                shared.add(node)
            joined.append(Branch(when, node))
        if len(joined) == 1:
            moved[parent], shape[parent] = joined[0].node, shape[joined[0].node]
        else:
            kept[parent] = joined
            shape[parent] = shapes.setdefault((*alike, *(b.when for b in joined)), len(shapes))
    return Plan(moved.get(0, 0), dict(reversed(kept.items())), leaves, shared)


def _ordered(tree: Tree, splits: Splits, rows: Sequence[int]) -> Splits:
    """Test the busiest categories first, and find a band of numbers by halving its rows."""
    weight = {node: 1 + (rows[at] if len(rows) else 0) for at, node in enumerate(tree.leaves)}
    for parent, branches in reversed(splits.items()):
        weight[parent] = sum(weight[branch.node] for branch in branches)
    ordered: Splits = {}
    for parent, branches in splits.items():
        if len(branches) == 2:
            ordered[parent] = branches
        elif all(_is_band(when, node not in splits) for when, node in branches):
            ordered |= _halved(parent, branches, weight, len(tree) + 2 * len(ordered))
        else:
            ordered[parent] = sorted(branches, key=lambda branch: -weight[branch.node])
    return ordered


def _is_band(when: Condition, is_leaf: bool) -> bool:
    """Only a leaf is small enough to be written again for each of several bands."""
    if isinstance(when, Categories) or when.as_points():
        return False
    return is_leaf or len(when.spans()) < 2


def _halved(parent: int, branches: list[Branch], weight: dict[int, int], unused: int) -> Splits:
    """A search with one comparison at each step. New nodes are numbered from `unused`."""
    column, bands = branches[0].when.column, []  # each band's top, and what takes it
    for when, node in branches:
        assert isinstance(when, Ranges)
        tops = [(inf if high is None else high, 0) for _, high in when.spans()] or [(inf, 1)]
        bands += [
            (top, node, when.missing and not at, weight[node] / len(tops))
            for at, top in enumerate(tops)
        ]
    bands.sort()
    before = [0, *accumulate(rows for *_, rows in bands)]
    blank = next((at for at, band in enumerate(bands) if band[2]), -1)
    splits: Splits = {}
    pending = [(parent, 0, len(bands))]
    while pending:
        node, start, stop = pending.pop()
        half = (before[start] + before[stop]) / 2
        middle = bisect_left(before, half, start + 1, stop - 1)
        middle -= middle > start + 1 and half - before[middle - 1] < before[middle] - half
        lower = Ranges.span(column, None, bands[middle - 1][0][0], start <= blank < middle)
        splits[node] = []
        for when, first, last in ((lower, start, middle), (~lower, middle, stop)):
            child = bands[first][1]
            if last - first > 1:
                child, unused = unused, unused + 1
                pending.append((child, first, last))
            splits[node].append(Branch(when, child))
    return splits
