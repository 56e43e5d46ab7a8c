"""How a tree's recipe does on rows that it was not grown on, pooled over the folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from treecompile.ir.bodies import Policy
from treecompile.ir.summaries import Scores
from treecompile.learn.arrays import Mask, Stats, class_shares, recentred
from treecompile.learn.grown import Grown, tally
from treecompile.learn.in_memory import MemoryRows
from treecompile.learn.sample import Sample
from treecompile.learn.search.split import LEAF
from treecompile.learn.steer.draft import drafted
from treecompile.learn.steer.reshape import route
from treecompile.rules.performance import class_scores, number_scores


class Fold(NamedTuple):
    """For each leaf of a fold's tree: the stats that it learned, and those of the held-out rows."""

    learned: Stats
    fresh: Stats


def counted(grown: Grown, sample: Sample, rows: Mask) -> Stats:
    """As `tally`, of real rows."""
    return tally(grown, sample.as_counted(), np.flatnonzero(rows))


def ranking_gain(fold: Fold) -> float:
    """How well the leaves' rates order the held-out rows, in the units of squared error.

    AUC above a half counts as much as the same share of a single rule's error.
    """
    rates = class_shares(fold.learned)[:, 1]
    net_pairs = fold.fresh[:, 1] @ np.sign(rates[:, None] - rates) @ fold.fresh[:, 0]
    return float(net_pairs / max(fold.fresh.sum(), 1e-300))


def tested(grown: Grown, sample: Sample, rows: Mask) -> Fold:
    grown = grown.compacted()
    leaves = grown.column == LEAF
    return Fold(grown.stats[leaves], counted(grown, sample, rows)[leaves])


def policy_tested(policy: Policy, sample: Sample, rows: Mask) -> Fold:
    root = drafted(policy)
    root.rows = MemoryRows(sample.as_counted(), np.flatnonzero(rows))
    route(root)
    found = [leaf.rows.summary for leaf in root.leaves()]
    fresh = [
        own.stats if sample.classes else recentred(own.stats, float(rule.then or 0) - own.mean)
        for own, rule in zip(found, policy.rules, strict=True)
    ]
    return Fold(np.array([rule.probabilities for rule in policy.rules]), np.array(fresh))


def without(sample: Sample, rows: Mask) -> Sample:
    features = [replace(feature, values=feature.values[~rows]) for feature in sample.features]
    is_counted = None if sample.is_counted is None else sample.is_counted[~rows]
    y, weights = sample.y[~rows], sample.weights[~rows]
    return replace(sample, features=features, y=y, weights=weights, is_counted=is_counted)


def pooled(folds: Sequence[Fold], sample: Sample) -> Scores:
    learned, fresh = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    if sample.classes:
        shares = class_shares(learned)
        scores = class_scores(sample.target, shares.argmax(1), fresh.astype(np.int64), shares)
    else:
        scores = number_scores(float(fresh[:, 2].sum()), sample.y[sample.as_counted().weights > 0])
    return changed(scores, folds=len(folds))
