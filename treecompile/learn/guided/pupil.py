"""The tree that follows the teacher best, given that real rows will say what its leaves predict."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from treecompile.errors import log
from treecompile.learn.arrays import Floats, class_shares
from treecompile.learn.freeze import with_final_cuts
from treecompile.learn.grown import Grown, refitted
from treecompile.learn.guided.leaves import leaves_of, node_sums
from treecompile.learn.guided.rows import taken
from treecompile.learn.guided.teacher import Teacher, as_regression, event_index
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.prune.budget import MOST_RULES_SEARCHED, Forest
from treecompile.learn.prune.complexity import READABLE_RULES
from treecompile.learn.sample import Sample

MOST_RULES = 256
_WIDTHS = (3, 2, 2)  # columns tried at each depth
_DEPTH = 10
_FEWEST_ROWS = 3
_LEAST_SHARE = 0.2  # a class that is less likely is kept by lot, with this share
# The teacher errs too, and has learned some of the noise, so these count only in part.
_GAP_WEIGHT = 0.25
_NOISE_WEIGHT = 0.35


def best_pupil(
    grower: MemoryGrower, teacher: Teacher, lesson: Sample, random: np.random.Generator
) -> Grown:
    real, options = grower.sample, grower.options
    most = min(options.max_rules or max(READABLE_RULES, 3 * real.classes), MOST_RULES)
    depth = min(options.max_depth, most - 1, max(_DEPTH, most // 4, real.classes))
    widths = _WIDTHS[:depth] if most <= MOST_RULES_SEARCHED else ()
    least = options.min_leaf or _usual_min_leaf(len(real.y), teacher.unexplained)
    scores = teacher.scores(lesson)

    labelled = _labelled(lesson, scores, random)
    # Made-up rows only roughly count the real ones, so a stated minimum is given a margin.
    rows = (least + math.sqrt(options.min_leaf)) * len(labelled.y) / len(real.y)
    own = replace(labelled.options, min_leaf=max(1, int(rows)), min_split=2)
    pupil = MemoryGrower(replace(labelled, options=own))
    pupil.splitter.tasks["rare"] *= round(len(labelled.y) / teacher.rows)  # a rare level stays so

    picks = product(*(range(min(width, len(real.features))) for width in widths))
    forest = Forest(
        {each: _supported(pupil.grow(depth, None, each), real, least) for each in picks}
    )
    forest.cost = np.concatenate([_costs(tree, real, lesson, scores) for tree in forest.trees])
    grown = forest.assembled(forest.allot(most, True), most).compacted()
    if grown.leaf_count() == MOST_RULES < options.max_rules:
        log.warning("Algorithm guided makes at most %d rules. For more, use cart.", MOST_RULES)
    # A final cut may move a real row that was not in the lesson.
    return _supported(with_final_cuts(grown, grower), real, least)


def _usual_min_leaf(rows: int, unexplained: float) -> int:
    """The noisier the table, the more rows a rule needs."""
    return max(int(unexplained * math.sqrt(rows) / 2), min(_FEWEST_ROWS, rows // 6), 1)


def _labelled(lesson: Sample, scores: Floats, random: np.random.Generator) -> Sample:
    """The scores as a target. With many classes, a row's weight is shared out among them."""
    if lesson.classes <= 2:
        return as_regression(lesson, scores[:, event_index(lesson)].copy(), lesson.weights)
    rows, labels = np.nonzero(scores > _LEAST_SHARE * random.random(scores.shape))
    weights = lesson.weights[rows] * np.maximum(scores[rows, labels], _LEAST_SHARE)
    return replace(taken(lesson, rows), y=labels.astype(float), weights=weights)


def _supported(grown: Grown, real: Sample, least: int) -> Grown:
    """With the real rows' stats, and without the splits that those cannot bear."""
    if real.classes:
        nodes = len(grown.column)
        stats, mean = np.zeros((nodes, real.classes)), np.zeros(nodes)
        grown = grown._replace(has_classes=True, stats=stats, mean=mean)
    grown = refitted(grown, real)
    rows, loss = _real_rows(grown, real), grown.loss(grown.stats)
    is_leaf = (loss <= 1e-12 * loss[0]) | (rows < real.options.min_split)
    parents = grown.parents()[rows < least]
    is_leaf[parents[parents >= 0]] = True
    return grown.cut_at(is_leaf).compacted()


def _real_rows(grown: Grown, real: Sample) -> Floats:
    if (real.weights == 1).all():
        return grown.weights()
    return node_sums(grown, leaves_of(grown, real), np.ones((len(real.y), 1)))[:, 0]


def _costs(grown: Grown, real: Sample, lesson: Sample, scores: Floats) -> Floats:
    """For each node as a leaf, its expected error, less a part that is the same for every tree.

    A leaf pays for the gap between what its real rows say and what the teacher does, and for the
    noise in a mean of so few. So the tree stops growing where the real rows run out.
    """
    amounts = lesson.weights[:, None] * np.column_stack([np.ones(len(scores)), scores])
    sums = node_sums(grown, leaves_of(grown, lesson), amounts)
    weight, rows = sums[:, 0], _real_rows(grown, real)
    taught = sums[:, 1:] / np.maximum(sums[:, :1], 1e-300)
    if real.classes:
        found, variance = class_shares(grown.stats), 1 - (taught**2).sum(1)
    else:
        found = grown.mean[:, None]
        variance = grown.stats[:, 2] / grown.weights() * rows / np.maximum(rows - 1, 1)
    explained = ((taught - taught[0]) ** 2).sum(1)
    gap = ((found - taught) ** 2).sum(1)
    return np.asarray(weight * (_GAP_WEIGHT * gap + _NOISE_WEIGHT * variance / rows - explained))
