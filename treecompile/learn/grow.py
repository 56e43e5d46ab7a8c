"""The grower: a level at a time, it has the rows counted and chooses splits from the counts."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from treecompile.ir.conditions import below
from treecompile.learn.arrays import Floats, Mask
from treecompile.learn.features import STAND_INS, EncodedFeature
from treecompile.learn.grown import FROM_SPLIT, Grown
from treecompile.learn.outline import Outline
from treecompile.learn.rowset import LevelCounter, RowSet
from treecompile.learn.search.counting import Totals
from treecompile.learn.search.criteria import C45_TIE, CRITERIA, ENTROPY, GAIN_RATIO, TIE, Judge
from treecompile.learn.search.split import NO_BRANCH, TASK, Splits, Task
from treecompile.learn.search.splitter import Splitter
from treecompile.learn.thresholds import midpoint

# A column with very many categories, such as names, can fit any noise. It would take the root,
# and pruning on held-out rows would then leave nothing.
_MANY_LEVELS = 32
_RARE = 10

RARE_SHARE = 0.15  # of the weight, under which a class is rare
_RARE_ROWS_IN_A_LEAF = 5  # that a leaf of the largest size can expect
_FEWEST_LEAVES = 6  # for which that size must leave room


class Grower(ABC):
    def __init__(
        self, sample: Outline, rows: RowSet, edges: Mapping[int, Floats], weights: Floats | None
    ) -> None:
        """A column with `edges` is cut only there. `weights` are the rows', if they are at hand."""
        self.sample, self.options, self.rows, self.edges = sample, sample.options, rows, edges
        tasks = np.array([self._task(*each) for each in enumerate(sample.features)], TASK)
        judge, count = _judge(sample, weights), rows.count if self.options.is_c45 else 0
        self.splitter = Splitter(self.options, judge, tasks, sample.classes, count)

    @abstractmethod
    def counter(self, rows: RowSet) -> LevelCounter:
        """For a tree on these rows, which are its own or a part of them."""

    @property
    def has_rare_class(self) -> bool:
        """Whether one of two classes is so rare that the rules matter by how they rank the rows."""
        if self.sample.classes != 2:
            return False
        weights = self.rows.summary.stats
        return bool(0 < weights.min() < RARE_SHARE * weights.sum())

    def variants(self) -> list[Self]:
        """Unless the user set it, some sizes of leaf to choose from, the better supported first.

        Noisy tables do best with large leaves, and clean ones may need a leaf for three rows.
        The rate of a rare class is only known where a few of its rows can be expected.
        """
        large = math.isqrt(self.rows.count) // 2
        if self.options.min_leaf or large < 2:
            return [self]
        sizes = [large, min(3, large // 3) or 1]
        if self.has_rare_class:
            rare_rows = self.rows.summary.rows.min()
            roomy = self.rows.count // max(_FEWEST_LEAVES, rare_rows // _RARE_ROWS_IN_A_LEAF)
            sizes = [int(roomy), *sizes] if roomy > 1.5 * large else sizes
        return [*map(self.with_min_leaf, sizes)]

    def split_of(self, rows: RowSet, pick: int = 0) -> Grown:
        """A tree of one split, on the `pick`-th best column."""
        return self.grown_by(self.counter(rows), 1, [pick])

    def grown_by(
        self,
        counter: LevelCounter,
        max_depth: int,
        picks: Sequence[int] = (),
        promising: Callable[[Grown], Mask] | None = None,
    ) -> Grown:
        """At depth d, split on the `picks[d]`-th best column.

        Given the tree so far, `promising` says which of its nodes are worth growing further.
        """
        levels: list[Grown] = []
        for depth in range(max_depth):
            totals = counter.totals()
            wanted = self.splitter.may_split(totals)
            if promising:
                wanted &= promising(self._with_leaves(levels, totals))[-len(wanted) :]
            counts = counter.counts(wanted)
            splits = self.splitter.splits(counts, picks[depth] if depth < len(picks) else 0)
            if not splits.records["branches"].any():
                break
            low, high = counter.descend(splits, is_last=depth + 1 == max_depth)
            levels.append(self._level(counts.totals, splits, low, high))
        return self._finished(self._with_leaves(levels, counter.totals()))

    def _with_leaves(self, levels: list[Grown], last: Totals) -> Grown:
        leaves = self._level(last, Splits.empty(len(last.sizes)), np.empty(0), np.empty(0))
        return Grown.concatenated([*levels, leaves])

    def _task(self, column: int, feature: EncodedFeature) -> Task:
        options, is_nominal = self.options, feature.scale == "nominal"
        levels = len(feature.levels) or self.sample.bins(feature)
        codes = len(feature.column.special)
        is_cut = not is_nominal and (options.branching == "binary" or not levels or codes > 0)
        holds_out = options.prune in ("cost-complexity", "reduced-error")
        pools = is_nominal and holds_out and levels > _MANY_LEVELS and not options.is_c45
        target, direction = self.sample.target, feature.direction
        event = 1 if target.event is None else target.classes.index(target.event)
        sign, blank_branch = (direction.sign if direction else 0), NO_BRANCH
        if direction and direction.blank_end:
            blank_branch = 1 if direction.blank_is_high else 0
        rare = _RARE if pools else 0
        return Task(column, is_nominal, is_cut, levels, rare, codes, sign, event, blank_branch)

    def with_min_leaf(self, size: int) -> Self:
        variant = copy.copy(self)
        variant.splitter = replace(self.splitter, judge=self.splitter.judge._replace(min_leaf=size))
        return variant

    def _level(self, totals: Totals, splits: Splits, low: Floats, high: Floats) -> Grown:
        """The nodes of one level. Their children are numbered on from the last of them."""
        records, branches = splits.records, splits.records["branches"]
        nodes = {name: records[name] for name in FROM_SPLIT}
        first_child = len(records) + branches.cumsum() - branches
        nodes |= {"stats": totals.stats, "mean": totals.means, "first_child": first_child}
        has_classes = self.sample.classes > 0
        return Grown(has_classes, **nodes, low=low, high=high, limit=high, branch=splits.branch)

    def _finished(self, grown: Grown) -> Grown:
        """Cut midway between pieces, and send what a split never met down its heaviest branch."""
        tasks, heaviest = self.splitter.tasks, grown.heaviest_branches()
        node = np.repeat(np.arange(len(grown.column)), grown.pieces)  # of each piece
        of_piece = tasks[grown.column[node]]
        middle = midpoint(grown.high, np.roll(grown.low, -1))
        limit = np.where(of_piece["is_nominal"], grown.high, middle)
        if tasks["codes"].any():
            # Counted from the first code's piece, the last piece of the numbers is -1.
            ends = (grown.first_piece + grown.pieces)[node]
            code = np.arange(len(node)) - ends + of_piece["codes"]
            is_set = (of_piece["codes"] > 0) & (code >= -1)
            limit[is_set] = np.append(STAND_INS, below(STAND_INS[0]))[code[is_set]]
        needed = tasks["blank_branch"][grown.column]
        unmet = np.where(needed == NO_BRANCH, heaviest, needed * (grown.branches - 1))
        return grown._replace(
            limit=limit,
            branch=np.where(grown.branch == NO_BRANCH, heaviest[node], grown.branch),
            missing=np.where(grown.missing == NO_BRANCH, unmet, grown.missing),
            unseen=np.where(grown.unseen == NO_BRANCH, heaviest, grown.unseen),
        )


def _judge(sample: Outline, weights: Floats | None) -> Judge:
    is_c45, criterion = sample.options.is_c45, CRITERIA.index(sample.options.criterion)
    if is_c45 and criterion == GAIN_RATIO:
        criterion = ENTROPY  # C4.5 uses the ratio only to choose between columns
    uses_logs = is_c45 or criterion in (ENTROPY, GAIN_RATIO)
    whole = np.arange(len(weights) + 1.0 if uses_logs and weights is not None else 1.0)
    are_ones = weights is not None and bool((weights == 1).all())
    splits_cases = is_c45 and any(feature.column.blanks for feature in sample.features)
    return Judge(
        criterion,
        min_leaf=sample.options.min_leaf or 1,
        tie=C45_TIE if is_c45 else TIE,
        fractional=is_c45,
        is_plain=sample.classes > 0 and not splits_cases and are_ones,
        x_log_x=whole * np.log2(np.maximum(whole, 1)),
    )
