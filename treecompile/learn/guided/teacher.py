"""The teacher: a blend of a sharp committee of boosters and a smooth one.

Each of a committee's three boosters leaves out a third of the rows. Those say when to stop, and
how to blend. *Scores* are rows x classes of probabilities or, for a number, a single column.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treecompile.ir.schema import Target
from treecompile.learn.arrays import Floats, Mask
from treecompile.learn.grown import Grown
from treecompile.learn.guided.leaves import leaves_of, node_sums
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.sample import Sample

_BOOSTERS = 3
_ROUNDS = 80  # at most, and two more for each class
_PATIENCE = 10  # rounds without a gain
_MOST_WORK = 150_000_000  # cells x rounds
_MIN_LEAF = 3
_RATE = 0.25
_ROWS_DAMPING = 3.0  # the L2 penalty on a leaf's step, for a number
_ODDS_DAMPING = 0.2  # and for log-odds, whose curvature is far smaller
_LONGEST_STEP = 0.7  # in log-odds

Stage = tuple[Grown, Floats]  # a tree, and what each of its nodes adds to a row's sums


class Style(NamedTuple):
    depth: int
    share_of_rows: float  # drawn anew for each tree
    columns: int  # each level splits on one of so many best, by lot


_SHARP, _SMOOTH = Style(4, 1.0, 1), Style(2, 0.6, 2)


class Committee(NamedTuple):
    start: Floats
    boosters: list[list[Stage]]
    misses: Floats  # each row's score from the booster that left it out, less the truth

    def scores(self, sample: Sample) -> Floats:
        total = np.zeros((len(sample.y), len(self.start)))
        for stages in self.boosters:
            sums = np.tile(self.start, (len(sample.y), 1))
            for tree, steps in stages:
                sums += steps.take(leaves_of(tree, sample), axis=0)
            total += _linked(sums, sample)
        return total / len(self.boosters)


@dataclass(frozen=True)
class Teacher:
    sharp: Committee
    smooth: Committee
    smoothness: float  # the smooth one's share of the blend
    rows: int  # that it learned from
    importance: Floats  # for each column
    unexplained: float  # its error on the rows left out, as a share of a single rule's

    def scores(self, sample: Sample) -> Floats:
        sharp = self.sharp.scores(sample)
        return sharp + self.smoothness * (self.smooth.scores(sample) - sharp)


def boosted(sample: Sample, random: np.random.Generator) -> Teacher:
    fitter = _Fitter(sample, random)
    sharp, smooth = fitter.committee(_SHARP), fitter.committee(_SMOOTH)
    apart = sharp.misses - smooth.misses
    least_squares = fitter.product(sharp.misses, apart) / (fitter.product(apart, apart) or 1)
    smoothness = min(max(least_squares, 0), 1)
    misses, spread = sharp.misses - smoothness * apart, fitter.truth - fitter.mean
    unexplained = fitter.product(misses, misses) / (fitter.product(spread, spread) or 1)
    importance = _importance(sharp.boosters + smooth.boosters, sample)
    return Teacher(sharp, smooth, smoothness, len(sample.y), importance, unexplained)


def as_regression(sample: Sample, y: Floats, weights: Floats) -> Sample:
    options = replace(sample.options, task="regression", criterion="sse")
    return replace(sample, target=Target(sample.target.name), options=options, y=y, weights=weights)


def event_index(sample: Sample) -> int:
    """Of one or two scores, the one that a column's direction speaks of."""
    event = sample.target.event
    return -1 if event is None else sample.target.classes.index(event)


