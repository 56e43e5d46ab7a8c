"""Why an ensemble gives a row its outcome.

Each split on the row's paths pushes the score, from one node's mean to the next. A reason's
strength is the sum of its columns' pushes towards the event or, with none, the row's own outcome.
The means are rounded to whole numbers of a tiny unit. So every sum is exact in any order, and all
outputs rank the reasons alike. Of two that are equally strong, the earlier comes first.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.rules.bearings import push_matrix
from treecompile.rules.figures import event_of, outcome_levels
from treecompile.rules.means import NodeMeans, node_means, training_weights
from treecompile.rules.reason_words import Reason, ReasonWords

_BITS = 40  # of the greatest strength. A double has room for a fraction too, which can break ties.


class Aim(NamedTuple):
    """Which pushes count for an outcome."""

    score: int
    sign: int  # 0 if the outcome has no reasons


@dataclass(frozen=True)
class Pushes:
    means: NodeMeans
    aims: list[Aim]  # for each of the model's outcomes. A number is one outcome.
    reasons: list[Reason]
    of_values: list[int]  # for each tested column, its place among the reasons
    of_blanks: list[int]  # and that for a row in which it is blank

    @property
    def scores(self) -> list[int]:
        """Those that count for some outcome."""
        return sorted({aim.score for aim in self.aims if aim.sign})


def pushes_of(model: RuleSet, ensemble: Ensemble) -> Pushes:
    matrix = push_matrix(ensemble)
    if len(model.target.classes) == matrix.shape[1] == 2:  # the difference tells them apart
        matrix = np.diff(matrix)
    means = node_means(model, ensemble, training_weights(model, ensemble)).combined(matrix)
    words = ReasonWords(model.columns.values())
    reasons: dict[str, Reason] = {}
    texts = []
    for column in model.tested:
        for is_blank in (False, True):
            reason = words.of(column, is_blank, column.label or column.name)
            texts.append(reasons.setdefault(reason.text, reason).text)
    places = {text: place for place, text in enumerate(reasons)}
    own = [places[text] for text in texts]
    whole = _in_whole_units(means, ensemble)
    return Pushes(whole, _aims(model), list(reasons.values()), own[::2], own[1::2])


def _aims(model: RuleSet) -> list[Aim]:
    classes, event = model.target.classes, event_of(model)
    if not classes:
        return [Aim(0, 1)]
    towards = [Aim(0, -1), Aim(0, 1)]
    if len(classes) > 2:
        towards = [Aim(score, 1) for score in range(len(classes))]
    if event is None:
        return towards
    levels, aim = outcome_levels(model), towards[event]
    return [aim if levels[outcome] else Aim(aim.score, 0) for outcome in model.outcomes]


def _in_whole_units(means: NodeMeans, ensemble: Ensemble) -> NodeMeans:
    """No push is longer than the range of its tree's leaves, and a path has one for each level."""
    values, starts = means.values[means.leaves], np.searchsorted(means.leaves, means.roots)
    ranges = np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)
    reach = math.fsum(ranges.max(1) * [tree.depth.max() for tree in ensemble.trees])
    if not reach:
        return replace(means, values=np.zeros_like(means.values))
    sizes = np.diff(means.roots, append=len(means.values))
    from_roots = means.values - np.repeat(means.values[means.roots], sizes, axis=0)
    return replace(means, values=np.rint(np.ldexp(from_roots, _BITS - math.frexp(reach)[1])) + 0.0)
