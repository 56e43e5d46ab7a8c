"""The split search: for each node of a level and each column, the best split.

So that a first run compiles only what it uses, each way to split has its own kernel, and an
argument that is None switches off the code that would need it.
"""

import math
from typing import Any, NamedTuple

from treecompile.kernels import helper, kernel
from treecompile.learn.counts.frontier import EVERY_BRANCH, Frontier
from treecompile.learn.counts.presort import MISSING, case_of, rank_of
from treecompile.learn.search import criteria, cuts, groups
from treecompile.learn.search.criteria import Judge
from treecompile.learn.search.groups import Groups
from treecompile.learn.search.subsets import best_subset

CUT, IN_ORDER, SUBSET, BY_LEVEL = range(4)  # the last two are for nominal columns
NO_COLUMN, ANY_COLUMN = -1, -2
COLUMN, METHOD, LEVELS = range(3)  # of a task, whose last item says what is a rare category


class Findings(NamedTuple):
    """A search fills in the first two. If it has a column for each node, it fills in the rest."""

    gain: Any  # columns x nodes
    branch_terms: Any  # for C4.5: the sum of x log x over the weights of the branches and blanks
    branch: Any  # for each case
    branches: Any  # for each node
    unseen: Any  # for each node, the branch of the rare categories or -1


@kernel
def search_cuts(
    judge: Judge,
    frontier: Frontier,
    tasks: Any,
    chosen: Any,
    work: Any,
    found: Findings,
    terms: Any,
) -> None:
    """Missing values are tried on the right, and then on the left."""
    cases, total, left, least = frontier.cases, work[0], work[2], judge.min_leaf
    for column in tasks[:, COLUMN]:
        for node in range(len(chosen)):
            entries = frontier.entries[column, frontier.starts[node] : frontier.starts[node + 1]]
            if not _is_due(entries, chosen[node], column):
                continue
            known, tie = _open(judge, entries, cases, frontier.stats[node], work)
            blanks = len(entries) - known
            best, cut, missing_branch = criteria.NO_GAIN, 0, 1
            for on_left in range(2 if blanks else 1):
                for index in range(len(left)):
                    left[index] = on_left * work[1, index]
                first = least - 1 - on_left * blanks
                # With the missing values on the right, the last cut parts them from the rest.
                last = known - 1 - (least if on_left else max(least - blanks, 0))
                if terms is None:
                    gain, at, _ = cuts.scan_moments(
                        judge, entries, first, last, cases, left, total, tie
                    )
                else:
                    gain, at, _ = cuts.scan_classes(
                        judge, entries, first, last, cases, left, total, tie, terms
                    )
                if gain > best + tie:
                    best, cut, missing_branch = gain, at, 1 - on_left
            found.gain[column, node] = best
            if chosen[node] == column:
                _record_cut(entries, cut, known, missing_branch, found.branch)
                found.branches[node] = 2


@kernel
def search_c45_cuts(
    judge: Judge,
    frontier: Frontier,
    tasks: Any,
    chosen: Any,
    work: Any,
    found: Findings,
    terms: Any,
) -> None:
    """Only the known values are cut, and the gain pays for the choice among the cuts."""
    cases, total, left = frontier.cases, work[0], work[2]
    for column in tasks[:, COLUMN]:
        for node in range(len(chosen)):
            entries = frontier.entries[column, frontier.starts[node] : frontier.starts[node + 1]]
            if not _is_due(entries, chosen[node], column):
                continue
            known, tie = _open(judge, entries, cases, frontier.stats[node], work)
            first, last, choices = cuts.c45_limits(judge, entries[:known], cases, total)
            criteria.clear(left)
            gain, cut, weight = cuts.scan_classes(
                judge, entries, first, last, cases, left, total, tie, terms
            )
            if choices and judge.criterion == criteria.ENTROPY:
                gain -= math.log2(choices)
            found.gain[column, node] = gain if gain > tie else criteria.NO_GAIN
            found.branch_terms[column, node] = (
                criteria.x_log_x(judge, weight)
                + criteria.x_log_x(judge, criteria.weight_of(judge, total) - weight)
                + criteria.x_log_x(judge, criteria.weight_of(judge, work[1]))
            )
            if chosen[node] == column:
                _record_cut(entries, cut, known, EVERY_BRANCH, found.branch)
                found.branches[node] = 2


