"""Lowering: from a model to a Program, which has had the passes that every output wants."""

from collections.abc import Sequence

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import Shape
from treecompile.ir.tree import Tree
from treecompile.lower.curves import Named
from treecompile.lower.head import lower_ensemble
from treecompile.lower.passes import FIRST_PASSES
from treecompile.lower.program import Decision, Program
from treecompile.rules.table import output_values, probability_names

RULE_BENEATH = "rule_beneath"  # an output: the rule that would apply if there were no overrides


def with_rule_beneath(model: RuleSet, outputs: tuple[str, ...]) -> tuple[str, ...]:
    """Code looks its probabilities up by rule, and an override has none."""
    return (*outputs, RULE_BENEATH) if model.has_overrides else outputs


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
        if lacking := [name for name in names if name not in results]:
            raise TreecompileError(
                f"A sum of trees has no one rule for a row, and so no {lacking[0]}."
            )
    else:
        values, results = {}, _lower_policy(model, logic, outputs, is_flat)
    program = Program(model, logic, values, results).only(names)
    for each in FIRST_PASSES:
        program = each(program)
    return program


def _lower_policy(model: RuleSet, logic: RuleSet, outputs: Sequence[str], is_flat: bool) -> Named:
    """Each output is the same decision, with results of its own."""
    columns: Named = {}
    decisions: dict[RuleSet, Decision] = {}
    for output in outputs:
        own = logic.estimator if output in ("probability", RULE_BENEATH) else logic
        if own not in decisions:
            decisions[own] = _decision(own, is_flat)
        if output == RULE_BENEATH:
            results = {output: [rule.id for rule in own.rules]}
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
