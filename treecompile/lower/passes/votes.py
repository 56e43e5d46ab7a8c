"""Shortcuts for a forest of two classes, whose two scores add up to nearly the same in every row.

They round differently from the model. So they settle only a row that is clear of a tie.
"""

import math
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.ir.bodies import Ensemble
from treecompile.lower.head import SUMS, item, score, second_wins
from treecompile.lower.passes.values import some_scores, sum_width
from treecompile.lower.program import (
    Choice,
    Constant,
    Expression,
    Program,
    TreeSum,
    Variable,
    apply,
)

_VOTES, _EARLY = Variable("votes"), Variable("early")
_FIRST_COUNT = 0.75  # the share of a forest's trees after which most votes are settled


def count_one_class(program: Program) -> Program:
    """The second class's sum mostly settles the vote. Only near a tie is the first's needed."""
    whole = sum_for_a_class(program)
    if whole is None or whole.width != 2 or len(program.outputs) > 1:
        return program
    ensemble, (first, second) = whole.source, map(Constant, program.model.target.classes)
    is_exact, backend = _are_whole_votes(ensemble), program.backend
    is_summed_once = backend.keeps_subjects and math.isclose(*_halfway(ensemble))
    if not (is_exact or backend.keeps_values or is_summed_once):
        return program
    width = 1 if is_exact else sum_width(program, whole)
    votes, total = some_scores(whole, range(2 - width, 2), "votes"), item(_VOTES, width - 1, width)
    if is_exact:
        prediction = Choice(((apply(">", total, Constant(_halfway(ensemble)[1])), second),), first)
    else:
        against = item(_VOTES, 0, 2) if width == 2 else some_scores(whole, range(1), "against")
        exact = second_wins(ensemble.head, [score(ensemble.head, s) for s in (against, total)])
        prediction = unless_in_doubt(program, total, _in_doubt(ensemble), exact)
    return replace(program, values={_VOTES.name: votes}, outputs={"prediction": prediction})


def stop_settled_votes(program: Program) -> Program:
    """Once the first trees have settled the vote, a constant stands for the rest."""
    votes = program.values.get(_VOTES.name)
    if not isinstance(votes, TreeSum) or not program.backend.keeps_values:
        return program
    ensemble, trees = votes.source, len(votes.source.trees)
    is_averaged = ensemble.head.divisor == trees >= 8 and ensemble.adds_to_every_score
    if not is_averaged or len(votes.groups) > 1:  # later groups are added up apart
        return program
    stop, (group,) = round(_FIRST_COUNT * trees), votes.groups
    early = changed(votes, name="early", groups=(tuple(a for a in group if a.number <= stop),))
    late = changed(votes, start=_EARLY, groups=(tuple(a for a in group if a.number > stop),))
    least = sum(float(values[:, 1].min()) for values in ensemble.values[stop:])
    most = sum(float(values[:, 1].max()) for values in ensemble.values[stop:])
    low, high = _in_doubt(ensemble)
    rounding = high - low  # of these limits themselves
    so_far = item(_EARLY, votes.width - 1, votes.width)
    is_open = apply(
        "<= <=", Constant(low - most - rounding), so_far, Constant(high - least + rounding)
    )
    total = Choice(((is_open, late),), apply("+", _EARLY, Constant((least,) * votes.width)))
    return replace(program, values={_EARLY.name: early, _VOTES.name: total})


def sum_for_a_class(program: Program) -> TreeSum | None:
    """The program's sum, if the prediction is the one of two classes that it favours."""
    whole, target = program.values.get(SUMS.name), program.model.target
    is_a_class = "prediction" in program.outputs and len(target.classes) == 2 and not target.bounds
    if not is_a_class or not isinstance(whole, TreeSum):
        return None
    head = whole.source.head
    return None if head.threshold or (head.parts and whole.width > 1) else whole


def unless_in_doubt(
    program: Program, quick: Expression, in_doubt: tuple[float, float], exact: Expression
) -> Choice:
    """The class by a quick figure or, where that is in doubt, by the exact test."""
    low, high = map(Constant, in_doubt)
    first, second = map(Constant, program.model.target.classes)
    if not program.backend.keeps_values and low.value < high.value:  # so it stands only once
        bounded = apply("max", apply("min", quick, high), low)
        return Choice(((high, second), (low, first)), Choice(((exact, second),), first), bounded)
    arms = (apply(">", quick, high), second), (apply("<", quick, low), first), (exact, second)
    return Choice(arms, first)


def _halfway(ensemble: Ensemble) -> tuple[float, float]:
    """Half of the least, and of the most, that the two sums can add up to."""
    totals, base = [values.sum(1) for values in ensemble.values], sum(ensemble.base)
    least = base + sum(float(each.min()) for each in totals)
    most = base + sum(float(each.max()) for each in totals)
    return least / 2, most / 2


def _in_doubt(ensemble: Ensemble) -> tuple[float, float]:
    """Below these the second sum has lost, and above them it has won."""
    low, high = _halfway(ensemble)
    margin = ensemble.margin * ensemble.head.divisor / ensemble.head.scale
    return low - margin, high + margin


def _are_whole_votes(ensemble: Ensemble) -> bool:
    """Whether two scores always have the same total, with no rounding."""
    return not any(ensemble.base) and all(
        v.shape[1] == 2 and ((v >= 0) & (v * 1024 % 1 == 0)).all() and (v.sum(1) == 1).all()
        for v in ensemble.values
    )
