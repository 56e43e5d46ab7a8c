"""The figures of each rule, derived from its counts. One that cannot be known is None."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.performance import rarer_or_event

_Z = 1.959963984540054  # for a 95% interval

ByRule = list[float | None]


class RuleFigures(Struct, frozen=True, gc=False):
    covered: int | None = None
    coverage: float | None = None
    correct: int | None = None
    confidence: float | None = None
    lift: float | None = None
    low: float | None = None  # the 95% interval of the confidence, or of the mean
    high: float | None = None
    mean: float | None = None
    sd: float | None = None
    cv: float | None = None


def figures(model: RuleSet, evidence: Evidence | None) -> list[RuleFigures]:
    if evidence is None:
        return [RuleFigures()] * model.rule_count
    rows, sizes = evidence.rows, evidence.covered.tolist()
    if evidence.counts is not None:
        return list(_of_classes(model, evidence))
    if evidence.moments is None:
        return [RuleFigures(covered, covered / rows) for covered in sizes]
    pairs = zip(sizes, evidence.moments.tolist(), strict=True)
    return [_of_numbers(covered, rows, mean, sd) for covered, (mean, sd) in pairs]


def supports(model: RuleSet, evidence: Evidence | None) -> ByRule:
    """The share of all rows that each rule takes and, where there are classes, gets right."""
    if evidence is None:
        return [None] * model.rule_count
    hits = _correct(model, evidence) if model.target.classes else evidence.covered.tolist()
    return [None if own is None else own / evidence.rows for own in hits]


def confidences(model: RuleSet, evidence: Evidence | None) -> ByRule:
    if evidence is None:
        return [None] * model.rule_count
    pairs = zip(_correct(model, evidence), evidence.covered.tolist(), strict=True)
    return [hits / covered if covered and hits is not None else None for hits, covered in pairs]


def claimed_classes(model: RuleSet) -> Iterator[int | None]:
    """The index of the class that each rule's confidence is in. A decision's is the likeliest."""
    index: dict[Label | None, int] = {label: at for at, label in enumerate(model.target.classes)}
    for rule in model.rules:
        if rule.then in index or not rule.probabilities:
            yield index.get(rule.then)
        else:
            yield rule.probabilities.index(max(rule.probabilities))


def _correct(model: RuleSet, evidence: Evidence) -> Iterator[int | None]:
    if evidence.counts is None:
        yield from [None] * model.rule_count
        return
    for label, counts in zip(claimed_classes(model), evidence.counts.tolist(), strict=True):
        if label is not None:
            yield counts[label]
        else:  # it claims no class, but with no rows it has none right
            yield None if any(counts) else 0


def _of_classes(model: RuleSet, evidence: Evidence) -> Iterator[RuleFigures]:
    rows, totals = evidence.rows, (evidence.totals().sum(0) // len(model.body.trees)).tolist()
    columns = claimed_classes(model), evidence.covered.tolist(), _correct(model, evidence)
    for label, covered, correct in zip(*columns, strict=True):
        if label is None or correct is None or not covered:
            yield RuleFigures(covered, covered / rows, correct)
            continue
        lift = correct * rows / (covered * totals[label]) if totals[label] else None
        low, high = wilson(correct, covered)
        yield RuleFigures(covered, covered / rows, correct, correct / covered, lift, low, high)


def _of_numbers(covered: int, rows: int, mean: float, sd: float) -> RuleFigures:
    if not covered:
        return RuleFigures(0, 0.0)
    cv = sd / abs(mean) if mean else None
    low = high = None
    if covered > 1:
        margin = _student(covered - 1) * sd / math.sqrt(covered - 1)
        low, high = mean - margin, mean + margin
    return RuleFigures(covered, covered / rows, low=low, high=high, mean=mean, sd=sd, cv=cv)


def error_sums(evidence: Evidence) -> Floats:
    """For each rule: its rows, its sum of squares, and its sum of the target or of each class."""
    rows = evidence.covered
    if evidence.counts is not None:
        return np.column_stack([rows, rows, evidence.counts]).astype(float)
    assert evidence.moments is not None
    mean, sd = np.nan_to_num(evidence.moments).T
    centred = mean - mean @ rows / evidence.rows
    return np.column_stack([rows, rows * (sd**2 + centred**2), rows * centred])


def squared_errors(sums: Floats) -> Floats:
    """For each row of `error_sums`, or of totals of them. For classes it is the Brier score."""
    return np.asarray(sums[:, 1] - (sums[:, 2:] ** 2).sum(1) / np.maximum(sums[:, 0], 1))


def event_of(model: RuleSet) -> int | None:
    """The index of the adverse class. Only a person can say which it is, so it is never guessed."""
    target = model.target
    return None if target.event is None else target.classes.index(target.event)


def rated_class(model: RuleSet) -> int | None:
    """The index of the class whose rate is shown: the event, or else the rarer of two."""
    counted = [each.counts for each in model.evidence.values() if each.counts is not None]
    return rarer_or_event(model.target, counted[0].sum(0).tolist() if counted else ())


def severities(model: RuleSet) -> ByRule | None:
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
    adverse = [target.event, *target.decisions] if model.has_probabilities else [target.event]
    return {**dict.fromkeys(target.classes, 0.0), **dict.fromkeys(adverse, 1.0)}


def is_ranked(model: RuleSet) -> bool:
    """Whether it is known which outcomes are the milder ones."""
    return any(level is not None for level in severities(model) or ())


def wilson(hits: int, rows: int) -> tuple[float, float]:
    """The 95% score interval of a share."""
    centre = hits + _Z**2 / 2
    margin = _Z * math.sqrt(hits * (rows - hits) / rows + _Z**2 / 4)
    low, high = (centre - margin) / (rows + _Z**2), (centre + margin) / (rows + _Z**2)
    return max(0.0, low), min(1.0, high)


def _student(freedom: int) -> float:
    """Student's 97.5% point, to three decimals: a table, then the Cornish-Fisher series."""
    if freedom <= 4:
        return (12.706205, 4.302653, 3.182446, 2.776445)[freedom - 1]
    terms = (2.372271, 2.822499, 2.555850, 1.589534)
    return _Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
