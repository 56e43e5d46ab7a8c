"""Drift: new rows against the figures in the rules file.

An alert needs a change that is both large and too large for chance, so that neither a small
batch nor a very large one raises false ones. Every check works on counts and sums alone.
"""

import math
from dataclasses import replace

import numpy as np

from treecompile.data.table import Table
from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Policy
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.profile import Histogram
from treecompile.monitor.chance import Mean
from treecompile.monitor.drift import Alert, Drift, Noticed
from treecompile.monitor.inputs import check_inputs
from treecompile.monitor.outcomes import check_overall, rule_alerts
from treecompile.monitor.ranking import check_rule_ranking, check_score_ranking
from treecompile.monitor.scores import check_rules, check_scores
from treecompile.monitor.watch import MOST_TREES, Gauge, Scored, Seen, Watch, from_sums, raw_gauge
from treecompile.monitor.words import limits, message
from treecompile.rules.histograms import count
from treecompile.rules.measure import as_read, coverage, labelled, measure, target_values
from treecompile.rules.profiles import followed, scores_of
from treecompile.score.scorer import Scorer, scorer_for

_DIGITS = 9  # an engine adds in its own order, which changes the digits after these


class PolicyWatch(Watch):
    def count(self, seen: Seen, scorer: Scorer, table: Table, known: Table | None) -> Seen:
        return replace(seen, outcomes=measure(scorer, known)) if known else seen

    def check(self, seen: Seen, noticed: Noticed) -> float:
        if seen.outcomes and self.baseline.has_outcomes:
            noticed.alerts += rule_alerts(self, seen.outcomes)
            check_overall(self, seen.outcomes, noticed)
        if seen.outcomes:
            check_rule_ranking(self, seen.outcomes, noticed)
        return check_rules(self, seen, noticed)


class EnsembleWatch(Watch):
    def count(self, seen: Seen, scorer: Scorer, table: Table, known: Table | None) -> Seen:
        target, y = self.model.target, np.full(table.rows, np.nan)
        if known:
            y[~table.cells[target.name].missing] = target_values(known, target)
        if self.gauges[0].is_raw:
            columns = [scorer_for(gauge.model).predict(table) for gauge in self.gauges]
        else:
            columns = [*scores_of(scorer, table).T[[gauge.column for gauge in self.gauges]]]
        pairs = zip(self.gauges, columns, strict=True)
        scores = [_scored(gauge, column, y, len(target.classes)) for gauge, column in pairs]
        return replace(seen, scores=scores, outcomes=scores[0].outcomes)

    def check(self, seen: Seen, noticed: Noticed) -> float | None:
        if seen.outcomes and self.baseline.has_outcomes:
            check_overall(self, seen.outcomes, noticed)
        if seen.outcomes:
            check_score_ranking(self, seen.scores, noticed)
        return check_scores(self, seen, noticed)


def monitor(scorer: Scorer, table: Table) -> Drift:
    model, watch = scorer.model, watch_for(scorer.model)
    if not table.rows:
        raise TreecompileError(f"The table ({table.name}) has no rows.")
    cells, name = as_read(model, table).cells, model.target.name
    inputs = {n: count(bins, model.columns[n], cells[n]) for n, bins in watch.inputs.items()}
    leaves = {}
    if watch.trees:
        covered = coverage(scorer, table).covered
        leaves = {tree: covered[span] for tree, span in watch.trees.items()}
    has_outcomes = name in table.cells and not table.cells[name].missing.all()
    known = labelled(table, name) if has_outcomes else None
    seen = Seen(table.name, table.rows, inputs, leaves, [], None)
    return drift(watch, watch.count(seen, scorer, table, known))


def watch_for(model: RuleSet) -> Watch:
    baseline = model.current_evidence
    if baseline is None:
        raise TreecompileError(
            "The rules have no statistics to compare with. Run edit --refresh first."
        )
    profile = baseline.profile
    stored = {bins.column: bins for bins in profile.inputs} if profile else {}
    inputs = {c.name: stored.get(c.name, Histogram(c.name)) for c in model.inputs}
    body, trees = model.body, [*enumerate(model.tree_spans)]
    if isinstance(body, Policy):
        return PolicyWatch(model, baseline, inputs, [], dict(trees))
    if profile and profile.scores:
        gauges = [Gauge(model, own) for own in profile.scores]
        return EnsembleWatch(model, baseline, inputs, gauges, {})
    gauges = [raw_gauge(model, body, baseline, of_class) for of_class in followed(model)]
    every = math.ceil(len(trees) / MOST_TREES)
    return EnsembleWatch(model, baseline, inputs, gauges, dict(trees[::every]))


def drift(watch: Watch, seen: Seen) -> Drift:
    model, noticed, has_outcomes = watch.model, Noticed(), seen.outcomes is not None
    if not has_outcomes:
        noticed.unwatched["outcomes"] = []
    elif not watch.baseline.has_outcomes:
        noticed.unwatched["baseline"] = []
    psi = watch.check(seen, noticed)
    check_inputs(watch, seen, noticed)
    words = Wording(model)
    alerts = [_finished(alert, words) for alert in noticed.alerts]
    unwatched = limits(noticed, words)
    return Drift(seen.rows, psi, has_outcomes, alerts, unwatched, model, noticed, seen.source)


def _finished(alert: Alert, words: Wording) -> Alert:
    before, now = (float(f"{figure:.{_DIGITS}g}") for figure in (alert.before, alert.now))
    alert = replace(alert, before=before, now=now)
    return replace(alert, message=message(alert, words))


def _scored(gauge: Gauge, scores: Floats, y: Floats, classes: int) -> Scored:
    """`y` is NaN where the outcome is not known."""
    places, size = np.searchsorted(gauge.stored.cuts, scores, "right"), len(gauge.stored.cuts) + 1
    rows = np.bincount(places, minlength=size)
    mean = Mean(float(scores.mean()), float(scores.std()), len(scores))
    places, y = places[~np.isnan(y)], y[~np.isnan(y)]
    if not len(y):
        return Scored(rows, mean, None)
    if classes:
        cells = places * classes + y.astype(int)
        counts = np.bincount(cells, minlength=size * classes).reshape(size, classes)
        return Scored(rows, mean, Evidence("", len(y), counts.sum(1), counts))
    origin = gauge.stored.mean
    sums = [np.bincount(places, (y - origin) ** power, size) for power in range(3)]
    return Scored(rows, mean, from_sums(sums[0], sums[1], sums[2], origin))
