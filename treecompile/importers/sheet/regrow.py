"""Rows that share out every case between them, as a tree again."""

from collections.abc import Sequence
from itertools import count

from treecompile.importers.sheet.rows import Row
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Condition, Ranges, overlap, union
from treecompile.ir.tree import Tree

Branch = tuple[Condition, list[Row]]
Part = tuple[Box, list[Row]]  # a region, and the rows that lie in it
Paths = dict[int | None, list[int]]  # the nodes from the root to each leaf


def regrown(rows: list[Row], old: Tree) -> tuple[Tree, list[Row]] | None:
    """The tree, in its old shape where that fits, and its leaves. None if there is no such tree."""
    leaves = {row.was.leaf: row for row in rows if row.was and not row.is_reworded}
    if len(rows) == len(old.leaves) and all(leaf in leaves for leaf in old.leaves):
        return old, [leaves[leaf] for leaf in old.leaves]
    paths = _paths(old)

    def branches(part: Part) -> list[tuple[Condition, Part]]:
        if _is_one_rule(part):
            return []
        region, own = part
        split = _as_before(own, region, old, paths) or _afresh(own, region)
        return [(test, (narrowed(region, [test]), group)) for test, group in split]

    whole: Part = ({}, rows)
    tree, parts = build_tree(whole, branches)
    if not all(map(_is_one_rule, parts)):
        return None
    return tree, [own[0] for _, own in parts]


def _paths(tree: Tree) -> Paths:
    paths: Paths = {}
    path, leaves = list[int](), set(tree.leaves)
    for node, depth in enumerate(tree.depth.tolist()):
        path = [*path[:depth], node]
        if node in leaves:
            paths[node] = path
    return paths


def _is_one_rule(part: Part) -> bool:
    """Whether a single row fills the region."""
    region, rows = part
    return len(rows) == 1 and all(
        region[name] == test if name in region else not ~test for name, test in rows[0].box.items()
    )


def _as_before(rows: list[Row], region: Box, old: Tree, paths: Paths) -> list[Branch]:
    """The split that parted these rows in the old tree, with its thresholds where they now are."""
    own = {row: paths[row.was.leaf] for row in rows if row.was}
    if len(rows) < 2 or len(own) < len(rows):
        return []
    depth = next(at for at in count() if len({path[at] for path in own.values()}) > 1)
    children = sorted({path[depth] for path in own.values()})
    groups = [[row for row in rows if own[row][depth] == child] for child in children]
    edges = [old.edge(child) for child in children]
    taken = _taken(groups, edges[0].column, region)
    if taken is None or ~union(edges):
        return []
    outside = ~union(taken)
    tests = [test | (edge & outside) for test, edge in zip(taken, edges, strict=True)]
    return list(zip(tests, groups, strict=True))


def _afresh(rows: list[Row], region: Box) -> list[Branch]:
    """A split on the first column that parts the rows."""
    if not rows:
        return []
    for name in rows[0].box:
        groups = _groups(rows, name) if all(name in row.box for row in rows) else []
        if len(groups) > 1 and (taken := _taken(groups, name, region)):
            return list(zip(_widened(taken), groups, strict=True))
    return []


def _groups(rows: list[Row], name: str) -> list[list[Row]]:
    """The rows, kept together where they share a value of the column."""
    groups: list[Branch] = []
    for row in rows:
        joined = [group for group in groups if group[0] & row.box[name]]
        groups = [group for group in groups if not group[0] & row.box[name]]
        values = union([row.box[name], *(test for test, _ in joined)])
        groups.append((values, [*(each for _, own in joined for each in own), row]))
    in_order = [sorted(own, key=lambda row: row.line) for _, own in groups]
    return sorted(in_order, key=lambda own: own[0].line)


def _taken(groups: Sequence[list[Row]], name: str, region: Box) -> list[Condition] | None:
    """Each group's values, if together they are the region's, each once."""
    if not all(name in row.box for group in groups for row in group):
        return None
    taken = [union([row.box[name] for row in group]) for group in groups]
    is_whole = union(taken) == region[name] if name in region else not ~union(taken)
    return taken if is_whole and overlap(taken) is None else None


def _widened(taken: list[Condition]) -> list[Condition]:
    """Branches share out even the values that cannot get there. An end goes to its neighbour."""
    whole, widened = union(taken), list(taken)
    if isinstance(whole, Ranges) and whole.cuts:
        first, last = whole.cuts[0], whole.cuts[-1]
        for cut, end in ((first, (None, first)), (last, (last, None))):
            beyond = Ranges.span(whole.column, *end) & ~union(widened)
            at = next(at for at, t in enumerate(taken) if isinstance(t, Ranges) and cut in t.cuts)
            widened[at] |= beyond
    widened[-1] |= ~union(widened)
    return widened
