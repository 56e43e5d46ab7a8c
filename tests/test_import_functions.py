"""Users' own functions in pipelines: compiled exactly, or refused by name."""

import numpy as np
import pandas as pd
import pytest
from pipeline_cases import NO_ANSWER, NUMBERS, X, assert_same, fitted, one_hot
from sklearn import preprocessing as pre
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer as Function

import treecompile as tc

pytestmark = pytest.mark.filterwarnings("ignore")
slow = pytest.mark.slow


def tidied(rows):
    rows = rows.assign(amount=np.log1p(rows["amount"].fillna(20)))
    return rows.assign(reply=rows["reply"].map({"yes": 1, "no": 0})).drop(columns="month")


FUNCTIONS = {
    "of a table": (Function(tidied), list(X)),
    "odd far away": (Function(lambda x: x.mask(x == NO_ANSWER, -5)), NUMBERS),
    "falling": (Function(lambda x: -x), NUMBERS),
    "turning": (Function(np.abs), NUMBERS),
    "in two pieces": (Function(lambda x: np.where(x > 0, np.log(x), 0)), NUMBERS),
    "with arguments": (Function(np.clip, kw_args={"a_min": 2, "a_max": 90}), NUMBERS),
    "on an array": (Function(lambda x: np.sqrt(x[:, ::-1]), validate=True), NUMBERS[1:]),
    "to float32": (Function(lambda x: x.astype("float32")), NUMBERS),
    "to integers": (Function(lambda x: x.fillna(0).astype(int)), NUMBERS),
    "of codes": (make_pipeline(pre.OrdinalEncoder(), Function(np.sin)), ["reply"]),
    "blanking": (make_pipeline(Function(lambda x: x.replace("?", np.nan)), one_hot()), ["reply"]),
    "to text": (make_pipeline(Function(lambda x: x.astype(str)), one_hot()), ["reply"]),
    "densifying": (
        make_pipeline(pre.OneHotEncoder(), Function(lambda x: x.toarray())),
        ["reply"],
    ),
}


@pytest.mark.parametrize(
    "name", [*FUNCTIONS][:2] + [pytest.param(name, marks=slow) for name in [*FUNCTIONS][2:]]
)
@pytest.mark.parametrize("data", [None, pytest.param(X, marks=slow)], ids=["alone", "data"])
def test_functions(name, data):
    assert_same(fitted(*FUNCTIONS[name]), data=data)


def blanked_by_reply(rows):
    return rows["amount"].mask((rows["reply"] == "?") & (rows["amount"] > 1e9)).to_frame()


REFUSED = [
    (np.sin, NUMBERS, "of sin.*keeps rising and falling"),
    (lambda x: x - x.mean(), NUMBERS, "depends on other rows"),
    (lambda x: x.div(x.sum(axis=1), axis=0), NUMBERS, "does not follow from one column"),
    *(
        pytest.param(*case, marks=slow)
        for case in [
            (lambda x: x.assign(month=x["month"] * (x["month"] % 365 != 0)), NUMBERS, "rising"),
            (lambda x: x.rank(), NUMBERS, "depends on other rows"),
            (lambda x: x.fillna(x.median()), NUMBERS, "depends on other rows"),
            (lambda x: x.clip(upper=x.quantile(0.99), axis=1), NUMBERS, "depends on other rows"),
            (lambda x: x.assign(amount=x["amount"].fillna(x["month"])), NUMBERS, "one column"),
            (lambda x: x.mask((x["amount"] == 77) & (x["month"] == 5), 0), NUMBERS, "one column"),
            (blanked_by_reply, list(X), "does not follow from one column"),
            (pd.get_dummies, list(X), "columns depend on its rows.*OneHotEncoder"),
            (np.reciprocal, ["month"], "treats integers and floats differently"),
            (lambda x: x["reply"].str.len().to_frame(), ["reply"], "parts of the text"),
            (lambda x: x["reply"].str.contains("Mr").to_frame() * 1.0, ["reply"], "parts of the"),
        ]
    ),
]


@pytest.mark.parametrize(("function", "columns", "cause"), REFUSED)
@pytest.mark.parametrize("data", [None, pytest.param(X, marks=slow)], ids=["alone", "data"])
def test_functions_that_are_refused(function, columns, cause, data):
    with pytest.raises(tc.TreecompileError, match=f"'functiontransformer'.*{cause}"):
        tc.from_model(fitted(Function(function), columns), data)


@slow
def test_the_data_shows_an_odd_value_that_the_function_does_not_hold():
    x = X.assign(amount=X["amount"].mask(X.index == 7, 5 * NO_ANSWER))
    source = fitted(Function(lambda x: x.mask(x / 5 == NO_ANSWER, 0)), ["amount"], x=x)
    with pytest.raises(tc.TreecompileError, match="keeps rising and falling"):
        tc.from_model(source, x)


@slow
def test_a_function_of_dates_is_refused():
    x = X.assign(day=pd.to_datetime(X["month"] * 400, unit="D"))
    year = Function(lambda x: pd.to_datetime(x["day"]).dt.year.to_frame())
    with pytest.raises(tc.TreecompileError, match="reads dates"):
        tc.from_model(fitted(year, ["day"], x=x))


@slow
def test_a_function_of_both_text_and_numbers_needs_data():
    codes = {"Mr X": 3, "yes": 1, "no": 0, "?": 2}
    source = fitted(Function(lambda x: x.replace(codes)), list(X))
    with pytest.raises(tc.TreecompileError, match=r"both numbers and text.*Pass data"):
        tc.from_model(source)
    assert_same(source, data=X)
