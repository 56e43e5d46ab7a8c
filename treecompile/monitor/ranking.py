"""Whether the scores still rank the outcomes: their Gini or, for a number, their correlation."""

import math
from typing import Any, NamedTuple

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.summaries import Scores
from treecompile.monitor import chance
from treecompile.monitor.drift import Alert, Noticed
from treecompile.monitor.scores import rule_scores, scoring_sample
from treecompile.monitor.watch import MOST_TREES, Seen, Watch, leaf_spans, mean_of, overall, part_of
from treecompile.rules.performance import ranking
from treecompile.rules.profiles import MOST_CLASSES_FOLLOWED, followed

KEPT = 0.8  # of the figure on unseen rows
_KEPT_OF_FOLDS = 0.6  # the trees of a cross-validation are not quite the final one
_FEWEST = 10  # rows of a class, and of the others


class Skill(NamedTuple):
    value: float
    error: float  # its standard error, at the most


def check_ranking(watch: Watch, seen: Seen, noticed: Noticed) -> None:
    model = watch.model
    if len(model.target.classes) > MOST_CLASSES_FOLLOWED or not model.inputs:
        return
    if (now := _skill_now(watch, seen)) is None:
        return
    if honest := _on_unseen_rows(watch):
        (before, kept), variant = honest, ""
        floor, error = kept * before.value, math.hypot(kept * before.error, now.error)
    else:
        noticed.unwatched["ranking"] = []
        floor, error, variant = _least_expected(watch), now.error, "least"
        before = Skill(floor, 0)
    if now.value + chance.sigmas(2 * chance.RANKING_RISK) * error < floor:
        alert = Alert("ranking", model.target.name, before.value, now.value, variant=variant)
        noticed.alerts.append(alert)


def _skill_now(watch: Watch, seen: Seen) -> Skill | None:
    assert seen.outcomes is not None
    if not watch.gauges:
        return _of_rules(watch.model, seen.outcomes)
    skills = []
    for gauge, scored in zip(watch.gauges, seen.scores, strict=True):
        assert scored.outcomes is not None
        cuts = gauge.stored.cuts or (0.0,)
        middles = np.convolve([cuts[0], *cuts, cuts[-1]], [0.5, 0.5], "valid")[: len(scored.counts)]
        skills.append(_skill(middles, scored.outcomes, gauge.stored.of_class))
    return _average(skills)


def _on_unseen_rows(watch: Watch) -> tuple[Skill, float] | None:
    """The figure to compare with, and the part of it that must be kept."""
    model, unseen = watch.model, watch.model.unseen
    names = [model.current] if model.current in unseen else reversed(unseen)
    for sample in (unseen[name] for name in names):
        if watch.gauges:
            skill = _of_scores(model, sample.scores, sample)
        else:
            skill = None if sample is scoring_sample(model) else _of_rules(model, sample)
        if skill:
            return skill, KEPT
    skill = _of_scores(model, model.cross_validation, watch.baseline)
    return (skill, _KEPT_OF_FOLDS) if skill and scoring_sample(model) is None else None


def _least_expected(watch: Watch) -> float:
    """A model flatters its own rows, so this is their figure less all that fitting could add."""
    model, stored = watch.model, watch.baseline
    if not stored.has_outcomes:
        return 0.0
    if not isinstance(model.body, Ensemble):
        return KEPT * _discounted(_of_rules(model, stored), model.rule_count)
    # An ensemble may know its rows by heart. But it should do half as well as the first two
    # splits of any of its trees, which cannot.
    best = 0.0
    for tree, span in [*zip(model.body.trees, leaf_spans(model.body), strict=True)][:MOST_TREES]:
        groups = np.cumsum(tree.depth <= 2)[tree.leaves]
        leaves, skills = part_of(stored, span), []
        for of_class in followed(model):
            rates = _totals(leaves, of_class), leaves.covered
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
    totals, rows = _totals(sample, of_class), sample.rows
    if of_class is not None:
        events = totals.sum()
        if min(events, rows - events) < _FEWEST:
            return None
        counts = np.column_stack([sample.covered - totals, totals])
        auc = ranking(np.column_stack([-scores, scores]), counts)[0] or 0.0
        return Skill(2 * auc - 1, math.sqrt((rows + 1) / (3 * events * (rows - events))))
    target, centred = mean_of(sample), scores - sample.covered @ scores / rows
    if rows < 2 * _FEWEST or not target.sd:
        return None
    spread = math.sqrt(sample.covered @ centred**2 / rows) * target.sd
    together = centred @ (totals - sample.covered * target.value) / rows
    return Skill(float(together / spread) if spread else 0.0, 1 / math.sqrt(rows))


def _totals(sample: Evidence, of_class: int | None) -> Any:
    if sample.counts is not None:
        return sample.counts[:, of_class]
    assert sample.moments is not None
    return np.nan_to_num(sample.moments[:, 0]) * sample.covered


def _average(skills: list[Skill | None]) -> Skill | None:
    if not (known := [*filter(None, skills)]):
        return None
    values, errors = np.array(known).T
    # The classes share their rows, so their errors cancel less than independent ones would.
    error = min(errors.max(), math.sqrt(2 * errors @ errors) / len(known))
    return Skill(float(values.mean()), float(error))
