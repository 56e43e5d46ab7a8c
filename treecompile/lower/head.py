"""An ensemble as a program: the sum of its trees, and the expressions that make outputs of it."""

from treecompile.ir.bodies import Ensemble
from treecompile.ir.conditions import bounds
from treecompile.ir.head import EXP_LIMIT, Head
from treecompile.ir.schema import Target
from treecompile.ir.simplify import Shape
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
_ONE = Constant(1)

Named = dict[str, Expression]


def lower_ensemble(ensemble: Ensemble, target: Target) -> tuple[Named, Named]:
    """The values and the outputs. They say what `Head` says."""
    head, width = ensemble.head, len(ensemble.base)
    values: Named = {SUMS.name: sum_of(SUMS.name, ensemble)}
    scores = _named(values, "score", [score(head, item(SUMS, at, width)) for at in range(width)])
    values[TOP.name] = apply("max", *scores)
    shares = _named(values, "share", _linked(head, scores, values))
    if not target.classes:
        return values, {"prediction": shares[0]}
    if width == 1:
        shares = [apply("-", _ONE, shares[0]), shares[0]]
    if target.bounds:
        (rate,) = _named(values, "rate", [shares[target.classes.index(target.event)]])
        prediction = _band(rate, target)
    else:
        prediction = _winner(head, scores, [*map(Constant, target.classes)])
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


def score(head: Head, total: Expression) -> Expression:
    if head.scale != 1:
        total = apply("*", Constant(head.scale), total)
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


def _linked(head: Head, scores: list[Expression], values: Named) -> list[Expression]:
    if head.link == "logistic":
        return [apply("/", _ONE, apply("+", _ONE, _exp(apply("negate", s)))) for s in scores]
    if head.link == "softmax":
        odds = _named(values, "odds", [_exp(apply("-", each, TOP)) for each in scores])
        (total,) = _named(values, "all_odds", [apply("total", *odds)])
        return [apply("/", each, total) for each in odds]
    if head.link == "square":
        return [apply("*", each, apply("abs", each)) for each in scores]
    return [*map(_exp, scores)] if head.link == "exp" else scores


def _exp(power: Expression) -> Expression:
    return apply("exp", apply("clamp", power, Constant(-EXP_LIMIT), Constant(EXP_LIMIT)))


def _named(values: Named, stem: str, expressions: list[Expression]) -> list[Expression]:
    """Add each to `values`, unless it is a variable already. Return the variables."""
    named: list[Expression] = []
    for number, expression in enumerate(expressions, 1):
        if not isinstance(expression, Variable):
            name = f"{stem}_{number}" if len(expressions) > 1 else stem
            values[name], expression = expression, Variable(name)
        named.append(expression)
    return named
