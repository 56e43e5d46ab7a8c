"""Deciding by bands of the event's rate, while keeping the outcomes that were set by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError, log, some
from treecompile.ir.bodies import Rule
from treecompile.ir.cutoffs import NEVER
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Change, Label, Target, one_kind
from treecompile.rules import edits
from treecompile.rules.by_hand import band_of, set_by_gain, set_by_hand, spelled


def decide(
    model: RuleSet,
    bands: Mapping[Label, float],
    otherwise: Label,
    event: Label | None,
    note: str,
    new_decision: bool,
    outcomes: Mapping[str, Label | None],
) -> RuleSet:
    """Each decision applies where the event's probability is at least its bound.

    `outcomes` gives rules another outcome in the same step. None hands one back to the bands.
    """
    target = _banded(model, bands, otherwise, event)
    change = Change("decide", spelled_bands(target), model.fingerprint, note)
    return with_bands(model, target, change, new_decision, outcomes)


def with_bands(
    model: RuleSet,
    target: Target,
    change: Change,
    new_decision: bool,
    outcomes: Mapping[str, Label | None],
) -> RuleSet:
    """Give the rules the decisions of `target`, but for any exceptions in the change's goal."""
    for decision in target.decisions:
        edits.check_name(model, decision, new_decision or _is_verb_of_class(model, decision))
    edited = replace(model, target=target, tradeoff=None)
    by_hand = staying(model, outcomes)
    kept = [r for r in model.body.deciding_rules if r.id in by_hand and r.id not in outcomes]
    _refuse_stranded(kept, model.target, target)
    chosen: dict[str, Label | None] = {}
    for rule in kept:
        chosen[rule.id] = None
        if rule.then is not None:
            edited, chosen[rule.id] = edits.with_outcome(edited, rule.then, new_decision=True)
    for name, then in outcomes.items():
        if then is not None:
            edited, chosen[name] = edits.with_outcome(edited, then, new_decision)
            what = f"{edits.find_rule(model, name).then} → {chosen[name]}"
            step = Change("outcome", what, model.fingerprint, change.note, (name,))
            edited = edits.recorded(edited, step)
    if change.goal:
        for name, then in change.goal.exceptions.items():
            chosen[name] = edits.find_label("outcome", then, target.decisions)

    def decided(rule: Rule) -> Rule:
        return changed(rule, then=chosen[rule.id] if rule.id in chosen else band_of(target, rule))

    edited = edits.checked(replace(edited, body=model.body.with_deciding_rules(decided)))
    _say_what_is_kept(kept, target)
    if undone := [rule for rule in set_by_gain(model) if decided(rule).then != rule.then]:
        log.warning("Replaced the outcomes that were chosen by gain: %s.", spelled(undone))
    named = tuple(rule.id for rule in model.body.deciding_rules if rule.id in by_hand)
    return edits.recorded(edited, changed(change, rules=named))


def staying(model: RuleSet, outcomes: Mapping[str, Label | None]) -> dict[str, Label | None]:
    """The rules that new bands leave alone, each with its outcome."""
    by_gain = set(set_by_gain(model))
    found = {rule.id: rule.then for rule in set_by_hand(model) if rule not in by_gain}
    for name, then in outcomes.items():
        rule = edits.find_rule(model, name)
        if then is not None:
            found[name] = then
        elif rule.probabilities:
            found.pop(name, None)
        else:
            raise TreecompileError(
                f"{name} has no rate to decide by. Use --outcome {name}=OUTCOME."
            )
    return found


def spelled_bands(target: Target) -> str:
    """A band that no rate falls in is left out."""
    bands = zip(target.decisions, target.bounds, (NEVER, *target.bounds), strict=False)
    steps = ", ".join(f"{decision} ≥ {low}" for decision, low, high in bands if low < high)
    rest = target.decisions[len(target.bounds)]
    return f"{target.event}: {steps}; {rest}" if steps else f"{target.event}: {rest} at any rate"


def check_rates(model: RuleSet) -> None:
    if len(model.target.classes) < 2:
        what = "has a single class" if model.target.classes else "is a number"
        raise TreecompileError(
            f"A cut-off needs the probabilities of classes, and {model.target.name!r} {what}."
        )
    if not model.has_probabilities:
        raise TreecompileError("Deciding by bands needs a model with probabilities.")


def find_event(model: RuleSet, event: object) -> Label:
    """The class that is given, or else the one that the model states."""
    if not model.has_probabilities:
        check_rates(model)
    event = model.target.event if event is None else event
    if event is None:
        raise TreecompileError(f"Name the event whose rate decides: {some(model.target.classes)}.")
    return edits.find_label("class", event, model.target.classes)


def with_decisions(target: Target, names: Sequence[Label], event: Label) -> Target:
    """The most adverse comes first, and the last is for the rest."""
    decisions = tuple(map(edits.plain, names))
    if min(len(set(decisions)), len(set(map(str, decisions)))) < len(decisions):
        raise TreecompileError(f"{names[-1]!r} cannot be both a band and the rest.")
    return changed(target, decisions=decisions, event=event)


def _banded(model: RuleSet, bands: Mapping[Label, float], rest: Label, event: object) -> Target:
    rated = find_event(model, event)
    numbers = [float(bound) for bound in bands.values() if isinstance(bound, Real)]
    rates = [number for number in numbers if 0 <= number <= 1]
    if not bands or len(set(rates)) < len(bands):
        raise TreecompileError(
            "Each decision needs a rate of its own, from 0 to 1, as in decline=0.5."
        )
    riskiest_first = sorted(bands, key=bands.__getitem__, reverse=True)
    target = with_decisions(model.target, [*riskiest_first, rest], rated)
    return changed(target, bounds=tuple(sorted(rates, reverse=True)))


def _is_verb_of_class(model: RuleSet, decision: Label) -> bool:
    """The first decisions replace the classes, and may well be `approve` for `Approved`."""
    forms = [str(decision).casefold() + ending for ending in ("", "d", "ed")]
    classes = [str(label).casefold() for label in model.target.classes]
    return not model.target.decisions and any(form in classes for form in forms)


def _refuse_stranded(kept: list[Rule], old: Target, new: Target) -> None:
    """A class cannot stay among the decisions, nor a band's old name beside its new one."""
    replaced = list(old.classes)
    if old.bounds and not set(new.decisions) <= set(old.decisions):
        replaced += old.decisions[: len(old.bounds) + 1]
    stranded = [
        rule
        for rule in kept
        if rule.then is not None
        and str(rule.then) not in map(str, new.decisions)
        and (rule.then in replaced or not one_kind([rule.then, *new.decisions]))
    ]
    if not stranded:
        return
    advice = f"Add --outcome {stranded[0].id}=OUTCOME for each"
    if rated := [rule.id for rule in stranded if rule.probabilities]:
        advice += f", or --release {','.join(rated)} to let the bands decide"
    raise TreecompileError(
        f"These outcomes were set by hand, and are not among {some(new.decisions)}: "
        f"{spelled(stranded)}. {advice} (outcomes= in Python)."
    )


def _say_what_is_kept(kept: list[Rule], target: Target) -> None:
    if rated := [rule for rule in kept if rule.probabilities]:
        log.warning(
            "Kept the outcomes that were set by hand: %s. To let the bands decide, use --release.",
            spelled(rated),
        )
    if apart := [r for r in kept if not r.probabilities and r.then not in target.decisions]:
        log.warning("Kept the overrides whose decision is not a band: %s.", spelled(apart))
