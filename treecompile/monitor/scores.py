"""Drift in what the model says: the rules' shares, the outcomes that they give, and the scores."""

import math

import numpy as np

from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, Evidence, RuleSet
from treecompile.monitor import chance
from treecompile.monitor.chance import Mean, Rate, mean_gap, odds_ratio, rate_gap, sigmas
from treecompile.monitor.drift import Alert, Chart, Noticed
from treecompile.monitor.inputs import PSI_LIMIT, moved_bin
from treecompile.monitor.watch import Gauge, Scored, Seen, Watch, mean_of, overall
from treecompile.rules.histograms import spans
from treecompile.rules.performance import rule_probabilities
from treecompile.rules.profiles import MOST_CLASSES_FOLLOWED, followed

ODDS_LIMIT = 1.5  # for a mean probability, and for an outcome's share
SD_LIMIT = 0.25  # for a mean estimate
_OWN_ROWS_PSI = 0.25  # the mixed rows are only a guess at how unseen ones would score
_RAW_ODDS_LIMIT = 2  # with no mixed rows, nothing shows how much the model has memorised
_FITTED_EDGES = 1.0  # standard errors, as a tree's leaves are drawn around its own rows
_LEAST_GROUP = 0.01  # of the rows
_LEAST_GROUP_ROWS = 30


def check_rules(watch: Watch, seen: Seen, noticed: Noticed) -> float:
    """For a policy. It returns the stability index of the rules' shares."""
    model, old, new = watch.model, watch.baseline.covered, seen.leaves[0]
    before, now = old / old.sum(), new / new.sum()
    groups = _groups(old)
    moved = moved_bin(np.bincount(groups, old), np.bincount(groups, new), chance.SHARES_RISK / 2)
    if moved is not None:
        rule = int(np.where(groups == moved, np.abs(now - before), -1).argmax())
        noticed.alerts.append(Alert("shares", model.rules[rule].id, before[rule], now[rule]))
    psi, ids = chance.stability(old, new), [rule.id for rule in model.rules]
    noticed.charts.append(Chart("shares", None, [*ids], before.tolist(), now.tolist(), psi))
    if model.target.classes:
        _check_decisions(model, old, new, noticed)
    if (scores := rule_scores(model)) is not None:
        classes = followed(model)
        for of_class in classes:
            was, is_now = (_weighted(scores[:, of_class or 0], rows) for rows in (old, new))
            limit = sigmas(chance.SCORES_RISK / len(classes)) + _FITTED_EDGES
            if _is_large(watch, was, is_now.value) and mean_gap(was, is_now) > limit:
                noticed.alerts.append(_score_alert(model, of_class, was.value, is_now.value))
    return psi


def rule_scores(model: RuleSet) -> Floats | None:
    """What each rule expects: rules x classes, or one column of estimates."""
    if not model.target.classes:
        estimates = np.array([[rule.then] for rule in model.rules], float)
        return None if np.isnan(estimates).any() else estimates
    if (shares := rule_probabilities(model)) is not None:
        return shares
    sample = scoring_sample(model)
    if sample is None or sample.counts is None:
        return None
    counts = sample.counts + sample.counts.sum(0) / sample.rows  # an empty rule gets the average
    return np.asarray(counts / counts.sum(1, keepdims=True))


def scoring_sample(model: RuleSet) -> Evidence | None:
    """The sample whose rates stand in for probabilities, if some rules have none."""
    if all(rule.probabilities for rule in model.body.deciding_rules):
        return None
    return next((each for each in model.evidence.values() if each.counts is not None), None)


def check_scores(watch: Watch, seen: Seen, noticed: Noticed) -> float | None:
    """For an ensemble. It returns the largest stability index of its scores."""
    model, risk = watch.model, chance.SCORES_RISK / len(watch.gauges)
    if len(model.target.classes) > MOST_CLASSES_FOLLOWED:
        noticed.unwatched["classes"] = []
    indices = []
    for gauge, new in zip(watch.gauges, seen.scores, strict=True):
        if gauge.is_raw:
            noticed.unwatched["scores"] = []
            noticed.alerts += _raw_alerts(watch, gauge, new, risk)
        else:
            indices.append(_check_score(watch, gauge, new, risk, noticed))
    return max(indices, default=None)


