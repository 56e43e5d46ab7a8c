"""Writing down one level of a growing tree, and joining the levels."""

from typing import Any

import numpy as np

from treecompile.kernels import kernel
from treecompile.learn.counts.frontier import EVERY_BRANCH, Frontier
from treecompile.learn.counts.presort import MISSING, case_of, rank_of
from treecompile.learn.grown import LEAF, Grown
from treecompile.learn.sample import Sample
from treecompile.learn.search.splitter import BY_LEVEL, SUBSET, Findings
from treecompile.learn.thresholds import midpoint


def describe(
    frontier: Frontier,
    methods: Any,
    chosen: Any,
    found: Findings,
    fractional: bool,
    has_classes: bool,
) -> Grown:
    """One level. Until `join`, its pieces hold rows in place of values, and it lacks offsets."""
    nodes = len(chosen)
    missing, pieces = np.full(nodes, -1), np.zeros(nodes, np.int64)
    room = np.empty((3, len(found.branch) + found.branches.sum()), np.int64)
    _find_pieces(frontier, methods, chosen, found, fractional, missing, pieces, room)
    low, high, branch = room[:, : pieces.sum()].copy()
    splits = chosen, pieces, found.branches, missing, found.unseen, pieces, pieces
    return Grown(has_classes, frontier.stats, frontier.means, *splits, low, high, high, branch)


def join(levels: list[Grown], sample: Sample) -> Grown:
    grown = Grown.concatenated(levels)
    first_child = np.cumsum(grown.branches) - grown.branches + 1
    low, high = grown.low.astype(np.float64), grown.high.astype(np.float64)
    column = np.repeat(grown.column, grown.pieces)
    is_range = np.array([feature.scale != "nominal" for feature in sample.features])[column]
    for index in np.unique(column[is_range]):
        own, values = np.flatnonzero(column == index), sample.features[index].values
        low[own], high[own] = values[low[own].astype(int)], values[high[own].astype(int)]
    grown = grown._replace(
        first_child=first_child,
        first_piece=np.cumsum(grown.pieces) - grown.pieces,
        low=low,
        high=high,
        limit=np.where(is_range, midpoint(high, np.roll(low, -1)), high),
    )
    heaviest = grown.heaviest_branches()
    return grown._replace(
        missing=np.where(grown.missing < 0, heaviest, grown.missing),
        unseen=np.where(grown.unseen < 0, heaviest, grown.unseen),
    )


@kernel
def _find_pieces(
    frontier: Frontier,
    method: Any,
    chosen: Any,
    found: Findings,
    fractional: bool,
    missing: Any,
    pieces: Any,
    out: Any,
) -> None:
    """`out` gets each piece's lowest and highest row, or twice its category, and its branch."""
    count = 0
    for node in range(len(chosen)):
        column, before = chosen[node], count
        if column == LEAF:
            continue
        if fractional and method[column] == BY_LEVEL:
            for level in range(found.branches[node]):
                out[0, count] = out[1, count] = out[2, count] = level
                count += 1
            pieces[node] = count - before
            continue
        for place in range(frontier.starts[node], frontier.starts[node + 1]):
            entry = frontier.entries[column, place]
            branch = found.branch[case_of(entry)]
            if rank_of(entry) == MISSING:
                missing[node] = -1 if branch == EVERY_BRANCH else branch
                break
            if method[column] >= SUBSET:
                value, is_new = (
                    rank_of(entry),
                    count == before or out[0, count - 1] != rank_of(entry),
                )
            else:
                value, is_new = case_of(entry), count == before or out[2, count - 1] != branch
            if is_new:
                out[0, count], out[2, count] = value, branch
                count += 1
            out[1, count - 1] = value
        pieces[node] = count - before
        for piece in range(before, count if method[column] < SUBSET else 0):
            out[0, piece], out[1, piece] = (
                frontier.rows[out[0, piece]],
                frontier.rows[out[1, piece]],
            )
