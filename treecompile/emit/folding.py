"""A quick estimate of an ensemble's score, from its trees folded together.

Adding in another order rounds differently. So the estimate only picks a class, and only when it is
clear of the cut. Otherwise the trees are added up as usual.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.conditions import Ranges
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.ir.tree import Tree
from treecompile.score.coder import Coder

Member = tuple[Tree, Floats]


def estimate(model: RuleSet) -> Ensemble | None:
    """The trees that test one and the same column become one, if that halves the comparisons."""
    ensemble, target = model.body, model.target
    assert isinstance(ensemble, Ensemble)
    if not target.classes or target.bounds or len(ensemble.base) > 1:
        return None
    alone: dict[str, list[Member]] = {}
    members = []
    for member in zip(ensemble.trees, ensemble.values, strict=True):
        edges = member[0].edges
        if edges and all(isinstance(e, Ranges) and e.column == edges[0].column for e in edges):
            alone.setdefault(edges[0].column, []).append(member)
        else:
            members.append(member)
    for column, own in alone.items():
        members += _folded(column, own)
    trees, values = zip(*members, strict=True)
    if 2 * _comparisons(trees) > _comparisons(ensemble.trees) or not 0 < ensemble.margin < math.inf:
        return None
    return replace(ensemble, trees=trees, values=values, first_score=(0,) * len(trees))


def _folded(column: str, members: list[Member]) -> list[Member]:
    """One split, with a branch for blanks and one for each band between the trees' cuts."""
    tests = [edge for tree, _ in members for edge in tree.edges if isinstance(edge, Ranges)]
    cuts = sorted({cut for test in tests for cut in test.cuts})
    bands = [Ranges.span(column, *span) for span in pairwise([None, *cuts, None])]
    if any(band.as_points() for band in bands):  # single values are tested one after another
        return members
    coder = Coder(column, cuts)
    totals = sum(
        values[coder.table([box[column] for box in tree.boxes()])] for tree, values in members
    )
    edges = (Ranges(column, (), False, True), *bands)
    return [(Tree(np.array([0] + [1] * len(edges), np.int32), edges), np.asarray(totals))]


def _comparisons(trees: tuple[Tree, ...]) -> float:
    return sum(math.log2(len(tree.leaves)) for tree in trees)
