"""An ensemble's reasons as a program, for SQL.

A reason's strength is itself a sum of trees: each is cut down to the splits that lead to a test of
its columns. Every strength gets a fraction of its own, so that no two are equal.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from treecompile.ir.bodies import GROUP_SIZE, Ensemble
from treecompile.ir.conditions import Condition
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import Branch, Shape, merged
from treecompile.lower.curves import Named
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
from treecompile.rules.pushes import Pushes, pushes_of
from treecompile.rules.reason_words import (
    MOST_REASONS,
    SEPARATOR,
    blank_test,
    listed,
    reason_outputs,
)

_NO_RANK = Constant(1)  # a strength is above this only if its pushes add up to more than 0
_ZERO = Constant(0)
_MOST_ARGUMENTS = 100  # SQLite has allowed a function only 127


def lower_reasons(
    model: RuleSet, ensemble: Ensemble, prediction: Expression
) -> tuple[Named, Named]:
    """The values and the outputs. `ensemble` is on keys."""
    pushes = pushes_of(model, ensemble)
    count, values = len(pushes.reasons), Named()
    if not count:
        return values, dict.fromkeys(reason_outputs(model), Constant(None))
    addends = _addends(model, ensemble, pushes)
    for at in range(count):
        name = f"strength_{at + 1}"
        sums = {score: _sum(name, own[at], ensemble) for score, own in addends.items()}
        fraction = Constant((count - at) / 2 ** count.bit_length())
        values[name] = apply("+", _aimed(model, pushes, prediction, sums), fraction)
    strengths, ranks = [*map(Variable, values)], list[Variable]()
    for rank in range(1, min(count, MOST_REASONS) + 1):
        left = [_if_below(each, ranks[-1]) if ranks else each for each in strengths]
        values[f"rank_{rank}"] = _strongest(left)
        ranks.append(Variable(f"rank_{rank}"))
    return values, {
        output: _text(ranks, strengths, listed(pushes.reasons, output))
        for output in reason_outputs(model)
    }


def by_outcome(model: RuleSet, prediction: Expression, results: Sequence[int]) -> Expression:
    """The prediction, with one of the results in place of each of the model's outcomes."""
    if isinstance(prediction, Constant):
        return Constant(results[model.outcomes.index(prediction.value)])
    assert isinstance(prediction, Choice)
    arms = tuple((test, by_outcome(model, value, results)) for test, value in prediction.arms)
    return Choice(arms, by_outcome(model, prediction.otherwise, results), prediction.subject)


def _addends(model: RuleSet, ensemble: Ensemble, pushes: Pushes) -> dict[int, list[list[Addend]]]:
    """By score, and then by reason."""
    means, moves = pushes.means, pushes.means.moves
    found = {score: [list[Addend]() for _ in pushes.reasons] for score in pushes.scores}
    for number, tree in enumerate(ensemble.trees):
        nodes, shape, first = means.of_tree(number), Shape.of(tree), means.scores[number]
        parents, columns = (means.parents[nodes] - nodes.start).tolist(), means.columns[nodes]
        for score in found.keys() & range(first, first + moves.shape[1]):
            for column in np.unique(columns[1:]).tolist():
                totals = np.where(columns == column, moves[nodes, score - first], 0).tolist()
                for node in range(1, len(tree)):
                    totals[node] += totals[parents[node]]
                results = [*((totals[leaf],) for leaf in tree.leaves), (0.0,)]
                for reason, own in _parts(model, pushes, column, merged(shape, results), len(tree)):
                    found[score][reason].append(Addend(number + 1, 0, Decision((), own, results)))
    return found


def _parts(
    model: RuleSet, pushes: Pushes, column: int, shape: Shape, size: int
) -> Iterator[tuple[int, Shape]]:
    """A column's tree for each of its reasons. `size` is the first number that no node has."""
    of_values, of_blanks = pushes.of_values[column], pushes.of_blanks[column]
    if of_values == of_blanks:
        yield of_values, shape
        return

    def only_if(test: Condition) -> Shape:
        splits = {size: [Branch(test, shape.root), Branch(~test, size + 1)], **shape.splits}
        return Shape(size, splits, {**shape.leaves, size + 1: len(shape.leaves)})

    blank = model.keyed(blank_test(model.tested[column]))
    yield from ((of_values, only_if(~blank)), (of_blanks, only_if(blank)))


def _sum(name: str, addends: list[Addend], ensemble: Ensemble) -> TreeSum:
    starts = range(0, len(addends) or 1, GROUP_SIZE)
    groups = tuple(tuple(addends[start : start + GROUP_SIZE]) for start in starts)
    return TreeSum(name, 1, Constant((0.0,)), groups, ensemble)


def _aimed(
    model: RuleSet, pushes: Pushes, prediction: Expression, sums: dict[int, TreeSum]
) -> Expression:
    """The one of the sums that counts for a row's outcome, with its sign."""
    if not sums:
        return _ZERO
    scores, signs = zip(*pushes.aims, strict=True)
    *others, (_, last) = sums.items()
    total: Expression = last
    if others:
        arms = tuple((Constant(score), own) for score, own in others)
        total = Choice(arms, last, by_outcome(model, prediction, scores))
    if set(signs) == {1}:
        return total
    sign = by_outcome(model, prediction, signs)
    total = apply("*", sign, total)
    return Choice(((_ZERO, _ZERO),), total, sign) if 0 in signs else total


def _if_below(strength: Variable, rank: Variable) -> Choice:
    return Choice(((apply("<", strength, rank), strength),), _ZERO)


def _strongest(strengths: Sequence[Expression]) -> Expression:
    size = _MOST_ARGUMENTS
    if len(strengths) > size:
        starts = range(0, len(strengths), size)
        strengths = [apply("max", *strengths[at : at + size], _ZERO) for at in starts]
    return apply("strongest", *strengths, _NO_RANK)


def _text(ranks: list[Variable], strengths: list[Variable], texts: list[str]) -> Expression:
    pieces: list[Expression] = []
    for rank in ranks:
        spelled = [Constant(SEPARATOR + text if pieces else text) for text in texts]
        pieces.append(Choice(tuple(zip(strengths, spelled, strict=True)), Constant(""), rank))
    whole = apply("joined", *pieces) if len(pieces) > 1 else pieces[0]
    return Choice(((apply(">", ranks[0], _NO_RANK), whole),), Constant(None))
