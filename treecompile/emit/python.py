"""A model as one Python file that needs only the standard library."""

from dataclasses import dataclass

from treecompile.emit.layout import Step, policy_steps
from treecompile.emit.python_terms import Terms, literal, wrapped
from treecompile.emit.templates import render
from treecompile.files import PathLike
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.figures import figures
from treecompile.rules.notation import notation

_SLACK = 4  # levels of indentation that may be spent on tests without `not`
_TEXT_WIDTH = 70


@dataclass(frozen=True)
class Line:
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the `return` that ends a block
    result: str | None  # None opens a block
    rule: str


def to_python(model: RuleSet, templates: PathLike | None = None) -> str:
    policy, terms = model.policy("Python"), Terms(model.columns)

    def lines(steps: list[Step], name_rules: bool) -> list[Line]:
        return [
            Line(
                step.depth,
                terms.predicate(step.when),
                step.result,
                policy.rules[step.rule].id if name_rules and step.rule is not None else "",
            )
            for step in steps
        ]

    outcomes = [_outcome(rule.then) for rule in policy.rules]
    ids = [literal(rule.id) for rule in policy.rules]
    predict = lines(policy_steps(policy, outcomes, _SLACK), name_rules=True)
    find_rule = lines(policy_steps(policy, ids, _SLACK), name_rules=False)
    measured = figures(model, model.evidence.get("development"))
    rules = [
        {
            "id": literal(rule.id),
            "text": wrapped(notation(model, boxes), _TEXT_WIDTH),
            "prediction": literal(rule.then),
            "probabilities": [*map(literal, rule.probabilities)],
            "support": literal(each.support),
            "confidence": literal(each.confidence),
        }
        for rule, boxes, each in zip(policy.rules, model.alternatives(), measured, strict=True)
    ]
    classes = model.target.classes
    return render(
        "python/policy.py.j2",
        templates,
        fingerprint=literal(model.fingerprint),
        target=literal(model.target.name),
        classes=[*map(literal, classes)],
        label_type=type(classes[-1]).__name__ if len({*map(type, classes)}) == 1 else "float",
        columns={literal(column.name): column.kind for column in model.inputs},
        sets=terms.sets,
        moments=terms.moments,
        converts=terms.converts,
        predict=predict,
        find_rule=find_rule,
        rules=rules,
    )


def _outcome(value: Label) -> str:
    """Booleans get names, or linters would ask for the last test to be returned as it is."""
    return ("_NO", "_YES")[value] if isinstance(value, bool) else literal(value)
