"""The best cut along a column with special codes. Each code goes to the side that suits it.

The codes rank after the numbers. Like the blanks they are *loose*, with no place in the order.
"""

from treecompile.kernels import helper, kernel
from treecompile.learn.arrays import Records, Stats
from treecompile.learn.search import counting, criteria
from treecompile.learn.search.counting import (
    FIRST_CODE,
    MISSING,
    ColumnCounts,
    Counts,
    Groups,
    Scratch,
    rank_of,
)
from treecompile.learn.search.criteria import C45_TIE, NO_GAIN, Judge
from treecompile.learn.search.cuts import best_cut, charge_as_c45
from treecompile.learn.search.split import NO_BRANCH, Split, Splits, Task
from treecompile.learn.search.subsets import order_by_mean


@kernel
def search_cuts_and_codes(
    judge: Judge,
    counts: Counts,
    tasks: Records,
    found: Splits,
    work: Scratch,
    groups: Groups,
    terms: Stats | None,
) -> None:
    """In order of their mean, the first so many loose groups go left, or else the last so many."""
    for task in tasks:
        for split in found.records[task.column]:
            whole = counting.along(judge, counts, task.column, split.node, work)
            if not whole.varies:
                continue
            known = whole.known
            while known and rank_of(whole.entries[known - 1]) >= FIRST_CODE:
                known -= 1
            own, loose = _part(whole, 0, known), _part(whole, known, 0)
            count = counting.gather(judge, loose, 0, groups)[0]
            order_by_mean(judge, groups, count)
            for trial in range(max(1, 2 * count)):
                for place in range(count):
                    is_first = place < trial % count
                    goes_left = is_first if trial < count else not is_first
                    groups.branch[groups.order[place]] = 0 if goes_left else 1
                _try(judge, task, own, groups, count, found, split, terms)
            if judge.fractional and split.gain > NO_GAIN:
                charge_as_c45(judge, split, own, 0, known - 2)


@helper
def _part(own: ColumnCounts, start: int, known: int) -> ColumnCounts:
    entries, total, rows, blanks = own.entries[start:], own.total, own.rows, own.blank_rows
    return ColumnCounts(
        entries, own.cases, own.case_rows, total, own.blanks, True, rows, known, blanks, own.tie
    )


@helper
def _try(
    judge: Judge,
    task: Task,
    own: ColumnCounts,
    groups: Groups,
    count: int,
    found: Splits,
    split: Split,
    terms: Stats | None,
) -> None:
    """The best cut with the loose groups where they now are. It is kept if it is the best yet."""
    sides = groups.branch_stats[:2]
    criteria.clear(sides[0])
    criteria.clear(sides[1])
    left_lacks = right_lacks = judge.min_leaf - C45_TIE
    for group in range(count):
        criteria.add(sides[groups.branch[group]], groups.stats[group], 1.0)
        if groups.branch[group]:
            right_lacks -= groups.size[group]
        else:
            left_lacks -= groups.size[group]
    gain, place, weight = NO_GAIN, -1, criteria.weight_of(judge, sides[0])
    if own.known:
        first, last = counting.cut_range(judge, own, left_lacks, right_lacks)
        gain, place, weight = best_cut(judge, task, own, first, last, sides[0], terms)
    elif left_lacks < 0 and right_lacks < 0:
        gain = criteria.gain_of(judge, sides, own.total, criteria.impurity(judge, own.total))
    if gain > split.gain + own.tie:
        split.gain, split.branches, split.left_weight = gain, 2, weight
        _set_pieces(found, split, task, own, groups, count, place)


@helper
def _set_pieces(
    found: Splits,
    split: Split,
    task: Task,
    own: ColumnCounts,
    groups: Groups,
    count: int,
    place: int,
) -> None:
    """One or two pieces for the numbers, then one for each code, whether the node met it or not."""
    piece = split.first_piece
    found.branch[piece] = 0 if own.known else NO_BRANCH
    if place < own.known - 1:
        found.rank[piece] = rank_of(own.entries[place])
        piece += 1
        found.branch[piece] = 1
    found.rank[piece] = FIRST_CODE - 1
    for code in range(task.codes):
        found.rank[piece + 1 + code], found.branch[piece + 1 + code] = FIRST_CODE + code, NO_BRANCH
    for group in range(count):
        if groups.rank[group] == MISSING:
            split.missing = groups.branch[group]
        else:
            found.branch[piece + 1 + groups.rank[group] - FIRST_CODE] = groups.branch[group]
    split.pieces = piece + 1 + task.codes - split.first_piece
