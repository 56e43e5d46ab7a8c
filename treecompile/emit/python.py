"""A model as one Python file that needs only the standard library."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from treecompile.emit.folding import estimate
from treecompile.emit.layout import Step, policy_steps, tree_steps
from treecompile.emit.python_batch import batch_tables
from treecompile.emit.python_terms import Terms, literal, variable_names, wrapped
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.conditions import bounds
from treecompile.ir.model import EXP_LIMIT, Ensemble, Policy, RuleSet
from treecompile.ir.schema import Label
from treecompile.rules.figures import figures
from treecompile.rules.notation import notation
from treecompile.rules.reasons import reasons

_SLACK = 4  # levels of indentation that may be spent on tests without `not`
_TEXT_WIDTH = 70
_LONGEST_ELIF_CHAIN = 200  # Python's compiler recurses over one


class Line(NamedTuple):
    """A step, as the template sees it."""

    depth: int
    test: str  # empty for the line that ends a block
    result: str | None  # None opens a block
    rule: str = ""


def to_python(model: RuleSet, batch: bool = False, templates: PathLike | None = None) -> str:
    body, classes = model.body, model.target.classes
    if isinstance(body, Policy):
        terms = Terms(model.columns, {})
        template, parts = "python/policy.py.j2", _of_policy(model, body, terms)
    else:
        terms = Terms(model.columns, variable_names(model.inputs))
        template, parts = "python/ensemble.py.j2", _of_ensemble(model, body, terms)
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
        batch=batch_tables(model) if batch else None,
        sets=terms.sets,
        moments=terms.moments,
        converts=terms.converts,
        **parts,
    )


def _of_policy(model: RuleSet, policy: Policy, terms: Terms) -> dict[str, Any]:
    def lines(rules: RuleSet, results: list[str], notes: list[str]) -> list[Line]:
        steps = policy_steps(rules, results, _SLACK)
        return [
            Line(depth, test, result, notes[rule] if notes and rule is not None else "")
            for (depth, _, result, rule), test in zip(steps, terms.predicates(steps), strict=True)
        ]

    def finder(rules: RuleSet) -> list[Line]:
        return lines(rules, [literal(rule.id) for rule in rules.rules], [])

    measured = figures(model, model.evidence.get("development"))
    has_overrides = model.has_probabilities and model.estimator is not model
    return {
        "predict": lines(
            model, [_outcome(r.then) for r in policy.rules], [r.id for r in policy.rules]
        ),
        "find_rule": finder(model),
        "find_estimate": finder(model.estimator) if has_overrides else [],
        "rules": [
            {
                "id": literal(rule.id),
                "text": wrapped(text, _TEXT_WIDTH),
                "prediction": literal(rule.then),
                "probabilities": [*map(literal, rule.probabilities)],
                "support": literal(each.support),
                "confidence": literal(each.confidence),
                "reasons": [*map(literal, why)],
            }
            for rule, text, each, why in zip(
                policy.rules,
                notation(model, model.alternatives()),
                measured,
                reasons(model),
                strict=True,
            )
        ],
    }


def _of_ensemble(model: RuleSet, ensemble: Ensemble, terms: Terms) -> dict[str, Any]:
    suffixes = [f"_{n}" for n in range(len(ensemble.base))] if len(ensemble.base) > 1 else [""]
    target, quick = model.target, estimate(model)
    ((sign, bound),) = bounds((ensemble.cut, None))
    return {
        "variables": {literal(name): variable for name, variable in terms.variables.items()},
        "base": dict(zip(suffixes, map(repr, ensemble.base), strict=True)),
        "groups": _groups(ensemble, suffixes, terms),
        "estimate": quick and _groups(quick, suffixes, terms),
        "in_doubt": [repr(ensemble.cut + side * ensemble.margin) for side in (-1, 1)],
        "scaled": f"{ensemble.scale!r} * " if ensemble.scale != 1 else "",
        "divided": f" / {ensemble.divisor!r}" if ensemble.divisor != 1 else "",
        "event": literal(target.event),
        "bands": [
            *zip([*map(repr, target.bounds), ""], map(_outcome, target.decisions), strict=False)
        ],
        "link": ensemble.link,
        "exp_limit": EXP_LIMIT,
        "second_wins": f"{sign} {bound!r}",
    }


def _groups(ensemble: Ensemble, suffixes: list[str], terms: Terms) -> list[list[dict[str, Any]]]:
    def tree(index: int) -> dict[str, Any]:
        own = suffixes[ensemble.first_score[index] :]
        results = [
            "\n".join(
                f"score{s} += {add!r}"
                for s, add in zip(own, adds, strict=False)
                if add or len(adds) == 1
            )
            or "pass"
            for adds in ensemble.values[index].tolist()
        ]
        steps = tree_steps(ensemble.trees[index], results, _SLACK)
        is_long = ensemble.trees[index].depth.max() > _LONGEST_ELIF_CHAIN
        write = _with_breaks if is_long else _with_elif
        return {"number": index + 1, "statements": list(write(steps, terms))}

    return [[*map(tree, group)] for group in ensemble.groups]


def _with_elif(steps: list[Step], terms: Terms) -> Iterator[tuple[int, str]]:
    joined: list[Step] = []  # neighbours with one result share a branch, as linters ask
    for step in steps:
        last = joined[-1] if joined else step._replace(when=())
        if (
            step.result
            and step.when
            and last.when
            and (last.depth, last.result) == (step.depth, step.result)
        ):
            step = step._replace(when=[*joined.pop().when, *step.when])
        joined.append(step)
    opens_block = True
    for depth, when, result, _ in joined:
        if when:
            yield (
                depth,
                f"{'if' if opens_block else 'elif'} {terms.predicate(when, terms.variables)}:",
            )
        elif not opens_block:
            yield depth, "else:"
        yield from ((depth + (len(steps) > 1), line) for line in (result or "").splitlines())
        opens_block = result is None


def _with_breaks(steps: list[Step], terms: Terms) -> Iterator[tuple[int, str]]:
    yield 0, "while True:"
    for depth, when, result, _ in steps:
        if when:
            yield depth + 1, f"if {terms.predicate(when, terms.variables)}:"
        if result:
            yield from ((depth + 1 + bool(when), line) for line in [*result.splitlines(), "break"])


def _type_of(labels: Sequence[Label | None]) -> str:
    kinds = {type(label).__name__ for label in labels if label is not None}
    return (kinds.pop() if len(kinds) == 1 else "float") + " | None" * (None in labels)


def _outcome(value: Label | None) -> str:
    """Booleans get names, or linters would ask for the last test to be returned as it is."""
    return ("_NO", "_YES")[value] if isinstance(value, bool) else literal(value)
