"""Bagging, voting, AdaBoost and one-vs-rest: models that combine what their members say."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.importers.foreign import Foreign, refuse
from treecompile.importers.pipelines import Matrix
from treecompile.importers.wrappers.members import (
    Read,
    added,
    as_part,
    is_linear,
    on_line,
    side_by_side,
    with_own_classes,
    with_values,
)
from treecompile.ir.head import Floats, Head, Part


def bagging(model: Any, matrix: Matrix, read: Read) -> Foreign:
    members, dtype = [], np.result_type(*matrix.dtypes)  # they get one array
    for estimator, places in zip(model.estimators_, model.estimators_features_, strict=True):
        if type(model).__module__.startswith("imblearn."):  # its first step samples, in training
            estimator = estimator.steps[-1][1]
        own = matrix.typed([matrix.features[at] for at in places], dtype, matrix.is_sparse)
        members.append(_with_every_class(read(estimator, own), getattr(model, "n_classes_", 0)))
    return with_own_classes(replace(_mean(members, [1.0] * len(members)), members=members), model)


def voting(model: Any, matrix: Matrix, read: Read) -> Foreign:
    if getattr(model, "voting", "soft") != "soft":
        raise refuse("VotingClassifier with voting='hard'", "Set voting='soft'.")
    weights = model._weights_not_none or [1] * len(model.estimators_)
    if min(weights) < 0:
        raise refuse("a vote with negative weights")
    voters = [pair for pair in zip(model.estimators_, weights, strict=True) if pair[1]]
    members = [read(estimator, matrix) for estimator, _ in voters]
    return with_own_classes(_mean(members, [float(weight) for _, weight in voters]), model)


def _mean(members: Sequence[Foreign], weights: Sequence[float]) -> Foreign:
    """Probabilities often tie, so they are averaged in the library's order, and round alike."""
    pairs = [*zip(members, weights, strict=True)]
    if all(member.base is None and weight == 1 for member, weight in pairs):
        return added(members, Head(divisor=float(len(members))))
    if not members[0].classes and all(is_linear(member.head) for member in members):
        return added([on_line(*pair, 0) for pair in pairs], Head(divisor=sum(weights)))
    parts = [changed(as_part(member, "an average"), weight=weight) for member, weight in pairs]
    return side_by_side(members, parts)


def _with_every_class(member: Foreign, classes: int) -> Foreign:
    """A member's sample may have lacked some. Its own classes are places among them all."""
    if len(member.classes) == classes:
        return member
    if not is_linear(member.head):
        raise refuse(f"bagging of {member.library} where a sample lacked a class")

    def widened(values: Floats) -> Floats:
        wide = np.zeros((len(values), classes))
        wide[:, np.array(member.classes, int)] = values
        return wide

    base = None if member.base is None else [0.0] * classes
    return replace(with_values(member, widened), base=base)


def adaboost(model: Any, matrix: Matrix, read: Read) -> Foreign:
    """SAMME: a tree adds its weight to the class that it predicts, and takes it from the rest."""
    if getattr(model, "algorithm", "") == "SAMME.R":
        raise refuse("AdaBoost with algorithm='SAMME.R'", "Fit it with algorithm='SAMME'.")
    classes, members = model.classes_.tolist(), []
    if len(classes) < 2:
        raise refuse("AdaBoost with a single class")
    for estimator, weight in zip(model.estimators_, model.estimator_weights_, strict=False):
        member = read(estimator, matrix)
        if member.base is not None:
            raise refuse(f"AdaBoost of {member.library}", "AdaBoost of single trees can be.")
        (tree,), places = member.trees, np.array([*map(classes.index, member.classes)])
        is_chosen = places[member.head.likeliest(tree.values.T), None] == range(len(classes))
        votes = np.where(is_chosen, weight, -1 / (len(classes) - 1) * weight)
        votes = votes[:, 1:] if len(classes) == 2 else votes
        members.append(replace(member, trees=[tree._replace(values=votes)]))
    total = float(model.estimator_weights_.sum())
    if len(classes) == 2:
        head, margin = Head("logistic", 2.0, total), Head(scale=2.0, divisor=total)
    else:
        head, margin = Head("softmax", 1 / (len(classes) - 1), total), Head(divisor=total)
    return with_own_classes(replace(added(members, head), margin=margin), model)


def median(model: Any, matrix: Matrix, read: Read) -> Foreign:
    raise refuse("AdaBoostRegressor, which takes a weighted median of its trees and not a sum,")


def one_vs_rest(model: Any, matrix: Matrix, read: Read) -> Foreign:
    """Each class's probability against the rest, divided by their sum."""
    if model.multilabel_:
        raise refuse("OneVsRestClassifier with several labels for a row")
    members = [read(estimator, matrix) for estimator in model.estimators_]
    if len(members) == 1 and "threshold" not in members[0].notes:
        return with_own_classes(members[0], model)
    head = members[0].head
    if len(members) == 1 or head.link != "logistic" or any(own.head != head for own in members):
        raise refuse(f"OneVsRestClassifier of {members[0].library}", "One of boosters can be.")
    part = Part(len(members), head.link, head.scale, head.divisor, ((),) * len(members))
    return with_own_classes(side_by_side(members, [part]), model)
