"""Choosing the splits of a level: the best along each column, and then the best column.

So that a first run compiles only what it uses, an argument that is None switches off the code
of a kernel that would need it.
"""

from dataclasses import dataclass

import numpy as np

from treecompile.ir.special import MOST_CODES
from treecompile.kernels import in_parallel
from treecompile.learn.arrays import Floats, Ints, Mask, Records, Stats, weights_of
from treecompile.learn.options import Options
from treecompile.learn.search.codes import search_cuts_and_codes
from treecompile.learn.search.counting import Counts, Groups, Scratch, Totals
from treecompile.learn.search.criteria import C45_TIE, GINI, NO_GAIN, SSE, Judge
from treecompile.learn.search.cuts import search_cuts
from treecompile.learn.search.groups import search_groups
from treecompile.learn.search.split import LEAF, Splits

_PADDING = 8  # rows around a thread's memory, which keep other threads off its cache lines


@dataclass(frozen=True)
class Splitter:
    options: Options
    judge: Judge
    tasks: Records  # a `Task` for each column
    classes: int
    rows: int  # of the whole table, which only C4.5 needs

    def splits(self, counts: Counts, pick: int) -> Splits:
        """For each node, the split of its best column or, with `pick`, of a runner-up."""
        stats, is_counted = counts.totals.stats, np.diff(counts.starts) > 0
        nodes = np.flatnonzero(self.may_split(counts.totals) & is_counted)
        found = self.candidates(counts, nodes)
        column = self._choose(found.records, stats[nodes], pick)
        is_split = column != LEAF
        chosen = Splits.empty(len(stats)).records
        chosen[nodes[is_split]] = found.records[column[is_split], is_split]
        return found.selected(chosen)

    def candidates(self, counts: Counts, nodes: Ints) -> Splits:
        """Columns x nodes of the best splits. Where there is none, the gain is NO_GAIN."""
        judge, sizes = self.judge, np.diff(counts.starts)[nodes]
        found = self._with_room(nodes, sizes)
        is_binary = self.options.branching == "binary"
        is_two_class_gini = self.classes == 2 and judge.criterion == GINI and not judge.fractional
        by_moments = not self.classes or is_two_class_gini

        def search(first: int, last: int) -> None:
            tasks, work = self.tasks[first:last], Scratch(*self._private_stats(3))
            terms = None if by_moments else self._private_stats(2)
            if len(cuts := tasks[tasks["is_cut"] & (tasks["codes"] == 0)]):
                search_cuts(judge, counts, cuts, found, work, terms)
            if len(coded := tasks[tasks["codes"] > 0]):
                groups = Groups.sized(MOST_CODES + 1, self.classes or 3)
                search_cuts_and_codes(judge, counts, coded, found, work, groups, terms)
            if len(others := tasks[~tasks["is_cut"]]):
                groups = Groups.sized(others["levels"].max(), self.classes or 3)
                sides = self._private_stats(2) if is_binary else None
                axis = work.left if is_binary and self.classes > 2 else None
                search_groups(judge, counts, others, found, work, groups, sides, axis)

        in_parallel(search, len(self.tasks), work=len(self.tasks) * sizes.sum())
        return found

    def may_split(self, totals: Totals) -> Mask:
        stats, least = totals.stats, max(self.options.min_split, 2 * self.judge.min_leaf)
        size: Floats | Ints = totals.sizes
        if self.judge.fractional:
            size, is_mixed = stats.sum(1) + C45_TIE, stats.sum(1) - stats.max(1) > C45_TIE
        elif self.classes:
            is_mixed = np.count_nonzero(stats, axis=1) > 1
        else:
            least_errors = stats[:, 0] * (self.options.min_cv * totals.means) ** 2
            is_mixed = (stats[:, 2] > 0) & (stats[:, 2] >= least_errors)
        return np.asarray(is_mixed & (size >= least))

    def _with_room(self, nodes: Ints, sizes: Ints) -> Splits:
        """Each split gets its own room for pieces, so that threads can fill them in any order.

        Before them all comes a branch for each level, which any of C4.5's splits can point to.
        """
        tasks = self.tasks
        shared = tasks["levels"].max(where=tasks["is_nominal"], initial=0)
        most_pieces = np.where(tasks["is_cut"], 2, tasks["levels"])
        room = np.minimum.outer(most_pieces, sizes) + tasks["codes"][:, None]
        found = Splits.empty(room.shape, shared + room.sum())
        found.records["node"], found.records["column"] = nodes, tasks["column"][:, None]
        found.records["first_piece"] = shared + room.cumsum().reshape(room.shape) - room
        found.rank[:shared] = found.branch[:shared] = np.arange(shared)
        return found

    def _private_stats(self, count: int) -> Stats:
        return np.zeros((count + 2 * _PADDING, self.classes or 3))[_PADDING:-_PADDING]

    def _choose(self, found: Records, stats: Stats, pick: int) -> Ints:
        """Each node's column, or LEAF. The first wins a tie."""
        judge = self.judge
        weight = np.maximum(weights_of(stats, self.classes > 0), 1e-300)
        tie: Floats | float
        if judge.criterion == SSE:  # the merit is the textbook's figure
            merit, tie = found["gain"].copy(), judge.tie * stats[:, 2]
        elif self.classes:
            merit, tie = found["gain"] / weight, judge.tie
        else:
            merit, tie = found["gain"] / weight, judge.tie * np.sqrt(stats[:, 2] / weight)
        if judge.fractional and self.options.criterion == "gain_ratio":
            information = np.log2(weight) - found["branch_terms"] / weight
            merit = self._c45_ratio(merit, information)
        for _ in range(pick + 1):
            top = merit.max(0)
            column = (merit >= top - tie).argmax(0)
            merit[column, np.arange(len(column))] = NO_GAIN
        is_enough = top > (tie if judge.fractional else NO_GAIN)
        return np.where(is_enough & (top >= self.options.min_gain - tie), column, LEAF)

    def _c45_ratio(self, gain: Floats, information: Floats) -> Floats:
        """Of columns x nodes: the ratio of the columns whose gain is at least average."""
        is_wide = self.tasks["is_nominal"] & (self.tasks["levels"] >= 0.3 * self.rows - C45_TIE)
        counted = (gain > NO_GAIN) & (~is_wide | is_wide.all())[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            average = gain.sum(0, where=counted) / counted.sum(0)
            is_fit = (gain >= average - 1e-3) & (information > C45_TIE)
            return np.where(is_fit, gain / information, NO_GAIN)
