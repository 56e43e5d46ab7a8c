"""The models that the scoring benchmarks share."""

from functools import cache

import xgboost
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.harness import synthetic

ROWS = 30_000


@cache
def tree(depth, classes=2):
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    return kind(max_depth=depth, random_state=0).fit(*synthetic(ROWS, classes=classes))


@cache
def forest():
    return RandomForestClassifier(30, max_depth=6, random_state=0).fit(*synthetic(ROWS))


@cache
def boosted():
    return GradientBoostingClassifier(max_depth=4, random_state=0).fit(*synthetic(ROWS // 10))


@cache
def xgboost_model():
    return xgboost.XGBClassifier(n_estimators=100, max_depth=6, base_score=0.5).fit(
        *synthetic(ROWS)
    )


def new_rows(rows):
    return synthetic(rows, seed=1)[0]
