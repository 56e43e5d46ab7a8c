"""How a tree's recipe does on rows that it was not grown on, pooled over the folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from treecompile.ir.head import Floats
from treecompile.ir.summaries import Scores
from treecompile.learn.grown import LEAF, Grown, tally
from treecompile.learn.sample import Sample
from treecompile.rules.performance import class_scores, number_scores


class Fold(NamedTuple):
    """For each leaf of a fold's tree: the stats that it learned, and those of the held-out rows."""

    learned: Floats
    fresh: Floats


def counted(grown: Grown, sample: Sample, rows: Any) -> Floats:
    """As `tally`, of real rows. Weights shape a tree, but not its figures."""
    return tally(grown, replace(sample, weights=np.ones(len(sample.y))), np.flatnonzero(rows))


def tested(grown: Grown, sample: Sample, rows: Any) -> Fold:
    grown = grown.compacted()
    leaves = grown.column == LEAF
    return Fold(grown.stats[leaves], counted(grown, sample, rows)[leaves])


def without(sample: Sample, rows: Any) -> Sample:
    features = [replace(feature, values=feature.values[~rows]) for feature in sample.features]
    return replace(sample, features=features, y=sample.y[~rows], weights=sample.weights[~rows])


def pooled(folds: Sequence[Fold], sample: Sample) -> Scores:
    learned, fresh = (np.concatenate(parts) for parts in zip(*folds, strict=True))
    if sample.classes:
        shares = learned / np.maximum(learned.sum(1, keepdims=True), 1e-300)
        scores = class_scores(sample.target, shares.argmax(1), fresh.astype(np.int64), shares)
    else:
        scores = number_scores(float(fresh[:, 2].sum()), sample.y)
    return changed(scores, folds=len(folds))
