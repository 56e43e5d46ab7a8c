"""How well predictions do: accuracy, how they rank the rows, and their error."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace as changed
from numpy.typing import NDArray

from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, Evidence, RuleSet
from treecompile.ir.schema import Target
from treecompile.ir.summaries import Scores

Tally = NDArray[np.integer]

MOST_CLASSES_CROSSED = 6
_STEPS = (0.0, *(float(f"{n}e{power}") for power in range(-6, -2) for n in range(100, 1000)), 1.0)


def one_hot(y: Floats, classes: int) -> NDArray[np.int8]:
    """From each row's class, the counts of groups of one row."""
    return np.equal.outer(y, range(classes)).view(np.int8)


def tallied(predicted: Tally | list[int], counts: Tally, outcomes: int) -> Counts:
    """From each group's outcome and its count of each class, the rows as outcomes x classes."""
    return np.array([np.bincount(predicted, own, outcomes) for own in counts.T], np.int64).T


def rule_probabilities(model: RuleSet) -> Floats | None:
    """Rules x classes, if every rule has them."""
    shares = [rule.probabilities for rule in model.rules]
    return np.array(shares) if all(shares) else None


def ranking(shares: Floats, counts: Tally) -> tuple[float | None, float | None]:
    """AUC and KS, from groups of rows: each one's probabilities, and its count of each class.

    With more than two classes, AUC is the mean of each against the rest, and there is no KS.
    """
    present, rows = np.flatnonzero(counts.sum(0)), counts.sum(1)
    if len(present) < 2:
        return None, None
    if counts.shape[1] == 2:
        return auc_and_ks(shares[:, 1], counts[:, 1], rows)
    areas = [auc_and_ks(shares[:, at], counts[:, at], rows)[0] for at in present]
    return float(np.mean(areas)), None


def auc_and_ks(scores: Floats, events: Tally, rows: Tally) -> tuple[float, float]:
    """The chance that an event outscores a non-event, and the widest gap between the two curves."""
    rank = np.unique(scores, return_inverse=True)[1]
    hits, others = np.bincount(rank, events), np.bincount(rank, rows - events)
    auc = hits @ (others.cumsum() - others / 2) / (hits.sum() * others.sum())
    gaps = hits.cumsum() / hits.sum() - others.cumsum() / others.sum()
    return float(auc), float(np.abs(gaps).max())


def rarer_or_event(target: Target, totals: Sequence[int]) -> int | None:
    """The index of the class whose rate is followed: the event, or else the rarer of two."""
    if target.event is not None:
        return target.classes.index(target.event)
    if len(totals) != 2:
        return None
    return 1 if totals[1] <= totals[0] else 0


def class_scores(target: Target, predicted: Tally, counts: Tally, shares: Floats) -> Scores:
    """From groups of rows: the index of each one's class, its counts, and its probabilities."""
    classes, totals = len(target.classes), counts.sum(0)
    rows, (auc, ks) = int(totals.sum()), ranking(shares, counts)
    accuracy = float(counts[np.arange(len(counts)), predicted].sum() / rows)
    scores = Scores(rows=rows, accuracy=accuracy, usual=float(totals.max() / rows), auc=auc, ks=ks)
    if classes <= MOST_CLASSES_CROSSED:
        matrix = tallied(predicted, counts, classes)
        scores = changed(scores, predicted=tuple(map(tuple, matrix.tolist())))
    if (rated := rarer_or_event(target, totals)) is None:
        return scores
    steps = np.union1d(_STEPS, target.bounds)
    step = np.searchsorted(steps, shares[:, rated].clip(0, 1), "right") - 1
    sizes, events = np.bincount(step, counts.sum(1)), np.bincount(step, counts[:, rated])
    by_rate = [(float(steps[at]), int(sizes[at]), int(events[at])) for at in np.flatnonzero(sizes)]
    label = target.classes[rated]
    return changed(scores, rated=label, by_rate=tuple(by_rate), bounds=target.bounds)


def number_scores(squared_error: float, y: Floats) -> Scores:
    return Scores(rows=len(y), error=math.sqrt(squared_error / len(y)), spread=float(y.std()))


def counted_scores(model: RuleSet, evidence: Evidence) -> Scores | None:
    """A policy's come from its counts where they can, so they follow a change of outcome."""
    if evidence.moments is not None:
        return _of_moments(model, evidence, evidence.moments)
    if evidence.counts is None:
        return None
    auc = ks = None
    if evidence.scores:
        auc, ks = evidence.scores.auc, evidence.scores.ks
    elif (shares := rule_probabilities(model)) is not None:
        auc, ks = ranking(shares, evidence.counts)
    rows, commonest = evidence.rows, int(evidence.counts.sum(0).max())
    accuracy = None if model.target.decisions else float(crossed(model, evidence).trace() / rows)
    return Scores(rows=rows, accuracy=accuracy, usual=commonest / rows, auc=auc, ks=ks)


def _of_moments(model: RuleSet, evidence: Evidence, moments: Floats) -> Scores:
    used = evidence.covered > 0
    share, (mean, sd) = evidence.covered[used] / evidence.rows, moments[used].T
    estimates = np.array([rule.then for rule in model.rules], float)[used]
    error = math.sqrt(share @ (sd**2 + (mean - estimates) ** 2))
    spread = math.sqrt(share @ (sd**2 + (mean - share @ mean) ** 2))
    return Scores(rows=evidence.rows, error=None if math.isnan(error) else error, spread=spread)


def crossed(model: RuleSet, evidence: Evidence) -> Counts:
    """A policy's rows, as outcomes x classes."""
    assert evidence.counts is not None
    return tallied(model.outcome_indices, evidence.counts, len(model.outcomes))


def in_bands(target: Target, scores: Scores) -> list[tuple[int, int]]:
    """For each band, its rows and events. Empty if the stored steps cannot give them exactly."""
    if scores.rated != target.event or not {*target.bounds} <= {*_STEPS, *scores.bounds}:
        return []
    totals = np.zeros((len(target.bounds) + 1, 2), np.int64)
    for rate, rows, events in scores.by_rate:
        totals[target.band(rate)] += rows, events
    return [(rows, events) for rows, events in totals.tolist()]
