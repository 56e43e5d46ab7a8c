"""The figures of each rule, derived from its counts. One that cannot be known is None."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.performance import rarer_or_event

_Z = 1.959963984540054  # for a 95% interval


@dataclass(frozen=True)
class Figures:
    covered: int | None = None
    correct: int | None = None
    coverage: float | None = None
    support: float | None = None
    confidence: float | None = None
    lift: float | None = None
    mean: float | None = None
    sd: float | None = None
    cv: float | None = None
    low: float | None = None  # the 95% interval of the confidence, or of the mean
    high: float | None = None


def figures(model: RuleSet, evidence: Evidence | None) -> list[Figures]:
    if evidence is None:
        return [Figures()] * model.rule_count
    if evidence.counts is not None:
        return list(_of_classes(model, evidence))
    rows = evidence.rows
    if model.target.classes:
        return [Figures(covered, coverage=covered / rows) for covered in evidence.covered.tolist()]
    moments = None if evidence.moments is None else evidence.moments.tolist()
    return [
        _of_numbers(covered, rows, moments[rule] if moments and covered else None)
        for rule, covered in enumerate(evidence.covered.tolist())
    ]


def claimed_classes(model: RuleSet) -> Iterator[int | None]:
    """The index of the class that each rule's confidence is in. A decision's is the likeliest."""
    index: dict[Label | None, int] = {label: at for at, label in enumerate(model.target.classes)}
    for rule in model.rules:
        if rule.then in index or not rule.probabilities:
            yield index.get(rule.then)
        else:
            yield rule.probabilities.index(max(rule.probabilities))


def _of_classes(model: RuleSet, evidence: Evidence) -> Iterator[Figures]:
    assert evidence.counts is not None
    rows, totals = evidence.rows, (evidence.counts.sum(0) // len(model.body.trees)).tolist()
    for label, counts in zip(claimed_classes(model), evidence.counts.tolist(), strict=True):
        covered = sum(counts)
        if label is None or not covered:
            yield Figures(covered, None, covered / rows) if covered else Figures(0, 0, 0.0, 0.0)
            continue
        correct = counts[label]
        lift = correct * rows / (covered * totals[label]) if totals[label] else None
        low, high = wilson(correct, covered)
        shares = covered / rows, correct / rows, correct / covered
        yield Figures(covered, correct, *shares, lift, low=low, high=high)


def _of_numbers(covered: int, rows: int, moments: list[float] | None) -> Figures:
    share = covered / rows
    if moments is None:
        return Figures(covered, None, share, share)
    mean, sd = moments
    cv = sd / abs(mean) if mean else None
    if covered < 2:
        return Figures(covered, None, share, share, mean=mean, sd=sd, cv=cv)
    margin = _student(covered - 1) * sd / math.sqrt(covered - 1)
    return Figures(
        covered, None, share, share, None, None, mean, sd, cv, mean - margin, mean + margin
    )


def event_of(model: RuleSet) -> int | None:
    """The index of the adverse class. Only a person can say which it is, so it is never guessed."""
    target = model.target
    return None if target.event is None else target.classes.index(target.event)


def rated_class(model: RuleSet) -> int | None:
    """The index of the class whose rate is shown: the event, or else the rarer of two."""
    counted = [each.counts for each in model.evidence.values() if each.counts is not None]
    return rarer_or_event(model.target, counted[0].sum(0) if counted else ())


def severities(model: RuleSet) -> list[float | None] | None:
    """How adverse each rule's outcome is, if that is known. For a number it is the number."""
    if not model.target.classes:
        return [None if rule.then is None else float(rule.then) for rule in model.rules]
    levels = outcome_levels(model)
    return [levels.get(rule.then) for rule in model.rules] if levels else None


def outcome_levels(model: RuleSet) -> dict[Label | None, float]:
    """How adverse each class or decision is, from 0 up, as far as that is known."""
    target = model.target
    if target.event is None:
        return {}
    if target.bounds:
        return {name: max(0, len(target.bounds) - at) for at, name in enumerate(target.decisions)}
    levels: dict[Label | None, float] = {c: float(c == target.event) for c in target.classes}
    return levels | dict.fromkeys(target.decisions if model.has_probabilities else (), 1.0)


def is_ranked(model: RuleSet) -> bool:
    """Whether it is known which outcomes are the milder ones."""
    return any(level is not None for level in severities(model) or ())


def wilson(hits: int, rows: int) -> tuple[float, float]:
    """The 95% score interval of a share."""
    centre = hits + _Z**2 / 2
    margin = _Z * math.sqrt(hits * (rows - hits) / rows + _Z**2 / 4)
    return max(0.0, (centre - margin) / (rows + _Z**2)), min(
        1.0, (centre + margin) / (rows + _Z**2)
    )


def _student(freedom: int) -> float:
    """Student's 97.5% point, to three decimals: a table, then the Cornish-Fisher series."""
    if freedom <= 4:
        return (12.706205, 4.302653, 3.182446, 2.776445)[freedom - 1]
    terms = (2.372271, 2.822499, 2.555850, 1.589534)
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
