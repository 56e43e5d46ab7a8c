"""An ensemble in generated Python: the statements that add up its trees."""

from collections.abc import Iterator
from typing import Any

from treecompile.emit.code.python_terms import SLACK, Terms, literal, outcome
from treecompile.emit.folding import estimate
from treecompile.emit.layout import Step, tree_steps
from treecompile.ir.bodies import Ensemble
from treecompile.ir.conditions import bounds
from treecompile.ir.head import EXP_LIMIT
from treecompile.ir.model import RuleSet

_LONGEST_ELIF_CHAIN = 200  # Python's compiler recurses over one


def of_ensemble(model: RuleSet, ensemble: Ensemble, terms: Terms) -> dict[str, Any]:
    suffixes = [f"_{n}" for n in range(len(ensemble.base))] if len(ensemble.base) > 1 else [""]
    target, quick = model.target, estimate(model)
    ((sign, bound),) = bounds((ensemble.head.cut, None))
    return {
        "variables": {literal(name): variable for name, variable in terms.variables.items()},
        "checked": {*map(literal, terms.checked)},
        "base": dict(zip(suffixes, map(repr, ensemble.base), strict=True)),
        "groups": _groups(ensemble, suffixes, terms),
        "estimate": quick and _groups(quick, suffixes, terms),
        "in_doubt": [repr(ensemble.head.cut + side * ensemble.margin) for side in (-1, 1)],
        "scaled": f"{ensemble.head.scale!r} * " if ensemble.head.scale != 1 else "",
        "divided": f" / {ensemble.head.divisor!r}" if ensemble.head.divisor != 1 else "",
        "event": literal(target.event),
        "bands": [
            *zip([*map(repr, target.bounds), ""], map(outcome, target.decisions), strict=False)
        ],
        "link": ensemble.head.link,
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
        steps = tree_steps(ensemble.trees[index], results, SLACK)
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
