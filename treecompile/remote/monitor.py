"""Drift, from counts and sums that are made in the database."""

from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.data.database import open_database
from treecompile.emit.sql.forms import expressions
from treecompile.emit.sql.limits import within_limit
from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Target, has_column
from treecompile.monitor.drift import Drift
from treecompile.monitor.job import drift, watch_for
from treecompile.monitor.watch import Gauge, Scored, Seen, Watch, from_sums, mean_of
from treecompile.remote.figures import in_bins
from treecompile.remote.measure import by_class, measure_there
from treecompile.remote.selection import Selection
from treecompile.remote.table import RemoteTable
from treecompile.remote.types import check_types
from treecompile.remote.values import leaf_index, target_value


def monitor_there(model: RuleSet, db: Any, table: str) -> Drift:
    watch = watch_for(model)
    with open_database(db) as database:
        seen = _counted(watch, RemoteTable(database, table))
    return drift(watch, seen)


def _counted(watch: Watch, remote: RemoteTable) -> Seen:
    model, name = watch.model, watch.model.target.name
    check_types(remote, model.inputs)
    if not remote.has_row("1 = 1"):
        raise TreecompileError(f"The table ({remote.name}) has no rows.")
    table = Selection(remote)
    counts = in_bins(table, model.columns, [*watch.inputs.values()])
    inputs = dict(zip(watch.inputs, counts, strict=True))
    leaves = {}
    for tree, span in watch.trees.items():
        place = leaf_index(model, tree, remote.literals)
        leaves[tree] = table.tally(place, model.inputs, span.stop - span.start)
    has_target = has_column(name, remote.names)
    has_outcomes = has_target and remote.has_row(f"{remote.column(name)} IS NOT NULL")
    if not watch.gauges:
        outcomes = measure_there(model, remote)[0] if has_outcomes else None
        return Seen(remote.name, int(leaves[0].sum()), inputs, leaves, [], outcomes)
    target = model.target if has_outcomes else None
    scores = [_scored(remote, gauge, target) for gauge in watch.gauges]
    rows = int(scores[0].counts.sum())
    return Seen(remote.name, rows, inputs, leaves, scores, scores[0].outcomes)


def _scored(remote: RemoteTable, gauge: Gauge, target: Target | None) -> Scored:
    """One query, grouped by the score's bin and by `label_`, which is -1 for a stranger."""
    dialect, stored, sql = remote.dialect, gauge.stored, remote.literals
    output = "probability" if gauge.model.target.classes else "prediction"
    score = [*expressions(gauge.model, sql, [output]).values()][gauge.column]
    label, y = _outcome(remote, target)
    read = [*gauge.model.inputs, target.as_column()] if target else gauge.model.inputs
    rows = f"SELECT {score} AS p_, {label} AS label_, {y} AS y_ FROM {remote.renamed(read)} rows_"
    double, size = remote.literals.double, len(stored.cuts) + 1
    arms = "".join(f"WHEN p_ < {double(cut)} THEN {at} " for at, cut in enumerate(stored.cuts))
    place = f"CASE {arms}ELSE {size - 1} END" if arms else "0"
    origin = double(stored.mean)  # sums of distances from it lose fewer digits
    placed = (
        f"SELECT {place} AS place_, label_, p_ - ({origin}) AS dp_, y_ - ({origin}) AS dy_ "
        f"FROM ({rows} {dialect.fence}) scored_"
    )
    query = (
        f"SELECT place_, label_, {dialect.count}, SUM(dp_), SUM(dp_ * dp_), SUM(dy_), "
        f"SUM(dy_ * dy_) FROM ({placed}) placed_ GROUP BY place_, label_"
    )
    found = np.array([*map(tuple, remote.database.ask(within_limit(sql, query)).rows)], float)
    places, labels, counts = found[:, :3].astype(np.int64).T
    mean = mean_of(from_sums(counts, found[:, 3], found[:, 4], stored.mean))
    scored = Scored(np.bincount(places, counts, size).astype(np.int64), mean, None)
    known = labels < (len(target.classes) or 1) if target else np.zeros(len(labels), bool)
    if target is None or not known.any():
        return scored
    if target.classes:
        return replace(scored, outcomes=by_class(target, remote.name, found[known, :3], size))
    sums = [np.bincount(places[known], found[known, at], size) for at in (2, 5, 6)]
    return replace(scored, outcomes=from_sums(sums[0], sums[1], sums[2], stored.mean))


def _outcome(remote: RemoteTable, target: Target | None) -> tuple[str, str]:
    """SQL for the index of a row's class, and for its number. A blank has the index after those."""
    if target is None:
        return "0", "0"
    check_types(remote, [target.as_column()])
    value = target_value(target, remote.literals)
    if target.classes:
        return value, "0"
    return f"CASE WHEN {value} IS NULL THEN 1 ELSE 0 END", value
