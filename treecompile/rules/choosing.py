"""Choosing the cut-offs, by the share that each decision may get or by what it gains."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.table import Table
from treecompile.errors import TreecompileError, log
from treecompile.ir.bodies import Ensemble
from treecompile.ir.cutoffs import Goal, Tradeoff
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Change, Label, Target
from treecompile.rules import bands, samples
from treecompile.rules import gains as money
from treecompile.rules.figures import outcome_levels
from treecompile.rules.in_place import TableInPlace
from treecompile.rules.ladder import Ladder, read_rows, tally_of
from treecompile.rules.tabulating import tabulated
from treecompile.rules.tradeoff import MOST_DRAWN, thinned
from treecompile.score.scorer import Scorer


@dataclass(frozen=True)
class Deciding:
    """What both ways of choosing are given."""

    data: Any
    event: Label | None
    note: str
    new_decision: bool
    outcomes: Mapping[str, Label | None]


def by_share(
    scorer: Scorer, shares: Any, otherwise: Label, request: Deciding
) -> tuple[RuleSet, Table | TableInPlace | None]:
    """The edited model, and the rows that were read. The first decision takes the riskiest."""
    model, limits = scorer.model, _checked_shares(shares)
    event = bands.find_event(model, request.event)
    target = bands.with_decisions(model.target, [*shares, otherwise], event)
    _say_if_reversed(model, target)
    table, _, _ = read_rows(model, request.data, None)
    tally = tally_of(scorer, target.classes.index(event), table, None)
    ladder, places = Ladder(model, tally, bands.staying(model, request.outcomes)), [0]
    for decision, limit in zip(target.decisions, limits.values(), strict=False):
        places.append(_furthest(ladder, places[-1], decision, limit))
    goal = _goal(ladder, target, places[1:], ladder.bands(places[1:]))
    aims = [
        f"at most {100 * limit:.10g}% {name} ({goal.given[name] / goal.rows:.1%} are)"
        for name, limit in limits.items()
    ]
    goal, target = changed(goal, shares=limits), changed(target, bounds=goal.bounds)
    curve = tabulated(model, ladder, target, None)
    aim = f"by share, {', '.join(aims)}"
    return _decided(model, target, goal, aim, curve, request, table), table


def _checked_shares(shares: Any) -> dict[str, float]:
    if not isinstance(shares, Mapping) or not shares:
        raise TreecompileError("Give each decision its share, as in {'decline': 0.15}.")
    limits = {str(decision): _share(decision, share) for decision, share in shares.items()}
    if sum(limits.values()) > 1 + 1e-9:
        raise TreecompileError(
            f"The shares add up to {sum(limits.values()):.1%}, which is too much."
        )
    return limits


def _share(decision: Label, given: object) -> float:
    text = str(given).strip()
    try:
        share = float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except ArithmeticError:  # as Decimal raises for a text that is no number
        share = np.nan
    if 0 <= share <= 1:
        return share
    meant = share if 1 < share <= 100 and not text.endswith("%") else 15
    raise TreecompileError(
        f"The share of {decision!r} must be from 0 to 1, and not {text}. "
        f"For {meant:g} in 100, write {meant / 100:g} or {meant:g}%."
    )


def _say_if_reversed(model: RuleSet, target: Target) -> None:
    levels = outcome_levels(model) if model.target.event == target.event else {}
    known = [name for name in target.decisions if name in levels]
    is_ordered = model.target.bounds or not model.target.decisions
    if is_ordered and known and levels[known[0]] < max(levels[name] for name in known):
        log.warning("%r is named first, so it now takes the riskiest rows.", known[0])


def _furthest(ladder: Ladder, start: int, decision: Label, limit: float) -> int:
    """The lowest cut-off, from `start` down, that keeps the decision within its share."""
    rows, fixed = ladder.tally.rows, ladder.set_to(decision)
    above = ladder.above(rows)[start:]
    shares = (above - above[0] + rows[fixed].sum()) / rows.sum()
    if shares[0] > limit:
        raise TreecompileError(
            f"Overrides and outcomes set by hand already give {decision!r} to {shares[0]:.2%} of "
            "the rows. Allow a larger share, or change those first."
        )
    reached = shares[shares <= limit][-1]
    if limit and reached == shares[-1]:
        return len(ladder.lowest)
    if limit and reached == shares[0]:
        log.warning(
            "No rate gets %r: the next rows have one rate, so they go together, and would make "
            "its share %s.",
            decision,
            f"{shares[shares > limit][0]:.2%}",
        )
    return start + int(np.searchsorted(shares, reached))  # short of rules that took no rows


def by_gain(
    scorer: Scorer, given: Any, amount: str | None, request: Deciding
) -> tuple[RuleSet, Table | TableInPlace | None]:
    """The bands that gain the most, and then each rule that gains more by another decision."""
    model = scorer.model
    bands.check_rates(model)
    gains = money.checked_gains(model, given, request.event)
    target = bands.with_decisions(model.target, gains.decisions, gains.event)
    table, amount, amounts = read_rows(model, request.data, amount)
    tally = tally_of(scorer, target.classes.index(gains.event), table, amounts)
    ladder = Ladder(model, tally, bands.staying(model, request.outcomes))
    by_group = money.group_gains(model, ladder, gains)
    expected = money.with_expected(model, ladder, gains, by_group)
    places = money.best_places(ladder, expected)
    choices, exceptions = ladder.bands(places), {}
    if not isinstance(model.body, Ensemble):
        for place, at in enumerate(np.flatnonzero(ladder.free)):
            stake = tally.amounts[at].sum() * np.abs(gains.values).max()
            if (best := money.better_than(choices[place], expected[at], stake)) != choices[place]:
                choices[place], exceptions[model.rules[at].id] = best, str(gains.decisions[best])
    elif len(target.classes) > 2:
        log.warning("An ensemble decides by one rate, so these are the best bands of that rate.")
    total = by_group[ladder.free, choices].sum() + money.fixed_gain(ladder, gains, by_group)
    rows = zip(gains.decisions, gains.values.tolist(), strict=True)
    goal = changed(
        _goal(ladder, target, places, choices),
        gains={str(d): dict(zip(map(str, target.classes), own, strict=True)) for d, own in rows},
        amount=amount,
        tests_used=_tests_used(scorer, table),
        exceptions=exceptions,
        gain=float(total),
        plain_gain=float(by_group[:, -1].sum()),
    )
    for name, count in goal.given.items():
        if not count:
            log.warning("No row gets %r, as another decision gains as much or more.", name)
    target = changed(target, bounds=goal.bounds)
    curve = tabulated(model, ladder, target, (gains, by_group))
    return _decided(model, target, goal, _gain_words(goal), curve, request, table), table


def _tests_used(scorer: Scorer, table: Table | TableInPlace | None) -> tuple[str, ...]:
    model = scorer.model
    if not model.unseen:
        return ()
    held = [model.current] if table is None else samples.known_in(scorer, table)
    used = tuple(name for name in held if name in model.unseen)
    for name in used:
        log.warning(
            "The outcomes of %r took part in the choice, so it is no longer a fair test of the "
            "decisions. To keep it one, choose on the development rows alone.",
            name,
        )
    return used


def _gain_words(goal: Goal) -> str:
    def listed(own: dict[str, float]) -> str:
        return ", ".join(f"{gain:.10g} on class {label}" for label, gain in own.items())

    assumed = "; ".join(f"{decision} gains {listed(own)}" for decision, own in goal.gains.items())
    assumed += f"; times {goal.amount}" if goal.amount else ""
    total, plain = (f"{round(gain, 6):,.12g}" for gain in (goal.gain, goal.plain_gain))
    return f"by gain ({assumed}), {total} in all against {plain} if all get {[*goal.given][-1]}"


def _goal(ladder: Ladder, target: Target, places: list[int], choices: Any) -> Goal:
    """`choices` has the index of each free group's decision."""
    rows = ladder.tally.rows
    free = np.bincount(choices, rows[ladder.free], len(target.decisions))
    given = {
        str(decision): int(count + rows[ladder.set_to(decision)].sum())
        for decision, count in zip(target.decisions, free, strict=True)
    }
    bounds = tuple(ladder.cutoffs[places].tolist())
    return Goal(source=ladder.tally.source, rows=int(rows.sum()), given=given, bounds=bounds)


def _decided(
    model: RuleSet,
    target: Target,
    goal: Goal,
    aim: str,
    curve: Tradeoff,
    request: Deciding,
    table: Table | TableInPlace | None,
) -> RuleSet:
    what = f"{aim}, on {bands.spelled_bands(target)}"
    if goal.exceptions:
        what += "; but " + ", ".join(f"{rule}={then}" for rule, then in goal.exceptions.items())
    change = Change("decide", what, model.fingerprint, request.note, goal=goal)
    edited = bands.with_bands(model, target, change, request.new_decision, request.outcomes)
    if isinstance(table, Table) and isinstance(model.body, Ensemble):
        edited = samples.with_new_scores(edited, table)
    return replace(edited, tradeoff=thinned(curve, MOST_DRAWN))
