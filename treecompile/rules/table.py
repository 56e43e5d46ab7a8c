"""The rule table: one record for each rule, with its conditions and figures."""

from collections.abc import Mapping, Sequence
from typing import Any

from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.schema import Label, Target
from treecompile.rules.figures import claimed_classes, confidences, figures, rated_class, supports
from treecompile.rules.merging import merged
from treecompile.rules.notation import notation
from treecompile.rules.rates import counted_rates, event_rates, goes_by_rate, lifts
from treecompile.rules.reason_words import REASON_OUTPUTS, joined
from treecompile.rules.variants import variants

OUTPUTS: tuple[str, ...] = (
    "prediction",
    "rule_id",
    "support",
    "confidence",
    "event_rate",
    "probability",
    *REASON_OUTPUTS,
)

_FOR_CLASSES = ("covered", "correct", "coverage", "support", "confidence", "lift")
_FOR_NUMBERS = ("covered", "coverage", "support", "mean", "sd", "cv", "low", "high")


def records(model: RuleSet, evidence: Mapping[str, Evidence] | None = None) -> list[dict[str, Any]]:
    """Figures are the model's own unless others are given. Each other sample's name is a prefix."""
    is_own, evidence = evidence is None, model.evidence if evidence is None else evidence
    columns: dict[str, Sequence[Any]] = {
        "id": [rule.id for rule in model.rules],
        "when": list(notation(model, model.alternatives())),
        "then": [rule.then for rule in model.rules],
    }
    samples = {"": evidence.get(model.current)}
    samples |= {f"{name}_": each for name, each in evidence.items() if name != model.current}
    for prefix, sample in samples.items():
        own = _figure_columns(model, sample) | _rate_columns(model, sample, not prefix, is_own)
        columns |= {prefix + name: values for name, values in own.items()}
    table = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for record, score in zip(table, model.body.added_scores(), strict=False):
        record["score"] = score
    return table


def _figure_columns(model: RuleSet, sample: Evidence | None) -> dict[str, list[Any]]:
    measured = figures(model, sample)
    return {
        name: supports(model, sample) if name == "support" else [getattr(m, name) for m in measured]
        for name in (_FOR_CLASSES if model.target.classes else _FOR_NUMBERS)
    }


def _rate_columns(
    model: RuleSet, sample: Evidence | None, is_first: bool, is_own: bool
) -> dict[str, list[Any]]:
    """The model's own first rate is the one that decides. All others are counted."""
    target, rated = model.target, rated_class(model)
    columns: dict[str, list[Any]] = {}
    if is_first and target.decisions:
        columns["confidence_in"] = _claimed(model)
    if rated is None or (target.event is None and not goes_by_rate(model)):
        return columns
    (rate, lift), counted = rate_names(target, rated), counted_rates(model, sample)
    if is_first and is_own:
        columns |= {rate: event_rates(model), "counted_rate": counted}
    elif is_first:
        columns |= {"expected_rate": event_rates(model), rate: counted}
    else:
        columns |= {rate: counted}
    return columns | {lift: lifts(model, sample)}


def rate_names(target: Target, rated: int) -> tuple[str, str]:
    """Of the columns with the rate of a class, and with its lift."""
    if target.event is None:
        return f"rate_of_{target.classes[rated]}", f"lift_of_{target.classes[rated]}"
    return "event_rate", "event_lift"


def _claimed(model: RuleSet) -> list[Label | None]:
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

    Probabilities go by the rules of `model.estimator`, and reasons by their variants.
    """
    columns: dict[str, list[Any]] = {}
    for output in outputs:
        if output == "probability":
            for index, name in enumerate(probability_names(model.target.classes)):
                columns[name] = [rule.probabilities[index] for rule in model.estimator.rules]
        elif output in REASON_OUTPUTS:
            columns[output] = [joined(each.reasons, output) for each in variants(model)]
        elif output == "event_rate":
            columns[output] = event_rates(model)
        elif output == "confidence_in":
            columns[output] = _claimed(model)
        elif output == "support":
            columns[output] = supports(model, model.current_evidence)
        elif output == "confidence":
            columns[output] = confidences(model, model.current_evidence)
        elif output == "rule_id":
            columns[output] = [rule.id for rule in model.rules]
        else:
            columns[output] = [rule.then for rule in model.rules]
    return columns
