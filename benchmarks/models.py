"""The models that the scoring benchmarks share."""

from functools import cache

import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.harness import real_tables, synthetic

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
def xgboost_model(trees=100, depth=6):
    return xgboost.XGBClassifier(n_estimators=trees, max_depth=depth, base_score=0.5).fit(
        *synthetic(ROWS)
    )


def new_rows(rows):
    return synthetic(rows, seed=1)[0]


@cache
def real(name):
    """A reference table's inputs and, for classes, its target as 0 and 1."""
    table, target, task = real_tables()[name]
    x, y = table.drop(columns=target).rename(columns=lambda c: c.replace("-", "_")), table[target]
    return x, y if task == "regression" else (y != y.mode()[0]) * 1


def on_text(estimator, x, y):
    """As people train on a table with text columns: behind a one-hot encoder."""
    text, numbers = list(x.select_dtypes(exclude="number")), list(x.select_dtypes("number"))
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), text), ("passthrough", numbers)
    )
    return make_pipeline(encoder, estimator.set_params(random_state=0)).fit(x, y)


@cache
def on_adult():
    """Without the rows that have blanks, which orbital gets wrong."""
    x, y = real("adult")
    x = x.dropna()
    estimators = {
        "a tree of depth 4": DecisionTreeClassifier(max_depth=4),
        "a tree of depth 8": DecisionTreeClassifier(max_depth=8),
        "30 trees of depth 6": RandomForestClassifier(30, max_depth=6),
        "100 boosted trees": GradientBoostingClassifier(),
        "200 boosted stumps": GradientBoostingClassifier(n_estimators=200, max_depth=1),
    }
    return x, {name: on_text(each, x, y[x.index]) for name, each in estimators.items()}