class _Fitter:
    """Takes Newton steps. However many the classes, a step is one tree, and moves them all."""

    def __init__(self, sample: Sample, random: np.random.Generator) -> None:
        self.sample, self.random = sample, random
        y = sample.y[:, None]
        self.truth = (y == np.arange(sample.classes)).astype(float) if sample.classes else y
        self.mean = np.average(self.truth, axis=0, weights=sample.weights)
        # Each step writes its own targets and weights here, so the columns are sorted only once.
        residuals = as_regression(sample, np.zeros(len(y)), np.ones(len(y)))
        features = sample.features
        if sample.classes > 2:  # a tree may follow any class, and a direction binds only the event
            features = [replace(feature, direction=None) for feature in features]
        options = replace(residuals.options, min_leaf=_MIN_LEAF, min_split=2)
        self.grower = MemoryGrower(replace(residuals, features=features, options=options))

    def product(self, left: Floats, right: Floats) -> float:
        return float((self.sample.weights[:, None] * left * right).sum())

    def committee(self, style: Style) -> Committee:
        sample, rows = self.sample, np.arange(len(self.truth))
        folds = sample.folds(min(_BOOSTERS, len(rows)))
        start = np.log(self.mean + 1e-6) if sample.classes else self.mean
        sums = np.tile(start, (folds.max() + 1, len(rows), 1))  # boosters x rows x classes
        boosters: list[list[Stage]] = [[] for _ in sums]
        best, least = 0, self.mean - self.truth
        affordable = _MOST_WORK // (len(rows) * (len(sample.features) + sample.classes))
        for done in range(min(_ROUNDS + 2 * sample.classes, max(affordable, _PATIENCE))):
            for fold, stages in enumerate(boosters):
                drawn = (folds != fold) & (self.random.random(len(rows)) < style.share_of_rows)
                stages.append(self._add_stage(sums[fold], drawn, style))
            misses = _linked(sums[folds, rows], sample) - self.truth
            if self.product(misses, misses) < self.product(least, least):
                best, least = done + 1, misses
            elif done >= best + _PATIENCE:
                break
        return Committee(start, [stages[:best] for stages in boosters], least)

    def _add_stage(self, sums: Floats, rows: Mask, style: Style) -> Stage:
        """Fit a tree to what `sums` gets wrong on the rows, and add it to them."""
        sample, scores = self.sample, _linked(sums, self.sample)
        weights = (sample.weights * rows)[:, None]
        slope, curvature = self.truth - scores, np.ones(scores.shape)
        if sample.classes:  # two classes are one log-odds, which both of their steps move
            curvature = scores * (1 - scores) * (2 if sample.classes == 2 else 1)
        followed = self._class_to_follow(weights * slope**2)
        # Unpadded, a row that is confidently wrong would have a target without bound.
        padded = curvature[:, followed] + 0.1 * curvature[:, followed].mean() + 1e-12
        self.grower.sample.y[:] = slope[:, followed] / padded
        self.grower.sample.weights[:] = sample.weights * padded
        picks = self.random.integers(min(style.columns, len(sample.features)), size=style.depth)
        tree = self.grower.grow(style.depth, rows, picks.tolist())

        leaves = leaves_of(tree, sample)
        slopes, curvatures = (node_sums(tree, leaves, weights * x) for x in (slope, curvature))
        steps = _RATE * slopes / (curvatures + (_ODDS_DAMPING if sample.classes else _ROWS_DAMPING))
        if sample.classes:
            steps = steps.clip(-_LONGEST_STEP, _LONGEST_STEP)
        sums += steps.take(leaves, axis=0)
        return tree, steps

    def _class_to_follow(self, errors: Floats) -> int:
        """Of many classes, each is drawn in proportion to its error."""
        if self.sample.classes <= 2:
            return event_index(self.sample)
        by_class = errors.sum(0) + 1e-12
        return int(self.random.choice(len(by_class), p=by_class / by_class.sum()))


def _linked(sums: Floats, sample: Sample) -> Floats:
    if not sample.classes:
        return sums
    odds = np.exp(sums - sums.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))


def _importance(boosters: list[list[Stage]], sample: Sample) -> Floats:
    """The fall in squared error at each column's splits."""
    importance = np.zeros(len(sample.features))
    for stages in boosters:
        for tree, _ in stages:
            splits, loss = tree.splits(), tree.loss(tree.stats)
            left = tree.first_child[splits]
            np.add.at(importance, tree.column[splits], loss[splits] - loss[left] - loss[left + 1])
    return importance.clip(0)
