"""What a reviewer should know about a policy before signing it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.formulas import columns_in
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.ir.schema import Column, Label, shown_row
from treecompile.rules.by_hand import set_by_gain
from treecompile.rules.directions import Directions, directions_of
from treecompile.rules.figures import (
    error_sums,
    event_of,
    figures,
    is_ranked,
    outcome_levels,
    squared_errors,
)
from treecompile.rules.loopholes import Row, against_direction, by_leaving_blank
from treecompile.rules.rates import event_rates, is_never_predicted
from treecompile.rules.results import results

THIN_ROWS = 30
_FEWEST_TO_JUDGE = 10
_FEWEST_FOR_A_LEAK, _FEWEST_RIVALS = 100, 2
# The share of the target's variance past which one column is suspect. Size does explain a price.
_LEAK_OF_CLASS, _LEAK_OF_NUMBER = 0.8, 0.97


@dataclass(frozen=True)
class Finding:
    kind: str  # docs/review.md lists them
    rules: list[str]
    column: str | None = None
    example: dict[str, Any] = field(default_factory=dict)  # a row that shows it
    rows: int | None = None  # of the data, where it could be counted
    sample: str | None = None  # for an order: where it is broken, or None in the cross-validation
    rates: tuple[tuple[Label, float], ...] = ()  # two outcomes and their rates, the worse first
    codes: tuple[int, ...] = ()  # values that look like special codes


def findings(model: RuleSet, min_rows: int = THIN_ROWS) -> list[Finding]:
    policy = model.policy("Checking")
    regions, rules = Regions(policy), policy.rules

    def example(rule: int, boxes: Sequence[Box]) -> dict[str, Any] | None:
        rows = (witness(box, regions.before(rule), model.columns) for box in boxes)
        return next((row for row in rows if row is not None), None)

    examples = [example(*each) for each in enumerate(model.alternatives())]
    found = [
        Finding("gap", [rule.id], example=shown_row(row, model.columns))
        for rule, row in zip(rules, examples, strict=True)
        if rule.then is None and row is not None
    ]
    development = model.evidence.get("development") or model.current_evidence
    decided = [index for index, rule in enumerate(rules) if rule.then is not None]
    thin = [r for r in decided if development and development.covered[r] < min_rows]
    by_kind = {
        "unreachable": [r for r in decided if examples[r] is None],
        "thin": [r for r in thin if examples[r] is not None],
        "holdout": sorted({r for each in model.unseen.values() for r in _failing(model, each)}),
    }
    found += [Finding(kind, [rules[r].id for r in own]) for kind, own in by_kind.items() if own]
    found += order_findings(model)
    if leak := _leaking_column(model, policy):
        found.append(Finding("leak", [], leak))
    if len(rules) > 1 and is_never_predicted(model):
        rates = [rate or 0 for rate in event_rates(model)]
        found.append(Finding("rare", [rules[rates.index(max(rates))].id]))
    return [*found, *_loopholes(model)]


def order_findings(model: RuleSet) -> list[Finding]:
    """Outcomes that are meant to be worse, and had fewer events in rows that were not seen."""
    target, levels, found = model.target, outcome_levels(model), []
    ranked = target.decisions[: len(target.bounds) + 1] if target.bounds else levels
    given = model.body.given_outcomes(target).intersection(ranked)  # a fold's tree may give others
    for result in results(model):
        if result.sample == "development" or not result.by_outcome:
            continue
        rates = {}
        for outcome, (rows, events) in zip(model.outcomes, result.by_outcome, strict=True):
            if rows >= _FEWEST_TO_JUDGE and outcome is not None and outcome in given:
                rates[outcome] = events / rows
        for worse, milder in pairwise(sorted(rates, key=lambda outcome: -levels[outcome])):
            if levels[worse] > levels[milder] and rates[worse] < rates[milder]:
                pair = (worse, rates[worse]), (milder, rates[milder])
                found.append(Finding("order", [], sample=result.sample, rates=pair))
    return found


def _failing(model: RuleSet, holdout: Evidence) -> Iterator[int]:
    """The rules whose fresh rows call for another outcome, or fall clearly short of the old."""
    target, event = model.target, event_of(model)
    promised, fresh = figures(model, model.evidence.get("development")), figures(model, holdout)
    by_gain = set_by_gain(model)  # the rate did not choose their outcome
    for index, (rule, before, now) in enumerate(zip(model.rules, promised, fresh, strict=True)):
        if (now.covered or 0) < _FEWEST_TO_JUDGE or now.low is None or now.high is None:
            continue
        if holdout.counts is None:
            fails = rule.then is not None and not now.low <= float(rule.then) <= now.high
        elif target.bounds and event is not None:
            rate = holdout.counts[index, event] / now.covered
            fails = target.decisions[target.band(rate)] != rule.then and rule not in by_gain
        else:
            fails = now.correct != holdout.counts[index].max()
        if fails or (before.confidence and now.high < before.confidence):
            yield index


def _leaking_column(model: RuleSet, policy: Policy) -> str | None:
    """A column that alone all but gives the target, as one that is filled in afterwards does."""
    evidence = model.evidence.get("development")
    if not evidence or not evidence.has_outcomes or evidence.rows < _FEWEST_FOR_A_LEAK:
        return None
    if len(model.columns) <= _FEWEST_RIVALS:
        return None
    tree = policy.tree
    sums = tree.totals(error_sums(evidence)[len(policy.listed) :])
    errors = squared_errors(sums)
    explained: dict[str, float] = defaultdict(float)
    for node, branches in tree.children().items():
        explained[tree.edge(branches[0]).column] += errors[node] - errors[branches].sum()
    limit = errors[0] * (_LEAK_OF_CLASS if model.target.classes else _LEAK_OF_NUMBER)
    return next((name for name, part in explained.items() if part > limit > 0), None)


def _loopholes(model: RuleSet) -> Iterator[Finding]:
    def finding(kind: str, name: str, rows: dict[str, Row]) -> Iterator[Finding]:
        if rows:
            first_row = next(iter(rows.values()))
            yield Finding(kind, list(rows), name, shown_row(first_row, model.columns))

    directions, is_judged = directions_in(model), is_ranked(model)
    inputs = {column.name for column in model.inputs}
    for name in model.columns:
        if model.target.classes and name in inputs:
            yield from finding("blank", name, by_leaving_blank(model, name))
        if is_judged and name in directions.by_column:
            rows = against_direction(model, directions.by_column[name])
            yield from finding("direction", name, rows)
    unclear = {each.column for each in directions.unclear}
    for column in model.used:
        if column.direction and (not is_judged or column.name in unclear):
            yield Finding("unchecked", [], column.name)


def directions_in(model: RuleSet) -> Directions:
    return directions_of(model.columns, (column.name for column in model.tested))


def proved_directions(model: RuleSet, found: Sequence[Finding]) -> list[Column]:
    """The columns whose direction holds for every row, given all the model's findings."""
    doubted = {each.column for each in found if each.kind in ("direction", "unchecked")}
    for name in model.formulas.keys() & doubted:
        doubted.update(columns_in(model.formulas[name]))
    return [column for column in model.used if column.direction and column.name not in doubted]
