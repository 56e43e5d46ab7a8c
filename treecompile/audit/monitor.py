"""Drift: new rows against the figures in the rules file.

An alert needs a change that is both large and too large for chance, so that neither a small
batch nor a very large one raises false ones.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.errors import TreecompileError
from treecompile.ir.model import Evidence, Policy, RuleSet
from treecompile.rules.figures import figures, rated_class
from treecompile.rules.measure import as_read, coverage, labelled, measure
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
class Seen:
    rows: int
    covered: Any  # for each rule of a policy
    outcomes: Evidence | None
    blanks: dict[str, int]
    unseen: dict[str, int]


def monitor(scorer: Scorer, table: Table) -> Drift:
    model, name = scorer.model, scorer.model.target.name
    is_policy = isinstance(model.body, Policy)
    has_outcomes = is_policy and name in table.cells and not table.cells[name].missing.all()
    cells = as_read(model, table).read({column.name: column for column in model.inputs}).cells
    unseen = {
        column.name: int(
            ((cells[column.name].codes(column.levels) < 0) & ~cells[column.name].missing).sum()
        )
        for column in model.inputs
        if column.levels
    }
    blanks = {name: int(each.missing.sum()) for name, each in cells.items()}
    outcomes = measure(scorer, labelled(table, name)) if has_outcomes else None
    return drift(model, Seen(table.rows, coverage(scorer, table).covered, outcomes, blanks, unseen))


def drift(model: RuleSet, seen: Seen) -> Drift:
    stored = model.current_evidence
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
    event, (now, *bases) = rated_class(model), (figures(model, each) for each in (fresh, *samples))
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
