"""What becomes of an ensemble's sums: they are scaled and linked, and then an outcome is chosen.

This is the definition, on arrays of scores x rows. `lower/head.py` says the same as a program.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.schema import Target

Link = Literal["identity", "logistic", "softmax", "exp", "square"]
Floats = NDArray[np.float64]

EXP_LIMIT = 700  # the argument of every exponential is clamped to this size


@dataclass(frozen=True)
class Head:
    """The classes and the bands to choose from are the target's, since a policy has them too."""

    link: Link = "identity"
    scale: float = 1.0
    divisor: float = 1.0
    cut: float = 0.0  # with two classes and one score, the second wins above this

    def fits(self, scores: int, classes: int) -> bool:
        if classes < 2:
            return not classes and scores == 1 and self.link != "softmax"
        if scores == 1:
            return classes == 2 and self.link == "logistic"
        return scores == classes and self.link in ("identity", "logistic", "softmax")

    def scores(self, sums: Any) -> Any:
        return self.scale * sums / self.divisor

    def linked(self, scores: Floats) -> Any:
        if self.link == "logistic":
            return 1 / (1 + _exp(-scores))
        if self.link == "softmax":
            odds = _exp(scores - scores.max(0))
            return odds / odds.sum(0)
        if self.link == "square":
            return scores * np.abs(scores)
        return _exp(scores) if self.link == "exp" else scores

    def probabilities(self, scores: Floats) -> Any:
        """Classes x rows. A single score is the second class's."""
        shares = self.linked(scores)
        return np.concatenate([1 - shares, shares]) if len(shares) == 1 else shares

    def choices(self, scores: Floats, target: Target) -> Any:
        """For each row, the index of its decision or, with no bands, of its class."""
        if target.bounds:
            rates = self.probabilities(scores)[target.classes.index(target.event)]
            return (rates[:, None] < target.bounds).sum(1)
        if len(scores) == 1:
            return (scores[0] > self.cut).astype(np.intp)
        return scores.argmax(0)


def _exp(powers: Floats) -> Any:
    return np.exp(np.clip(powers, -EXP_LIMIT, EXP_LIMIT))
