"""Pipelines against their own predictions, and the steps that must be refused."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from imblearn import over_sampling, under_sampling
from imblearn.pipeline import make_pipeline as with_samplers
from pipeline_cases import BLANKS, MODELS, NUMBERS, X, Y, assert_same, fitted, one_hot
from sklearn import feature_selection as select
from sklearn import preprocessing as pre
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import FunctionTransformer as Function
from sklearn.tree import DecisionTreeClassifier

import treecompile as tc

pytestmark = pytest.mark.filterwarnings("ignore")
slow = pytest.mark.slow


def quantiles(shape="normal"):
    return pre.QuantileTransformer(n_quantiles=40, output_distribution=shape)


NUMBER_STEPS = {
    "log": lambda: (Function(np.log), ["amount", "month"]),
    "quantile": lambda: (quantiles(), NUMBERS),
    "uniform": lambda: (quantiles("uniform"), NUMBERS),
    "yeo-johnson": lambda: (pre.PowerTransformer(), NUMBERS),
    "box-cox": lambda: (pre.PowerTransformer("box-cox"), ["amount", "month"]),
    "max-abs": lambda: (pre.MaxAbsScaler(), NUMBERS),
    "bins": lambda: (pre.KBinsDiscretizer(encode="onehot-dense"), NUMBERS),
    "bins, encoded": lambda: (
        make_pipeline(pre.KBinsDiscretizer(encode="ordinal"), one_hot()),
        NUMBERS,
    ),
    "binarizer": lambda: (pre.Binarizer(threshold=4), NUMBERS),
}


@pytest.mark.parametrize(
    "name", [*NUMBER_STEPS][:2] + [pytest.param(name, marks=slow) for name in [*NUMBER_STEPS][2:]]
)
@pytest.mark.parametrize(
    "model", ["tree", *(pytest.param(name, marks=slow) for name in [*MODELS][1:])]
)
def test_steps_on_numbers(name, model):
    assert_same(fitted(*NUMBER_STEPS[name](), model))


@slow
@pytest.mark.parametrize("name", NUMBER_STEPS)
def test_steps_in_float32(name):
    x = X[NUMBERS].astype(np.float32)
    assert_same(fitted(*NUMBER_STEPS[name](), "xgboost", x), x, x)


@slow
@pytest.mark.parametrize(
    "step", [pre.MaxAbsScaler(), Function(np.log1p), quantiles("uniform")], ids=str
)
@pytest.mark.parametrize("model", ["xgboost", "lightgbm"])
def test_steps_on_a_sparse_matrix(step, model):
    columns = make_column_transformer(
        (pre.OneHotEncoder(handle_unknown="ignore"), ["reply", "month"]),
        ("passthrough", ["amount"]),
        sparse_threshold=1,
    )
    assert_same(make_pipeline(columns, step, MODELS[model]()).fit(X, Y))


@pytest.mark.parametrize("classes", [3, *(pytest.param(n, marks=slow) for n in (0, 2))])
def test_target_encoder(classes):
    y = pd.qcut(Y, classes, labels=False) if classes else Y
    steps = make_column_transformer((pre.TargetEncoder(), ["reply", "month"]))
    last = DecisionTreeClassifier(max_depth=5) if classes else MODELS["histogram"]()
    assert_same(make_pipeline(steps.set_output(transform="pandas"), last).fit(BLANKS, y), BLANKS)


@pytest.mark.parametrize("data", [None, pytest.param(BLANKS, marks=slow)], ids=["alone", "data"])
def test_unions_weights_and_flags(data):
    parts = [("filled", SimpleImputer()), ("flags", MissingIndicator()), ("none", "drop")]
    steps = make_column_transformer(
        (MissingIndicator(), ["reply"]),
        (one_hot(), ["reply"]),
        remainder=FeatureUnion(parts, transformer_weights={"filled": -0.3}),
    ).set_params(transformer_weights={"onehotencoder": 7, "remainder": 1.1})
    assert_same(make_pipeline(steps, MODELS["tree"]()).fit(BLANKS, Y), BLANKS, data)


@slow
def test_a_flag_alone_on_text():
    assert_same(fitted(MissingIndicator(), ["reply"], x=BLANKS), BLANKS, BLANKS)


@slow
def test_a_frozen_step():
    assert_same(fitted(FrozenEstimator(quantiles().fit(X[NUMBERS]))))


SELECTORS = [
    select.SelectKBest(select.f_regression, k=1),
    select.SelectPercentile(select.f_regression, percentile=50),
    select.SelectFpr(select.f_regression),
    select.SelectFdr(select.f_regression),
    select.SelectFwe(select.f_regression),
    select.GenericUnivariateSelect(select.f_regression, mode="k_best", param=2),
    select.VarianceThreshold(0.5),
    select.SelectFromModel(MODELS["tree"]()),
    select.RFE(MODELS["tree"]()),
    select.RFECV(MODELS["tree"](), cv=2),
    select.SequentialFeatureSelector(MODELS["tree"](), n_features_to_select=1, cv=2),
]


@pytest.mark.parametrize(
    "selector",
    [
        SELECTORS[6],
        *(pytest.param(each, marks=slow) for each in SELECTORS if each is not SELECTORS[6]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_selectors(selector):
    steps = make_column_transformer((pre.OneHotEncoder(), ["reply"]), remainder="passthrough")
    assert_same(make_pipeline(steps, selector, MODELS["tree"]()).fit(X, Y))


@pytest.mark.parametrize(
    ("step", "remedy"),
    [(PCA(2), "Fit again without it"), (pre.Normalizer(), "without it"), (KNNImputer(), "Simple")],
    ids=str,
)
def test_steps_that_mix_columns(step, remedy):
    with pytest.raises(tc.TreecompileError, match=f"{type(step).__name__}.*mixes col.*{remedy}"):
        tc.from_model(fitted(step, model="tree"))


def test_a_mixed_feature_that_no_tree_tests_does_no_harm():
    steps = make_column_transformer((PCA(1), NUMBERS), (pre.OneHotEncoder(), ["reply"]))
    assert_same(make_pipeline(steps, DecisionTreeClassifier()).fit(X, X["reply"] == "yes"))


def doubled(x):
    return 2 * x


@slow
def test_samplers_and_a_skops_file(tmp_path):
    numbers = make_pipeline(Function(np.log1p), pre.PowerTransformer())
    source = with_samplers(
        under_sampling.RandomUnderSampler(sampling_strategy=0.5, random_state=0),
        make_column_transformer(
            (numbers, ["amount"]),
            (pre.KBinsDiscretizer(), ["change"]),
            (pre.TargetEncoder(), make_column_selector(dtype_exclude=np.number)),
        ),
        over_sampling.SMOTE(random_state=0),
        select.SelectKBest(k=5),
        DecisionTreeClassifier(max_depth=5),
    ).fit(X, Y.gt(Y.quantile(0.8)))
    assert_same(source)
    skops.io.dump(source, tmp_path / "model.skops")
    assert_same(source, saved=tmp_path / "model.skops")
    skops.io.dump(fitted(Function(doubled)), tmp_path / "own.skops")
    with pytest.raises(tc.TreecompileError, match=r"no supported model has.*doubled"):
        tc.from_model(tmp_path / "own.skops")
