"""The outcomes that a person chose, which a later edit must not undo without a word."""

from treecompile.errors import log
from treecompile.ir.bodies import Rule
from treecompile.ir.head import Threshold
from treecompile.ir.model import RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.ir.schema import Label, Target

_TIE = 1e-9


def set_by_hand(model: RuleSet) -> list[Rule]:
    """Overrides, rules given an outcome by an edit, and those changed in the file itself."""
    named: set[str] = set()
    for change in model.history:
        if change.action == "decide":
            named = set(change.rules)  # those that it kept
        elif change.action in ("outcome", "override") or named.intersection(change.replaced):
            named.update(change.rules)
    return [rule for rule in model.body.deciding_rules if rule.id in named or _departs(model, rule)]


def set_by_gain(model: RuleSet) -> list[Rule]:
    """Those of `set_by_hand` that deciding by gain took off their bands, and nobody set since."""
    chosen: dict[str, str] = {}
    for change in model.history:
        if change.action == "decide":
            chosen = change.goal.exceptions if change.goal else {}
        elif change.action == "outcome":
            chosen = {name: then for name, then in chosen.items() if name not in change.rules}
        elif kept := [chosen[name] for name in change.replaced if name in chosen]:
            chosen = chosen | dict.fromkeys(change.rules, kept[0])
    return [rule for rule in model.body.deciding_rules if chosen.get(rule.id) == str(rule.then)]


def band_of(target: Target, rule: Rule) -> Label:
    """The decision that the bands give a rule with probabilities."""
    rate = rule.probabilities[target.classes.index(target.event)]
    return target.decisions[target.band(rate)]


def class_by_threshold(model: RuleSet, rule: Rule) -> Label | None:
    """The class that a rule's probabilities give, if the model came with a threshold."""
    threshold = Threshold.noted_in(model.origin)
    if threshold is None or len(rule.probabilities) != 2:
        return None
    return model.target.classes[int(threshold.choices(rule.probabilities))]


def _departs(model: RuleSet, rule: Rule) -> bool:
    """Whether a rule's outcome is not the one that its probabilities give."""
    target = model.target
    if not rule.probabilities:
        return model.has_probabilities
    if target.bounds:
        return rule.then != band_of(target, rule)
    if rule.then not in target.classes:
        return True
    if (thresholded := class_by_threshold(model, rule)) is not None:
        return rule.then != thresholded
    # Training and importing give the likeliest class. A file with no origin never had to.
    own = rule.probabilities[target.classes.index(rule.then)]
    return bool(model.origin) and own < max(rule.probabilities) - _TIE


def say_what_is_overruled(model: RuleSet) -> None:
    """Name the earlier choices from which the first rule, a new override, takes rows."""
    policy = model.policy("An override")
    regions, newest, chosen = Regions(policy), policy.rules[0], set(set_by_hand(model))
    overruled = {
        rule
        for box in policy.listed[0]
        for rule, part in regions.meeting(box)
        if policy.rules[rule] in chosen
        and policy.rules[rule].then != newest.then
        and witness(part, regions.before(rule)[len(policy.listed[0]) :], model.columns) is not None
    }
    if overruled:
        log.warning(
            "%s comes first, so it overrules what was set by hand wherever both apply: %s.",
            newest.id,
            spelled([policy.rules[rule] for rule in sorted(overruled)]),
        )


def is_reachable(model: RuleSet, rule: Rule) -> bool:
    place = model.rules.index(rule)
    earlier = Regions(model.policy("An edit")).before(place)
    boxes = list(model.alternatives())[place]
    return any(witness(box, earlier, model.columns) is not None for box in boxes)


def spelled(rules: list[Rule]) -> str:
    return ", ".join(f"{rule.id}={rule.then}" for rule in rules)
