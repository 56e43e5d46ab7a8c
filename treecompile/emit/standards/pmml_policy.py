"""Listed rules and a tree as one TreeModel, whose first nodes are the listed rules."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from msgspec.structs import replace as changed

from treecompile.emit.standards.pmml_elements import (
    FieldNames,
    PmmlElement,
    chain,
    data_type,
    element,
    field_ref,
    mining_schema,
    output_field,
)
from treecompile.emit.standards.pmml_fields import PmmlFields, target_field
from treecompile.emit.standards.pmml_trees import PmmlTrees, node, tree_model
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.ir.simplify import Shape
from treecompile.lower.lower import RULE_BENEATH, VARIANT
from treecompile.lower.passes.layout import lay_out
from treecompile.lower.program import Decision, Program
from treecompile.rules.reason_words import REASON_OUTPUTS
from treecompile.rules.table import output_values, probability_names
from treecompile.rules.variants import has_variants, keyed_variants


def policy_model(
    model: RuleSet, logic: RuleSet, fields: PmmlFields
) -> tuple[PmmlElement, PmmlElement]:
    """The target's DataField, and the model.

    A leaf must have a score. So where there are gaps that is the rule's id, and the outcome is
    looked up.
    """
    names, classes, rule_id = fields.outputs, model.target.classes, fields.outputs["rule_id"]
    thens = [rule.then for rule in model.rules]
    outcomes = [then for then in thens if then is not None]
    kind = data_type(outcomes if classes else [])
    outputs = [output_field(rule_id, "string", "entityId")]
    if None in thens:
        target = fields.names.new("rule")
        scores: list[Label] = [rule.id for rule in model.rules]
        labels = scores
        outputs.append(_looked_up(names["prediction"], kind, rule_id, model, thens))
    else:
        target, scores = fields.names.new(model.target.name), outcomes
        labels = [*classes, *outcomes] if classes else []
        outputs.insert(0, output_field(names["prediction"], kind, "predictedValue"))

    overridden = probability_names(classes) if model.has_overrides else []
    estimates = {name: fields.names.new(f"{name}_beneath") for name in overridden}
    outputs += _probabilities(model, fields, estimates)
    earlier = [_without_overrides(logic.estimator, fields, estimates)] if estimates else []
    reasons = output_values(model, [each for each in REASON_OUTPUTS if each in names])
    worded = {}  # the fields in which an earlier tree has left the reasons
    if reasons and has_variants(model):
        worded = {name: fields.names.new(f"{name}_of_variant") for name in reasons}
        texts = {worded[name]: own for name, own in reasons.items()}
        earlier.append(_by_variant(keyed_variants(model, logic), fields, texts))
    outputs += [
        output_field(names[name], "string", "transformedValue", field_ref(worded[name]))
        if worded
        else _looked_up(names[name], "string", rule_id, model, own)
        for name, own in reasons.items()
    ]
    tree = tree_model(
        "classification" if labels else "regression",
        mining_schema([*fields.columns, *estimates.values(), *worded.values()], target),
        element("Output", *outputs),
        _root(logic, fields, scores, _has_shares(model)),
    )
    if earlier:
        tree = chain(mining_schema(fields.columns, target), [*earlier, tree])
    return target_field(target, labels), tree


def _has_shares(model: RuleSet) -> bool:
    """Whether each leaf can hold its own probabilities. JPMML divides those by their sum."""
    return all(
        rule.then is not None and math.isclose(sum(rule.probabilities), 1, rel_tol=1e-15)
        for rule in model.rules
    )


def _probabilities(
    model: RuleSet, fields: PmmlFields, estimates: Mapping[str, str]
) -> list[PmmlElement]:
    """`estimates` names the fields in which an earlier tree has left them, if one has."""
    names, classes = fields.outputs, model.target.classes
    if not model.has_probabilities:
        return []
    if estimates:
        return [
            output_field(names[name], "double", "transformedValue", field_ref(estimate))
            for name, estimate in estimates.items()
        ]
    if _has_shares(model):
        return [
            output_field(names[name], "double", "probability", value=label)
            for label, name in zip(classes, probability_names(classes), strict=True)
        ]
    return [
        _looked_up(names[name], "double", names["rule_id"], model, shares)
        for name, shares in output_values(model, ["probability"]).items()
    ]


def _without_overrides(
    estimator: RuleSet, fields: PmmlFields, estimates: Mapping[str, str]
) -> PmmlElement:
    """A tree that gives the probabilities, since an override leaves those to the rule beneath."""
    rule_id = fields.names.new(RULE_BENEATH)
    outputs = [output_field(rule_id, "string", "entityId")]
    for name, shares in output_values(estimator, ["probability"]).items():
        outputs.append(_looked_up(estimates[name], "double", rule_id, estimator, shares))
    return _earlier_tree(estimator, fields, outputs)


def _by_variant(
    finer: RuleSet, fields: PmmlFields, texts: Mapping[str, Sequence[Label | None]]
) -> PmmlElement:
    """A tree that gives the reasons, where those differ within a rule. Each leaf needs an id."""
    rules = tuple(changed(rule, id=f"V{at}") for at, rule in enumerate(finer.rules, 1))
    finer = replace(finer, body=replace(finer.policy("PMML"), rules=rules))
    key = fields.names.new(VARIANT)
    outputs = [_looked_up(name, "string", key, finer, own) for name, own in texts.items()]
    return _earlier_tree(finer, fields, [output_field(key, "string", "entityId"), *outputs])


def _earlier_tree(logic: RuleSet, fields: PmmlFields, outputs: list[PmmlElement]) -> PmmlElement:
    """One whose outputs are only for the last tree of a chain."""
    return tree_model(
        "regression",  # JPMML would take a class to have the type of the last tree's
        mining_schema(fields.columns),
        element("Output", *(each.having(isFinalResult=False) for each in outputs)),
        _root(logic, fields, range(len(logic.rules)), has_shares=False),
    )


def _root(
    logic: RuleSet, fields: PmmlFields, scores: Sequence[Label], has_shares: bool
) -> PmmlElement:
    """No pass but the layout is run, since others drop a rule, or write it twice with one id."""
    policy, measured = logic.policy("PMML"), logic.current_evidence
    decision = Decision(policy.listed, Shape.of(policy.tree, len(policy.listed)), scores)
    (decision,) = lay_out(Program(logic, logic, {}, {"rule": decision})).decisions()
    counts = measured.counts.tolist() if measured and measured.counts is not None else None
    ids, numbers = FieldNames(rule.id for rule in policy.rules), count(1)

    def leaf(at: int, test: PmmlElement) -> PmmlElement:
        rule, shares = policy.rules[at], []
        if has_shares:
            rows = counts[at] if counts else rule.probabilities
            shares = [
                element("ScoreDistribution", value=label, recordCount=own, probability=share)
                for label, own, share in zip(
                    logic.target.classes, rows, rule.probabilities, strict=True
                )
            ]
        return node(test, *shares, id=rule.id, score=scores[at])

    def split(*parts: PmmlElement) -> PmmlElement:
        return node(*parts, id=ids.new(f"N{next(numbers)}"))

    return PmmlTrees(fields).root(decision.steps, leaf, split)


def _looked_up(
    name: str, kind: str, key: str, model: RuleSet, values: Sequence[Label | None]
) -> PmmlElement:
    """An output with a value for each rule, whose id is in the field `key`. None is missing."""
    rows = [
        element("row", PmmlElement("rule", {}, text=rule.id), PmmlElement("value", {}, text=value))
        for rule, value in zip(model.rules, values, strict=True)
        if value is not None
    ]
    if not rows:  # JPMML refuses an empty table
        return output_field(name, kind, "transformedValue", element("Constant", missing=True))
    table = element(
        "MapValues",
        element("FieldColumnPair", field=key, column="rule"),
        element("InlineTable", *rows),
        outputColumn="value",
        dataType=kind,
    )
    return output_field(name, kind, "transformedValue", table)
