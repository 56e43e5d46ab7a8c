"""An ensemble as a program: the sum of its trees, and the expressions that make outputs of it."""

from treecompile.ir.bodies import Ensemble
from treecompile.ir.conditions import bounds
from treecompile.ir.curves import TINY
from treecompile.ir.head import Head, Link, Part
from treecompile.ir.schema import Target
from treecompile.ir.simplify import Shape
from treecompile.lower.curves import ONE, CurveWriter, Named, exp, logistic, named, times
from treecompile.lower.program import (
    Addend,
    Choice,
    Constant,
    Decision,
    Expression,
    TreeSum,
    Variable,
    apply,
)
from treecompile.rules.table import probability_names

SUMS, TOP = Variable("sums"), Variable("top")
_RAW, _CURVED, _SHARE = "raw", "curved", "share"
STAGED = (_RAW, _CURVED, _SHARE)  # how the names start of the values that parts use again and again

Expressions = list[Expression]


def lower_ensemble(ensemble: Ensemble, target: Target) -> tuple[Named, Named]:
    """The values and the outputs. They say what `Head` says."""
    head, width = ensemble.head, len(ensemble.base)
    values: Named = {SUMS.name: sum_of(SUMS.name, ensemble)}
    scores = named(values, "score", [score(head, item(SUMS, at, width)) for at in range(width)])
    if head.parts:
        shares = named(values, _SHARE, _mean_of_parts(head, scores, values, len(target.classes)))
        values[TOP.name] = apply("max", *shares)
    else:
        values[TOP.name] = apply("max", *scores)
        shares = named(values, _SHARE, _linked(head.link, scores, values, TOP))
    if not target.classes:
        return values, {"prediction": shares[0]}
    shares, labels = _of_both(shares), [*map(Constant, target.classes)]
    if target.bounds:
        (rate,) = named(values, "rate", [shares[target.classes.index(target.event)]])
        prediction = _band(rate, target)
    elif threshold := head.threshold:
        is_reached = apply(">=", shares[threshold.of_class], Constant(threshold.at_least))
        reached, other = labels if threshold.of_class == 0 else labels[::-1]
        prediction = Choice(((is_reached, reached),), other)
    else:
        prediction = _winner(head, shares if head.parts and width > 1 else scores, labels)
    probabilities = dict(zip(probability_names(target.classes), shares, strict=True))
    return values, {"prediction": prediction, **probabilities}


def sum_of(name: str, ensemble: Ensemble) -> TreeSum:
    def addend(index: int) -> Addend:
        results = [*map(tuple, ensemble.values[index].tolist())]
        decision = Decision((), Shape.of(ensemble.trees[index]), results)
        return Addend(index + 1, ensemble.first_score[index], decision)

    groups = tuple(tuple(map(addend, group)) for group in ensemble.groups)
    return TreeSum(name, len(ensemble.base), Constant(ensemble.base), groups, ensemble)


def item(sums: Expression, index: int, width: int) -> Expression:
    return sums if width == 1 else apply("item", sums, Constant(index))


def score(head: Head | Part, total: Expression) -> Expression:
    total = times(head.scale, total)
    if head.divisor != 1:
        total = apply("/", total, Constant(head.divisor))
    return total


def second_wins(head: Head, scores: list[Expression]) -> Expression:
    """The first class wins a tie."""
    if len(scores) == 2:
        return apply("<", *scores)
    ((sign, cut),) = bounds((head.cut, None))
    return apply(">" if sign == ">" else ">=", scores[0], Constant(cut))


def _winner(head: Head, scores: list[Expression], labels: list[Constant]) -> Choice:
    if len(labels) == 2:
        return Choice(((second_wins(head, scores), labels[1]),), labels[0])
    return Choice(tuple(zip(scores[:-1], labels, strict=False)), labels[-1], subject=TOP)


def _band(rate: Expression, target: Target) -> Choice:
    tests = [apply(">=", rate, Constant(bound)) for bound in target.bounds]
    decisions = [*map(Constant, target.decisions)]
    return Choice(tuple(zip(tests, decisions, strict=False)), decisions[len(tests)])


def _linked(link: Link, scores: Expressions, values: Named, top: Expression) -> Expressions:
    if link == "logistic":
        return [*map(logistic, scores)]
    if link == "softmax":
        assert isinstance(top, Variable)
        own = top.name.removeprefix(TOP.name)
        odds = named(values, f"odds{own}", [exp(apply("-", each, top)) for each in scores])
        (total,) = named(values, f"all_odds{own}", [apply("total", *odds)])
        return [apply("/", each, total) for each in odds]
    if link == "square":
        return [apply("*", each, apply("abs", each)) for each in scores]
    return [*map(exp, scores)] if link == "exp" else scores


def _mean_of_parts(head: Head, scores: Expressions, values: Named, classes: int) -> Expressions:
    """The estimate, or each class's probability. Python's `sum` would not round as `+` does."""
    curves, terms = CurveWriter(values, head.isotonics), []
    for number, (part, span) in enumerate(zip(head.parts, head.spans, strict=True), 1):
        suffix = f"_{number}" if len(head.parts) > 1 else ""
        results = _results(part, scores[span], curves, suffix)
        results = _of_both(results) if classes else results
        terms.append([curves.step(times(part.weight, each)) for each in results])
    totals = [apply("+", *own) if len(own) > 1 else own[0] for own in zip(*terms, strict=True)]
    weight = sum(part.weight for part in head.parts)
    return [apply("/", total, Constant(weight)) if weight != 1 else total for total in totals]


def _results(part: Part, scores: Expressions, curves: CurveWriter, suffix: str) -> Expressions:
    values = curves.values
    scores = [score(part, each) for each in scores]
    if part.link != "identity":
        scores = [*map(curves.step, scores)]
    (top,) = named(values, f"{TOP.name}_part{suffix}", [apply("max", *scores)])
    inputs = named(values, f"{_RAW}{suffix}", _linked(part.link, scores, values, top))
    if not part.curves:
        return inputs
    inputs = _of_both(inputs) if len(part.curves) == 2 else inputs
    curved = named(values, f"{_CURVED}{suffix}", [*map(curves.along, part.curves, inputs)])
    if len(curved) == 1:
        return curved
    total = curves.step(apply("+", *curved))
    least = curves.step(apply("-", Constant(TINY), total))
    divisor = curves.step(apply("max", total, Constant(len(curved) * TINY)))
    return [apply("/", apply("max", each, least), divisor) for each in curved]


def _of_both(shares: Expressions) -> Expressions:
    return [apply("-", ONE, shares[0]), shares[0]] if len(shares) == 1 else shares
