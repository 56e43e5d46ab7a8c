"""How far a head may magnify the rounding of its sums, and which rows lie on a tie."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.ir.head import Floats, Threshold
from treecompile.score.scorer import EnsembleScorer, Scorer


def leeway(scorer: Scorer, table: Table, tolerance: float) -> Floats:
    """For each row, how far its results move if what enters each curve is out by `tolerance`.

    That is nothing on a step of an isotonic curve, and can be much on a ramp between two.
    """
    moved = np.zeros(table.rows)
    if not isinstance(scorer, EnsembleScorer) or not scorer.head.parts:
        return moved
    scores, head = scorer.scores(table), scorer.head
    for part, span in zip(head.parts, head.spans, strict=True):
        inputs = part.inputs(scores[span])
        results, errors = part.results(inputs), tolerance * np.maximum(1, np.abs(inputs))
        for only in np.eye(len(inputs))[:, :, None]:
            sides = [part.results(inputs + sign * only * errors) for sign in (-1, 1)]
            moved += np.abs(sides - results).max((0, 1)) / len(head.parts)
    return moved


def distance_from_a_tie(probabilities: Floats, notes: Mapping[str, Any]) -> Floats:
    """For rows x classes."""
    if "anomaly_score" in notes:
        return np.abs(probabilities[:, 1] - float(notes["anomaly_score"]))
    if threshold := Threshold.noted_in(notes):
        return np.abs(probabilities[:, threshold.of_class] - threshold.at_least)
    ranked = np.sort(probabilities, 1)
    return (ranked[:, -1] - ranked[:, -min(2, ranked.shape[1])]) / 2
