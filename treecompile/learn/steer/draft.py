"""A finished tree that is being changed, a split at a time, with the rows at each node."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition
from treecompile.ir.regions import leaves_meeting
from treecompile.learn.rowset import RowSet
from treecompile.rules.directions import Direction
from treecompile.rules.loopholes import Move


@dataclass(eq=False)
class DraftNode:
    box: Box
    parent: "DraftNode | None" = None
    branches: list[tuple[Condition, "DraftNode"]] = field(default_factory=list)
    rule: Rule = Rule("", None)  # noqa: RUF009 (it is frozen). It counts only in a leaf.
    rows: RowSet = field(init=False, repr=False)  # only where they have been routed

    @property
    def children(self) -> list["DraftNode"]:
        return [child for _, child in self.branches]

    def split(self, conditions: Iterable[Condition]) -> list["DraftNode"]:
        self.branches = [(test, DraftNode(narrowed(self.box, [test]), self)) for test in conditions]
        return self.children

    def below(self) -> Iterator["DraftNode"]:
        """Itself and all that is under it, in preorder."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def leaves(self) -> list["DraftNode"]:
        return [node for node in self.below() if not node.branches]

    def above(self) -> Iterator["DraftNode"]:
        node = self.parent
        while node:
            yield node
            node = node.parent


def drafted(policy: Policy) -> DraftNode:
    """The root of a policy's tree."""
    root = DraftNode({})
    graft(root, policy)
    return root


def graft(leaf: DraftNode, policy: Policy) -> None:
    tree, nodes = policy.tree, {0: leaf}
    for parent, children in tree.children().items():
        nodes |= zip(children, nodes[parent].split(map(tree.edge, children)), strict=True)
    for place, rule in zip(tree.leaves, policy.rules[len(policy.listed) :], strict=True):
        nodes[place].rule = rule


def as_policy(root: DraftNode) -> Policy:
    tree, leaves = build_tree(root, lambda node: node.branches)
    return Policy((), tree, tuple(leaf.rule for leaf in leaves))


class Breach(NamedTuple):
    """A row can go from one leaf to the other by a change that is meant to raise its risk."""

    direction: Direction
    start: DraftNode
    end: DraftNode


@dataclass(frozen=True)
class Guard:
    """Finds where a tree goes against the directions."""

    root: DraftNode
    directions: Sequence[Direction]
    wrong_moves: Sequence[Move]

    def breaches(self, leaves: Iterable[DraftNode]) -> Iterator[Breach]:
        """Those that begin or end in one of these leaves."""
        for leaf in leaves:
            for direction in self.directions:
                if direction.column.name in leaf.box:
                    moves = [(leaf, other) for other in self._onwards(leaf, direction)]
                    moves += [(other, leaf) for other in self._onwards(leaf, direction.reversed())]
                    yield from (Breach(direction, *move) for move in moves if self._is_wrong(*move))

    def _onwards(self, leaf: DraftNode, direction: Direction) -> list[DraftNode]:
        name = direction.column.name
        box = {**leaf.box, name: direction.riskier(leaf.box[name])}
        return [other for other, _ in leaves_meeting(box, self.root, lambda node: node.branches)]

    def _is_wrong(self, start: DraftNode, end: DraftNode) -> bool:
        return any(is_wrong(start.rule, end.rule) for is_wrong in self.wrong_moves)
