"""Small fitted wrappers, one for each kind of head, with rows that sit on their ties."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import PowerTransformer

import treecompile as tc

KINDS = dict.fromkeys("abc", "number")


def rows(seed=0, count=160):
    """With a number, two classes and three that depend on them."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(count, 3)).round(2), columns=list(KINDS))
    signal = (x["a"] + x["b"] * x["c"] + random.normal(size=count)).to_numpy()
    three = np.array(["p", "q", "r"])[np.digitize(signal, [-0.6, 0.6])]
    return x, {"number": np.exp(signal / 2), 2: np.where(signal > 0, "yes", "no"), 3: three}


def forest(trees=4):
    return ensemble.RandomForestClassifier(trees, max_depth=3, random_state=0)


def booster(trees=4):
    return ensemble.GradientBoostingClassifier(n_estimators=trees, max_depth=2, random_state=0)


def transformed(**transform):
    inner = ensemble.GradientBoostingRegressor(n_estimators=4, learning_rate=0.5, random_state=0)
    return TransformedTargetRegressor(inner, **transform)


def with_flat_half(inner, x, y):
    """Calibrated on each row twice, with labels that make a long step at exactly 0.5."""
    scores = inner.fit(x, y).predict_proba(x)[:, 1]
    low, high = np.quantile(scores, [0.3, 0.7])
    first, second = inner.classes_
    labels = np.where(np.concatenate([scores > low, scores > high]), second, first)
    calibrated = CalibratedClassifierCV(FrozenEstimator(inner), method="isotonic")
    return calibrated.fit(pd.concat([x, x]), labels)


def votes(**threshold):
    """Ten deep trees, so that many rows get exactly 0.3 for either class."""
    inner = ensemble.RandomForestClassifier(10, random_state=0, max_samples=16)
    return FixedThresholdClassifier(inner, threshold=0.3, **threshold)


def voting():
    members = [("f", forest()), ("b", booster()), ("t", tree.DecisionTreeClassifier(max_depth=1))]
    return ensemble.VotingClassifier(members, voting="soft", weights=[2, 1, 0.5])


SOURCES = {
    "isotonic": (CalibratedClassifierCV(forest(), method="isotonic", cv=3), 2),
    "isotonic of three": (CalibratedClassifierCV(booster(2), method="isotonic", cv=2), 3),
    "sigmoid": (CalibratedClassifierCV(booster(), cv=2), 2),
    "sigmoid of three": (CalibratedClassifierCV(forest(2), cv=2), 3),
    "temperature": (CalibratedClassifierCV(forest(), method="temperature", ensemble=False), 2),
    "threshold": (votes(), 2),
    "threshold of the first": (votes(pos_label="no"), 2),
    "voting": (voting(), 3),
    "anomalies": (ensemble.IsolationForest(n_estimators=4, max_samples=16, random_state=0), 2),
    "expm1": (transformed(func=np.log1p, inverse_func=np.expm1), "number"),
    "square": (transformed(func=np.sqrt, inverse_func=np.square), "number"),
    "yeo-johnson": (transformed(transformer=PowerTransformer()), "number"),
}
HEADS = [*SOURCES, "flat half", "threshold on a flat half"]


@cache
def fitted(name):
    x, targets = rows()
    if name == "flat half":
        return with_flat_half(booster(), x, targets[2])
    if name == "threshold on a flat half":
        return FixedThresholdClassifier(fitted("flat half"), threshold=0.5)
    source, task = SOURCES[name]
    return source.fit(x, targets[task])


@cache
def case(name):
    """The imported model, some rows, and the library's own predictions and probabilities."""
    source, x = fitted(name), pd.concat([rows()[0][:40], rows(1, 40)[0]])
    if name == "anomalies":
        shares = np.column_stack([1 + source.score_samples(x), -source.score_samples(x)])
    else:
        shares = source.predict_proba(x) if hasattr(source, "predict_proba") else np.empty((80, 0))
    return tc.from_model(source), x.to_dict("records"), source.predict(x), shares


def assert_as_library(name, predictions, shares=None):
    """`shares` is rows x classes."""
    model, _, expected, expected_shares = case(name)
    if model.classes:
        assert list(predictions) == expected.tolist(), name
    else:
        np.testing.assert_allclose(predictions, expected, 1e-12, 1e-12, err_msg=name)
    if model.classes and shares is not None:
        np.testing.assert_allclose(np.array(shares), expected_shares, 1e-12, 1e-12, err_msg=name)
