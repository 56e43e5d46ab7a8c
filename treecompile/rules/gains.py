"""What each decision gains on a row of each class, and the bands that gain the most."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError, log, some
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.edits import find_label, plain
from treecompile.rules.figures import rated_class
from treecompile.rules.histograms import LARGEST
from treecompile.rules.ladder import Ladder

_FORM = (
    "Give two decisions or more, each with a gain for every class, as in "
    "{'approve': {'good': 1, 'bad': -4}, 'decline': {'good': 0, 'bad': 0}}, or "
    "--gain approve:good=1,bad=-4 --gain decline:good=0,bad=0."
)
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Gains:
    decisions: list[Label]  # the one that suits the highest rates comes first
    values: Floats  # decisions x classes
    event: Label


def checked_gains(model: RuleSet, given: Any, event: Label | None) -> Gains:
    """With no event, given or stated, it is the class on which most can be lost."""
    is_nested = isinstance(given, Mapping) and all(isinstance(v, Mapping) for v in given.values())
    if not is_nested or len({*map(str, given)}) < max(2, len(given)):
        raise TreecompileError(_FORM)
    classes, decisions = model.target.classes, [*map(plain, given)]
    values = np.array([_by_class(decision, own, classes) for decision, own in given.items()])
    event = model.target.event if event is None else find_label("class", event, classes)
    if event is None:
        rated = rated_class(model)
        stakes = [(own.min(), own.max(), at != rated) for at, own in enumerate(values.T)]
        event = classes[stakes.index(min(stakes))]
        log.warning("The event is taken to be %r, which has the lowest gain. See --event.", event)
    at = classes.index(event)
    slopes = values[:, at] - np.delete(values, at, axis=1).mean(1)
    order = np.lexsort((-values[:, at], -slopes))
    return Gains([decisions[place] for place in order], values[order], event)


def _by_class(decision: Label, own: Mapping[Any, Any], classes: tuple[Label, ...]) -> list[float]:
    found = {find_label("class", label, classes): gain for label, gain in own.items()}
    if missing := [label for label in classes if label not in found]:
        raise TreecompileError(f"{decision!r} has no gain for {some(missing)}. Give 0 for none.")
    if len(found) < len(own):
        raise TreecompileError(f"{decision!r} has two gains for one class. Choose one.")
    for label, gain in found.items():
        if not isinstance(gain, Real) or not abs(float(gain)) < LARGEST:
            raise TreecompileError(
                f"The gain of {decision!r} for {label!r} must be a number, and not {gain!r}."
            )
    return [float(found[label]) for label in classes]


def group_gains(model: RuleSet, ladder: Ladder, gains: Gains) -> Floats:
    """Groups x decisions."""
    tally, target = ladder.tally, model.target.name
    if not tally.counts.any():
        raise TreecompileError(f"Gains need real outcomes, and {tally.source} has no {target!r}.")
    if unknown := int(tally.rows.sum() - tally.counts.sum()):
        log.warning("Rows with no %r gain and lose nothing: %s.", target, f"{unknown:,}")
    if unpriced := {*map(str, ladder.fixed.values())} - {*map(str, gains.decisions)}:
        log.warning(
            "Outcomes set by hand that have no gains count as 0: %s.", some(sorted(unpriced))
        )
    return tally.amounts @ gains.values.T


def fixed_gain(ladder: Ladder, gains: Gains, by_group: Floats) -> float:
    """Of the groups that were set by hand."""
    parts = (by_group[ladder.set_to(name), at].sum() for at, name in enumerate(gains.decisions))
    return float(sum(parts))


def best_places(ladder: Ladder, by_group: Floats) -> list[int]:
    """For each decision but the last, the cut-off at which it ends. In a tie, the higher one."""
    totals = [ladder.above(own) for own in by_group.T]
    best, leads = totals[0], []  # at each cut-off, the most that the decisions so far gain above it
    for total in totals[1:]:
        leads.append(best - total)
        best = total + np.maximum.accumulate(leads[-1])
    places = [len(best) - 1]
    for lead in reversed(leads):
        places.insert(0, int(lead[: places[0] + 1].argmax()))
    return places[:-1]


def with_expected(model: RuleSet, ladder: Ladder, gains: Gains, by_group: Floats) -> Floats:
    """A rule of which the data says nothing goes by its own probabilities."""
    filled = by_group.copy()
    for at, rule in enumerate(model.body.deciding_rules):
        if rule.probabilities and not ladder.tally.amounts[at].any():
            filled[at] = gains.values @ rule.probabilities
    return filled


def better_than(band: int, own: Floats, stake: float) -> int:
    """The best decision of one group, which is its band's unless another really gains more."""
    return int(own.argmax()) if own.max() - own[band] > _ROUNDING * stake else band
