"""The rule table: one record for each rule, with its conditions and figures."""

from collections.abc import Mapping, Sequence
from typing import Any

from treecompile.ir.model import Evidence, Policy, RuleSet
from treecompile.rules.figures import figures
from treecompile.rules.notation import notation

OUTPUTS = ("prediction", "rule_id", "support", "confidence", "probability")

_FOR_CLASSES = ("covered", "correct", "coverage", "support", "confidence", "lift")
_FOR_NUMBERS = ("covered", "coverage", "support", "mean", "sd", "cv", "low", "high")


def records(
    model: RuleSet, evidence: Mapping[str, Evidence] | None = None, brief: bool = False
) -> list[dict[str, Any]]:
    """Figures are the model's own unless others are given. The holdout's have a prefix."""
    evidence = model.evidence if evidence is None else evidence
    table = [
        {"id": rule.id, "when": notation(model, boxes, brief), "then": rule.then}
        for rule, boxes in zip(model.rules, model.alternatives(), strict=True)
    ]
    samples = {"": evidence.get("development")}
    if "holdout" in evidence:
        samples["holdout_"] = evidence["holdout"]
    names = _FOR_CLASSES if model.target.classes else _FOR_NUMBERS
    for prefix, sample in samples.items():
        for record, measured in zip(table, figures(model, sample), strict=True):
            record.update({prefix + name: getattr(measured, name) for name in names})
    if not isinstance(model.body, Policy):
        adds = (row for values in model.body.values for row in values.tolist())
        for record, rule, row in zip(table, model.rules, adds, strict=True):
            record["score"] = (
                row[0] if len(row) == 1 else row[model.target.classes.index(rule.then)]
            )
    return table


def output_values(model: RuleSet, outputs: Sequence[str]) -> dict[str, list[Any]]:
    """For each column that some of `OUTPUTS` make, its value under each rule of a policy."""
    columns: dict[str, list[Any]] = {}
    for output in outputs:
        if output == "probability":
            for index, label in enumerate(model.target.classes):
                columns[f"probability_{label}"] = [
                    rule.probabilities[index] for rule in model.rules
                ]
        elif output in ("support", "confidence"):
            measured = figures(model, model.evidence.get("development"))
            columns[output] = [getattr(each, output) for each in measured]
        else:
            columns[output] = [
                rule.id if output == "rule_id" else rule.then for rule in model.rules
            ]
    return columns
