"""Findings that come from the figures: results that are not borne out, or too good to be true."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from treecompile.ir.bodies import Policy
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.figures import event_of, figures, outcome_levels
from treecompile.rules.results import Result, is_given

_FEWEST_TO_JUDGE = 10
_FEWEST_FOR_A_LEAK, _FEWEST_RIVALS = 100, 2
# The share of the target's variance past which one column is suspect. Size does explain a price.
_LEAK_OF_CLASS, _LEAK_OF_NUMBER = 0.8, 0.97


def failing(model: RuleSet, holdout: Evidence) -> Iterator[int]:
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
        if fails or now.high < (before.confidence or -float("inf")):
            yield index


def out_of_order(model: RuleSet, result: Result) -> Iterator[dict[Label, float]]:
    """Each outcome whose event rate is below that of the next milder one, with the two rates."""
    target, levels, rates = model.target, outcome_levels(model), {}
    if result.by_outcome is None:
        return
    ranked = target.decisions[: len(target.bounds) + 1] if target.bounds else levels
    for outcome, (rows, events) in zip(model.outcomes, result.by_outcome.tolist(), strict=True):
        is_judged = rows >= _FEWEST_TO_JUDGE and is_given(model, outcome)
        if is_judged and outcome is not None and outcome in ranked:
            rates[outcome] = events / rows
    for worse, milder in pairwise(sorted(rates, key=lambda outcome: -levels[outcome])):
        if levels[worse] > levels[milder] and rates[worse] < rates[milder]:
            yield {worse: rates[worse], milder: rates[milder]}


def leaking_column(model: RuleSet, policy: Policy) -> str | None:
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
