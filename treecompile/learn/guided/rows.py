"""The rows that the teacher learns from, and the made-up ones that it scores.

A made-up cell is always a copy of a real one, and nearness is measured in ranks.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.learn.arrays import Floats, Ints, Mask
from treecompile.learn.features import EncodedFeature
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.sample import Sample
from treecompile.learn.search.counting import CASE_MASK, RANK_SHIFT

_MOST_CELLS = 1_500_000  # of real rows, and again of made-up ones
_MOST_ROWS, _FEWEST_ROWS = 50_000, 5_000  # whatever the cells
_MADE_UP = 12_000
_MOST_COPIES = 60  # of a row
_SWAPPED = 0.5  # the share of a made-up row's cells that come from its neighbours
_NEIGHBOURS = 16  # with the row itself
_POOL = 2_000  # rows among which neighbours are sought
_MOST_COMPARED = 16  # columns
_MISMATCH = 0.3  # the squared distance between two categories, where a column's ranks span 0 to 1
_BLANK_PLACE = -0.25


def taken(sample: Sample, rows: Ints) -> Sample:
    features = [replace(feature, values=feature.values[rows]) for feature in sample.features]
    return replace(sample, features=features, y=sample.y[rows], weights=sample.weights[rows])


def thinned(grower: MemoryGrower, random: np.random.Generator) -> Sample:
    """As many rows as are affordable, with binned values. Their mean weight is 1."""
    sample, count = _binned(grower), len(grower.sample.y)
    most = min(max(_affordable_rows(sample), _FEWEST_ROWS), _MOST_ROWS)
    if count > most:
        chance = np.full(count, most / count)
        if sample.classes:  # half of the room goes to the classes alike, so rare ones are kept
            labels = sample.y.astype(np.intp)
            chance = (chance + most / sample.classes / np.bincount(labels)[labels]) / 2
        sample = replace(sample, weights=sample.weights / chance.clip(max=1))
        sample = taken(sample, np.flatnonzero(random.random(count) < chance))
    return replace(sample, weights=sample.weights / sample.weights.mean())


def with_made_up_rows(
    sample: Sample, importance: Floats, has_many_levels: Mask, random: np.random.Generator
) -> Sample:
    """The rows, and then copies of them in which some cells are their neighbours'."""
    count = len(sample.y)
    copies = min(round(min(_MADE_UP, _affordable_rows(sample)) / count), _MOST_COPIES)
    if not copies:  # so many real rows show their own spread best
        return sample
    real = np.arange(count)
    own = np.tile(real, copies)
    neighbours = _neighbours(sample, np.where(has_many_levels, 0, importance), random)
    features = []
    for feature, is_drawn_freely in zip(sample.features, has_many_levels, strict=True):
        donors: Ints
        if is_drawn_freely:  # a name would otherwise give away its row, and so its score
            donors = random.integers(count, size=len(own))
        else:
            nearby = neighbours[own, random.integers(neighbours.shape[1], size=len(own))]
            donors = np.where(random.random(len(own)) < _SWAPPED, nearby, own)
        features.append(replace(feature, values=feature.values[np.append(real, donors)]))
    y, weights = np.tile(sample.y, copies + 1), np.tile(sample.weights, copies + 1)
    return replace(sample, features=features, y=y, weights=weights)


def _affordable_rows(sample: Sample) -> int:
    return _MOST_CELLS // (len(sample.features) + sample.classes)


def _binned(grower: MemoryGrower) -> Sample:
    """Each value becomes the lowest in its bin, so that only the real rows' edges can be cut."""
    features = list(grower.sample.features)
    for column in grower.edges:
        entries, values = grower.ranks.entries[column], features[column].values.copy()
        ranks, rows = entries >> RANK_SHIFT, entries & CASE_MASK
        values[rows] = values[rows[np.searchsorted(ranks, ranks)]]
        features[column] = replace(features[column], values=values)
    options = replace(grower.options, bins=0, binning="")
    return replace(grower.sample, features=features, options=options, is_counted=None)


def _neighbours(sample: Sample, importance: Floats, random: np.random.Generator) -> Ints:
    """Rows x neighbours, by the columns that matter most to the teacher."""
    count = len(sample.y)
    compared = np.argsort(-importance, kind="stable")[:_MOST_COMPARED]
    weights = np.sqrt(importance / (importance.sum() or 1)).astype(np.float32)
    neighbours = np.empty((count, min(_NEIGHBOURS, count)), np.intp)
    for pool in np.array_split(random.permutation(count), -(-count // _POOL)):
        distances = np.zeros((len(pool), len(pool)), np.float32)
        for column in compared:
            distances += weights[column] * _distances(sample.features[column], pool)
        # With its place in each key there are no ties, which processors would break differently.
        keys = (distances * 2**24).astype(np.int64) * len(pool) + np.arange(len(pool))
        nearest = np.partition(keys, neighbours.shape[1] - 1)[:, : neighbours.shape[1]]
        neighbours[pool] = pool[np.sort(nearest) % len(pool)]
    return neighbours


def _distances(feature: EncodedFeature, rows: Ints) -> NDArray[np.float32]:
    """Rows x rows of squared distances along one column."""
    values = pd.Series(feature.values[rows])
    if feature.scale == "nominal":
        codes = values.fillna(-1).to_numpy()
        return np.asarray(np.float32(_MISMATCH) * (codes[:, None] != codes))
    places = values.rank(pct=True).fillna(_BLANK_PLACE).to_numpy(np.float32)
    return np.asarray((places[:, None] - places) ** 2)
