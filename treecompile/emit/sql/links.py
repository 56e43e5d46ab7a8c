"""An ensemble's outputs in SQL, from the SQL of its scores."""

from collections.abc import Sequence

from treecompile.emit.sql.terms import Terms
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble
from treecompile.ir.head import EXP_LIMIT
from treecompile.ir.model import RuleSet
from treecompile.rules.table import probability_names


def output_formulas(
    model: RuleSet, ensemble: Ensemble, outputs: Sequence[str], terms: Terms, scores: list[str]
) -> dict[str, str]:
    columns: dict[str, str] = {}
    classes = model.target.classes
    shares = _linked(ensemble, terms, scores)
    shares = [f"1 - {shares[0]}", *shares] if classes and len(scores) == 1 else shares
    for output in outputs:
        if output == "probability":
            columns |= dict(zip(probability_names(classes), shares, strict=True))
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
            columns[output] = _winner(ensemble, [*map(terms.value, classes)], terms, scores)
        else:
            columns[output] = shares[0]
    return columns


def _winner(ensemble: Ensemble, labels: list[str], terms: Terms, scores: list[str]) -> str:
    """The first class wins a tie."""
    if len(labels) == 2:
        second_wins = (
            " < ".join(scores) if scores[1:] else terms.exceeds(scores[0], ensemble.head.cut)
        )
        return f"CASE WHEN {second_wins} THEN {labels[1]} ELSE {labels[0]} END"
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

    if ensemble.head.link == "logistic":
        return [f"1 / (1 + {exp(f'-{score}')})" for score in scores]
    if ensemble.head.link == "softmax":
        top = "" if is_small else f" - {terms.greatest(scores)}"
        odds = [exp(score + top) for score in scores]
        return [f"{each} / ({' + '.join(odds)})" for each in odds]
    if ensemble.head.link == "square":
        return [f"{score} * ABS({score})" for score in scores]
    return [*map(exp, scores)] if ensemble.head.link == "exp" else scores
