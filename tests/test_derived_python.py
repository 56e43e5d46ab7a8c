"""Derived columns in generated Python and in the library, against a plain reading of formulas."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from derived_files import (
    FORMULAS,
    completed,
    large_tree,
    many_spans,
    outcomes,
    random_policy,
    random_sum,
    rule_list,
    source_rows,
    to_the_bit,
)
from strategies import ensemble_result, frame_of, model_of, rule_reached, run_module


def module_of(file):
    return run_module(model_of(file).to_python(batch=True))


def assert_outcomes(file, rows, expected):
    """The rows also have a column with a derived one's name."""
    module, rows = module_of(file), [row | {"ratio": 7.0} for row in rows]
    assert [module["predict"](row) for row in rows] == expected
    assert list(module["predict_batch"](frame_of(rows))) == expected
    assert list(model_of(file).predict(frame_of(rows))) == expected
    return module


@pytest.mark.parametrize("kind", ["number", "integer", "decimal"])
@pytest.mark.parametrize("name", FORMULAS)
def test_each_formula_comes_to_the_same_double(name, kind):
    rows = source_rows(kind, has_infinity=True)
    file = to_the_bit(name, rows)
    assert_outcomes(file, rows, outcomes(file, rows))


@pytest.mark.parametrize("seed", range(6))
def test_trees_and_lists(seed):
    file, rows = random_policy(seed) if seed else many_spans(), source_rows("number", seed, 200)
    module = assert_outcomes(file, rows, outcomes(file, rows))
    ids = [rule_reached(file, completed(row))[0] for row in rows]
    assert [module["explain"](row)["rule_id"] for row in rows] == ids


@pytest.mark.parametrize("seed", range(6))
def test_ensembles(seed):
    file, rows = random_sum(seed), source_rows("integer", seed)
    expected, shares = zip(*(ensemble_result(file, completed(row)) for row in rows), strict=True)
    classes = file["target"]["classes"]
    module = assert_outcomes(file, rows, [*expected] if classes else pytest.approx(expected, 1e-12))
    if classes:
        found = [[*module["predict_proba"](row).values()] for row in rows]
        np.testing.assert_allclose(found, shares, 1e-12, 1e-12)


A_THIRD = rule_list([{"column": "ratio", "in": [1 / 3]}, {"column": "ratio", "not_in": []}])


@pytest.mark.parametrize("kind", [int, np.int8, np.uint64, np.float32, np.float64, Decimal])
def test_any_type_of_number_is_divided_as_a_double(kind):
    module = module_of(A_THIRD)
    rows = [{"a": kind(a), "b": kind(b)} for a, b in [(1, 3), (1, 2), (1, 0), (0, 0)]]
    assert [*map(module["predict"], rows)] == [0, 1, -1, -1]
    assert list(module["predict_batch"](pd.DataFrame(rows))) == [0, 1, -1, -1]


@pytest.mark.parametrize("blank", [None, math.nan, pd.NA, np.float32("nan"), Decimal("NaN")])
def test_every_kind_of_blank_gives_a_blank(blank):
    predict = module_of(A_THIRD)["predict"]
    assert predict({"a": blank, "b": 3}) == predict({"a": 1, "b": blank}) == -1


def test_a_source_is_read_before_it_is_used():
    file = rule_list([{"column": "ratio", "in": [1 / 3]}])
    file["columns"][0]["read"] = {"blanks": ["", "n/a"], "decimal": ".", "symbols": ["$", ","]}
    rows = [{"a": text, "b": 3000} for text in ("$1,000", "1000", "n/a", "")]
    assert_outcomes(file, rows, [0, 0, -1, -1])


def test_bad_rows_name_the_source():
    module = module_of(A_THIRD)
    assert list(module["COLUMNS"]) == ["a", "b"]
    with pytest.raises(ValueError, match="'b' must be a number, not '3'"):
        module["predict"]({"a": 1, "b": "3"})
    with pytest.raises(KeyError, match="'b'"):
        module["predict"]({"a": 1, "ratio": 1 / 3})
    with pytest.raises(ValueError, match="differ in length"):
        module["predict_batch"]({"a": [1, 2], "b": [3]})


def test_the_library_derives_a_long_table_a_batch_at_a_time():
    file, rows = large_tree(), source_rows("number", count=701)
    table = pd.concat([pd.DataFrame(rows, dtype=float)] * 200)
    assert model_of(file).predict(table).tolist() == outcomes(file, rows) * 200
