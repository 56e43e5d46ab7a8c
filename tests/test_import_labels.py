"""A booster's numbered classes get the right labels, or the import is refused."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from conftest import run

import treecompile as tc


def graded(labels, rows=600, noise=0.1, seed=0, shares=None):
    """The labels are bands of one column, in the order given."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    bands = pd.qcut(x["a"] + noise * random.normal(size=rows), shares or len(labels), labels=False)
    return x.assign(y=np.array(labels)[bands])


def fitted(data):
    source = lgb.LGBMClassifier(n_estimators=15, num_leaves=6, verbose=-1, n_jobs=1)
    return source.fit(data[["a", "b"]], data["y"])


def assert_right(source, data):
    model = tc.from_model(source.booster_, data, "y")
    assert model.classes == list(source.classes_)
    assert list(model.predict(data)) == list(source.predict(data[["a", "b"]]))


@pytest.mark.parametrize(
    ("labels", "present"),
    [
        ([1, 2, 3], [1, 2]),
        ([-1, 0, 1], [0, 1]),
        ([0, 2, 3], [0, 2]),
        ([1, 2, 3, 4], [1, 2, 3]),
        ([1, 2], [1]),
        (["p", "q", "r"], ["p", "q"]),
    ],
)
@pytest.mark.parametrize("noise", [0.1, 3])
def test_some_labels_are_not_taken_for_the_numbers(labels, present, noise):
    data = graded(labels, noise=noise)
    source, some = fitted(data), data[data["y"].isin(present)]
    with pytest.raises(tc.TreecompileError, match="--classes"):
        tc.from_model(source.booster_, some, "y")
    model = tc.from_model(source.booster_, some, "y", labels)
    assert list(model.predict(data)) == list(source.predict(data[["a", "b"]]))


def test_a_rare_class_is_not_taken_for_the_one_that_swamps_it():
    data = graded([1, 2], rows=2000, noise=3, shares=[0, 0.1, 1])
    with pytest.raises(tc.TreecompileError, match="--classes"):
        tc.from_model(fitted(data).booster_, data[data["y"] == 1], "y")


@pytest.mark.parametrize("absent", [0, 1, 2])
def test_a_good_model_may_lack_a_class_in_the_data(absent):
    data = graded([0, 1, 2])
    assert_right(fitted(data), data[data["y"] != absent])


@pytest.mark.parametrize("labels", [[1, 0], [True, False], [0, 2, 1], [1, 2, 0]], ids=str)
@pytest.mark.parametrize("is_bare", [False, True])
def test_numbers_in_another_order_are_refused(labels, is_bare):
    data = graded(range(len(labels)))
    source = xgb.XGBClassifier(n_estimators=5, n_jobs=1).fit(data[["a", "b"]], data["y"])
    given = source.get_booster() if is_bare else source
    recoded = data.assign(y=np.array(labels)[data["y"]])
    with pytest.raises(tc.TreecompileError, match="are not its numbers"):
        tc.from_model(given, recoded, "y")
    expected = np.array(labels)[source.predict(data[["a", "b"]])]
    assert list(tc.from_model(given, recoded, "y", labels).predict(data)) == list(expected)


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [0.0, 1.0], [0, 1, 2]], ids=str)
def test_its_own_numbers_need_no_evidence(labels):
    source = fitted(graded(labels, noise=50))
    for seed in range(1, 6):
        assert_right(source, graded(labels, rows=40, noise=50, seed=seed))


@pytest.mark.parametrize("labels", [["good", "bad"], [1, 2], ["p", "r", "q"]], ids=str)
def test_weak_evidence_matches_nothing(labels):
    source = fitted(graded(labels, noise=20))
    for seed in range(1, 21):
        with pytest.raises(tc.TreecompileError, match="do not show which is which"):
            tc.from_model(source.booster_, graded(labels, 100, 20, seed), "y")


@pytest.mark.parametrize("labels", [["good", "bad"], [1, -1], [1, 2, 3], list("qwertyui")], ids=str)
def test_a_good_model_is_matched_unaided(labels):
    assert_right(fitted(graded(labels)), graded(labels, 60 * len(labels), seed=1))


@pytest.mark.parametrize(("labels", "typed"), [([1, 2, 3], "1,2,3"), ([False, True], "false,true")])
def test_labels_on_the_command_line_take_the_type_of_the_target(tmp_path, labels, typed):
    data = graded(labels)
    fitted(data).booster_.save_model(tmp_path / "m.txt")
    data[data["y"] != labels[-1]].to_csv(tmp_path / "d.csv", index=False)
    command = ["import", tmp_path / "m.txt", "--data", tmp_path / "d.csv", "-t", "y"]
    command += ["-o", tmp_path / "rules.json"]
    assert "--classes" in run(*command, code=2).stderr
    run(*command, "--classes", typed)
    assert repr(tc.load(tmp_path / "rules.json").classes) == repr(labels)
