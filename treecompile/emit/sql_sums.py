"""An ensemble in SQL: its scores as sums of CASE expressions, and the outputs from those."""

from collections.abc import Sequence

from treecompile.emit.sql_terms import Terms
from treecompile.errors import TreecompileError
from treecompile.ir.model import EXP_LIMIT, Ensemble, RuleSet

_ROUNDING = 1e-9  # far more than a sum can be out by, as a share of its size


def scaled(ensemble: Ensemble, terms: Terms, total: str) -> str:
    """A score, from the SQL of its sum."""
    scale = f"{terms.double(ensemble.scale)} * " if ensemble.scale != 1 else ""
    divisor = f" / {terms.double(ensemble.divisor)}" if ensemble.divisor != 1 else ""
    return f"({scale}{total}{divisor})" if scale or divisor else total


def is_settled_by_second(ensemble: Ensemble) -> bool:
    """Whether two scores always have the same total, with no rounding, as votes do."""
    if (
        len(ensemble.base) != 2
        or any(ensemble.base)
        or any(v.shape[1] != 2 for v in ensemble.values)
    ):
        return False
    return all(
        ((v >= 0) & (v * 1024 % 1 == 0)).all() and (v.sum(1) == 1).all() for v in ensemble.values
    )


def output_formulas(
    model: RuleSet,
    ensemble: Ensemble,
    outputs: Sequence[str],
    terms: Terms,
    scores: list[str],
    is_cheap: bool = False,
) -> dict[str, str]:
    """For each output column, its SQL in terms of the SQL of the scores.

    With `is_cheap` the last score is a column, and can be used again at no cost.
    """
    columns: dict[str, str] = {}
    classes = model.target.classes
    shares = _linked(ensemble, terms, scores)
    shares = [f"1 - {shares[0]}", *shares] if classes and len(scores) == 1 else shares
    for output in outputs:
        if output == "probability":
            columns |= {f"probability_{label}": p for label, p in zip(classes, shares, strict=True)}
        elif output != "prediction":
            raise TreecompileError(f"A sum of trees has no one rule for a row, and so no {output}.")
        elif (target := model.target).bounds:
            rate, labels = (
                shares[classes.index(target.event)],
                [*map(terms.value, target.decisions)],
            )
            bands = zip(target.bounds, labels, strict=False)
            arms = " ".join(
                f"WHEN {rate} >= {terms.double(bound)} THEN {label}" for bound, label in bands
            )
            columns[output] = f"CASE {arms} ELSE {labels[len(target.bounds)]} END"
        elif classes:
            columns[output] = _winner(
                ensemble, [*map(terms.value, classes)], terms, scores, is_cheap
            )
        else:
            columns[output] = shares[0]
    return columns


def _winner(
    ensemble: Ensemble, labels: list[str], terms: Terms, scores: list[str], is_cheap: bool
) -> str:
    """The first class wins a tie."""
    if len(scores) == 1:
        second = terms.exceeds(scores[0], ensemble.cut)
        return f"CASE WHEN {second} THEN {labels[1]} ELSE {labels[0]} END"
    if len(scores) == 2:
        # Two scores have a known range of totals, so the second mostly settles it alone.
        totals = [values.sum(1) for values in ensemble.values]
        low, high = (
            ensemble.scale
            * (sum(ensemble.base) + sum(float(end(each)) for each in totals))
            / 2
            / ensemble.divisor
            for end in (min, max)
        )
        arms = f"WHEN {scores[0]} < {scores[1]} THEN {labels[1]}"
        if is_settled_by_second(ensemble):
            arms = f"WHEN {scores[1]} > {terms.double(high)} THEN {labels[1]}"
        elif is_cheap:
            margin = _ROUNDING * ensemble.reach
            arms = (
                f"WHEN {scores[1]} > {terms.double(high + margin)} THEN {labels[1]} "
                f"WHEN {scores[1]} < {terms.double(low - margin)} THEN {labels[0]} {arms}"
            )
        return f"CASE {arms} ELSE {labels[0]} END"
    arms = " ".join(
        f"WHEN {score} THEN {label}" for score, label in zip(scores[:-1], labels, strict=False)
    )
    return f"CASE {terms.greatest(scores)} {arms} ELSE {labels[-1]} END"


def _linked(ensemble: Ensemble, terms: Terms, scores: list[str]) -> list[str]:
    """Some engines raise an error if EXP overflows or underflows, so large scores are clamped."""
    is_small = ensemble.reach < EXP_LIMIT / 2

    def exp(power: str) -> str:
        clamped = terms.greatest([terms.least([power, str(EXP_LIMIT)]), str(-EXP_LIMIT)])
        return f"EXP({power if is_small else clamped})"

    if ensemble.link == "logistic":
        return [f"1 / (1 + {exp(f'-{score}')})" for score in scores]
    if ensemble.link == "softmax":
        top = "" if is_small else f" - {terms.greatest(scores)}"
        odds = [exp(score + top) for score in scores]
        return [f"{each} / ({' + '.join(odds)})" for each in odds]
    if ensemble.link == "square":
        return [f"{score} * ABS({score})" for score in scores]
    return [*map(exp, scores)] if ensemble.link == "exp" else scores
