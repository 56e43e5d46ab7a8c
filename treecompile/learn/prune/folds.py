"""How a tree's recipe does on rows that it was not grown on, pooled over the folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from treecompile.ir.bodies import Policy
from treecompile.ir.summaries import Scores
from treecompile.learn.arrays import Mask, Stats, class_shares
from treecompile.learn.grown import Grown, tally
from treecompile.learn.sample import Sample
from treecompile.learn.search.split import LEAF
from treecompile.learn.steer.draft import drafted
from treecompile.learn.steer.reshape import route, stats_of
from treecompile.rules.performance import class_scores, number_scores


class Fold(NamedTuple):
    """For each leaf of a fold's tree: the stats that it learned, and those of the held-out rows."""

    learned: Stats
    fresh: Stats


def counted(grown: Grown, sample: Sample, rows: Mask) -> Stats:
    """As `tally`, of real rows. Weights shape a tree, but not its figures."""
    return tally(grown, replace(sample, weights=np.ones(len(sample.y))), np.flatnonzero(rows))


def tested(grown: Grown, sample: Sample, rows: Mask) -> Fold:
    grown = grown.compacted()
    leaves = grown.column == LEAF
    return Fold(grown.stats[leaves], counted(grown, sample, rows)[leaves])


def policy_tested(policy: Policy, sample: Sample, rows: Mask) -> Fold:
    root, real = drafted(policy), replace(sample, weights=np.ones(len(sample.y)))
    root.rows = np.flatnonzero(rows)
    route(root, sample)
    means = [0.0 if sample.classes else float(rule.then or 0) for rule in policy.rules]
    fresh = [
        stats_of(real, leaf.rows, mean) for leaf, mean in zip(root.leaves(), means, strict=True)
    ]
    return Fold(np.array([rule.probabilities for rule in policy.rules]), np.array(fresh))


def without(sample: Sample, rows: Mask) -> Sample:
    features = [replace(feature, values=feature.values[~rows]) for feature in sample.features]
    return replace(sample, features=features, y=sample.y[~rows], weights=sample.weights[~rows])


def pooled(folds: Sequence[Fold], sample: Sample) -> Scores:
    learned, fresh = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    if sample.classes:
        shares = class_shares(learned)
        scores = class_scores(sample.target, shares.argmax(1), fresh.astype(np.int64), shares)
    else:
        scores = number_scores(float(fresh[:, 2].sum()), sample.y)
    return changed(scores, folds=len(folds))
