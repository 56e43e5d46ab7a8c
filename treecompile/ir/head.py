"""What becomes of an ensemble's sums: they are scaled and linked, and then an outcome is chosen.

A calibrated model, or an average of several models, has `parts` in the place of a link.
This is the definition, on arrays of scores x rows. `lower/head.py` says the same as a program.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, to_builtins
from numpy.typing import NDArray

from treecompile.ir.curves import TINY, Chain, Isotonic, Line, Logistic, Piece, along, clamped_exp
from treecompile.ir.record import Record
from treecompile.ir.schema import Target

Link = Literal["identity", "logistic", "softmax", "exp", "square"]
Floats = NDArray[np.float64]
Positive = Annotated[float, Meta(gt=0)]

_PLACES = ("first", "second")


class Threshold(Record, frozen=True):
    """Of two classes, the one at this place wins wherever its probability is at least this."""

    of_class: Literal[0, 1]
    at_least: float

    def choices(self, probabilities: Any) -> Any:
        is_reached = probabilities[self.of_class] >= self.at_least
        return np.where(is_reached, self.of_class, 1 - self.of_class)

    def notes(self) -> dict[str, Any]:
        """As a model's `origin` tells of it. The classes may be given their labels later."""
        return {"threshold": self.at_least, "threshold_class": _PLACES[self.of_class]}

    @classmethod
    def noted_in(cls, origin: Mapping[str, Any]) -> "Threshold | None":
        at_least, place = origin.get("threshold"), origin.get("threshold_class")
        if not isinstance(at_least, int | float) or place not in _PLACES:
            return None
        return cls(0 if place == _PLACES[0] else 1, at_least)


class Part(Record, frozen=True):
    """One model of an average. It takes the next `scores`, scales and links them as a head does,
    and sends each result along its own `curves`. Several such results are made to add up to 1."""

    scores: Annotated[int, Meta(ge=1)] = 1
    link: Link = "identity"
    scale: Positive = 1.0
    divisor: Positive = 1.0
    curves: tuple[Chain, ...] = ()  # for each score, or for each of a single score's two classes
    weight: Positive = 1.0

    def fits(self, classes: int) -> bool:
        if self.scores > 1:
            return self.scores == classes and len(self.curves) in (0, classes)
        return classes in (0, 2) and len(self.curves) <= max(1, classes) and self.link != "softmax"

    def falls(self, score: int) -> bool:
        """Whether its curves turn a greater score into a lesser result, as a poor model's may."""
        chain = self.curves[score] if self.curves else ()
        return sum(isinstance(curve, Line) and curve.slope < 0 for curve in chain) % 2 == 1

    def inputs(self, scores: Floats) -> Any:
        """What the curves are applied to."""
        linked = _linked(self.link, self.scale * scores / self.divisor)
        return _of_both(linked) if len(self.curves) == 2 else linked

    def results(self, inputs: Floats) -> Any:
        if not self.curves:
            return inputs
        curved = np.array([*map(along, self.curves, inputs)])
        if len(curved) == 1:
            return curved
        total = sum(curved)  # if that is 0, the classes get equal shares
        return np.maximum(curved, TINY - total) / np.maximum(total, len(curved) * TINY)


