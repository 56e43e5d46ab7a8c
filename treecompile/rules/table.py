"""The rule table: one record for each rule, with its conditions and figures."""

from collections.abc import Mapping
from typing import Any

from treecompile.ir.model import Evidence, RuleSet
from treecompile.rules.figures import figures
from treecompile.rules.notation import notation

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
    return table
