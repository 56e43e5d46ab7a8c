"""Reasons under heads that calibrate, threshold, average or transform the sums."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reason_files import stumps
from strategies import run_module
from wrapped import HEADS, case, fitted

import treecompile as tc
from treecompile.ir.curves import Line, Square
from treecompile.ir.head import Head, Part
from treecompile.ir.schema import Target


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in HEADS if name not in ("voting", "square")])
def test_python_gives_the_reasons_of_the_library(name):
    model, rows, *_ = case(name)
    explain, expected = run_module(model.to_python())["explain"], model.explain(pd.DataFrame(rows))
    assert [explain(row)["reasons"] for row in rows] == expected.reasons.tolist()
    assert any(expected.reasons)


def test_the_folds_of_a_calibration_add_up_to_their_mean_score():
    (model, rows, *_), folds = case("sigmoid"), fitted("sigmoid").calibrated_classifiers_
    rows = pd.DataFrame(rows)
    lines = [(fold.calibrators[0], fold.estimator.decision_function(rows)) for fold in folds]
    expected = np.mean([-line.a_ * scores - line.b_ for line, scores in lines], axis=0)
    np.testing.assert_allclose(model.contributions(rows).sum(axis=1), expected, atol=1e-12)


def with_curve(curve):
    model = stumps(a=1, b=2).ruleset
    body = replace(model.body, head=Head(parts=(Part(curves=((curve,),)),)))
    return tc.Model(replace(model, target=Target("y"), body=body))


def test_a_falling_curve_turns_the_reasons_round():
    row = pd.DataFrame({"a": [1], "b": [-1]})
    assert with_curve(Line(2, 0)).explain(row).reasons[0] == ["a"]
    assert with_curve(Line(-2, 0)).explain(row).reasons[0] == ["b"]


def test_a_curve_that_turns_and_unlike_models_have_no_reasons():
    row = pd.DataFrame({"a": [1], "b": [1], "c": [1]})
    for model, why in ((with_curve(Square()), "rises and falls"), (case("voting")[0], "units")):
        with pytest.raises(tc.TreecompileError, match=why):
            model.explain(row)
        with pytest.raises(tc.TreecompileError, match=why):
            model.to_sql(table="t", outputs=["reasons"])
        module = run_module(model.to_python())
        assert "explain" not in module
        assert "gives no reasons" in module["__doc__"]
