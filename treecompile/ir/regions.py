"""Reasoning about which rows a policy's rules take, with no data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box, is_empty, meets, narrowed, part_outside
from treecompile.ir.builder import T
from treecompile.ir.conditions import Condition
from treecompile.ir.examples import example_row
from treecompile.ir.schema import Column


class Regions:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.children = policy, policy.tree.children()
        leaves = enumerate(policy.tree.leaves, len(policy.listed))
        self.rule_at = {leaf: rule for rule, leaf in leaves}

    def meeting(self, box: Box) -> Iterator[tuple[int, Box]]:
        """Each rule whose own conditions some of the box meets, with that part of the box."""
        for rule, boxes in enumerate(self.policy.listed):
            for own in boxes:
                if meets(box, own):
                    yield rule, narrowed(box, own.values())
        yield from self.leaves_meeting(box)

    def leaves_meeting(self, box: Box) -> Iterator[tuple[int, Box]]:
        for leaf, part in leaves_meeting(box, 0, self._branches):
            yield self.rule_at[leaf], part

    def _branches(self, node: int) -> list[tuple[Condition, int]]:
        return [(self.policy.tree.edge(child), child) for child in self.children.get(node, ())]

    def before(self, rule: int) -> list[Box]:
        """The boxes that take a row before this rule can."""
        return [box for boxes in self.policy.listed[:rule] for box in boxes]


def leaves_meeting(
    box: Box, root: T, branches_of: Callable[[T], Sequence[tuple[Condition, T]]]
) -> Iterator[tuple[T, Box]]:
    """Each leaf that some of the box reaches, with that part of the box."""
    pending = [] if is_empty(box) else [(root, box)]
    while pending:
        node, part = pending.pop()
        if not (branches := branches_of(node)):
            yield node, part
        for edge, child in reversed(branches):
            known = part.get(edge.column)
            if common := edge if known is None else known & edge:
                pending.append((child, {**part, edge.column: common}))


def witness(box: Box, avoided: list[Box], columns: Mapping[str, Column]) -> dict[str, Any] | None:
    """A row that is in the box and in none of those avoided, if there can be one."""
    avoided = list(avoided)
    while (part := part_outside(box, avoided)) is not None:
        if (row := example_row(part, columns)) is not None:
            return row
        avoided.append(part)  # it lies between two booleans, or two microseconds
    return None
