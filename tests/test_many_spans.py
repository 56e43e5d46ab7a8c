"""Conditions with many spans: integer categories, and any others."""

import math
import random
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from strategies import ensemble_result, frame_of, header, meets, model_of, run_module
from test_agreement import query

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS

KINDS = ["whole", "float32", "any"]
FAR = [None, -1e300, -2.5, -1.0, -0.5, -1e-50, 0.0, 1e-300, 1e7, 2.0**63, 1.7e308]


def start_of(code, kind):
    """The least number with this code."""
    if kind == "float32":
        return (code + float(np.nextafter(np.float32(code), np.float32(-1)))) / 2
    return code if kind == "whole" else code + math.sin(code) / 3


def sides(kind, seed, count=20):
    """Some codes, among them 0, powers of two, a long run and one too large to list."""
    chance = random.Random(seed)
    codes = {0, 2, 7, 64, 4095, 2**23 - 2, 2**23 + 4, *range(100, 130)}
    codes |= set(chance.sample(range(10 * count), count))
    edges = sorted(start_of(code, kind) for code in codes ^ {code + 1 for code in codes})
    spans = [{">=": low, "<": high} for low, high in pairwise(edges)]
    outside = [{"<": edges[0]}, *spans[1::2], {">=": edges[-1]}]
    return [
        {"column": "x", "ranges": own, "missing": own is outside if seed else own is not outside}
        for own in (spans[::2], outside)
    ]


def rules_file(tests):
    """The second rule is listed for rows with y > 0, so each side gets a test of its own."""
    rules = [
        {"when": [{"column": "y", sign: 0}, test], "then": then}
        for sign, test, then in zip(("<=", ">"), tests, (1, 2), strict=True)
    ]
    return header([0, 1, 2], {"x": "number", "y": "number"}) | {"rules": [*rules, {"then": 0}]}


def rows_and_outcomes(tests, far=FAR):
    edges = [edge for span in tests[0]["ranges"][:40] for edge in span.values()]
    marks = {*edges, *map(round, edges), *(edge + 1 for edge in edges)}
    steps = (-1e-8, -1e-10, 0, 0.5)
    near = [math.nextafter(x, side) for x in marks if x for side in (-math.inf, math.inf)]
    values = [*far, *near, *(x * (1 + step) for x in marks for step in steps)]
    rows = [{"x": x, "y": y} for x in values for y in (0, 1)]
    return rows, [(1 + row["y"]) * meets(tests[row["y"]], row) for row in rows]


@pytest.mark.parametrize("kind", KINDS)
def test_python_agrees_on_and_beside_every_edge(kind):
    for seed in (0, 1):
        tests = sides(kind, seed)
        rows, outcomes = rows_and_outcomes(tests, [*FAR, -math.inf, math.inf])
        source = model_of(rules_file(tests)).to_python(batch=True)
        assert "bisect_left(_X_CUTS" in source
        module = run_module(source)
        assert [*map(module["predict"], rows)] == outcomes
        assert list(module["predict_batch"](frame_of(rows))) == outcomes
        assert [module["predict"](row | {"x": math.nan}) for row in rows[:2]] == outcomes[:2]
        nearly_three = {"x": Decimal("2.99999999999999999999"), "y": 0}
        assert module["predict"](nearly_three) == module["predict"]({"x": 3.0, "y": 0})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "dialect",
    [d if d == "duckdb" else pytest.param(d, marks=pytest.mark.slow) for d in DIALECTS],
)
def test_the_sql_reads_back(dialect, kind):
    model = model_of(rules_file(sides(kind, 0, count=5)))
    assert tc.diff(model, tc.from_sql(model.to_sql(dialect, "t"), dialect)).equivalent


@pytest.mark.parametrize("test", ["FLOOR(x) < y", "FLOOR(x) IN (1, NULL)", "FLOOR(x) = 'a'"])
def test_another_test_of_a_whole_part_is_refused(test):
    with pytest.raises(tc.TreecompileError, match="Cannot express"):
        tc.from_sql(f"CASE WHEN {test} THEN 1 ELSE 0 END")


@pytest.mark.slow
def test_more_spans_than_sqlite_takes_in_a_chain():
    tests = sides("any", 0, count=1300)
    file, (rows, outcomes) = rules_file(tests), rows_and_outcomes(tests)
    found = query("sqlite", file, rows[::7], model_of(file).to_sql("sqlite", "t"))
    assert [row[0] for row in found] == outcomes[::7]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_sqlite_parses_them_deep_in_a_sum(kind):
    tests, nodes, pending = sides(kind, 1, count=14), [], [{"depth": 0}]
    while pending:  # each level has a column of its own, and nests the branch that takes no blank
        nodes.append(node := pending.pop())
        level = node["depth"]
        if level == 12 or (level and node["when"]["missing"]):
            node["add"] = [level, len(nodes) % 13, 5]
        else:
            pending += [{"depth": level + 1, "when": t | {"column": f"x{level}"}} for t in tests]
    total = {"link": "identity", "base": [0, 0, 0], "trees": [{"score": 0, "tree": nodes}] * 2}
    total |= {"scale": 1, "divisor": 1}
    file = header([0, 1, 2], {f"x{n}": "number" for n in range(12)}) | {"ensemble": total}
    rows = [{f"x{n}": 2.5 if n < level else None for n in range(12)} for level in range(13)]
    expected = [(ensemble_result(file, row)[0],) for row in rows]
    model = model_of(file)
    for sql in (f"SELECT {model.to_sql('sqlite')} FROM t", model.to_sql("sqlite", "t")):
        assert query("sqlite", file, rows, f"SELECT * FROM ({sql})") == expected


@pytest.mark.slow
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_librarys_integer_categories_become_lists(library):
    chance = np.random.default_rng(0)
    x = pd.DataFrame(chance.integers(0, 70, (4000, 2)), columns=["a", "b"])
    y = chance.normal(size=70)[x].sum(1)
    if library == "lightgbm":
        source = pytest.importorskip(library).LGBMRegressor(n_estimators=3, verbose=-1)
        source.fit(x, y, categorical_feature=["a", "b"])
    else:
        settings = {"feature_types": ["c", "c"], "enable_categorical": True, "max_depth": 3}
        source = pytest.importorskip(library).XGBRegressor(n_estimators=3, **settings)
        source.fit(x.to_numpy(), y)
    model = tc.from_model(source)
    rows = x[:300] + chance.choice([0, 0, 0.5, -1e-9, -1e-5], (300, 2))
    expected = source.predict(rows if library == "lightgbm" else rows.to_numpy())
    rows.columns = list(model.ruleset.columns)
    records = rows.to_dict("records")
    file = header([], dict.fromkeys(rows, "number"))
    for dialect in ("sqlite", "duckdb"):
        sql = model.to_sql(dialect, "t")
        assert " IN (" in sql
        assert np.ravel(query(dialect, file, records, sql)) == pytest.approx(expected, abs=1e-5)
    predict = run_module(model.to_python())["predict"]
    assert [*map(predict, records)] == pytest.approx(expected, abs=1e-5)
