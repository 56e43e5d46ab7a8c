"""Generated Python as an application meets it."""

import math
import random
import shutil
import subprocess
import sys
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest
from conftest import unavailable
from derived_files import random_policy, random_sum
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from strategies import header, model_of, random_ensemble, random_file, run_module
from test_batch import stumps
from test_golden_sql import UNTIDY
from test_many_spans import rules_file, sides

import treecompile as tc


def stump(cut, sign="<="):
    other = {"<=": ">", "<": ">="}[sign]
    tree = [
        {"depth": 0},
        {"depth": 1, "when": {"column": "x", sign: cut, "missing": True}, "then": "low"},
        {"depth": 1, "when": {"column": "x", other: cut}, "then": "high"},
    ]
    return run_module(
        model_of(header(["low", "high"], {"x": "number"}) | {"tree": tree}).to_python()
    )


@pytest.mark.parametrize(
    "blank", [None, math.nan, pd.NA, pd.NaT, np.float32("nan"), Decimal("NaN")]
)
def test_every_kind_of_blank_is_missing(credit, credit_model, blank):
    module, row = run_module(credit_model.to_python()), credit.iloc[0].to_dict()
    for column in credit.columns:
        expected = credit_model.rule_ids(pd.DataFrame([row | {column: None}]))[0]
        assert module["explain"](row | {column: blank})["rule_id"] == expected


@pytest.mark.parametrize("sign", ["<=", "<"])
@pytest.mark.parametrize(
    "text", ["0.1", "0.3", "0.7", "2.5", "0.235", "16777217", "9007199254740992"]
)
def test_other_number_types_compare_as_their_doubles(text, sign):
    predict, cut = stump(float(text), sign)["predict"], float(text)
    for value in (Decimal(text), np.float32(text), int(cut) + 1, np.int64(cut) + 1):
        is_low = float(value) <= cut if sign == "<=" else float(value) < cut
        assert predict({"x": value}) == ("low" if is_low else "high"), repr(value)


@pytest.mark.parametrize("cut", [2, 0.3])
def test_bad_rows_name_the_column(cut):
    predict = stump(cut)["predict"]
    with pytest.raises(KeyError, match="x"):
        predict({})
    for text in ("12", "nan", "", np.str_("12")):
        with pytest.raises(ValueError, match="'x' must be a number"):
            predict({"x": text})


def test_explain_gives_the_rule_table_figures(credit, credit_model):
    found = run_module(credit_model.to_python())["explain"](credit.iloc[5].to_dict())
    rule = credit_model.rules().set_index("id").loc[found["rule_id"]]
    assert (found["rule"], found["support"], found["confidence"]) == (
        rule["when"],
        rule.support,
        rule.confidence,
    )


@pytest.fixture(scope="module")
def generated(tmp_path_factory, credit_model):
    folder = tmp_path_factory.mktemp("generated")
    credit_model.export(folder / "credit.py")
    UNTIDY.export(folder / "untidy.py")
    UNTIDY.export(folder / "batches" / "untidy_batch.py", batch=True)
    for seed in range(25):
        model_of(random_file(seed)).export(folder / f"random_{seed}.py")
        model_of(random_ensemble(seed)).export(folder / f"sum_{seed}.py")
    for seed in range(12):
        model_of(random_file(seed)).export(folder / "batches" / f"batch_{seed}.py", batch=True)
        model_of(random_ensemble(seed)).export(folder / "batches" / f"sums_{seed}.py", batch=True)
    for name, file in {"derived": random_policy(0), "derived_sum": random_sum(0)}.items():
        model_of(file).export(folder / f"{name}.py")
        model_of(file).export(folder / "batches" / f"{name}_batch.py", batch=True)
    model_of(rules_file(sides("whole", 0))).export(folder / "many_spans.py")
    ranked = model_of(stumps(range(100), random.Random(0)))
    ranked.export(folder / "batches" / "ranked.py", batch=True)
    return folder


