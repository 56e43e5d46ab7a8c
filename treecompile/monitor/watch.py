"""What to count in new rows, and those counts. Memory and a database fill in the same ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.ir.bodies import Ensemble
from treecompile.ir.head import Floats, Head, Link
from treecompile.ir.model import Counts, Evidence, RuleSet
from treecompile.ir.profile import Histogram, ScoreProfile
from treecompile.ir.schema import Target
from treecompile.monitor.chance import Mean
from treecompile.monitor.drift import Noticed
from treecompile.score.scorer import Scorer

MOST_TREES = 20  # of an ensemble, whose leaves stand in for stored distributions
_RAW_CUTS = np.linspace(-1.5, 1.5, 31)  # times the most that the raw score's SD can be


@dataclass(frozen=True)
class Gauge:
    """One score of an ensemble."""

    model: RuleSet  # which gives it: the ensemble itself, or one that gives a raw score
    stored: ScoreProfile
    typical: Callable[[float], float] = float  # the probability or estimate at a raw score

    @property
    def is_raw(self) -> bool:
        return not self.stored.counts

    @property
    def column(self) -> int:
        """Among the probabilities of `model`, if it has any."""
        return 0 if self.is_raw else self.stored.of_class or 0


@dataclass(frozen=True)
class Scored:
    """New rows by the bins of one gauge."""

    counts: Counts
    mean: Mean
    outcomes: Evidence | None


@dataclass(frozen=True)
class Seen:
    source: str
    rows: int
    inputs: dict[str, Counts]
    leaves: dict[int, Counts]
    scores: list[Scored]
    outcomes: Evidence | None  # by rule or, for an ensemble, by the bins of its first score


@dataclass(frozen=True)
class Watch(ABC):
    model: RuleSet
    baseline: Evidence
    inputs: dict[str, Histogram]  # with no counts where none were stored
    gauges: list[Gauge]
    trees: dict[int, slice]  # those whose leaves are counted, each with its place among the rules

    @abstractmethod
    def count(self, seen: Seen, scorer: Scorer, table: Table, known: Table | None) -> Seen:
        """`seen` with its scores and outcomes. `known` has the table's rows with an outcome."""

    @abstractmethod
    def check(self, seen: Seen, noticed: Noticed) -> float | None:
        """Check what happened and what the model said. It returns the stability index."""


def raw_gauge(model: RuleSet, body: Ensemble, baseline: Evidence, of_class: int | None) -> Gauge:
    """Before the link a score is a sum, so the leaves' counts give its mean exactly."""
    head, weights = body.head, _raw_weights(body, of_class)
    values = tuple(
        own @ weights[first : first + own.shape[1], None]
        for own, first in zip(body.values, body.first_score, strict=True)
    )
    base = float(weights @ body.base)
    unlinked = Head("identity", head.scale, head.divisor)
    raw = Ensemble(body.trees, values, (0,) * len(values), (base,), unlinked)
    mean, widest = base, 0.0
    for own, span in zip(values, model.tree_spans, strict=True):
        shares = baseline.covered[span] / baseline.rows
        middle = float(shares @ own[:, 0])
        mean += middle
        widest += float(np.sqrt(shares @ (own[:, 0] - middle) ** 2))
    factor = head.scale / head.divisor
    cuts = tuple(np.unique(factor * (mean + widest * _RAW_CUTS)).tolist())
    stored = ScoreProfile(of_class=of_class, mean=factor * mean, sd=0, cuts=cuts, counts=())
    typical = partial(_typical, head, len(model.target.classes))
    if head.parts or (head.link == "exp" and of_class is not None):
        centre = head.scores(_mean_sums(model, body, baseline))
        typical = partial(_typical_near, head, centre, weights, of_class)
    return Gauge(RuleSet(Target(""), model.columns, raw), stored, typical)


def _raw_weights(body: Ensemble, of_class: int | None) -> Floats:
    """How much each sum counts in the raw score. Of several parts it is their mean."""

    def within(scores: int, link: Link) -> Floats:
        if scores == 1:
            return np.array([-1.0 if of_class == 0 else 1.0])
        weights = np.full(scores, -1 / (scores - 1) if link == "softmax" else 0.0)
        weights[of_class] = 1
        return weights

    if not (parts := body.head.parts):
        return within(len(body.base), body.head.link)
    own = [within(part.scores, part.link) * part.scale / part.divisor for part in parts]
    return np.concatenate(own) / len(parts)


def _mean_sums(model: RuleSet, body: Ensemble, baseline: Evidence) -> Floats:
    sums = np.array(body.base)
    for own, first, span in zip(body.values, body.first_score, model.tree_spans, strict=True):
        sums[first : first + own.shape[1]] += baseline.covered[span] @ own / baseline.rows
    return sums


def _typical(head: Head, classes: int, raw: float) -> float:
    others = [0.0] * (classes - 1) if head.link == "softmax" else []
    return float(head.linked(np.array([raw, *others]))[0])


def _typical_near(
    head: Head, centre: Floats, weights: Floats, of_class: int | None, raw: float
) -> float:
    """For the scores that have this raw score and are the nearest to their means."""
    scores = (centre + weights * (raw - weights @ centre) / (weights @ weights))[:, None]
    results = head.linked(scores) if of_class is None else head.probabilities(scores)
    return float(results[of_class or 0, 0])


def overall(model: RuleSet, sample: Evidence) -> Evidence:
    """A stored sample with each row once. An ensemble counts it in every tree."""
    return part_of(sample, model.tree_spans[0])


def part_of(sample: Evidence, span: slice) -> Evidence:
    counts = None if sample.counts is None else sample.counts[span]
    moments = None if sample.moments is None else sample.moments[span]
    return Evidence(sample.source, sample.rows, sample.covered[span], counts, moments)


def mean_of(sample: Evidence) -> Mean:
    """Of a numeric target, over all the groups."""
    assert sample.moments is not None
    shares, (means, sds) = sample.covered / sample.rows, np.nan_to_num(sample.moments).T
    mean = float(shares @ means)
    return Mean(mean, float(np.sqrt(shares @ (sds**2 + (means - mean) ** 2))), sample.rows)


def from_sums(rows: Any, sums: Any, squares: Any, origin: float) -> Evidence:
    """Groups of numbers, from the sums of their distances from `origin` and of their squares."""
    means = sums / np.maximum(rows, 1)
    sds = np.sqrt(np.maximum(squares / np.maximum(rows, 1) - means**2, 0))
    moments = np.column_stack([origin + means, sds])
    return Evidence("", int(rows.sum()), rows.astype(np.int64), moments=moments)
