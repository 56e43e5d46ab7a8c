"""A model as one Python file that needs only the standard library."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from treecompile.emit.code.literals import filled_lines
from treecompile.emit.code.omission import is_explained, omission
from treecompile.emit.code.python_batch import ensemble_batch, policy_batch
from treecompile.emit.code.python_formulas import derivations
from treecompile.emit.code.python_printer import PythonPrinter, constant
from treecompile.emit.code.python_readings import literal, reading_tables
from treecompile.emit.code.python_reasons import ensemble_reasons
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label, iso_text
from treecompile.lower.lower import RULE_BENEATH, VARIANT, column_names, lower, with_lookups
from treecompile.lower.passes import optimised
from treecompile.lower.passes.comparisons import compare_clean_values, compare_raw_values
from treecompile.lower.passes.folding import estimate_first
from treecompile.lower.passes.layout import join_arms
from treecompile.lower.passes.reads import read_once
from treecompile.lower.passes.values import inline_single_uses
from treecompile.lower.program import Backend, Constant, Decision, Operation, Program
from treecompile.rules.notation import notation
from treecompile.rules.reason_words import listed, reason_outputs
from treecompile.rules.table import figure_names, output_values
from treecompile.rules.variants import variants

_TEXT_WIDTH = 70

# A tree looks at few of a row's values, and so takes them as they come. A sum looks at them all.
_FOR_RULES = Backend((compare_raw_values, read_once))
_FOR_SUMS = Backend((estimate_first, join_arms, compare_clean_values))
_FOR_ONE_FUNCTION = Backend((inline_single_uses,))

Context = dict[str, Any]


def to_python(
    model: RuleSet,
    batch: bool = False,
    templates: PathLike | None = None,
    program: Program | None = None,
    explain: bool | None = None,
) -> str:
    """`program` is the model lowered, if it has been."""
    if isinstance(model.body, Policy):
        outputs, parts_of = with_lookups(model, model.body.main_outputs), _of_rules
    else:
        outputs, parts_of = model.outputs, _of_sums
    program = (program or lower(model, outputs)).only(column_names(model, outputs))
    template, context = parts_of(program, batch)
    classes = model.target.classes
    return Templates(templates).render(
        template,
        fingerprint=literal(model.fingerprint),
        caveat=model.caveat,
        omission=omission(model, explain),
        reasons=ensemble_reasons(program) if is_explained(model, explain) else None,
        target=literal(model.target.name),
        classes=[*map(literal, classes)],
        class_type=_type_of(classes),
        has_probabilities=model.has_probabilities,
        columns={literal(column.name): column.kind for column in model.inputs},
        **reading_tables(program.logic),
        **context,
    )


def _of_rules(program: Program, batch: bool) -> tuple[str, Context]:
    model, python = program.model, PythonPrinter(optimised(program, _FOR_RULES))
    lines = {}
    for name, decision in python.program.outputs.items():
        assert isinstance(decision, Decision)
        notes = [rule.id for rule in model.rules] if name == "prediction" else []
        lines[name] = python.lines(decision, notes)
    measured = output_values(model, figure_names(model))
    texts = notation(model, model.alternatives())
    outputs, found = reason_outputs(model), variants(model)
    worded = [{o: [*map(literal, listed(each.reasons, o))] for o in outputs} for each in found]
    # A rule's last variant is that for a row with no blanks.
    of_rules = {each.rule: own for each, own in zip(found, worded, strict=True)}
    rules = [
        {
            "id": literal(rule.id),
            "text": _wrapped(text),
            "prediction": literal(rule.then),
            "probabilities": [*map(literal, rule.probabilities)],
            "figures": {name: literal(values[index]) for name, values in measured.items()},
            "reasons": of_rules[index],
        }
        for index, (rule, text) in enumerate(zip(model.rules, texts, strict=True))
    ]
    return "python/policy.py.j2", {
        "predict": lines["prediction"],
        "find_rule": lines["rule_id"],
        "find_estimate": lines.get(RULE_BENEATH, []),
        "find_variant": lines.get(VARIANT, []),
        "variants": worded if VARIANT in lines else [],
        "reason_outputs": outputs,
        "figures": list(measured),
        "rules": rules,
        "typing": "Any, NamedTuple",
        "outcome_type": _type_of(model.outcomes or [rule.then for rule in model.rules]),
        "batch": policy_batch(program.logic) if batch else None,
        **_constants(python),
    }


def _of_sums(program: Program, batch: bool) -> tuple[str, Context]:
    model, python = program.model, PythonPrinter(optimised(program, _FOR_SUMS))

    def function(outputs: list[str]) -> Program:
        return optimised(python.program.only(outputs), _FOR_ONE_FUNCTION)

    predict = function(["prediction"])
    shares = function(column_names(model, ["probability"]))
    return "python/ensemble.py.j2", {
        "predict": [*python.assignments(predict), *python.returning(predict.outputs["prediction"])],
        "typing": "Any",
        "before_shares": python.assignments(shares),
        "shares": [*map(python.text, shares.outputs.values())],
        "sums": [(own.name, own.width, python.adding(own)) for own in python.program.sums()],
        "variables": {literal(c.name): python.variables[c.name] for c in program.logic.tested},
        "checked": {*map(literal, python.checked)},
        "outcome_type": _type_of(model.outcomes),
        "pieces": [repr(tuple(piece)) for piece in program.pieces()],
        "batch": ensemble_batch(program) if batch else None,
        **_constants(python),
    }


def _constants(python: PythonPrinter) -> Context:
    """What the tests need to have been defined or explained."""
    sets, cuts = {}, {}
    for name, members in python.program.constants.items():
        assert isinstance(members, Operation)
        items = tuple(map(python.text, members.operands))
        if members.operator == "cuts":
            cuts[name] = filled_lines(f"{item}," for item in items)
        else:
            sets[items] = name
    moments, converts = {}, False
    for part in python.program.parts_of_tests():
        if isinstance(part, Operation) and part.operator == "to float":
            converts = True
        elif isinstance(part, Constant) and isinstance(part.value, datetime):
            moments[constant(part.value)] = iso_text(part.value)
    derived = derivations(python.program.logic, python.variables)
    return {
        "sets": sets,
        "cuts": cuts,
        "moments": moments,
        "converts": converts or bool(derived),
        "derived": {each.name: each for each in derived},
    }


def _wrapped(text: str) -> list[str]:
    """Literals that join up to the text."""
    width = _TEXT_WIDTH
    lines = re.findall(rf"(?s).{{1,{width}}}\Z|.{{1,{width - 1}}} |.{{1,{width}}}", text)
    return [literal(line) for line in lines]


def _type_of(labels: Iterable[Label | None]) -> str:
    kinds = {type(label).__name__ for label in labels}
    known = kinds - {"NoneType"}
    name = next(iter(known)) if len(known) == 1 else "float"
    return name if kinds == known else f"{name} | None"
