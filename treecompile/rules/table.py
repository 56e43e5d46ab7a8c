"""The rule table: one record for each rule, with its conditions and figures."""

from collections.abc import Mapping, Sequence
from typing import Any

from treecompile.ir.bodies import Policy
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.figures import claimed_classes, figures, rated_class
from treecompile.rules.merging import merged
from treecompile.rules.notation import notation
from treecompile.rules.rates import counted_rates, event_rates, goes_by_rate, lifts
from treecompile.rules.reasons import reasons

OUTPUTS = ("prediction", "rule_id", "support", "confidence", "event_rate", "probability", "reasons")

_FOR_CLASSES = ("covered", "correct", "coverage", "support", "confidence", "lift")
_FOR_NUMBERS = ("covered", "coverage", "support", "mean", "sd", "cv", "low", "high")


def records(
    model: RuleSet, evidence: Mapping[str, Evidence] | None = None, brief: bool = False
) -> list[dict[str, Any]]:
    """Figures are the model's own unless others are given. Each other sample's name is a prefix."""
    is_own, evidence = evidence is None, model.evidence if evidence is None else evidence
    table = [
        {"id": rule.id, "when": when, "then": rule.then}
        for rule, when in zip(
            model.rules, notation(model, model.alternatives(), brief), strict=True
        )
    ]
    samples = {"": evidence.get(model.current)}
    samples |= {f"{name}_": each for name, each in evidence.items() if name != model.current}
    names = _FOR_CLASSES if model.target.classes else _FOR_NUMBERS
    for prefix, sample in samples.items():
        for record, measured in zip(table, figures(model, sample), strict=True):
            record.update({prefix + name: getattr(measured, name) for name in names})
        for name, values in _rate_columns(model, sample, not prefix, is_own).items():
            for record, value in zip(table, values, strict=True):
                record[prefix + name] = value
    if not isinstance(model.body, Policy):
        adds = (row for values in model.body.values for row in values.tolist())
        for record, rule, row in zip(table, model.rules, adds, strict=True):
            record["score"] = (
                row[0] if len(row) == 1 else row[model.target.classes.index(rule.then)]
            )
    return table


def _rate_columns(
    model: RuleSet, sample: Evidence | None, is_first: bool, is_own: bool
) -> dict[str, list[Any]]:
    """The model's own first rate is the one that decides. All others are counted."""
    target, rated = model.target, rated_class(model)
    columns = {"confidence_in": _claimed(model)} if is_first and target.decisions else {}
    if rated is None or (target.event is None and not goes_by_rate(model)):
        return columns
    rate, lift = "event_rate", "event_lift"
    if target.event is None:
        rate, lift = f"rate_of_{target.classes[rated]}", f"lift_of_{target.classes[rated]}"
    counted = counted_rates(model, sample)
    if is_first and is_own:
        columns |= {rate: event_rates(model), "counted_rate": counted}
    elif is_first:
        columns |= {"expected_rate": event_rates(model), rate: counted}
    else:
        columns |= {rate: counted}
    return columns | {lift: lifts(model, sample)}


def _claimed(model: RuleSet) -> list[Any]:
    return [None if at is None else model.target.classes[at] for at in claimed_classes(model)]


def merged_records(model: RuleSet) -> list[dict[str, Any]]:
    return [
        {"id": f"M{number}", "when": next(notation(model, [when])), "then": then, "covers": covers}
        for number, (when, then, covers) in enumerate(merged(model), 1)
    ]


def probability_names(classes: Sequence[Label]) -> list[str]:
    """SQL cannot tell names apart by letter case, so a later twin also gets its number."""
    names: dict[str, str] = {}
    for number, label in enumerate(classes, 1):
        name = f"probability_{label}"
        while name.lower() in names:
            name += f"_{number}"
        names[name.lower()] = name
    return list(names.values())


def figure_names(model: RuleSet) -> list[str]:
    """The figures that explain a row's outcome."""
    names = ["support", "confidence"]
    if model.target.decisions:
        names.append("confidence_in")
    return names if model.target.event is None else [*names, "event_rate"]


def output_values(model: RuleSet, outputs: Sequence[str]) -> dict[str, list[Any]]:
    """For each column that some of `OUTPUTS` make, its value under each rule of a policy.

    Probabilities go by the rules of `model.estimator`.
    """
    columns: dict[str, list[Any]] = {}
    for output in outputs:
        if output == "probability":
            for index, name in enumerate(probability_names(model.target.classes)):
                columns[name] = [rule.probabilities[index] for rule in model.estimator.rules]
        elif output == "reasons":
            columns[output] = ["; ".join(own) or None for own in reasons(model)]
        elif output == "event_rate":
            columns[output] = event_rates(model)
        elif output == "confidence_in":
            columns[output] = _claimed(model)
        elif output in ("support", "confidence"):
            measured = figures(model, model.current_evidence)
            columns[output] = [getattr(each, output) for each in measured]
        else:
            columns[output] = [
                rule.id if output == "rule_id" else rule.then for rule in model.rules
            ]
    return columns