@kernel
def search_subsets(
    judge: Judge,
    frontier: Frontier,
    tasks: Any,
    chosen: Any,
    work: Any,
    found: Findings,
    of: Groups,
    axis: Any,
) -> None:
    for column, _, _, rare in tasks:
        for node in range(len(chosen)):
            entries = frontier.entries[column, frontier.starts[node] : frontier.starts[node + 1]]
            if not _is_due(entries, chosen[node], column):
                continue
            known, tie = _open(judge, entries, frontier.cases, frontier.stats[node], work)
            shared = entries[:known] if judge.fractional else entries
            count, pool = groups.gather(judge, shared, frontier.cases, rare, of)
            best_subset(judge, of, count, len(entries), work[0], tie, axis)
            _report(judge, of, count, pool, rare, entries, work, found, column, node, chosen[node])


@kernel
def search_multiway(
    judge: Judge,
    frontier: Frontier,
    tasks: Any,
    chosen: Any,
    work: Any,
    found: Findings,
    of: Groups,
) -> None:
    for column, method, levels, rare in tasks:
        for node in range(len(chosen)):
            entries = frontier.entries[column, frontier.starts[node] : frontier.starts[node + 1]]
            if not _is_due(entries, chosen[node], column):
                continue
            known, _ = _open(judge, entries, frontier.cases, frontier.stats[node], work)
            shared = entries[:known] if judge.fractional else entries
            count, pool = groups.gather(judge, shared, frontier.cases, rare, of)
            if method == BY_LEVEL:
                groups.branch_by_level(judge, of.size[:count], of.branch)
            else:
                groups.branch_in_order(judge, of.size[:count], len(shared) > known, of.branch)
            _report(judge, of, count, pool, rare, entries, work, found, column, node, chosen[node])
            if chosen[node] == column and judge.fractional and method == BY_LEVEL:
                found.branches[node] = levels  # C4.5 has a branch even for a level with no case
                for entry in shared:
                    found.branch[case_of(entry)] = rank_of(entry)


@helper
def _is_due(entries: Any, chosen: int, column: int) -> Any:
    is_asked = (chosen == ANY_COLUMN) | (chosen == column)
    return is_asked and rank_of(entries[0]) != rank_of(entries[-1])


@helper
def _open(judge: Judge, entries: Any, cases: Any, total: Any, work: Any) -> tuple[int, float]:
    """Count the entries that have values, and find the tolerance for ties.

    `work[0]` gets the stats that the split shares out, and `work[1]` those of the blanks.
    """
    known, shared, blanks = len(entries), work[0], work[1]
    criteria.clear(blanks)
    while rank_of(entries[known - 1]) == MISSING:
        known -= 1
        criteria.add_case(judge, blanks, entries, known, cases)
    for index in range(len(total)):
        shared[index] = total[index] - judge.fractional * blanks[index]
    if judge.criterion >= criteria.SDR:
        return known, criteria.TIE * criteria.spread(judge, total[0], total[1], total[2])
    tie = criteria.C45_TIE if judge.fractional else criteria.TIE
    return known, tie * criteria.weight_of(judge, total)


@helper
def _record_cut(entries: Any, cut: int, known: int, missing_branch: int, branch: Any) -> None:
    for place in range(len(entries)):
        branch[case_of(entries[place])] = place > cut if place < known else missing_branch


@helper
def _report(
    judge: Judge,
    of: Groups,
    count: int,
    pool: int,
    rare: int,
    entries: Any,
    work: Any,
    found: Findings,
    column: int,
    node: int,
    chosen: int,
) -> None:
    before = criteria.impurity(judge, work[0])
    gain, branches, terms = groups.judge_branches(judge, of, count, work[0], before)
    if rare:  # take off the gain that so many categories would show on noise
        gain -= before * (count - 1) / (len(entries) - 1)
    found.gain[column, node] = gain
    if judge.fractional:
        blank_weight = criteria.weight_of(judge, work[1])
        found.branch_terms[column, node] = terms + criteria.x_log_x(judge, blank_weight)
    if chosen == column:
        found.branches[node] = branches
        found.unseen[node] = of.branch[pool] if pool >= 0 else -1
        run, previous = -1, -1
        for entry in entries:
            run, previous = run + (rank_of(entry) != previous), rank_of(entry)
            is_copied = judge.fractional and previous == MISSING
            found.branch[case_of(entry)] = EVERY_BRANCH if is_copied else of.branch[of.by_run[run]]
