"""Drift: new rows against the figures in the rules file.

An alert needs a change that is both large and too large for chance, so that neither a small
batch nor a very large one raises false ones. Every check works on counts and sums alone.
"""

from dataclasses import replace

import numpy as np

from treecompile.data.table import Table
from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence
from treecompile.monitor.chance import Mean
from treecompile.monitor.drift import Alert, Drift, Noticed
from treecompile.monitor.inputs import check_inputs
from treecompile.monitor.outcomes import check_overall, rule_alerts
from treecompile.monitor.ranking import check_ranking
from treecompile.monitor.scores import check_rules, check_scores
from treecompile.monitor.watch import Gauge, Scored, Seen, Watch, from_sums, watch_for
from treecompile.monitor.words import limits, message
from treecompile.rules.histograms import count
from treecompile.rules.measure import as_read, coverage, labelled, measure, target_values
from treecompile.rules.profiles import scores_of
from treecompile.score.scorer import Scorer, scorer_for

_DIGITS = 9  # an engine adds in its own order, which changes the digits after these


def monitor(scorer: Scorer, table: Table) -> Drift:
    watch = watch_for(scorer.model)
    return drift(watch, counted(watch, scorer, table))


def drift(watch: Watch, seen: Seen) -> Drift:
    noticed, fresh = Noticed(), seen.outcomes
    is_policy = not watch.gauges
    if fresh is None:
        noticed.unwatched["outcomes"] = []
    elif not watch.baseline.has_outcomes:
        noticed.unwatched["baseline"] = []
    else:
        if is_policy:
            noticed.alerts += rule_alerts(watch, fresh)
        check_overall(watch, fresh, noticed)
    if fresh is not None:
        check_ranking(watch, seen, noticed)
    psi = (check_rules if is_policy else check_scores)(watch, seen, noticed)
    check_inputs(watch, seen, noticed)
    words = Wording(watch.model)
    alerts = [_finished(alert, words) for alert in noticed.alerts]
    unwatched = limits(noticed, words)
    return Drift(
        seen.rows, psi, fresh is not None, alerts, unwatched, watch.model, noticed, seen.source
    )


def _finished(alert: Alert, words: Wording) -> Alert:
    before, now = (float(f"{figure:.{_DIGITS}g}") for figure in (alert.before, alert.now))
    alert = replace(alert, before=before, now=now)
    return replace(alert, message=message(alert, words))


def counted(watch: Watch, scorer: Scorer, table: Table) -> Seen:
    if not table.rows:
        raise TreecompileError(f"The table ({table.name}) has no rows.")
    model, name = watch.model, watch.model.target.name
    cells = as_read(model, table).cells
    inputs = {n: count(bins, model.columns[n], cells[n]) for n, bins in watch.inputs.items()}
    leaves = {}
    if watch.trees:
        covered = coverage(scorer, table).covered
        leaves = {tree: covered[span] for tree, span in watch.trees.items()}
    has_outcomes = name in table.cells and not table.cells[name].missing.all()
    known = labelled(table, name) if has_outcomes else None
    if not watch.gauges:
        outcomes = measure(scorer, known) if known else None
        return Seen(table.name, table.rows, inputs, leaves, [], outcomes)
    y = np.full(table.rows, np.nan)
    if known:
        y[~table.cells[name].missing] = target_values(known, model.target)
    if watch.gauges[0].is_raw:
        columns = [scorer_for(gauge.model).predict(table) for gauge in watch.gauges]
    else:
        columns = [*scores_of(scorer, table).T[[gauge.column for gauge in watch.gauges]]]
    classes = len(model.target.classes)
    scores = [_scored(*pair, y, classes) for pair in zip(watch.gauges, columns, strict=True)]
    return Seen(table.name, table.rows, inputs, leaves, scores, scores[0].outcomes)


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
    return Scored(rows, mean, from_sums("", sums[0], sums[1], sums[2], origin))
