"""Splits that share out whole categories or bins: into two subsets, or a branch for each."""

from treecompile.kernels import helper, kernel
from treecompile.learn.arrays import Floats, Ints, Records, Stats
from treecompile.learn.search import counting, criteria
from treecompile.learn.search.counting import MISSING, ColumnCounts, Counts, Groups, Scratch
from treecompile.learn.search.criteria import C45_TIE, Judge
from treecompile.learn.search.split import Split, Splits
from treecompile.learn.search.subsets import best_subset


@kernel
def search_groups(
    judge: Judge,
    counts: Counts,
    tasks: Records,
    found: Splits,
    work: Scratch,
    groups: Groups,
    sides: Stats | None,
    axis: Floats | None,
) -> None:
    """`sides` is working memory for binary splits, and `axis` for more than two classes."""
    for task in tasks:
        for split in found.records[task.column]:
            own = counting.along(judge, counts, task.column, split.node, work)
            if not own.varies:
                continue
            count, runs, pool = counting.gather(judge, own, task.rare, groups)
            if sides is not None:
                best_subset(judge, own, groups, count, sides, axis)
            elif task.is_nominal:
                _branch_by_level(judge, groups.size[:count], groups.branch)
            else:
                _branch_in_order(judge, groups.size[:count], own.blank_rows > 0, groups.branch)
            _set_gain(judge, split, own, groups, count)
            if task.rare:  # take off the gain that so many categories would show on noise
                split.gain -= criteria.impurity(judge, own.total) * (count - 1) / (own.rows - 1)
            if pool >= 0:
                split.unseen = groups.branch[pool]
            if judge.fractional and task.is_nominal and sides is None:  # even empty levels branch
                split.first_piece, split.pieces, split.branches = 0, task.levels, task.levels
            else:
                _set_pieces(found, split, task.is_nominal, groups, runs)


@helper
def _branch_by_level(judge: Judge, size: Floats, branch: Ints) -> None:
    """A branch for each group. Except in C4.5, those below the minimum size share one."""
    branches, leftover, smallest = 0, 0.0, -1
    for group in range(len(size)):
        if judge.fractional or size[group] >= judge.min_leaf:
            branch[group] = branches
            branches += 1
            smallest = group if smallest < 0 or size[group] < size[smallest] else smallest
        else:
            branch[group] = -1
            leftover += size[group]
    shared = branches if leftover >= judge.min_leaf or smallest < 0 else branch[smallest]
    for group in range(len(size)):
        if branch[group] < 0:
            branch[group] = shared


@helper
def _branch_in_order(judge: Judge, size: Floats, ends_in_missing: bool, branch: Ints) -> None:
    """A branch for each group. One below the minimum size joins its neighbour."""
    least = judge.min_leaf - C45_TIE
    ordered = len(size) - 1 if ends_in_missing else len(size)
    remaining, largest = 0.0, 0
    for group in range(ordered):
        remaining += size[group]
        largest = group if size[group] > size[largest] else largest
    current, filled = 0, 0.0
    for group in range(ordered):
        if filled > least and remaining > least:
            current, filled = current + 1, 0.0
        branch[group] = current
        filled += size[group]
        remaining -= size[group]
    if ends_in_missing:
        stands_alone = size[ordered] > least and filled > least
        branch[ordered] = current + 1 if stands_alone else branch[largest]


@helper
def _set_gain(judge: Judge, split: Split, own: ColumnCounts, groups: Groups, count: int) -> None:
    for group in range(count):
        branch = groups.branch[group]
        while split.branches <= branch:
            criteria.clear(groups.branch_stats[split.branches])
            split.branches += 1
        criteria.add(groups.branch_stats[branch], groups.stats[group], 1.0)
    stats, large = groups.branch_stats[: split.branches], split.branches
    if judge.fractional:
        for branch in range(split.branches):
            weight = criteria.weight_of(judge, stats[branch])
            split.branch_terms += criteria.x_log_x(judge, weight)
            if weight <= judge.min_leaf - C45_TIE:
                large -= 1
        split.branch_terms += criteria.x_log_x(judge, criteria.weight_of(judge, own.blanks))
    if large > 1:
        split.gain = criteria.gain_of(judge, stats, own.total, criteria.impurity(judge, own.total))


@helper
def _set_pieces(found: Splits, split: Split, is_nominal: bool, groups: Groups, runs: int) -> None:
    """Each category is a piece. In an ordered column, so are the neighbours with one branch."""
    last = split.first_piece - 1
    for run in range(runs):
        branch = groups.branch[groups.of_run[run]]
        if groups.rank[run] == MISSING:
            split.missing = branch
            break
        if is_nominal or run == 0 or branch != found.branch[last]:
            last += 1
        found.rank[last], found.branch[last] = groups.rank[run], branch
    split.pieces = last + 1 - split.first_piece
