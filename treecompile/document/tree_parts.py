"""A tree as it is drawn: cut into parts that each fit a page, with a place for every node."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.conditions import Categories, Condition, union, with_missing


@dataclass(eq=False)
class Vertex:
    path: Box  # all that holds for the cases here
    branch: Condition | None = None  # what leads here from the parent
    rules: list[int] = field(default_factory=list)  # those at or below it
    children: list["Vertex"] = field(default_factory=list)
    is_overflow: bool = False  # it stands for the branches that its parent has no room for


@dataclass(frozen=True)
class TreePart:
    """One picture's share of the tree. A node that is not opened continues in another part."""

    root: Vertex
    opened: frozenset[Vertex]

    def children(self, node: Vertex) -> list[Vertex]:
        return node.children if node in self.opened else []

    def levels(self) -> dict[Vertex, int]:
        """Each node's depth in this part, with parents before their children, left to right."""
        levels, pending = {}, [(self.root, 0)]
        while pending:
            node, level = pending.pop()
            levels[node] = level
            pending += [(child, level + 1) for child in reversed(self.children(node))]
        return levels

    def continued(self) -> list[Vertex]:
        return [node for node in self.levels() if node.children and node not in self.opened]

    def columns(self) -> dict[Vertex, float]:
        """Each node's place from the left, where a box is 1 wide. Subtrees tuck in closely."""
        levels = self.levels()
        below: dict[Vertex, dict[Vertex, float]] = {}  # a subtree's places, with its root at 0
        for node in reversed(levels):
            places: dict[Vertex, float] = {}
            for child in self.children(node):
                shift = _clearance(places, below[child], levels)
                places |= {each: x + shift for each, x in below[child].items()}
            own = [places[child] for child in self.children(node)] or [0]
            middle = (own[0] + own[-1]) / 2
            below[node] = {node: 0.0} | {each: x - middle for each, x in places.items()}
        left = min(below[self.root].values())
        return {node: x - left for node, x in below[self.root].items()}


def nodes_of(policy: Policy) -> list[Vertex]:
    """The root comes first."""
    tree, nodes = policy.tree, {0: Vertex({})}
    for parent, children in tree.children().items():
        for child in children:
            nodes[child] = _child(nodes[parent], tree.edge(child))
            nodes[parent].children.append(nodes[child])
    for rule, leaf in enumerate(tree.leaves, len(policy.listed)):
        nodes[leaf].rules = [rule]
    for node in reversed(nodes.values()):
        node.rules += [rule for child in node.children for rule in child.rules]
    return list(nodes.values())


def split(root: Vertex, most_across: int, fits: Callable[[TreePart], bool]) -> list[TreePart]:
    """The parts, in the order of their rules."""
    _limit_branches(root, most_across)
    parts, pending = [], [root]
    while pending:
        parts.append(_grown(pending.pop(), most_across, fits))
        pending += reversed(parts[-1].continued())
    return parts


def top_of(root: Vertex, most_leaves: int) -> TreePart:
    """Level by level, until no other split fits."""
    _limit_branches(root, most_leaves)
    opened, leaves, waiting = set(), 1, deque([root])
    while waiting:
        node = waiting.popleft()
        if node.children and leaves + len(node.children) - 1 <= most_leaves:
            opened.add(node)
            leaves += len(node.children) - 1
            waiting += node.children
    return TreePart(root, frozenset(opened))


def _child(parent: Vertex, edge: Condition) -> Vertex:
    """Its branch names no category and no blank that the way here has already ruled out."""
    path = narrowed(parent.path, [edge])
    left = path[edge.column]
    if isinstance(edge, Categories) or not left.has_values:
        return Vertex(path, left)
    return Vertex(path, with_missing(edge, left.missing))


def _limit_branches(root: Vertex, most: int) -> None:
    for node in _forks(root):
        if len(node.children) > most:
            rest = node.children[most - 1 :]
            branch = union([each.branch for each in rest if each.branch is not None])
            overflow = _child(node, branch)
            overflow.children, overflow.is_overflow = rest, True
            overflow.rules = [rule for each in rest for rule in each.rules]
            node.children[most - 1 :] = [overflow]


def _grown(root: Vertex, most_across: int, fits: Callable[[TreePart], bool]) -> TreePart:
    """Level by level. A small subtree is opened whole or not at all, to leave no scraps."""
    part, waiting = TreePart(root, frozenset([root])), deque(root.children)
    while waiting:
        node = waiting.popleft()
        if not node.children or node.is_overflow:
            continue
        is_small = len(node.rules) <= most_across
        larger = TreePart(root, part.opened.union(_forks(node) if is_small else [node]))
        if fits(larger):
            part = larger
            if not is_small:
                waiting += node.children
    return part


def _forks(root: Vertex) -> Iterator[Vertex]:
    pending = [root]
    while pending:
        if (node := pending.pop()).children:
            yield node
            pending += node.children


def _clearance(
    left: dict[Vertex, float], right: dict[Vertex, float], levels: dict[Vertex, int]
) -> float:
    """How far `right` must move, to be clear of `left` at every level."""
    needs = [left[a] + 1 - right[b] for a in left for b in right if levels[a] == levels[b]]
    return max(needs, default=0)
