"""Drift: new rows against the figures in the rules file.

An alert needs a change that is both large and too large for chance, so that neither a small
batch nor a very large one raises false ones.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from treecompile.audit.in_database import group_expression, measure_there
from treecompile.audit.remote import RemoteTable
from treecompile.data.database import open_database
from treecompile.data.table import Table
from treecompile.emit.layout import Test
from treecompile.emit.sql import Writer
from treecompile.errors import TreecompileError
from treecompile.ir.conditions import with_missing
from treecompile.ir.model import Evidence, Policy, RuleSet
from treecompile.ir.schema import has_column
from treecompile.ir.spelling import one_of
from treecompile.rules.figures import event_of, figures
from treecompile.rules.measure import coverage, labelled, measure
from treecompile.score.scorer import Scorer

PSI_LIMIT = 0.1
RATE_LIMIT = 0.05  # for a confidence, and for a column's share of blanks
MEAN_LIMIT = 0.25  # of a rule's SD
UNSEEN_LIMIT = 0.01
_SIGMAS = 3.5
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Alert:
    kind: str  # shares, confidence, event rate, mean, blanks or new categories
    subject: str
    before: float
    now: float


@dataclass(frozen=True)
class Drift:
    rows: int
    psi: float | None  # the population stability index of the rules' shares
    has_outcomes: bool
    alerts: list[Alert]

    @property
    def ok(self) -> bool:
        return not self.alerts

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


@dataclass(frozen=True)
class _Seen:
    rows: int
    covered: Any  # for each rule of a policy
    outcomes: Evidence | None
    blanks: dict[str, int]
    unseen: dict[str, int]


def monitor(scorer: Scorer, table: Table) -> Drift:
    model, name = scorer.model, scorer.model.target.name
    is_policy = isinstance(model.body, Policy)
    has_outcomes = is_policy and name in table.cells and not table.cells[name].missing.all()
    cells = {column.name: table.cells[column.name] for column in model.inputs}
    unseen = {
        column.name: int(
            ((cells[column.name].codes(column.levels) < 0) & ~cells[column.name].missing).sum()
        )
        for column in model.inputs
        if column.levels
    }
    blanks = {name: int(each.missing.sum()) for name, each in cells.items()}
    outcomes = measure(scorer, labelled(table, name)) if has_outcomes else None
    return _drift(
        model, _Seen(table.rows, coverage(scorer, table).covered, outcomes, blanks, unseen)
    )


def monitor_there(model: RuleSet, db: Any, table: str) -> Drift:
    """Only counts leave the database."""
    with open_database(db) as database:
        remote, is_policy = RemoteTable(database, table), isinstance(model.body, Policy)
        dialect, coded = remote.dialect, [column for column in model.inputs if column.levels]
        tests = [one_of(column, [], missing=True) for column in model.inputs]
        tests += [with_missing(~one_of(column, list(column.levels)), False) for column in coded]
        predicate = Writer(model, dialect.name).terms.predicate
        flags = [
            f"CASE WHEN {predicate([[Test(t)]])} THEN 1 ELSE 0 END AS f{n}_"
            for n, t in enumerate(tests)
        ]
        group = group_expression(model, dialect.name) if is_policy else "0"
        selected = ", ".join([f"{group} AS group_", *flags])
        rows = f"SELECT {selected} FROM {remote.renamed(model.inputs)} rows_"
        sums = ", ".join(["group_", dialect.count, *(f"SUM(f{n}_)" for n in range(len(flags)))])
        found = np.array(
            [
                *map(
                    tuple, database.ask(f"SELECT {sums} FROM ({rows}) scored_ GROUP BY group_").rows
                )
            ],
            np.int64,
        )
        if not len(found):
            raise TreecompileError(f"The table ({table}) has no rows.")
        has_outcomes = (
            is_policy
            and has_column(model.target.name, remote.names)
            and remote.has_values(model.target.name)
        )
        outcomes = measure_there(model, remote)[0] if has_outcomes else None
    totals, names = found[:, 2:].sum(0).tolist(), [column.name for column in model.inputs]
    blanks = dict(zip(names, totals, strict=False))
    unseen = dict(zip([column.name for column in coded], totals[len(names) :], strict=True))
    covered = np.bincount(found[:, 0], found[:, 1], model.rule_count)
    return _drift(model, _Seen(int(found[:, 1].sum()), covered, outcomes, blanks, unseen))


def _drift(model: RuleSet, seen: _Seen) -> Drift:
    stored = model.evidence.get("development")
    if stored is None:
        raise TreecompileError(
            "The rules have no figures to compare with. Run edit --refresh first."
        )
    alerts, psi = [], None
    if isinstance(model.body, Policy):
        before, now = ((c + 0.5) / (c + 0.5).sum() for c in (stored.covered, seen.covered))
        psi, freedom = float((now - before) @ np.log(now / before)), len(now) - 1
        by_chance = (freedom + _SIGMAS * math.sqrt(2 * freedom) + _SIGMAS**2) * (
            1 / stored.rows + 1 / seen.rows
        )
        if psi > max(PSI_LIMIT, by_chance):
            rule = int(np.abs(now - before).argmax())
            shares = stored.covered[rule] / stored.rows, seen.covered[rule] / seen.rows
            alerts.append(Alert("shares", model.rules[rule].id, *map(float, shares)))
    if seen.outcomes:
        alerts += _outcome_alerts(model, stored, seen.outcomes)
    for name, count in seen.blanks.items():
        share = model.columns[name].blanks
        if share is not None and _moved(share, stored.rows, count / seen.rows, seen.rows):
            alerts.append(Alert("blanks", name, share, count / seen.rows))
    alerts += [
        Alert("new categories", n, 0.0, c / seen.rows)
        for n, c in seen.unseen.items()
        if c > UNSEEN_LIMIT * seen.rows
    ]
    return Drift(seen.rows, psi, seen.outcomes is not None, alerts)


def _outcome_alerts(model: RuleSet, stored: Evidence, fresh: Evidence) -> Iterator[Alert]:
    """A tree flatters its own rows, so a rule must have moved from its holdout figure too."""
    samples = [stored, *filter(None, [model.evidence.get("holdout")])]
    event, (now, *bases) = event_of(model), (figures(model, each) for each in (fresh, *samples))
    for index, (rule, new) in enumerate(zip(model.rules, now, strict=True)):
        olds = [
            (sample, base[index])
            for sample, base in zip(samples, bases, strict=True)
            if base[index].covered
        ]
        if not olds or (rows := new.covered or 0) < _FEWEST_ROWS:
            continue
        if new.mean is not None and olds[0][1].mean is not None:
            noise = [
                max(old.sd or 0, new.sd or 0)
                * max(MEAN_LIMIT, _SIGMAS * math.sqrt(1 / rows + 1 / (old.covered or 1)))
                for _, old in olds
            ]
            if all(
                abs(new.mean - (old.mean or 0)) > limit
                for (_, old), limit in zip(olds, noise, strict=True)
            ):
                yield Alert("mean", rule.id, olds[0][1].mean, new.mean)
        elif fresh.counts is not None and stored.counts is not None:
            is_decision = rule.then not in model.target.classes
            label = (event or 0) if is_decision else model.target.classes.index(rule.then)
            rates = [
                (float(s.counts[index, label] / s.covered[index]), int(s.covered[index]))
                for s, _ in olds
                if s.counts is not None
            ]
            rate = float(fresh.counts[index, label] / rows)
            if all(_moved(old, size, rate, rows) for old, size in rates):
                yield Alert(
                    "event rate" if is_decision else "confidence", rule.id, rates[0][0], rate
                )


def _moved(before: float, rows_before: int, now: float, rows_now: int) -> bool:
    pooled = (before * rows_before + now * rows_now) / (rows_before + rows_now)
    error = math.sqrt(pooled * (1 - pooled) * (1 / rows_before + 1 / rows_now))
    return abs(now - before) > max(RATE_LIMIT, _SIGMAS * error)
