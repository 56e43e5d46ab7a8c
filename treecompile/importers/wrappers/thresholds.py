"""Classifiers of two classes that choose by a threshold."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from treecompile.importers.foreign import Foreign, refuse
from treecompile.importers.pipelines import Matrix
from treecompile.importers.wrappers.members import Read
from treecompile.ir.conditions import below
from treecompile.ir.curves import TINY
from treecompile.ir.head import Floats, Threshold

_WIDEST = 1e9  # no sum of a classifier comes near it


def fixed_threshold(model: Any, matrix: Matrix, read: Read) -> Foreign:
    inner = getattr(model, "estimator_", model.estimator)  # a fitted model needs no second fit
    usual = 0.5 if _is_on_probability(model, inner) else 0.0
    at_least = usual if model.threshold == "auto" else model.threshold
    return _thresholded(model, inner, read(inner, matrix), model.pos_label, float(at_least))


def tuned_threshold(model: Any, matrix: Matrix, read: Read) -> Foreign:
    inner, positive = model.estimator_, model._curve_scorer._get_pos_label()
    return _thresholded(model, inner, read(inner, matrix), positive, float(model.best_threshold_))


def _is_on_probability(model: Any, inner: Any) -> bool:
    method = model.response_method
    return hasattr(inner, "predict_proba") if method == "auto" else method == "predict_proba"


def _thresholded(
    model: Any, inner: Any, foreign: Foreign, positive: Any, at_least: float
) -> Foreign:
    classes = inner.classes_.tolist()
    if len(classes) != 2 or positive not in (None, *classes) or not math.isfinite(at_least):
        raise refuse("a threshold that is not a number, or is not for one of two classes,")
    threshold = Threshold(0 if positive == classes[0] else 1, at_least)
    if _is_on_probability(model, inner):
        foreign = by_threshold(foreign, threshold)
    elif foreign.head.parts:
        raise refuse(f"a threshold on the decision_function of {foreign.library}")
    else:
        margin, head = foreign.margin, foreign.head
        cut = _cut(foreign, lambda sums: threshold.choices([-1, 1] * margin.scores(sums[0])))
        foreign = replace(foreign, head=replace(head, cut=cut, threshold=None))
        at_least = float(head.probabilities(np.array([[cut]]))[threshold.of_class, 0])
    return replace(foreign, notes=foreign.notes | Threshold(threshold.of_class, at_least).notes())


def by_threshold(foreign: Foreign, threshold: Threshold) -> Foreign:
    head = replace(foreign.head, threshold=threshold)
    return with_cut(replace(foreign, head=head))


def with_cut(foreign: Foreign) -> Foreign:
    """Where the probability rises with a single score, a cut on that makes the same choice.

    Code then needs no link or curve for a class, and no engine's EXP can move a tie.
    """
    if foreign.base is None or len(foreign.base) > 1:
        return foreign
    head = foreign.head
    if any(part.falls(0) for part in head.parts):
        return replace(foreign, head=replace(head, threshold=head.threshold or Threshold(0, 0.5)))
    cut = _cut(foreign, lambda sums: head.likeliest(head.probabilities(head.scores(sums))))
    return replace(foreign, head=replace(head, cut=cut, threshold=None))


def _cut(foreign: Foreign, choice: Callable[[Floats], Any]) -> float:
    """The greatest score for which the first class is chosen, found by halving."""
    low, high = -_WIDEST, _WIDEST
    while low < (middle := (low + high) / 2) < high and high - low > TINY:
        low, high = (low, middle) if choice(np.array([[middle]])) else (middle, high)
    return below(0.0) if high == 0 else float(foreign.head.scores(low))
