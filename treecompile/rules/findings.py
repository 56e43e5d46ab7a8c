"""What a reviewer should know about a policy before signing it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.ir.schema import Label, shown_row
from treecompile.rules.figures import event_of, figures, is_ranked, outcome_levels, severities
from treecompile.rules.rates import event_rates, is_never_predicted
from treecompile.rules.results import results

THIN_ROWS = 30
_FEWEST_TO_JUDGE = 10
_FEWEST_FOR_A_LEAK, _FEWEST_RIVALS = 100, 2
# The share of the target's variance past which one column is suspect. Size does explain a price.
_LEAK_OF_CLASS, _LEAK_OF_NUMBER = 0.8, 0.97

Alteration = Callable[[Condition], Condition | None]  # from some values to those that they become


@dataclass(frozen=True)
class Finding:
    kind: str  # gap, unreachable, thin, holdout, order, leak, rare, blank, direction or unchecked
    rules: list[str]
    column: str | None = None
    example: dict[str, Any] = field(default_factory=dict)  # a row that shows it
    rows: int | None = None  # of the data, where it could be counted
    sample: str | None = None  # for an order: where it is broken, or None in the cross-validation
    rates: tuple[tuple[Label, float], ...] = ()  # two outcomes and their rates, the worse first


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
    found += _loopholes(model, policy, regions)
    if not is_ranked(model):
        found += [Finding("unchecked", [], c.name) for c in model.inputs if c.direction]
    return found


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


def suspect_moves(model: RuleSet) -> Callable[[int, int], bool]:
    """A test of a row's move from one rule to another: to a milder outcome or, where outcomes have
    no known order, to any other."""
    levels = severities(model) if is_ranked(model) else None
    outcomes = [rule.then for rule in model.rules]

    def is_suspect(start: int, end: int) -> bool:
        if levels is None:
            return None not in (outcomes[start], outcomes[end]) and outcomes[start] != outcomes[end]
        before, after = levels[start], levels[end]
        return before is not None and after is not None and after < before

    return is_suspect


def _failing(model: RuleSet, holdout: Evidence) -> Iterator[int]:
    """The rules whose fresh rows call for another outcome, or fall clearly short of the old."""
    target, event = model.target, event_of(model)
    promised, fresh = figures(model, model.evidence.get("development")), figures(model, holdout)
    for index, (rule, before, now) in enumerate(zip(model.rules, promised, fresh, strict=True)):
        if (now.covered or 0) < _FEWEST_TO_JUDGE or now.low is None or now.high is None:
            continue
        if holdout.counts is None:
            fails = rule.then is not None and not now.low <= float(rule.then) <= now.high
        elif target.bounds and event is not None:
            rate = holdout.counts[index, event] / now.covered
            fails = target.decisions[target.band(rate)] != rule.then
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
    sums = tree.totals(_sums(evidence)[len(policy.listed) :])
    errors = sums[:, 1] - (sums[:, 2:] ** 2).sum(1) / np.maximum(sums[:, 0], 1)
    explained: dict[str, float] = defaultdict(float)
    for node, branches in tree.children().items():
        explained[tree.edge(branches[0]).column] += errors[node] - errors[branches].sum()
    limit = errors[0] * (_LEAK_OF_CLASS if model.target.classes else _LEAK_OF_NUMBER)
    return next((name for name, part in explained.items() if part > limit > 0), None)


def _sums(evidence: Evidence) -> Floats:
    """For each rule: its rows, its sum of squares, and its sum of the target or of each class."""
    rows = evidence.covered
    if evidence.counts is not None:
        return np.column_stack([rows, rows, evidence.counts]).astype(float)
    assert evidence.moments is not None
    mean, sd = np.nan_to_num(evidence.moments).T
    centred = mean - mean @ rows / evidence.rows
    return np.column_stack([rows, rows * (sd**2 + centred**2), rows * centred])


def _loopholes(model: RuleSet, policy: Policy, regions: Regions) -> Iterator[Finding]:
    """Ways in which changing one value of a row gives it an outcome that it should not get."""
    is_suspect, has_order = suspect_moves(model), is_ranked(model)
    boxes = [(rule, box) for rule, own in enumerate(model.alternatives()) for box in own]
    if has_order:
        levels = severities(model) or []
        mildest = min(level for level in levels if level is not None)
        boxes = [(rule, box) for rule, box in boxes if levels[rule] not in (None, mildest)]

    def search(kind: str, name: str, change: Alteration) -> Iterator[Finding]:
        hits: dict[str, dict[str, Any]] = {}
        for rule, box in boxes:
            if name in box and (moved := change(box[name])):
                for other, part in regions.meeting({**box, name: moved}):
                    if not is_suspect(rule, other):
                        continue
                    row = _confirmed(model, regions, (rule, box), (other, part), name)
                    if row is not None:
                        hits.setdefault(policy.rules[rule].id, row)
                        break
        if hits:
            first_row = next(iter(hits.values()))
            yield Finding(kind, list(hits), name, shown_row(first_row, model.columns))

    for column in model.inputs:
        if model.target.classes:
            yield from search("blank", column.name, _blanked)
        if column.direction and has_order:
            change = _raised if column.direction == "up" else _lowered
            yield from search("direction", column.name, change)


def _confirmed(
    model: RuleSet, regions: Regions, start: tuple[int, Box], end: tuple[int, Box], name: str
) -> dict[str, Any] | None:
    """A row that reaches the second rule and, with only its value of `name` changed, the first."""
    value = witness({name: with_missing(start[1][name], False)}, [], model.columns)
    if value is None:
        return None
    earlier = [
        {other: test for other, test in box.items() if other != name}
        for box in regions.before(start[0])
        if name not in box or value[name] in box[name]
    ]
    return witness(end[1], earlier + regions.before(end[0]), model.columns)


def _blanked(test: Condition) -> Condition | None:
    return None if test.missing else with_missing(test & ~test, True)


def _raised(test: Condition) -> Condition | None:
    highest = test.spans()[-1][1] if isinstance(test, Ranges) and test.has_values else None
    return None if highest is None else Ranges.span(test.column, highest, None)


def _lowered(test: Condition) -> Condition | None:
    lowest = test.spans()[0][0] if isinstance(test, Ranges) and test.has_values else None
    return None if lowest is None else Ranges.span(test.column, None, lowest)
