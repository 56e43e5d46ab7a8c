"""The grower: a level at a time, over columns that were sorted once."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.kernels import in_parallel
from treecompile.learn.counts.bins import Binner
from treecompile.learn.counts.frontier import Frontier, partitioned, plan_moves, summarised
from treecompile.learn.counts.presort import presort
from treecompile.learn.features import EncodedFeature
from treecompile.learn.grown import Grown
from treecompile.learn.level import describe, join
from treecompile.learn.sample import Sample
from treecompile.learn.search import criteria, splitter
from treecompile.learn.search.criteria import C45_TIE, NO_GAIN, Judge
from treecompile.learn.search.groups import Groups
from treecompile.learn.search.splitter import ANY_COLUMN, LEVELS, METHOD, NO_COLUMN, Findings

# A column with very many categories, such as names, can fit any noise. It would take the root,
# and pruning on held-out rows would then leave nothing.
_MANY_LEVELS = 32
_RARE = 10
_BY_MOMENTS = (False, criteria.GINI, 2)  # two-class Gini takes the faster scan of a numeric target


class Grower:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.options = sample, sample.options
        self.fractional = self.options.algorithm == "c45"
        self.entries = presort(sample.features, (sample.y * (sample.classes > 0)).astype(np.uint16))
        self.binner = Binner(sample, self.entries)
        self.tasks = np.array([self._task(*each) for each in enumerate(sample.features)])
        self.methods = self.tasks[:, METHOD].copy()

        criterion = criteria.CRITERIA.index(self.options.criterion)
        if self.fractional and criterion == criteria.GAIN_RATIO:
            criterion = criteria.ENTROPY  # C4.5 uses the ratio only to choose between columns
        uses_logs = self.fractional or criterion in (criteria.ENTROPY, criteria.GAIN_RATIO)
        whole = np.arange(len(sample.y) + 1.0 if uses_logs else 1.0)
        x_log_x = whole * np.log2(np.maximum(whole, 1))
        splits_cases = self.fractional and any(f.column.blanks for f in sample.features)
        is_plain = sample.classes > 0 and not splits_cases and bool((sample.weights == 1).all())
        self.judge = Judge(
            criterion, self.options.min_leaf or 1, self.fractional, is_plain, x_log_x
        )

    def variants(self) -> list["Grower"]:
        """Unless the user set it, two sizes of leaf to choose from, the better supported first.

        Noisy tables do best with large leaves, and clean ones may need a leaf for three rows.
        """
        large = math.isqrt(len(self.sample.y)) // 2
        if self.options.min_leaf or large < 2:
            return [self]
        variants = [copy.copy(self), copy.copy(self)]
        for variant, size in zip(variants, (large, min(3, large // 3) or 1), strict=True):
            variant.judge = self.judge._replace(min_leaf=size)
        return variants

    def grow(
        self, max_depth: int, rows: NDArray[np.bool_] | None = None, picks: Sequence[int] = ()
    ) -> Grown:
        """Grow on some rows, or on all. At depth d, split on the `picks[d]`-th best column."""
        frontier = self.root(rows)
        levels: list[Grown] = []
        while True:
            depth = len(levels)
            chosen = np.where(
                self._may_split(frontier) & (depth < max_depth), ANY_COLUMN, NO_COLUMN
            )
            found = self._findings(frontier, chosen)
            if (chosen == ANY_COLUMN).any():
                self.binner.regroup(frontier)
                self._search(frontier, chosen, found)
                chosen = self._choose(frontier, found, picks[depth] if depth < len(picks) else 0)
                self._search(frontier, chosen, found)
            levels.append(
                describe(
                    frontier, self.methods, chosen, found, self.fractional, self.sample.classes > 0
                )
            )
            if not found.branches.any():
                return join(levels, self.sample)
            moves, case_rows, cases = plan_moves(frontier, found.branch, found.branches)
            entries = frontier.entries
            if depth + 1 < max_depth:
                entries = partitioned(frontier, moves, in_place=entries is not self.entries)
            frontier = self._frontier(entries, moves.starts, case_rows, cases)

    def _task(self, column: int, feature: EncodedFeature) -> tuple[int, int, int, int]:
        """The column, its method, the most levels or bins that it has, and what counts as rare."""
        options, levels = self.options, len(feature.levels)
        is_binary = options.branching == "binary"
        if feature.scale == "nominal":
            held_out = options.prune in ("cost-complexity", "reduced-error")
            rare = _RARE if held_out and levels > _MANY_LEVELS and not self.fractional else 0
            return column, splitter.SUBSET if is_binary else splitter.BY_LEVEL, levels, rare
        levels = levels or self.binner.bins(feature)
        return column, splitter.CUT if is_binary or not levels else splitter.IN_ORDER, levels, 0

    def _frontier(self, entries: Any, starts: Any, rows: Any, cases: Any) -> Frontier:
        return summarised(entries, starts, rows, cases, self.sample.y, self.sample.classes)

    def root(self, kept: NDArray[np.bool_] | None) -> Frontier:
        count = len(self.sample.y)
        rows, cases = np.arange(count, dtype=np.int32), np.empty((count, 2))
        cases[:, 0] = self.sample.weights
        root = self._frontier(self.entries, np.array([0, count]), rows, cases)
        if kept is None:
            return root
        moves, rows, cases = plan_moves(root, (~kept).astype(np.int32), np.array([2]))
        return self._frontier(partitioned(root, moves, False), moves.starts[:2], rows, cases)

    def _may_split(self, frontier: Frontier) -> Any:
        stats, options = frontier.stats, self.options
        size = stats.sum(1) + C45_TIE if self.fractional else np.diff(frontier.starts)
        is_large = size >= max(options.min_split, 2 * self.judge.min_leaf)
        if self.fractional:
            return is_large & (stats.sum(1) - stats.max(1) > C45_TIE)
        if self.sample.classes:
            return is_large & (np.count_nonzero(stats, axis=1) > 1)
        least_errors = stats[:, 0] * (options.min_cv * frontier.means) ** 2
        return is_large & (stats[:, 2] > 0) & (stats[:, 2] >= least_errors)

    def _findings(self, frontier: Frontier, chosen: Any) -> Findings:
        nodes = len(chosen)
        shape = len(self.entries), nodes * (chosen == ANY_COLUMN).any()
        terms = np.zeros(shape if self.fractional else (0, 0))
        branch = np.empty(len(frontier.rows), np.int32)
        branches, unseen = np.zeros(nodes, np.int64), np.full(nodes, -1)
        return Findings(np.full(shape, NO_GAIN), terms, branch, branches, unseen)

    def _search(self, frontier: Frontier, chosen: Any, found: Findings) -> None:
        is_recording = not (chosen == ANY_COLUMN).any()
        tasks = self.tasks[np.unique(chosen[chosen >= 0])] if is_recording else self.tasks
        judge, width = self.judge, frontier.stats.shape[1]
        by_class = self.sample.classes and (self.fractional, judge.criterion, width) != _BY_MOMENTS

        def search(first: int, last: int) -> None:
            own = tasks[first:last]
            work = np.zeros((21, width))[8:13]  # the padding keeps threads' cache lines apart
            is_cut = own[:, METHOD] == splitter.CUT
            if is_cut.any():
                search_cuts = splitter.search_c45_cuts if self.fractional else splitter.search_cuts
                terms = work[3:] if by_class else None
                search_cuts(judge, frontier, own[is_cut], chosen, work, found, terms)
            if is_cut.all():
                return
            own, groups = own[~is_cut], Groups.sized(own[~is_cut, LEVELS].max(), width)
            if self.options.branching == "binary":
                axis = work[2] if self.sample.classes > 2 else None
                splitter.search_subsets(judge, frontier, own, chosen, work, found, groups, axis)
            else:
                splitter.search_multiway(judge, frontier, own, chosen, work, found, groups)

        in_parallel(
            search, len(tasks), work=len(frontier.rows) * (1 if is_recording else len(tasks))
        )

    def _choose(self, frontier: Frontier, found: Findings, pick: int) -> Any:
        """Each node's column. The first wins a tie."""
        stats, criterion = frontier.stats, self.judge.criterion
        weight = np.maximum(stats.sum(1) if self.sample.classes else stats[:, 0], 1e-300)
        merit = found.gain / (1 if criterion == criteria.SSE else weight)  # the textbook's figure
        tie: Any = C45_TIE if self.fractional else criteria.TIE
        if not self.sample.classes:
            tie *= stats[:, 2] if criterion == criteria.SSE else np.sqrt(stats[:, 2] / weight)
        if self.fractional and self.options.criterion == "gain_ratio":
            merit = self._c45_ratio(merit, np.log2(weight) - found.branch_terms / weight)
        for _ in range(pick + 1):
            top = merit.max(0)
            column = (merit >= top - tie).argmax(0)
            merit[column, np.arange(len(column))] = NO_GAIN
        is_enough = top > tie if self.fractional else top > NO_GAIN
        return np.where(is_enough & (top >= self.options.min_gain - tie), column, NO_COLUMN)

    def _c45_ratio(self, gain: Any, information: Any) -> Any:
        """The gain ratio of the columns whose gain is at least average."""
        is_nominal = self.methods >= splitter.SUBSET
        is_wide = is_nominal & (self.tasks[:, LEVELS] >= 0.3 * len(self.sample.y) - C45_TIE)
        counted = (gain > NO_GAIN) & (~is_wide | is_wide.all())[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            average = gain.sum(0, where=counted) / counted.sum(0)
            is_fit = (gain >= average - 1e-3) & (information > C45_TIE)
            return np.where(is_fit, gain / information, NO_GAIN)
