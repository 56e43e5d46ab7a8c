"""Drift in what really happened: over all the rows, and under each rule."""

import math
from collections.abc import Iterator

import numpy as np

from treecompile.ir.model import Evidence
from treecompile.monitor import chance
from treecompile.monitor.chance import Mean, Rate, mean_gap, odds_ratio, rate_gap, sigmas
from treecompile.monitor.drift import Alert, Chart, Noticed
from treecompile.monitor.watch import Watch, mean_of, overall
from treecompile.rules.figures import rated_class
from treecompile.rules.profiles import followed

OVERALL_ODDS, OVERALL_SD = 1.2, 0.1
RULE_ODDS, RULE_POINTS, RULE_SD = 1.5, 0.05, 0.25
_FEWEST_ROWS = 20

Move = tuple[float, float, bool, float]  # before, now, whether that is large, its standard errors


def check_overall(watch: Watch, fresh: Evidence, noticed: Noticed) -> None:
    target, stored = watch.model.target, overall(watch.model, watch.baseline)
    if stored.counts is None or fresh.counts is None:
        old, new = mean_of(stored), mean_of(fresh)
        is_large = abs(new.value - old.value) >= OVERALL_SD * old.sd
        if is_large and mean_gap(old, new) > sigmas(chance.OVERALL_RISK):
            noticed.alerts.append(Alert("overall mean", target.name, old.value, new.value))
        noticed.charts.append(Chart("mean", None, [None], [old.value], [new.value]))
        return
    is_binary = len(target.classes) == 2
    classes = [followed(watch.model)[0] or 0] if is_binary else [*range(len(target.classes))]
    was, is_now = stored.counts.sum(0)[classes], fresh.counts.sum(0)[classes]
    labels, limit = [target.classes[at] for at in classes], sigmas(chance.OVERALL_RISK / len(was))
    for label, hits_before, hits in zip(labels, was, is_now, strict=True):
        before, now = Rate(hits_before, stored.rows), Rate(hits, fresh.rows)
        if odds_ratio(before.value, now.value) >= OVERALL_ODDS and rate_gap(before, now) > limit:
            alert = Alert("overall rate", target.name, before.value, now.value, part=label)
            noticed.alerts.append(alert)
    shares = (was / stored.rows).tolist(), (is_now / fresh.rows).tolist()
    noticed.charts.append(Chart("outcomes", None, [*labels], *shares))


def rule_alerts(watch: Watch, fresh: Evidence) -> Iterator[Alert]:
    """A rule must be far from every sample of the baseline, and beyond chance in one of them."""
    model, rules = watch.model, np.flatnonzero(fresh.covered >= _FEWEST_ROWS).tolist()
    names = [model.current]
    if model.current == "development" and "holdout" in model.unseen:
        names.append("holdout")
    limit = sigmas(chance.RULES_RISK / max(1, len(rules)))
    # Each split on the way to a rule was chosen to favour it, by so many standard errors in all.
    flattery = 1 + 0.6 * math.log2(model.rule_count)
    limits = {name: limit + flattery if name == "development" else limit for name in names}
    event = rated_class(model)
    for rule in rules:
        samples = {n: model.evidence[n] for n in names if model.evidence[n].covered[rule]}
        if not samples:
            continue
        if fresh.counts is None:
            kind, label = "mean", None
            moves = [_mean_move(sample, fresh, rule) for sample in samples.values()]
        else:
            then, classes = model.rules[rule].then, model.target.classes
            kind = "confidence" if then in classes else "event rate"
            at = classes.index(then) if then in classes else event or 0
            label = classes[at]
            moves = [_rate_move(sample, fresh, rule, at) for sample in samples.values()]
        befores, nows, are_large, gaps = zip(*moves, strict=True)
        is_sure = any(gap > limits[name] for name, gap in zip(samples, gaps, strict=True))
        if is_sure and all(are_large) and not min(befores) < nows[0] < max(befores):
            yield Alert(kind, model.rules[rule].id, befores[0], nows[0], part=label)


def _rate_move(stored: Evidence, fresh: Evidence, rule: int, label: int) -> Move:
    assert stored.counts is not None and fresh.counts is not None
    old = Rate(stored.counts[rule, label], stored.covered[rule])
    new = Rate(fresh.counts[rule, label], fresh.covered[rule])
    move = abs(new.value - old.value)
    is_large = move > RULE_POINTS or odds_ratio(old.value, new.value) >= RULE_ODDS
    return old.value, new.value, is_large, rate_gap(old, new)


def _mean_move(stored: Evidence, fresh: Evidence, rule: int) -> Move:
    assert stored.moments is not None and fresh.moments is not None
    old = Mean(stored.moments[rule, 0], stored.moments[rule, 1], stored.covered[rule])
    new = Mean(fresh.moments[rule, 0], fresh.moments[rule, 1], fresh.covered[rule])
    is_large = abs(new.value - old.value) > RULE_SD * max(old.sd, new.sd)
    # A handful of rows may be one outlier, which no standard error describes.
    gap = mean_gap(old, new) if old.rows >= _FEWEST_ROWS else 0.0
    return old.value, new.value, is_large, gap
