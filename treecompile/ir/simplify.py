"""Taking out of a tree the splits that change no result."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import Struct

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition, union
from treecompile.ir.model import RuleSet
from treecompile.ir.tree import Tree


class Branch(Struct, frozen=True, gc=False):
    when: Condition
    node: int


# A parent comes before its children. Branches share out the values that can reach them.
Splits = dict[int, list[Branch]]


@dataclass(frozen=True, eq=False)
class Shape:
    """A tree in a form that is easy to change. Its nodes keep their numbers."""

    root: int
    splits: Splits
    leaves: Mapping[int, int]  # node to the index of its result
    shared: frozenset[int] = frozenset()  # nodes that also stand for others with the same results

    @classmethod
    def of(cls, tree: Tree, first_result: int = 0) -> "Shape":
        edges = tree.edges
        splits = {
            parent: [Branch(edges[node - 1], node) for node in nodes]
            for parent, nodes in tree.children().items()
        }
        return cls(0, splits, {node: at for at, node in enumerate(tree.leaves, first_result)})


def reachable(shape: Shape) -> Shape:
    """Without the branches that the path to them has ruled out."""
    splits: Splits = {}
    paths: dict[int, Box] = {shape.root: {}}
    for parent, branches in shape.splits.items():
        if (path := paths.pop(parent, None)) is None:
            continue
        kept = splits[parent] = list[Branch]()
        for branch in branches:
            edge = branch.when
            known = path.get(edge.column)
            if values := edge if known is None else known & edge:
                kept.append(branch)
                if branch.node in shape.splits:
                    paths[branch.node] = {**path, edge.column: values}
    return replace(shape, splits=splits)


def merged(shape: Shape, results: Sequence[Hashable]) -> Shape:
    """Join the branches that lead to equal subtrees, and drop each split that has one left.

    A shape that has nothing to join is returned as it is.
    """
    numbers: dict[Hashable, int] = {}  # equal subtrees get one number
    subtree = {
        node: numbers.setdefault(results[at], len(numbers)) for node, at in shape.leaves.items()
    }
    if len(numbers) == len(subtree) and all(len(own) > 1 for own in shape.splits.values()):
        return shape
    moved: dict[int, int] = {}  # a dropped split, to the node that takes its place
    kept: Splits = {}
    shared = set(shape.shared)
    for parent, branches in reversed(shape.splits.items()):
        alike: dict[int, list[Branch]] = {}
        for branch in branches:
            alike.setdefault(subtree[branch.node], []).append(branch)
        joined = []
        for group in alike.values():
            when, node = group[0].when, moved.get(group[0].node, group[0].node)
            if len(group) > 1:
                when = union([branch.when for branch in group])
                shared.add(node)
            joined.append(Branch(when, node))
        if len(joined) == 1:
            moved[parent], subtree[parent] = joined[0].node, subtree[joined[0].node]
        else:
            kept[parent] = joined
            split = (*(branch.when for branch in joined), *alike)
            subtree[parent] = numbers.setdefault(split, len(numbers))
    if not moved and shared == shape.shared:
        return shape
    root = moved.get(shape.root, shape.root)
    return Shape(root, dict(reversed(kept.items())), shape.leaves, frozenset(shared))


def by_outcome(model: RuleSet) -> RuleSet:
    """For scoring: the same outcomes, with no split that only tells rules apart."""
    policy = model.policy("Simplifying")
    first = len(policy.listed)
    shape = merged(reachable(Shape.of(policy.tree, first)), [rule.then for rule in policy.rules])

    def branches_of(node: int) -> list[tuple[Condition, int]]:
        return [(branch.when, branch.node) for branch in shape.splits.get(node, ())]

    tree, leaves = build_tree(shape.root, branches_of, check=False)
    rules = (*policy.rules[:first], *(policy.rules[shape.leaves[node]] for node in leaves))
    return RuleSet(model.target, model.columns, Policy(policy.listed, tree, rules))
