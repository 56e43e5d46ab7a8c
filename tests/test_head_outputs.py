"""Calibrated, thresholded and transformed heads in every output, against scikit-learn itself."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from compilers import STRICT, built
from conftest import SERVERS
from installing import Installed, only_in
from pmml_engines import ENGINES, assert_valid
from strategies import header, model_of, run_module
from wrapped import HEADS, KINDS, assert_as_library, case, fitted

import treecompile as tc
from treecompile.rules.table import probability_names
from treecompile.score.scorer import scorer_for

slow = pytest.mark.slow
QUICK = ("isotonic", "threshold on a flat half", "threshold of the first")
each_head = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else slow) for name in HEADS]
)


def test_the_rows_do_sit_on_ties():
    for name, of_class, tie in (("flat half", 1, 0.5), ("threshold of the first", 0, 0.3)):
        assert 3 < np.count_nonzero(case(name)[3][:, of_class] == tie) < 70


@each_head
def test_saved_and_in_python(name, tmp_path):
    model, rows, *_ = case(name)
    model.save(tmp_path / "rules.json")
    loaded, frame = tc.load(tmp_path / "rules.json"), pd.DataFrame(rows)
    assert loaded.ruleset.fingerprint == model.ruleset.fingerprint
    assert_as_library(name, loaded.predict(frame), model.classes and loaded.predict_proba(frame))
    code = run_module(loaded.to_python(batch=True))
    shares = [[*code["predict_proba"](row).values()] for row in rows if model.classes]
    assert_as_library(name, [*map(code["predict"], rows)], shares)
    assert_as_library(name, code["predict_batch"](frame))


def assert_in_sql(engine, name, is_bare_too=True):
    model, rows, *_ = case(name)
    table = engine.load(KINDS, rows)
    outputs = ["prediction"] + ["probability"] * bool(model.classes)
    staged = engine.in_order(model.to_sql(engine.dialect, table, ["n"], outputs))
    assert_as_library(name, [row[0] for row in staged], [row[1:] for row in staged])
    if is_bare_too:
        bare = engine.in_order(f"SELECT n, {model.to_sql(engine.dialect)} FROM {table}")
        assert_as_library(name, [row[0] for row in bare])


@only_in("sqlite", "duckdb")
@each_head
def test_in_sql(engine, name):
    assert_in_sql(engine, name)


@only_in(*SERVERS)
def test_on_a_server(engine):
    assert_in_sql(engine, "isotonic", is_bare_too=engine.dialect != "mysql")
    assert_in_sql(engine, "yeo-johnson")


@pytest.mark.parametrize("dialect", ["bigquery", "trino", "tsql", "oracle", "databricks"])
def test_an_expression_adds_each_tree_up_once(dialect):
    model = case("isotonic")[0]
    staged = model.to_sql(dialect, "t", outputs=["prediction"])
    assert len(model.to_sql(dialect)) < 1.5 * len(staged)


@pytest.mark.parametrize(
    ("dialect", "form"), [("mysql", {}), ("postgres", {"form": "column", "table": "t"})]
)
def test_a_curve_is_refused_where_no_value_can_be_named(dialect, form):
    with pytest.raises(tc.TreecompileError, match=r"many times, .* select or view"):
        case("isotonic")[0].to_sql(dialect, **form)
    assert "WHEN" in case("flat half")[0].to_sql(dialect, **form)  # whose class is a cut


@slow
@pytest.mark.parametrize("suffix", STRICT)
def test_in_each_language(suffix, tmp_path):
    for number, name in enumerate(HEADS if suffix in (".mjs", ".c") else ["isotonic of three"]):
        (model, rows, *_), folder = case(name), tmp_path / str(number)
        folder.mkdir()
        found = built(model, suffix, folder)(rows)
        shares = [found[column] for column in probability_names(model.classes)]
        assert_as_library(name, found["prediction"], np.transpose(shares))


@slow
@pytest.mark.parametrize("judge", ENGINES)
def test_in_pmml(judge, tmp_path):
    for name in ("isotonic of three", "threshold on a flat half", "threshold", "yeo-johnson"):
        model, rows, *_ = case(name)
        model.export(tmp_path / f"{name}.pmml")
        assert_valid(tmp_path / f"{name}.pmml")
        found = ENGINES[judge](tmp_path / f"{name}.pmml", rows)
        shares = [[row[column] for column in probability_names(model.classes)] for row in found]
        assert_as_library(name, [row["prediction"] for row in found], shares)


def curved(points, part=None, **more):
    """A file whose one tree gives each whole `a` below 40 as its score."""
    tests = [{"column": "a", "in": [at]} for at in range(40)]
    tests.append({"column": "a", "not_in": [*range(40)], "missing": True})
    leaves = [{"depth": 1, "when": test, "add": [at]} for at, test in enumerate(tests)]
    parts = [{"curves": [[{"curve": "isotonic", **points}]]} | (part or {})]
    total = {"link": "identity", "base": [0], "trees": [{"tree": [{"depth": 0}, *leaves]}]}
    return header(["no", "yes"], {"a": "number"}) | {"ensemble": total | {"parts": parts} | more}


@only_in("sqlite", "duckdb", "postgres")
def test_a_curve_of_hundreds_of_steps(engine):
    random = np.random.default_rng(0)
    x = np.unique([*random.uniform(2, 37, 594), 5, 10, 15, 20, 25, 30])
    y = np.sort(random.random(300)).repeat(2)
    model = model_of(curved({"x": x.tolist(), "y": y.tolist(), "slack": [0] * 600}))
    table = engine.load({"a": "number"}, [{"a": float(at)} for at in range(41)])
    found = engine.in_order(model.to_sql(engine.dialect, table, ["n"], ["probability"]))
    np.testing.assert_allclose([row[1] for row in found], np.interp(range(41), x, y), 1e-12)


def test_classes_whose_curves_all_give_nothing_share_alike():
    nothing = [{"curve": "isotonic", "x": [0, 1], "y": [0, 1], "slack": [0, 0]}]
    file = curved({}, {"scores": 3, "curves": [nothing] * 3}, base=[0, 0, 0])
    file["target"]["classes"] = ["p", "q", "r"]
    shares = model_of(file).predict_proba({"a": [0, 1]})
    np.testing.assert_allclose(shares, [[1 / 3] * 3, [1, 0, 0]], 1e-15)


POINTS = {"x": [0, 1], "y": [0, 1], "slack": [0, 0]}


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (curved(POINTS | {"x": [1, 1]}), "'x' must rise"),
        (curved(POINTS | {"y": [0]}), "a number for each point"),
        (curved(POINTS | {"y": [0, 2]}), "<= 1"),
        (curved(POINTS, {"scores": 2}), "'parts' do not fit"),
        (curved(POINTS, link="logistic"), "'parts' do not fit"),
        (curved(POINTS, threshold={"of_class": 2, "at_least": 0.5}), "of_class"),
    ],
)
def test_a_head_that_makes_no_sense_is_refused(file, message, tmp_path):
    (tmp_path / "rules.json").write_text(json.dumps(file))
    with pytest.raises(tc.TreecompileError, match=message):
        tc.load(tmp_path / "rules.json")


def test_the_fingerprint_covers_curves_and_thresholds():
    files = [
        curved(POINTS),
        curved(POINTS | {"y": [0, 0.5]}),
        curved(POINTS, threshold={"of_class": 1, "at_least": 0.5}),
        curved(POINTS, threshold={"of_class": 0, "at_least": 0.5}),
    ]
    assert len({model_of(file).ruleset.fingerprint for file in files}) == len(files)


@slow
@only_in("sqlite", "duckdb", "postgres")
def test_as_a_function_in_an_engine(engine):
    model, rows, *_ = case("isotonic")
    with Installed(engine, model, ["prediction", *probability_names(model.classes)]) as function:
        found = function.on(engine.load(KINDS, rows))
    assert_as_library("isotonic", [row[0] for row in found], [row[1:] for row in found])


@slow
@pytest.mark.parametrize("name", ["sigmoid of three", "isotonic of three"])
def test_pooled_scores_are_the_mean_of_the_members_own(name):
    model, rows, *_ = case(name)
    frame, pooled = pd.DataFrame(rows), model.ruleset.body.pooled()
    members = [fold.estimator for fold in fitted(name).calibrated_classifiers_]
    theirs = [getattr(own, "decision_function", own.predict_proba)(frame) for own in members]
    ours = scorer_for(replace(model.ruleset, body=pooled)).scores(model.read(frame))
    np.testing.assert_allclose(ours.T.squeeze(), np.mean(theirs, 0), 1e-12, 1e-12)
