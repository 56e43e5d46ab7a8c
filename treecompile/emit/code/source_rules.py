"""What a language's template is told of a policy: its functions, and its table of rules."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace as changed

from treecompile.emit.code.printer import BracePrinter, Function, tested_columns
from treecompile.emit.code.source_context import Context, figure_types, helpers, outcome_type
from treecompile.emit.code.syntax import Syntax
from treecompile.errors import TreecompileError
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import from_moment
from treecompile.lower.lower import RULE_BENEATH, VARIANT
from treecompile.lower.passes import optimised
from treecompile.lower.passes.comparisons import compare_without_sets
from treecompile.lower.program import Backend, Constant, Decision, Expression, Program, parts
from treecompile.rules.notation import notation
from treecompile.rules.reason_words import listed, reason_outputs
from treecompile.rules.table import output_values
from treecompile.rules.variants import Variant, variants

_BACKEND = Backend((compare_without_sets,))

# A table of rules is written in parts, as one long list is slow to compile, or too much for Java.
_VALUES_IN_A_PART, _VALUES_OF_A_RULE = 2_500, 10


def of_rules(program: Program, syntax: Syntax) -> Context:
    if program.model.rule_count > syntax.most_rules:
        raise TreecompileError(
            f"A file in {syntax.language} can hold {syntax.most_rules:,} rules, "
            f"and this model has {program.model.rule_count:,}."
        )
    program = optimised(program, _BACKEND)
    printer, model = BracePrinter(program, syntax), program.model
    ids, of_type = [rule.id for rule in model.rules], outcome_type(model)
    found = variants(model)  # the table has an entry for each, so a rule may be in it twice
    places = {ids[each.rule]: str(place) for place, each in enumerate(found)}

    def functions(output: str, name: str) -> list[Function]:
        decision = program.outputs[output]
        assert isinstance(decision, Decision)
        decision = changed(decision, results=decision.results[:-1])  # no row reaches the last
        if output == "prediction":
            results = [syntax.result(label, of_type) for label in decision.results]
            return printer.functions(name, decision, results, ids)
        if output == VARIANT:
            notes = [ids[each.rule] for each in found]
            return printer.functions(name, decision, [*map(str, decision.results)], notes)
        results = [places[rule_id] for rule_id in decision.results]
        return printer.functions(name, decision, results, decision.results)

    finders = functions(VARIANT if VARIANT in program.outputs else "rule_id", "find rule")
    estimate = finders[0].name
    if RULE_BENEATH in program.outputs:
        beneath = functions(RULE_BENEATH, "find rule beneath")
        finders, estimate = finders + beneath, beneath[0].name
    columns = [name for each in program.decisions() for name in tested_columns(each.steps)]
    sets = {name: _members(own) for name, own in program.constants.items()}
    rules = _rules(model, syntax, found)
    size = max(1, _VALUES_IN_A_PART // (_VALUES_OF_A_RULE + len(model.target.classes)))
    return {
        "trees": None,
        "predict": functions("prediction", "predict"),
        "finders": finders,
        "find_estimate": estimate,
        "rules": rules,
        "rule_parts": [rules[start : start + size] for start in range(0, len(rules), size)],
        **helpers(printer, [*dict.fromkeys(columns)], program.parts_of_tests(), sets),
    }


def _members(collection: Expression) -> list[Any]:
    values = [part.value for part in parts(collection) if isinstance(part, Constant)]
    return [from_moment(value) if isinstance(value, datetime) else value for value in values]


def _rules(model: RuleSet, syntax: Syntax, found: list[Variant]) -> list[Context]:
    of_type, figures = outcome_type(model), figure_types(model)
    measured = output_values(model, list(figures))
    texts = notation(model, model.alternatives())
    rules = [
        {
            "id": syntax.quote(rule.id),
            "text": syntax.quote(text),
            "prediction": syntax.result(rule.then, of_type),
            "figures": {name: syntax.result(measured[name][at], figures[name]) for name in figures},
            "probabilities": [*map(syntax.number, rule.probabilities)],
        }
        for at, (rule, text) in enumerate(zip(model.rules, texts, strict=True))
    ]
    outputs = reason_outputs(model)
    return [
        rules[each.rule] | {o: [*map(syntax.quote, listed(each.reasons, o))] for o in outputs}
        for each in found
    ]