def _check_score(watch: Watch, gauge: Gauge, new: Scored, risk: float, noticed: Noticed) -> float:
    """Unseen rows may score anywhere from the model's own rows to the mixed ones."""
    model, stored = watch.model, gauge.stored
    old, mixed = np.array(stored.counts), np.array(stored.mixed_counts or stored.counts)
    ends = np.sort([counts.cumsum() / counts.sum() for counts in (old, mixed)], axis=0)
    nearest = np.diff(np.clip(new.counts.cumsum() / new.counts.sum(), *ends), prepend=0) * old.sum()
    mixed_mean = stored.mean if stored.mixed_mean is None else stored.mixed_mean
    low, high = sorted([stored.mean, mixed_mean])
    allowed = Mean(min(max(new.mean.value, low), high), stored.sd, old.sum())
    before, now = (old / old.sum()).tolist(), (new.counts / new.counts.sum()).tolist()
    parts, name = spans("", stored.cuts), model.target.name
    table = chance.pooled(nearest, new.counts)
    psi, limit = chance.stability(*table), _OWN_ROWS_PSI if stored.mixed_counts else PSI_LIMIT
    if _is_large(watch, allowed, new.mean.value) and mean_gap(allowed, new.mean) > sigmas(risk):
        noticed.alerts.append(_score_alert(model, stored.of_class, stored.mean, new.mean.value))
    elif psi > limit and chance.spreads_differ(table, risk):
        at = int(np.abs(new.counts / new.counts.sum() - nearest / old.sum()).argmax())
        noticed.alerts.append(Alert("score bands", name, before[at], now[at], part=parts[at]))
    label = None if stored.of_class is None else model.target.classes[stored.of_class]
    noticed.charts.append(Chart("scores", label, [*parts], before, now, psi))
    return psi


def _raw_alerts(watch: Watch, gauge: Gauge, new: Scored, risk: float) -> list[Alert]:
    if new.mean.rows < _LEAST_GROUP_ROWS:  # too few to give the SD, which was not stored
        return []
    model, old = watch.model, Mean(gauge.stored.mean, new.mean.sd, watch.baseline.rows)
    before, now = (gauge.typical(mean.value) for mean in (old, new.mean))
    if model.target.classes:
        is_large = odds_ratio(before, now) >= _RAW_ODDS_LIMIT
    else:
        is_large = abs(new.mean.value - old.value) >= SD_LIMIT * old.sd
    if is_large and mean_gap(old, new.mean) > sigmas(risk) + _FITTED_EDGES:
        return [_score_alert(model, gauge.stored.of_class, before, now, "typical")]
    return []


def _is_large(watch: Watch, old: Mean, now: float) -> bool:
    if watch.model.target.classes:
        return odds_ratio(old.value, now) >= ODDS_LIMIT
    sample = overall(watch.model, watch.baseline)
    spread = mean_of(sample).sd if sample.has_outcomes else old.sd
    return abs(now - old.value) >= SD_LIMIT * spread


def _score_alert(
    model: RuleSet, of_class: int | None, before: float, now: float, variant: str = ""
) -> Alert:
    label = None if of_class is None else model.target.classes[of_class]
    return Alert("scores", model.target.name, before, now, part=label, variant=variant)


def _check_decisions(model: RuleSet, old: Counts, new: Counts, noticed: Noticed) -> None:
    given = model.outcome_indices
    was, is_now = (np.bincount(given, rows, len(model.outcomes)) for rows in (old, new))
    rates = [(Rate(a, old.sum()), Rate(b, new.sum())) for a, b in zip(was, is_now, strict=True)]
    # A rule is drawn around its own rows, so it may well take one more or fewer of the next lot.
    rules = np.bincount(given, minlength=len(rates))
    limit = sigmas(chance.SHARES_RISK / 2 / len(rates)) + _FITTED_EDGES
    moved = [
        Alert("decisions", model.target.name, before.value, now.value, part=outcome)
        for outcome, (before, now), count in zip(model.outcomes, rates, rules, strict=True)
        if odds_ratio(before.value, now.value) >= ODDS_LIMIT
        and rate_gap(before, now) > limit
        and abs(now.value - before.value) * old.sum() > max(count, len(given) - count)
    ]
    moved.sort(key=lambda alert: alert.before)
    noticed.alerts += moved[:1] if len(rates) == 2 else moved  # of two, one tells all
    shares = (was / old.sum()).tolist(), (is_now / new.sum()).tolist()
    noticed.charts.append(Chart("decisions", None, [*model.outcomes], *shares))


def _groups(covered: Counts) -> Counts:
    """For each rule its group. Small rules join their neighbours, as their counts say little."""
    fewest = max(_LEAST_GROUP_ROWS, _LEAST_GROUP * covered.sum())
    groups, group, held = [], 0, 0
    for rows in covered.tolist():
        if held >= fewest or (held and rows >= fewest):
            group, held = group + 1, 0
        groups.append(group)
        held += rows
    return np.array(groups)


def _weighted(scores: Floats, rows: Counts) -> Mean:
    mean = float(rows @ scores / rows.sum())
    return Mean(mean, math.sqrt(rows @ (scores - mean) ** 2 / rows.sum()), rows.sum())
