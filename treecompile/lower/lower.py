"""Lowering: from a model to a Program, which has had the passes that every output wants."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble
from treecompile.ir.builder import from_preorder
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import Shape
from treecompile.ir.tree import Tree
from treecompile.lower.curves import Named
from treecompile.lower.head import lower_ensemble
from treecompile.lower.passes import FIRST_PASSES
from treecompile.lower.program import Decision, Program
from treecompile.lower.reason_sums import lower_reasons
from treecompile.rules.reason_words import REASON_OUTPUTS, blank_test
from treecompile.rules.table import output_values, probability_names
from treecompile.rules.variants import has_variants, keyed_variants

RULE_BENEATH = "rule_beneath"  # an output: the rule that would apply if there were no overrides
VARIANT = "variant"  # an output: the row's place among `variants`


def with_lookups(model: RuleSet, outputs: tuple[str, ...]) -> tuple[str, ...]:
    """Code looks its probabilities up by rule, of which an override has none.

    It looks its reasons up by variant, if some rule has several.
    """
    if model.has_overrides:
        outputs = (*outputs, RULE_BENEATH)
    return (*outputs, VARIANT) if has_variants(model) else outputs


def column_names(model: RuleSet, outputs: Sequence[str]) -> list[str]:
    """The output "probability" is a column for each class, and any other is one column."""
    shares = probability_names(model.target.classes)
    return [name for each in outputs for name in (shares if each == "probability" else [each])]


def lower(
    model: RuleSet, outputs: Sequence[str], logic: RuleSet | None = None, is_flat: bool = False
) -> Program:
    """`logic` is the model on keys. With `is_flat`, each rule has all its conditions to itself."""
    logic, names = logic or on_keys(model), column_names(model, outputs)
    if isinstance(logic.body, Ensemble):
        values, results = lower_ensemble(logic.body, logic.target)
        if not set(outputs).isdisjoint(REASON_OUTPUTS):
            strengths, reasons = lower_reasons(model, logic.body, results["prediction"])
            values, results = values | strengths, results | reasons
        if lacking := [name for name in names if name not in results]:
            raise TreecompileError(
                f"A sum of trees has no one rule for a row, and so no {lacking[0]}."
            )
        logic = _with_blank_tests(model, logic, logic.body)
    else:
        finer = keyed_variants(model, logic)
        values, results = {}, _lower_policy(model, logic, finer, outputs, is_flat)
        logic = finer
    program = Program(model, logic, values, results).only(names)
    for each in FIRST_PASSES:
        program = each(program)
    return program


def _with_blank_tests(model: RuleSet, logic: RuleSet, ensemble: Ensemble) -> RuleSet:
    """Code reads a text only as far as its tests need. These trees add tests, and no score."""
    spelled = (c for c in model.tested if c.blank_reason and c.kind == "text" and c.reading.blanks)
    tests = [model.keyed(blank_test(column)) for column in spelled]
    if not tests:
        return logic
    body = replace(
        ensemble,
        trees=ensemble.trees + tuple(from_preorder([0, 1, 1], [test, ~test]) for test in tests),
        values=ensemble.values + (np.zeros((2, 1)),) * len(tests),
        first_score=ensemble.first_score + (0,) * len(tests),
    )
    return replace(logic, body=body)


def _lower_policy(
    model: RuleSet, logic: RuleSet, finer: RuleSet, outputs: Sequence[str], is_flat: bool
) -> Named:
    """Each output is the same decision, with results of its own. `finer` has the variants."""
    columns: Named = {}
    decisions: dict[RuleSet, Decision] = {}
    for output in outputs:
        own = finer if output in (*REASON_OUTPUTS, VARIANT) else logic
        if output in ("probability", RULE_BENEATH):
            own = logic.estimator
        if own not in decisions:
            decisions[own] = _decision(own, is_flat)
        results: dict[str, list[Any]]
        if output == RULE_BENEATH:
            results = {output: [rule.id for rule in own.rules]}
        elif output == VARIANT:
            results = {output: list(range(own.rule_count))}
        else:
            results = output_values(model, [output])
        rules = decisions[own]
        for name, values in results.items():
            columns[name] = Decision(rules.listed, rules.shape, [*values, None], rules.rows)
    return columns


def _decision(model: RuleSet, is_flat: bool) -> Decision:
    """Laid out flat, all the rules are listed, and the one leaf is a None that no row reaches."""
    policy, measured = model.policy("Code"), model.current_evidence
    listed, tree = policy.listed, policy.tree
    if is_flat and len(tree) > 1:
        listed, tree = tuple(model.alternatives()), Tree.single_leaf()
    rows = tuple(measured.covered.tolist()) if measured else ()
    return Decision(listed, Shape.of(tree, len(listed)), (), rows)
