"""Whether the scores still rank the outcomes: their Gini or, for a number, their correlation."""

import math
from typing import NamedTuple

import numpy as np

from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.summaries import Scores
from treecompile.monitor import chance
from treecompile.monitor.drift import Alert, Noticed
from treecompile.monitor.scores import rule_scores, scoring_sample
from treecompile.monitor.watch import MOST_TREES, Gauge, Scored, Watch, mean_of, overall, part_of
from treecompile.rules.performance import auc_and_ks
from treecompile.rules.profiles import MOST_CLASSES_FOLLOWED, followed

KEPT = 0.8  # of the figure on unseen rows
_KEPT_OF_FOLDS = 0.6  # the trees of a cross-validation are not quite the final one
_FEWEST = 10  # rows of a class, and of the others


class Skill(NamedTuple):
    value: float
    error: float  # its standard error, at the most


def check_rule_ranking(watch: Watch, fresh: Evidence, noticed: Noticed) -> None:
    """A model flatters its own rows, so the least to expect is theirs less what fitting adds."""
    model, scoring = watch.model, scoring_sample(watch.model)
    unseen = [_of_rules(model, sample) for sample in _unseen(model) if sample is not scoring]
    own = _of_rules(model, watch.baseline) if watch.baseline.has_outcomes else None
    least = KEPT * _discounted(own, model.rule_count)
    _compare(watch, _of_rules(model, fresh), unseen, least, noticed)


def check_score_ranking(watch: Watch, scores: list[Scored], noticed: Noticed) -> None:
    model, now = watch.model, _average([*map(_of_gauge, watch.gauges, scores)])
    unseen = [_of_scores(model, sample.scores, sample) for sample in _unseen(model)]
    _compare(watch, now, unseen, _least_of_sum(model, watch.baseline), noticed)


def _unseen(model: RuleSet) -> list[Evidence]:
    """The samples to compare with, the first choice first."""
    unseen = model.unseen
    return [unseen[model.current]] if model.current in unseen else [*reversed(unseen.values())]


def _compare(
    watch: Watch, now: Skill | None, unseen: list[Skill | None], least: float, noticed: Noticed
) -> None:
    """With the first unseen sample that has a figure, or else the folds, or else `least`."""
    model, before, kept = watch.model, next(filter(None, unseen), None), KEPT
    if now is None or not model.inputs or len(model.target.classes) > MOST_CLASSES_FOLLOWED:
        return
    if before is None and scoring_sample(model) is None:
        before, kept = _of_scores(model, model.cross_validation, watch.baseline), _KEPT_OF_FOLDS
    variant = ""
    if before is None:
        noticed.unwatched["ranking"] = []
        before, kept, variant = Skill(least, 0), 1, "least"
    error = math.hypot(kept * before.error, now.error)
    if now.value + chance.sigmas(2 * chance.RANKING_RISK) * error < kept * before.value:
        alert = Alert("ranking", model.target.name, before.value, now.value, variant=variant)
        noticed.alerts.append(alert)


def _of_gauge(gauge: Gauge, scored: Scored) -> Skill | None:
    assert scored.outcomes is not None
    cuts = gauge.stored.cuts or (0.0,)
    middles = np.convolve([cuts[0], *cuts, cuts[-1]], [0.5, 0.5], "valid")[: len(scored.counts)]
    return _skill(middles, scored.outcomes, gauge.stored.of_class)


def _least_of_sum(model: RuleSet, stored: Evidence) -> float:
    if not stored.has_outcomes:
        return 0.0
    # An ensemble may know its rows by heart. But it should do half as well as the first two
    # splits of any of its trees, which cannot.
    best = 0.0
    for tree, span in [*zip(model.body.trees, model.tree_spans, strict=True)][:MOST_TREES]:
        groups = np.cumsum(tree.depth <= 2)[tree.leaves]
        leaves, skills = part_of(stored, span), []
        for of_class in followed(model):
            rates = leaves.totals()[:, of_class or 0], leaves.covered
            totals, rows = (np.bincount(groups, each)[groups] for each in rates)
            skills.append(_skill(totals / np.maximum(rows, 1), leaves, of_class))
        best = max(best, _discounted(_average(skills), len(set(groups))))
    return best / 2


def _discounted(skill: Skill | None, groups: int) -> float:
    """Choosing the best split adds up to about three standard errors for each."""
    return max(0.0, skill.value - 3 * math.sqrt(groups - 1) * skill.error) if skill else 0.0


def _of_rules(model: RuleSet, sample: Evidence) -> Skill | None:
    if (scores := rule_scores(model)) is None:
        return None
    return _average([_skill(scores[:, at or 0], sample, at) for at in followed(model)])


def _of_scores(model: RuleSet, scores: Scores | None, sample: Evidence) -> Skill | None:
    """From stored figures. The sample gives their standard error."""
    if scores is None or not sample.has_outcomes:
        return None
    rows = overall(model, sample)
    sized = _average([_skill(np.zeros(len(rows.covered)), rows, at) for at in followed(model)])
    if sized is None:
        return None
    error = sized.error * math.sqrt(max(1, sample.rows / scores.rows))
    if scores.auc is not None:
        return Skill(2 * scores.auc - 1, error)
    if scores.error is None or not scores.spread:
        return None
    return Skill(math.sqrt(max(0, 1 - (scores.error / scores.spread) ** 2)), error)


def _skill(scores: Floats, sample: Evidence, of_class: int | None) -> Skill | None:
    """Of groups of rows, each with one score."""
    totals, rows = sample.totals()[:, of_class or 0], sample.rows
    if of_class is not None:
        events = totals.sum()
        if min(events, rows - events) < _FEWEST:
            return None
        auc = auc_and_ks(scores, totals, sample.covered)[0]
        return Skill(2 * auc - 1, math.sqrt((rows + 1) / (3 * events * (rows - events))))
    target, centred = mean_of(sample), scores - sample.covered @ scores / rows
    if rows < 2 * _FEWEST or not target.sd:
        return None
    spread = math.sqrt(sample.covered @ centred**2 / rows) * target.sd
    together = centred @ (totals - sample.covered * target.value) / rows
    return Skill(float(together / spread) if spread else 0.0, 1 / math.sqrt(rows))


def _average(skills: list[Skill | None]) -> Skill | None:
    if not (known := [*filter(None, skills)]):
        return None
    values, errors = np.array(known).T
    # The classes share their rows, so their errors cancel less than independent ones would.
    error = min(errors.max(), math.sqrt(2 * errors @ errors) / len(known))
    return Skill(float(values.mean()), float(error))
