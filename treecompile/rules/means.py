"""The mean of the leaves beneath each node of an ensemble, from which a score is shared out."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.bodies import Ensemble
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class NodeMeans:
    """The nodes of all the trees, one tree after another."""

    roots: Indices
    leaves: Indices
    parents: Indices  # a root is its own
    columns: Indices  # the one that each node's parent tests, as its place in `model.tested`
    weights: Floats
    values: Floats  # nodes x every score or, if each tree adds to one, nodes x 1
    scores: Indices  # for each tree, the first score of its values

    @property
    def moves(self) -> Floats:
        """How far each node's mean is from its parent's."""
        return self.values - self.values[self.parents]

    def combined(self, matrix: Floats) -> "NodeMeans":
        """For other scores. The matrix is these x those, with at most one number in each row."""
        scores, factors = np.abs(matrix).argmax(1), matrix.sum(1)
        if self.values.shape[1] == 1:
            sizes = np.diff(self.roots, append=len(self.values))
            values = self.values * np.repeat(factors[self.scores], sizes)[:, None]
            return replace(self, values=values, scores=scores[self.scores])
        values = np.zeros((len(self.values), matrix.shape[1]))
        for score, factor, own in zip(scores, factors, self.values.T, strict=True):
            values[:, score] += factor * own  # a matrix product may round by the processor
        return replace(self, values=values)

    def of_tree(self, tree: int) -> slice:
        is_last = tree + 1 == len(self.roots)
        return slice(self.roots[tree], len(self.parents) if is_last else self.roots[tree + 1])


def counted_weights(model: RuleSet) -> Floats:
    """Each leaf's rows in the current sample or, with no figures, 1."""
    evidence = model.current_evidence
    return evidence.covered.astype(np.float64) if evidence else np.ones(model.rule_count)


def training_weights(model: RuleSet, ensemble: Ensemble) -> Floats:
    return np.concatenate(ensemble.weights) if ensemble.weights else counted_weights(model)


def node_means(model: RuleSet, ensemble: Ensemble, of_leaves: Floats) -> NodeMeans:
    """`of_leaves` are the weights. A node that has none takes the plain mean of its children."""
    depth = np.concatenate([tree.depth for tree in ensemble.trees]).astype(np.intp)
    roots, leaves = np.flatnonzero(depth == 0), np.flatnonzero(np.diff(depth, append=0) <= 0)
    by_level = np.argsort(depth, kind="stable")
    parents = _parents(depth, by_level)
    adds, scores = _leaf_values(ensemble)
    weights, values = np.zeros(len(depth)), np.zeros((len(depth), adds.shape[1]))
    weights[leaves], values[leaves] = of_leaves, adds
    siblings = np.bincount(parents[depth > 0], minlength=len(depth))
    ends = np.cumsum(np.bincount(depth)).tolist()
    for start, stop in reversed(list(pairwise(ends))):
        level = by_level[start:stop]
        above = parents[level]
        np.add.at(weights, above, weights[level])
        shares = 1 / siblings[above]
        np.divide(weights[level], weights[above], out=shares, where=weights[above] > 0)
        np.add.at(values, above, shares[:, None] * values[level])
    places = {column.name: place for place, column in enumerate(model.tested)}
    columns = np.zeros(len(depth), np.intp)
    columns[depth > 0] = [places[edge.column] for tree in ensemble.trees for edge in tree.edges]
    return NodeMeans(roots, leaves, parents, columns, weights, values, scores)


def _parents(depth: Indices, by_level: Indices) -> Indices:
    """In preorder, a node's parent is the last one before it on the level above."""
    nodes = np.arange(len(depth))
    keys = depth * len(depth) + nodes
    found = by_level[np.searchsorted(keys[by_level], keys - len(depth)) - 1]
    return np.where(depth > 0, found, nodes)


def _leaf_values(ensemble: Ensemble) -> tuple[Floats, Indices]:
    scores, width = np.array(ensemble.first_score, np.intp), len(ensemble.base)
    if all(values.shape[1] == 1 for values in ensemble.values):
        return np.concatenate(ensemble.values), scores
    padded = [
        np.pad(values, ((0, 0), (first, width - first - values.shape[1])))
        for values, first in zip(ensemble.values, ensemble.first_score, strict=True)
    ]
    return np.concatenate(padded), np.zeros_like(scores)
