"""The passes that make a tree quicker to run in any language. Outputs share a shape if they can."""

from bisect import bisect_left
from functools import cache
from itertools import accumulate, count
from math import inf
from typing import NamedTuple

from msgspec.structs import replace as changed

from treecompile.ir.conditions import Categories, Ranges
from treecompile.ir.simplify import Branch, Shape, Splits, merged, reachable
from treecompile.lower.program import Program


def drop_unreachable(program: Program) -> Program:
    """Drop each branch that the path to it has ruled out."""
    once = cache(reachable)
    return program.with_decisions(lambda each: changed(each, shape=once(each.shape)))


def merge_branches(program: Program) -> Program:
    """Join the branches that lead to equal results or subtrees."""
    return program.with_decisions(lambda d: changed(d, shape=merged(d.shape, d.results)))


def order_branches(program: Program) -> Program:
    """Test the busiest categories first, and find a band of numbers by halving its rows."""
    once = cache(_ordered)
    return program.with_decisions(lambda each: changed(each, shape=once(each.shape, each.rows)))


class _Band(NamedTuple):
    top: float
    is_blank: bool  # it takes nothing but the missing value, and so comes last
    node: int
    takes_missing: bool
    rows: float


def _ordered(shape: Shape, rows: tuple[int, ...]) -> Shape:
    if all(len(branches) == 2 for branches in shape.splits.values()):
        return shape
    weight = {node: 1 + (rows[at] if rows else 0) for node, at in shape.leaves.items()}
    for parent, branches in reversed(shape.splits.items()):
        weight[parent] = sum(weight[branch.node] for branch in branches)
    splits: Splits = {}
    unused = count(max(weight) + 1)
    for parent, branches in shape.splits.items():
        if len(branches) == 2:
            splits[parent] = branches
        elif all(_is_band(branch, shape) for branch in branches):
            splits |= _halved(parent, branches[0].when.column, _bands(branches, weight), unused)
        else:
            splits[parent] = sorted(branches, key=lambda branch: -weight[branch.node])
    return Shape(shape.root, splits, shape.leaves, shape.shared)


def _is_band(branch: Branch, shape: Shape) -> bool:
    """Only a leaf is small enough to be written again for each of several bands."""
    if isinstance(branch.when, Categories) or branch.when.as_points():
        return False
    return branch.node in shape.leaves or len(branch.when.spans()) < 2


def _bands(branches: list[Branch], weight: dict[int, int]) -> list[_Band]:
    bands = []
    for branch in branches:
        when, node = branch.when, branch.node
        assert isinstance(when, Ranges)
        tops = [inf if high is None else high for _, high in when.spans()] or [inf]
        bands += [
            _Band(top, not when.has_values, node, when.missing and not at, weight[node] / len(tops))
            for at, top in enumerate(tops)
        ]
    return sorted(bands)


def _halved(parent: int, column: str, bands: list[_Band], unused: "count[int]") -> Splits:
    """A search with one comparison at each step."""
    before = [0, *accumulate(band.rows for band in bands)]
    blank = next((at for at, band in enumerate(bands) if band.takes_missing), -1)
    splits: Splits = {}
    pending = [(parent, 0, len(bands))]
    while pending:
        node, start, stop = pending.pop()
        half = (before[start] + before[stop]) / 2
        middle = bisect_left(before, half, start + 1, stop - 1)
        if middle > start + 1 and half - before[middle - 1] < before[middle] - half:
            middle -= 1
        lower = Ranges.span(column, None, bands[middle - 1].top, start <= blank < middle)
        splits[node] = []
        for when, first, last in ((lower, start, middle), (~lower, middle, stop)):
            child = bands[first].node
            if last - first > 1:
                child = next(unused)
                pending.append((child, first, last))
            splits[node].append(Branch(when, child))
    return splits
