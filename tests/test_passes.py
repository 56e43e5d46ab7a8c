"""Each optimising pass: that it does its work, and that no answer changes."""

import re
import sqlite3
from contextlib import closing
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest
from installing import only_in
from strategies import (
    CLOSE_CALLS,
    close_call,
    ensemble_result,
    header,
    large_file,
    model_of,
    random_rows,
)
from test_agreement import assert_all_outputs_agree, assert_sums_agree

import treecompile as tc


def comparisons(model):
    """How many are in the SQL and in `predict`, once both are shown to equal the model."""
    sql = model.to_sql("sqlite")
    assert tc.diff(model, tc.from_sql(sql, "sqlite")).equivalent
    assert model.verify().ok
    predict = model.to_python().partition("def predict(")[2].partition("except")[0]
    return [len(re.findall(r" [<>]=? (?!CAST.9e999)", code)) for code in (sql, predict)]


def test_a_test_that_the_path_has_settled_is_dropped():
    sql = "CASE WHEN x > 5 THEN CASE WHEN x > 1 THEN 1 ELSE 2 END WHEN x > 7 THEN 3 ELSE 4 END"
    assert comparisons(tc.from_sql(sql)) == [1, 1]


def test_a_test_between_equal_subtrees_is_dropped():
    inner = "CASE WHEN y > 1 THEN 'a' ELSE 'b' END"
    model = tc.from_sql(f"CASE WHEN x > 5 THEN {inner} ELSE {inner} END")
    assert comparisons(model) == [1, 1]
    assert "-- R" not in model.to_sql()  # each result stands for two rules


def test_the_busiest_category_is_tested_first():
    towns = ["a"] * 10 + ["b"] * 20 + ["c"] * 40 + ["d"] * 80
    table = pd.DataFrame({"town": towns, "y": [ord(town) + 0.5 for town in towns]})
    model = tc.train(table, "y", branching="multiway", prune="none", min_leaf=1)
    assert model.verify(table).ok
    assert re.findall(r"= '(\w)'", model.to_sql("sqlite")) == ["c", "b", "a"]  # d is the ELSE


@pytest.mark.parametrize("blank", [0, 13, 31, 32])
def test_a_band_is_found_by_halving(blank):
    bands = [{">": n} if n == 31 else {">": n, "<=": n + 1} if n else {"<=": 1} for n in range(32)]
    bands += [{"in": []}] * (blank == 32)
    leaves = [
        {"depth": 1, "when": {"column": "x", **band, "missing": n == blank}, "then": n % 7}
        for n, band in enumerate(bands)
    ]
    file = header([], {"x": "number"}) | {"tree": [{"depth": 0}, *leaves]}
    model = assert_all_outputs_agree(file, [{"x": x} for x in [None, *np.arange(0, 33, 0.5)]])
    assert comparisons(model) == [31, 31]

    class Counted(float):
        made = 0

        def __gt__(self, other):
            Counted.made += 1
            return float(self) > other

        def __le__(self, other):
            return not self > other

    predict = {}
    exec(model.to_python(), predict)  # noqa: S102
    for x in range(33):
        Counted.made = 0
        predict["predict"]({"x": Counted(x)})
        assert 1 <= Counted.made <= 6


@pytest.mark.parametrize("seed", range(3))
def test_negated_tests_keep_the_meaning(seed):
    file = large_file(seed)
    model = assert_all_outputs_agree(file, random_rows(file, seed))
    for dialect in ("duckdb", "postgres"):
        for sql in (model.to_sql(dialect), model.to_sql(dialect, "t")):
            assert re.search(r"WHEN (-|minus__)", sql)
            assert tc.diff(model, tc.from_sql(sql, dialect)).equivalent


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", CLOSE_CALLS)
def test_shortcuts_leave_close_calls_to_the_full_sum(kind, seed):
    file = close_call(seed, CLOSE_CALLS[kind])
    rows = random_rows(file, seed, 600)
    assert any(abs(ensemble_result(file, row)[1][1] - 0.5) < 1e-12 for row in rows)
    model = assert_sums_agree(file, rows)
    assert ("estimate__" if kind == "stumps" else "early__") in model.to_sql("duckdb", "t")
    assert ("_estimate(row)" in model.to_python()) == (kind == "stumps")


