"""A quick estimate of an ensemble's score, from its trees folded together.

Adding in another order rounds differently. So the estimate only picks a class, and only when it is
clear of the cut. Otherwise the trees are added up as usual.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.builder import from_preorder
from treecompile.ir.conditions import Ranges
from treecompile.ir.head import Floats
from treecompile.ir.tree import Tree
from treecompile.lower.head import score, second_wins, sum_of
from treecompile.lower.passes.layout import lay_out
from treecompile.lower.passes.trees import drop_unreachable, merge_branches, order_branches
from treecompile.lower.passes.votes import sum_for_a_class, unless_in_doubt
from treecompile.lower.program import Program, Variable
from treecompile.score.coder import Coder

_Member = tuple[Tree, Floats]
_ESTIMATE = Variable("estimate")


def estimate_first(program: Program) -> Program:
    """Fold the boosted trees that test a single column into one for each column."""
    whole = sum_for_a_class(program)
    if whole is None or whole.width > 1 or not (quick := _estimate(whole.source)):
        return program
    head, margin = quick.head, whole.source.margin
    folded = replace(program, values={_ESTIMATE.name: sum_of(_ESTIMATE.name, quick)}, outputs={})
    folded = lay_out(order_branches(merge_branches(drop_unreachable(folded))))
    prediction = unless_in_doubt(
        program,
        score(head, _ESTIMATE),
        (head.cut - margin, head.cut + margin),
        second_wins(head, [score(head, whole)]),
    )
    values = {**folded.values, **program.values}
    outputs = {**program.outputs, "prediction": prediction}
    return replace(program, values=values, outputs=outputs).only(outputs)


def _estimate(ensemble: Ensemble) -> Ensemble | None:
    """None unless it halves the comparisons."""
    alone: dict[str, list[_Member]] = {}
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
    return replace(ensemble, trees=trees, values=values, first_score=(0,) * len(trees), weights=())


def _folded(column: str, members: list[_Member]) -> list[_Member]:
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
    return [(from_preorder([0] + [1] * len(edges), edges), np.asarray(totals))]


def _comparisons(trees: tuple[Tree, ...]) -> float:
    return sum(math.log2(len(tree.leaves)) for tree in trees)