def test_long_sets_of_categories_are_named():
    levels = [f"a long category {number}" for number in range(5)]
    tree = [
        {"depth": 0},
        {"depth": 1, "when": {"column": "t", "in": levels}, "add": [1]},
        {"depth": 1, "when": {"column": "t", "not_in": levels, "missing": True}, "add": [2]},
    ]
    ensemble = {"link": "identity", "base": [0], "trees": [{"tree": tree}]}
    module = run_module(model_of(header([], {"t": "text"}) | {"ensemble": ensemble}).to_python())
    assert (module["_T_1"], module["predict"]({"t": levels[3]})) == (set(levels), 1)


def test_thousands_of_classes():
    classes = list(range(4_000))
    trees = [{"score": 7, "tree": [{"depth": 0, "add": [1]}]}]
    ensemble = {"link": "softmax", "base": [0] * len(classes), "trees": trees}
    module = run_module(model_of(header(classes, {}) | {"ensemble": ensemble}).to_python())
    assert module["predict"]({}) == 7
    assert module["predict_proba"]({})[7] == pytest.approx(math.e / (3_999 + math.e))


def test_a_long_set_of_dates():
    days = [f"2024-01-{day:02}" for day in range(1, 9)]
    rules = [{"when": [{"column": "day", "in": days}], "then": 1}, {"then": 0}]
    module = run_module(model_of(header([], {"day": "date"}) | {"rules": rules}).to_python())
    assert [module["predict"]({"day": day}) for day in ("2024-01-08", "2024-01-09")] == [1, 0]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("depth", [4, 14])
@pytest.mark.slow
def test_a_batch_stored_by_rows_or_columns_and_walked_past_its_masks(order, depth):
    random = np.random.default_rng(0)
    x = np.where(random.random((70_000, 6)) < 0.1, np.nan, random.normal(size=(70_000, 6)))
    table = pd.DataFrame(np.asarray(x, order=order), columns=list("abcdef"), copy=False)
    y = np.nansum(x, 1) + random.normal(size=len(x))
    for kind in (DecisionTreeRegressor, partial(RandomForestRegressor, 3)):
        source = kind(max_depth=depth, random_state=0).fit(table[:3000], y[:3000])
        model = tc.from_model(source)
        for predict in (model.predict, run_module(model.to_python(batch=True))["predict_batch"]):
            np.testing.assert_array_equal(predict(table), source.predict(table))


def test_a_batch_of_many_blocks_and_every_column_type(credit, credit_model):
    table, predict_batch = (
        pd.concat([credit] * 16),
        run_module(credit_model.to_python(batch=True))["predict_batch"],
    )
    expected = list(credit_model.predict(table))
    arrays = {name: column.to_numpy() for name, column in table.items()}
    for columns in (table, arrays, table.convert_dtypes(), table.astype("category")):
        assert list(predict_batch(columns)) == expected
    assert len(predict_batch(table[:0])) == 0
    with pytest.raises(ValueError, match="'Seniority' must be a number"):
        predict_batch(table.astype({"Seniority": str}))


@pytest.mark.parametrize(
    "tool", [["ruff", "check", "--isolated", "--target-version", "py39"], ["mypy", "--strict"]]
)
@pytest.mark.slow
def test_it_passes_the_linters(generated, tool):
    result = subprocess.run(
        [sys.executable, "-m", *tool, "."],
        cwd=generated,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout


def test_it_runs_on_python_3_9_alone(generated):
    python = shutil.which("python3.9")
    if not python or subprocess.run([python, "-V"], capture_output=True, check=False).returncode:
        unavailable("python3.9 is not on the PATH")
    script = (
        "import importlib, pathlib\n"
        "for path in pathlib.Path().glob('*.py'):\n"
        "    module = importlib.import_module(path.stem)\n"
        "    print('Result', module.predict(dict.fromkeys(module.COLUMNS)))"
    )
    output = subprocess.check_output([python, "-S", "-c", script], cwd=generated, text=True)
    assert output.count("Result") == len(list(generated.glob("*.py")))