def three_way_ties():
    """In each tree the third class gets the share of one of the others, so that many rows tie."""
    file = close_call(0, [1, 5, 9])
    for number, member in enumerate(file["ensemble"]["trees"]):
        for leaf in member["tree"][1:]:
            leaf["add"] = [*leaf["add"], leaf["add"][number < 3]]
    file["ensemble"]["base"].append(0)
    file["target"]["classes"].append("50%")
    return file


@pytest.mark.parametrize("kind", ["stumps", "forest", "three classes"])
@only_in("sqlite", "duckdb", "postgres")
def test_a_bare_expression_adds_up_once_and_settles_ties(engine, kind):
    file = close_call(1, CLOSE_CALLS[kind]) if kind in CLOSE_CALLS else three_way_ties()
    rows = [dict(zip("abcd", row, strict=True)) for row in product([0, 1, 2, 3, None], repeat=4)]
    outcomes, shares = zip(*(ensemble_result(file, row) for row in rows), strict=True)
    assert any(max(own) - sorted(own)[-2] < 1e-12 for own in shares)
    assert set(outcomes) == set(file["target"]["classes"])
    sql = model_of(file).to_sql(engine.dialect)
    if kind in CLOSE_CALLS:
        assert re.search(r"(MAX|GREATEST)\((MIN|LEAST)\(", sql)
    elif engine.dialect != "sqlite":
        assert sql.count("+ CASE") <= 3 * len(file["ensemble"]["trees"])
    table = engine.load(dict.fromkeys("abcd", "number"), rows)
    assert engine.in_order(f"SELECT n, {sql} FROM {table}") == [(each,) for each in outcomes]


@pytest.mark.slow
def test_sqlite_parses_a_deep_forest_in_a_view():
    file, nodes, pending = close_call(0, [1, 9]), [], [{"depth": 0}]
    while pending:
        nodes.append(node := pending.pop())
        if (level := node["depth"]) == 11:
            node["add"] = [len(nodes) % 997 / 1000, 1 - len(nodes) % 997 / 1000]
            continue
        sides = [{"<=": 0.1, "missing": True}, {">": 0.1}]
        pending += [{"depth": level + 1, "when": {"column": f"x{level}", **s}} for s in sides]
    file["columns"] += [{"name": f"x{level}", "type": "number"} for level in range(11)]
    file["ensemble"]["trees"].append({"score": 0, "tree": nodes})
    row = {column["name"]: 1 for column in file["columns"]}
    with closing(sqlite3.connect(":memory:")) as connection:
        pd.DataFrame([row]).to_sql("t", connection)
        connection.execute(model_of(file).to_sql("sqlite", "t", form="view"))
        found = connection.execute("SELECT prediction FROM t_scored").fetchall()
    assert found == [(ensemble_result(file, row)[0],)]


def test_a_long_sum_hides_no_error():
    file = close_call(0, [])
    file["columns"].append({"name": "on", "type": "boolean"})
    sides = [{"in": [True]}, {"in": [False], "missing": True}]
    leaves = [
        {"depth": 1, "when": {"column": "on", **side}, "add": [n]} for n, side in enumerate(sides)
    ]
    file["ensemble"]["trees"].append({"tree": [{"depth": 0}, *leaves]})
    sql = model_of(file).to_sql("duckdb", "t", outputs=["probability"])
    assert sql.count("a_ > 1 ") == 1  # though several trees have this test
    with duckdb.connect() as connection:
        connection.execute("""CREATE TABLE t AS SELECT 1 a, 2 b, 3 c, 4 d, 'maybe' AS "on" """)
        with pytest.raises(duckdb.Error, match="has a type that the rules do not expect"):
            connection.execute(sql).fetchall()
