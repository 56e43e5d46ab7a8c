"""A model as one Python file that needs only the standard library."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from treecompile.emit.code.python_batch import batch_tables
from treecompile.emit.code.python_readings import checked_texts, reading_tables
from treecompile.emit.code.python_sums import of_ensemble
from treecompile.emit.code.python_terms import (
    SLACK,
    Terms,
    literal,
    outcome,
    variable_names,
    wrapped,
)
from treecompile.emit.layout import policy_steps
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.bodies import Policy
from treecompile.ir.keys import on_keys
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.notation import notation
from treecompile.rules.reasons import reasons
from treecompile.rules.table import figure_names, output_values

_TEXT_WIDTH = 70


class Line(NamedTuple):
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the line that ends a block
    result: str | None  # None opens a block
    rule: str = ""


def to_python(model: RuleSet, batch: bool = False, templates: PathLike | None = None) -> str:
    logic = on_keys(model)
    body, classes, checked = logic.body, model.target.classes, checked_texts(logic)
    if isinstance(body, Policy):
        terms = Terms(model.columns, {}, checked)
        template, parts = "python/policy.py.j2", _of_policy(model, logic, terms)
    else:
        terms = Terms(model.columns, variable_names(model.inputs), checked)
        template, parts = "python/ensemble.py.j2", of_ensemble(logic, body, terms)
    return Templates(templates).render(
        template,
        fingerprint=literal(model.fingerprint),
        caveat=model.caveat,
        target=literal(model.target.name),
        classes=[*map(literal, classes)],
        class_type=_type_of(classes),
        outcome_type=_type_of(
            model.outcomes if classes else [r.then for r in getattr(body, "rules", ())]
        ),
        has_probabilities=model.has_probabilities,
        columns={literal(column.name): column.kind for column in model.inputs},
        batch=batch_tables(logic) if batch else None,
        sets=terms.sets,
        moments=terms.moments,
        converts=terms.converts,
        **reading_tables(logic),
        **parts,
    )


def _of_policy(model: RuleSet, logic: RuleSet, terms: Terms) -> dict[str, Any]:
    """The tests come from `logic`, and the words and figures from `model`."""

    def lines(rules: RuleSet, results: list[str], notes: list[str]) -> list[Line]:
        steps = policy_steps(rules, results, SLACK)
        return [
            Line(depth, test, result, notes[rule] if notes and rule is not None else "")
            for (depth, _, result, rule), test in zip(steps, terms.predicates(steps), strict=True)
        ]

    def finder(rules: RuleSet) -> list[Line]:
        return lines(rules, [literal(rule.id) for rule in rules.rules], [])

    measured = output_values(model, figure_names(model))
    has_overrides = model.has_probabilities and model.estimator is not model
    return {
        "predict": lines(
            logic, [outcome(r.then) for r in model.rules], [r.id for r in model.rules]
        ),
        "figures": list(measured),
        "find_rule": finder(logic),
        "find_estimate": finder(logic.estimator) if has_overrides else [],
        "rules": [
            {
                "id": literal(rule.id),
                "text": wrapped(text, _TEXT_WIDTH),
                "prediction": literal(rule.then),
                "probabilities": [*map(literal, rule.probabilities)],
                "figures": {name: literal(values[index]) for name, values in measured.items()},
                "reasons": [*map(literal, why)],
            }
            for index, (rule, text, why) in enumerate(
                zip(model.rules, notation(model, model.alternatives()), reasons(model), strict=True)
            )
        ],
    }


def _type_of(labels: Sequence[Label | None]) -> str:
    kinds = {type(label).__name__ for label in labels if label is not None}
    return (kinds.pop() if len(kinds) == 1 else "float") + " | None" * (None in labels)
