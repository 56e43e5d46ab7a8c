"""The rate of the event under each rule: as it was expected, and as a sample has it."""

from treecompile.ir.model import Evidence, RuleSet
from treecompile.rules.figures import ByRule, rated_class


def expected_rates(model: RuleSet) -> ByRule:
    """What `decide` compares with its bounds. Rules that only name a class expect nothing."""
    rated = rated_class(model)
    is_estimated = any(0 < share < 1 for rule in model.rules for share in rule.probabilities)
    if rated is None or not (is_estimated or model.target.bounds):
        return [None] * model.rule_count
    return [rule.probabilities[rated] if rule.probabilities else None for rule in model.rules]


def counted_rates(model: RuleSet, evidence: Evidence | None) -> ByRule:
    rated = rated_class(model)
    if rated is None or evidence is None or evidence.counts is None:
        return [None] * model.rule_count
    return [own[rated] / sum(own) if any(own) else None for own in evidence.counts.tolist()]


def event_rates(model: RuleSet) -> ByRule:
    """The one rate to print beside an outcome: that which made it or, if none did, as counted."""
    pairs = zip(expected_rates(model), counted_rates(model, model.current_evidence), strict=True)
    return [counted if expected is None else expected for expected, counted in pairs]


def lifts(model: RuleSet, evidence: Evidence | None) -> ByRule:
    """Each counted rate, divided by that of the whole sample."""
    rates, rated = counted_rates(model, evidence), rated_class(model)
    if rated is None or evidence is None or evidence.counts is None:
        return rates
    average = float(evidence.counts[:, rated].sum() / evidence.counts.sum())
    return [rate / average if average and rate is not None else None for rate in rates]


def is_as_counted(model: RuleSet) -> bool:
    """Whether the rates are the current sample's. Weights, a move or a refresh can part them."""
    pairs = zip(event_rates(model), counted_rates(model, model.current_evidence), strict=True)
    known = [(rate or 0, counted) for rate, counted in pairs if counted is not None]
    return bool(known) and all(abs(rate - counted) < 1e-9 for rate, counted in known)


def is_never_predicted(model: RuleSet) -> bool:
    """Whether the event is so rare that every rule gives another class."""
    rated, target = rated_class(model), model.target
    if rated is None or target.decisions:
        return False
    return target.classes[rated] not in model.body.given_outcomes(target)


def goes_by_rate(model: RuleSet) -> bool:
    """Whether the event's rate says more of a rule than its confidence does."""
    has_decisions = bool(model.target.decisions) and rated_class(model) is not None
    return has_decisions or is_never_predicted(model)
