"""The curves of a head as expressions. They say what `ir/curves.py` says."""

from collections.abc import Mapping

from treecompile.ir.curves import (
    EXP_LIMIT,
    TINY,
    Chain,
    Curve,
    Exp,
    Isotonic,
    Line,
    Logistic,
    Power,
    Square,
    TwoSided,
)
from treecompile.lower.program import Constant, Expression, Variable, apply

ONE, _ZERO = Constant(1), Constant(0.0)

Named = dict[str, Expression]


def named(values: Named, stem: str, expressions: list[Expression]) -> list[Expression]:
    """Add each to `values`, unless it is a variable already. Return the variables."""
    variables: list[Expression] = []
    for number, expression in enumerate(expressions, 1):
        if not isinstance(expression, Variable):
            name = f"{stem}_{number}" if len(expressions) > 1 else stem
            values[name], expression = expression, Variable(name)
        variables.append(expression)
    return variables


def exp(power: Expression) -> Expression:
    return apply("exp", apply("clamp", power, Constant(-EXP_LIMIT), Constant(EXP_LIMIT)))


def logistic(score: Expression) -> Expression:
    return apply("/", ONE, apply("+", ONE, exp(apply("negate", score))))


def times(factor: float, value: Expression) -> Expression:
    return value if factor == 1 else apply("*", Constant(factor), value)


class CurveWriter:
    """Each operation gets a name, so that no line is long and no formatter would respace one."""

    def __init__(self, values: Named, isotonics: Mapping[Isotonic, range]) -> None:
        self.values, self.isotonics, self._steps = values, isotonics, 0

    def step(self, value: Expression) -> Expression:
        if isinstance(value, Variable):
            return value
        self._steps += 1
        return named(self.values, f"step_{self._steps}", [value])[0]

    def along(self, chain: Chain, x: Expression) -> Expression:
        for curve in chain:
            x = self._at(curve, self.step(x))
        return x

    def _at(self, curve: Curve, x: Expression) -> Expression:
        match curve:
            case Line(slope, offset):
                x = self.step(times(slope, x))
                return apply("+" if offset > 0 else "-", x, Constant(abs(offset))) if offset else x
            case Logistic():
                return logistic(x)
            case Exp():
                return exp(x)
            case Square():
                return apply("*", x, x)
            case Power(exponent):
                logarithm = apply("log", apply("max", x, Constant(TINY)))
                return exp(self.step(times(exponent, logarithm)))
            case TwoSided(above, below):
                high = self.along(above, apply("max", x, _ZERO))
                low = self.along(below, apply("max", apply("negate", x), _ZERO))
                return apply("-", high, low)
        pieces = self.isotonics[curve]
        return apply("curve", x, Constant(pieces.start), Constant(pieces.stop))
