"""The rule table: one record for each rule, with its conditions and figures."""

from collections.abc import Mapping, Sequence
from typing import Any

from treecompile.ir.model import Evidence, Policy, RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.figures import figures, rated_class
from treecompile.rules.merging import merged
from treecompile.rules.notation import notation
from treecompile.rules.reasons import reasons

OUTPUTS = ("prediction", "rule_id", "support", "confidence", "probability", "reasons")

_FOR_CLASSES = ("covered", "correct", "coverage", "support", "confidence", "lift")
_FOR_NUMBERS = ("covered", "coverage", "support", "mean", "sd", "cv", "low", "high")


def records(
    model: RuleSet, evidence: Mapping[str, Evidence] | None = None, brief: bool = False
) -> list[dict[str, Any]]:
    """Figures are the model's own unless others are given. Each other sample's name is a prefix."""
    evidence = model.evidence if evidence is None else evidence
    table = [
        {"id": rule.id, "when": when, "then": rule.then}
        for rule, when in zip(
            model.rules, notation(model, model.alternatives(), brief), strict=True
        )
    ]
    samples = {"": evidence.get(model.current)}
    samples |= {f"{name}_": each for name, each in evidence.items() if name != model.current}
    names = _FOR_CLASSES if model.target.classes else _FOR_NUMBERS
    rated = rated_class(model)
    for prefix, sample in samples.items():
        for record, measured in zip(table, figures(model, sample), strict=True):
            record.update({prefix + name: getattr(measured, name) for name in names})
        if model.target.decisions and sample and sample.counts is not None and rated is not None:
            label = model.target.classes[rated]
            name = f"rate_of_{label}" if model.target.event is None else "event_rate"
            for record, counts in zip(table, sample.counts.tolist(), strict=True):
                record[prefix + name] = counts[rated] / sum(counts) if any(counts) else None
    if not isinstance(model.body, Policy):
        adds = (row for values in model.body.values for row in values.tolist())
        for record, rule, row in zip(table, model.rules, adds, strict=True):
            record["score"] = (
                row[0] if len(row) == 1 else row[model.target.classes.index(rule.then)]
            )
    return table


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
        elif output in ("support", "confidence"):
            measured = figures(model, model.current_evidence)
            columns[output] = [getattr(each, output) for each in measured]
        else:
            columns[output] = [
                rule.id if output == "rule_id" else rule.then for rule in model.rules
            ]
    return columns
