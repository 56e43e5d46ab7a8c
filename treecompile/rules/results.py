"""How a model did in each sample and in its cross-validation, the fairest test first."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treecompile.ir.bodies import Policy
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Label
from treecompile.ir.summaries import Scores
from treecompile.rules.by_hand import set_by_hand
from treecompile.rules.figures import rated_class
from treecompile.rules.performance import crossed, in_bands, scores_in


@dataclass(frozen=True)
class Result:
    sample: str | None  # None for the cross-validation
    scores: Scores
    by_outcome: Any  # outcomes x (rows, hits), or None. A hit is an event, or else a right class.


def results(model: RuleSet) -> list[Result]:
    """The latest unseen sample leads, and the development rows come last."""
    found = [_of_sample(model, name, model.evidence[name]) for name in reversed(model.unseen)]
    if scores := model.cross_validation:
        found.append(Result(None, scores, _stored(model, scores) if is_as_trained(model) else None))
    if development := model.evidence.get("development"):
        found.append(_of_sample(model, "development", development))
    return [*filter(None, found)]


def is_as_trained(model: RuleSet) -> bool:
    """Whether its conditions are those of training, and each outcome follows from its rates."""
    actions = {change.action for change in model.history}
    return not set_by_hand(model) and actions.isdisjoint(("move", "condition", "add", "delete"))


def is_given(model: RuleSet, outcome: Label | None) -> bool:
    """A fold's tree may give an outcome that no rule of the final one has."""
    return not isinstance(model.body, Policy) or any(rule.then == outcome for rule in model.rules)


def _of_sample(model: RuleSet, name: str, evidence: Evidence) -> Result | None:
    if (scores := scores_in(model, evidence)) is None:
        return None
    if isinstance(model.body, Policy) and evidence.counts is not None:
        return Result(name, scores, _with_hits(model, crossed(model, evidence)))
    return Result(name, scores, _stored(model, scores))


def _stored(model: RuleSet, scores: Scores) -> Any:
    if model.target.bounds:
        bands = in_bands(model.target, scores)
        unused = len(model.outcomes) - len(model.target.bounds) - 1
        return None if bands is None else np.pad(bands, ((0, unused), (0, 0)))
    if not scores.predicted or model.outcomes != model.target.classes:
        return None
    return _with_hits(model, np.array(scores.predicted))


def _with_hits(model: RuleSet, matrix: Any) -> Any:
    """`matrix` is outcomes x classes."""
    rated, classes = rated_class(model), model.target.classes
    if rated is not None:
        return np.column_stack([matrix.sum(1), matrix[:, rated]])
    pairs = zip(model.outcomes, matrix, strict=True)
    right = [row[classes.index(outcome)] if outcome in classes else 0 for outcome, row in pairs]
    return np.column_stack([matrix.sum(1), right])