@dataclass(frozen=True)
class Head:
    """The classes and the bands to choose from are the target's, since a policy has them too."""

    link: Link = "identity"
    scale: float = 1.0
    divisor: float = 1.0
    cut: float = 0.0  # with two classes and one score, the second wins above this
    parts: tuple[Part, ...] = ()
    threshold: Threshold | None = None  # it chooses in the place of the cut or the greatest score

    def fits(self, scores: int, classes: int) -> bool:
        if self.threshold and classes != 2:
            return False
        if self.parts:
            has_all = self.link == "identity" and self.spans[-1].stop == scores
            return has_all and all(part.fits(classes) for part in self.parts)
        if classes < 2:
            return not classes and scores == 1 and self.link != "softmax"
        if scores == 1:
            return classes == 2 and self.link in ("logistic", "exp")
        return scores == classes and self.link in ("identity", "logistic", "softmax")

    def behaviour(self) -> tuple[object, ...]:
        """For the fingerprint. A head with no parts or threshold says what it always has."""
        plain = self.link, self.divisor, self.scale, self.cut
        if not self.parts and not self.threshold:
            return plain
        return *plain, to_builtins(self.parts), to_builtins(self.threshold)

    @cached_property
    def spans(self) -> list[slice]:
        """Each part's place among the scores."""
        ends = accumulate(part.scores for part in self.parts)
        return [slice(*own) for own in pairwise([0, *ends])]

    def class_of(self, score: int) -> int | None:
        """The class that one of several scores speaks for, or None if it is a part's only one."""
        for part, span in zip(self.parts, self.spans, strict=True):
            if score < span.stop:
                return score - span.start if part.scores > 1 else None
        return score

    @cached_property
    def isotonics(self) -> dict[Isotonic, range]:
        """Each isotonic curve, with its place among `pieces`."""
        found = (curve for part in self.parts for chain in part.curves for curve in chain)
        curves = [*dict.fromkeys(curve for curve in found if isinstance(curve, Isotonic))]
        ends = accumulate(len(curve.pieces()) for curve in curves)
        return {curve: range(*own) for curve, own in zip(curves, pairwise([0, *ends]), strict=True)}

    @cached_property
    def pieces(self) -> list[Piece]:
        """Those of all the isotonic curves, in the one table that generated code holds."""
        return [piece for curve in self.isotonics for piece in curve.pieces()]

    @property
    def reuses_scores(self) -> bool:
        """Whether its parts are too long to write out with the trees in every place of a score."""
        is_shared_out = any(len(part.curves) > 1 or part.link == "softmax" for part in self.parts)
        return is_shared_out or bool(self.pieces)

    def scores(self, sums: Any) -> Any:
        return self.scale * sums / self.divisor

    def linked(self, scores: Floats) -> Any:
        return self._mean(self._results(scores)) if self.parts else _linked(self.link, scores)

    def probabilities(self, scores: Floats) -> Any:
        """Classes x rows. A single score is the second class's."""
        if self.parts:
            return self._mean([*map(_of_both, self._results(scores))])
        return _of_both(self.linked(scores))

    def choices(self, scores: Floats, target: Target) -> Any:
        """For each row, the index of its decision or, with no bands, of its class."""
        if target.bounds:
            rates = self.probabilities(scores)[target.classes.index(target.event)]
            return (rates[:, None] < target.bounds).sum(1)
        if self.threshold or (self.parts and len(scores) > 1):
            return self.likeliest(self.probabilities(scores))
        if len(scores) == 1:
            return (scores[0] > self.cut).astype(np.intp)
        return scores.argmax(0)

    def likeliest(self, probabilities: Floats) -> Any:
        """For each row the index of its likeliest class, unless a threshold chooses."""
        return self.threshold.choices(probabilities) if self.threshold else probabilities.argmax(0)

    def _results(self, scores: Floats) -> list[Floats]:
        pairs = zip(self.parts, self.spans, strict=True)
        return [part.results(part.inputs(scores[span])) for part, span in pairs]

    def _mean(self, results: list[Floats]) -> Any:
        weights = [part.weight for part in self.parts]
        return sum(map(np.multiply, weights, results)) / sum(weights)


def _linked(link: Link, scores: Floats) -> Any:
    if link == "logistic":
        return Logistic().at(scores)
    if link == "softmax":
        odds = clamped_exp(scores - scores.max(0))
        return odds / odds.sum(0)
    if link == "square":
        return scores * np.abs(scores)
    return clamped_exp(scores) if link == "exp" else scores


def _of_both(shares: Floats) -> Any:
    return np.concatenate([1 - shares, shares]) if len(shares) == 1 else shares
