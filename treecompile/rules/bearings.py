"""How each of an ensemble's sums bears on its outcome, whatever its head is."""

import numpy as np

from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble
from treecompile.ir.curves import Chain, along
from treecompile.ir.head import Floats, Part

_TRIALS = 1001  # points at which a curve is tried
_NOISE = 1e-12  # of a curve's range


def score_matrix(ensemble: Ensemble) -> Floats:
    """Sums x scores. An average's scores are the means of its members', before their links."""
    head = ensemble.head
    if not head.parts:
        return np.asarray(head.scores(np.eye(len(ensemble.base))))
    if len({(part.link, part.scores) for part in head.parts}) > 1:
        raise TreecompileError(
            "This model averages others whose scores are in different units, so it has no "
            "contributions or reasons. Import a member by itself, or use distill."
        )
    total = sum(part.weight for part in head.parts)
    blocks = [np.eye(p.scores) * (p.weight / total * p.scale / p.divisor) for p in head.parts]
    return np.asarray(head.scores(np.concatenate(blocks)))


def push_matrix(ensemble: Ensemble) -> Floats:
    """As `score_matrix`, but turned round for each sum whose curve falls."""
    matrix, head = score_matrix(ensemble), ensemble.head
    if not head.parts:
        return matrix
    low, high = np.array([ensemble.base] * 2, np.float64)
    for values, first in zip(ensemble.values, ensemble.first_score, strict=True):
        low[first : first + values.shape[1]] += values.min(0)
        high[first : first + values.shape[1]] += values.max(0)
    tried = head.scores(np.linspace(low, high, _TRIALS, axis=1))
    for part, span in zip(head.parts, head.spans, strict=True):
        for at, chain in enumerate(part.curves[-part.scores :], span.start):
            matrix[at] *= _direction(part, chain, tried[at])
    return matrix


def has_reasons(ensemble: Ensemble) -> bool:
    try:
        push_matrix(ensemble)
    except TreecompileError:
        return False
    return True


def _direction(part: Part, chain: Chain, scores: Floats) -> int:
    """1 if the curves rise over these scores, -1 if they fall, and 0 if they are flat."""
    inputs = np.linspace(0, 1, _TRIALS)
    if part.link != "softmax":
        inputs = Part(1, part.link, part.scale, part.divisor).inputs(scores[None])[0]
    results = along(chain, inputs)
    steps, noise = np.diff(results), _NOISE * np.ptp(results)
    rises, falls = bool((steps > noise).any()), bool((steps < -noise).any())
    if rises and falls:
        raise TreecompileError(
            "This model's result both rises and falls with its sum of trees, so it has no "
            "reasons. For the parts of that sum, use contributions."
        )
    return rises - falls
