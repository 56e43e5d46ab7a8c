"""What SQL says in comments: beside each rule's result, and of each derived column."""

import re

from treecompile.ir.formulas import spelled
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.rates import goes_by_rate
from treecompile.rules.reason_words import REASON_OUTPUTS
from treecompile.rules.table import figure_names, output_values
from treecompile.rules.variants import has_variants, variants

_NOT_PLAIN = re.compile(r"[^\w .-]")  # an engine or a driver might act on it, even in a comment


def comments(model: RuleSet, column: str, is_flat: bool) -> list[str]:
    """One for each result, or none at all."""
    notes = _by_rule(model, column, is_flat)
    if column in REASON_OUTPUTS and has_variants(model):
        return [notes[each.rule] for each in variants(model)]
    return notes


def _by_rule(model: RuleSet, column: str, is_flat: bool) -> list[str]:
    if column.startswith("probability"):
        model = model.estimator
    if column == "confidence" and model.target.decisions:
        return _with_figures(model, ["confidence"])
    if not is_flat:
        return [] if column == "rule_id" else [rule.id for rule in model.rules]
    if model.target.event is not None and goes_by_rate(model):
        return _with_figures(model, ["event_rate"])
    return _with_figures(model, ["support", "confidence"])


def formula_notes(model: RuleSet) -> list[str]:
    names = {name: _NOT_PLAIN.sub("_", name) for name in model.columns}
    texts = {name: spelled(formula, names) for name, formula in model.formulas.items()}
    return [text if name == text else f"{names[name]} = {text}" for name, text in texts.items()]


def _with_figures(model: RuleSet, names: list[str]) -> list[str]:
    values, texts = output_values(model, figure_names(model)), []
    for index, rule in enumerate(model.rules):
        remarks = [rule.id]
        for name in names:
            if (share := values[name][index]) is None:
                continue
            remarks.append(f"{name.replace('_', ' ')} {share:.1%}")
            if name == "confidence" and "confidence_in" in values:
                remarks[-1] += _in_class(model, values["confidence_in"][index])
        texts.append(", ".join(remarks))
    return texts


def _in_class(model: RuleSet, label: Label | None) -> str:
    """A label that is not plain goes by its number."""
    if label is None:
        return ""
    is_plain = 0 < len(str(label)) <= 40 and not _NOT_PLAIN.search(str(label))
    return f" in {label}" if is_plain else f" in class {model.target.classes.index(label) + 1}"
