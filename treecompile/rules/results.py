"""How a model did in each sample and in its cross-validation, the fairest test first."""

from collections.abc import Sequence
from dataclasses import dataclass

from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.summaries import Scores
from treecompile.rules.by_hand import set_by_hand
from treecompile.rules.figures import rated_class
from treecompile.rules.performance import counted_scores, crossed, in_bands

ByOutcome = list[tuple[int, int]]  # rows and hits, if known. A hit is an event, or a right class.


@dataclass(frozen=True)
class Result:
    sample: str | None  # None for the cross-validation
    scores: Scores
    by_outcome: ByOutcome


def results(model: RuleSet) -> list[Result]:
    """The latest unseen sample leads, and the development rows come last."""
    found = [_of_sample(model, name, model.evidence[name]) for name in reversed(model.unseen)]
    if scores := model.cross_validation:
        found.append(Result(None, scores, _stored(model, scores) if is_as_trained(model) else []))
    if development := model.evidence.get("development"):
        found.append(_of_sample(model, "development", development))
    return [result for result in found if result]


def is_as_trained(model: RuleSet) -> bool:
    """Whether its conditions are those of training, and each outcome follows from its rates."""
    actions = {change.action for change in model.history}
    return not set_by_hand(model) and actions.isdisjoint(("move", "condition", "add", "delete"))


def _of_sample(model: RuleSet, name: str, evidence: Evidence) -> Result | None:
    if isinstance(model.body, Ensemble):
        scores = evidence.scores
        return Result(name, scores, _stored(model, scores)) if scores else None
    if (scores := counted_scores(model, evidence)) is None:
        return None
    hits = [] if evidence.counts is None else _with_hits(model, crossed(model, evidence).tolist())
    return Result(name, scores, hits)


def _stored(model: RuleSet, scores: Scores) -> ByOutcome:
    if model.target.bounds:
        bands = in_bands(model.target, scores)
        return bands + [(0, 0)] * (len(model.outcomes) - len(bands)) if bands else []
    if not scores.predicted or model.outcomes != model.target.classes:
        return []
    return _with_hits(model, scores.predicted)


def _with_hits(model: RuleSet, matrix: Sequence[Sequence[int]]) -> ByOutcome:
    """`matrix` is outcomes x classes."""
    rated, classes = rated_class(model), model.target.classes
    if rated is not None:
        return [(sum(row), row[rated]) for row in matrix]
    pairs = zip(model.outcomes, matrix, strict=True)
    return [(sum(row), row[classes.index(then)] if then in classes else 0) for then, row in pairs]
