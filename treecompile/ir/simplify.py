"""Smaller trees that give the same results."""

from collections.abc import Hashable, Sequence

import numpy as np

from treecompile.ir.model import Policy, RuleSet
from treecompile.ir.tree import Tree


def collapsed(tree: Tree, results: Sequence[Hashable]) -> tuple[Tree, list[int]]:
    """Make each subtree with a single result a leaf. Also return one old leaf for each new one."""
    stands_for = {leaf: index for index, leaf in enumerate(tree.leaves)}
    kept = np.ones(len(tree), bool)
    for node, children in reversed(tree.children().items()):
        leaves = [stands_for[child] for child in children if child in stands_for]
        if len(leaves) == len(children) and len({results[leaf] for leaf in leaves}) == 1:
            stands_for[node], kept[children] = leaves[0], False
    nodes = np.flatnonzero(kept).tolist()
    smaller = Tree(tree.depth[kept], tuple(map(tree.edge, nodes[1:])))
    return smaller, [stands_for[nodes[leaf]] for leaf in smaller.leaves]


def by_outcome(model: RuleSet) -> RuleSet:
    """A policy with the same outcomes, and no split that only tells rules apart."""
    policy = model.policy("Simplifying")
    first = len(policy.listed)
    tree, leaves = collapsed(policy.tree, [rule.then for rule in policy.rules[first:]])
    rules = (*policy.rules[:first], *(policy.rules[first + leaf] for leaf in leaves))
    return RuleSet(model.target, model.columns, Policy(policy.listed, tree, rules))
