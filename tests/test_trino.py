"""Models that are too large for one method of the JVM, which Trino compiles an expression to."""

import math
from dataclasses import replace

import pytest
from installing import only_in
from strategies import (
    ensemble_result,
    header,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
    rule_reached,
)
from test_agreement import query
from test_sql import full_tree

import treecompile as tc
from treecompile.emit.sql import methods
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.verify.read_back import fresh_read_back

in_trino = only_in("trino")


def in_each_form(engine, model, table, forms=("select", "function")):
    for form in forms:
        if form == "select":
            sql = model.to_sql("trino", table, ["n"])
        elif form == "expression":
            sql = f"SELECT n, {model.to_sql('trino')} FROM {table}"
        else:
            name = engine.function(f"large_{table}")
            engine.run(model.to_sql("trino", form=form, name=name))
            sql = (
                f"SELECT n, {name}({', '.join(c.name for c in model.ruleset.inputs)}) FROM {table}"
            )
        yield [result for (result,) in engine.in_order(sql)]


def long_list(rules, columns=("x",), **reading):
    """Past its last rule is a gap, and so NULL."""
    tests = [{"column": columns[at % len(columns)], "<": at} for at in range(rules)]
    listed = [{"when": [test], "then": at} for at, test in enumerate(tests)]
    file = header([], dict.fromkeys(columns, "number")) | {"rules": listed}
    if reading:
        file["columns"][0]["read"] = reading
    return file


@in_trino
@pytest.mark.parametrize("file", [full_tree(10), long_list(1100)], ids=["tree", "list"])
def test_a_thousand_rules(engine, file):
    model, values = model_of(file), [None, *map(float, range(-1, 1200, 7))]
    table = engine.load({"x": "number"}, [{"x": x} for x in values])
    expected = [None if math.isnan(x) else x for x in model.predict({"x": values}).tolist()]
    assert len(set(expected)) > 100
    for found in in_each_form(engine, model, table):
        assert found == expected


@in_trino
def test_a_large_sum_is_added_in_order(engine):
    kinds = {"x": "number", "y2": "number"}
    file = random_ensemble(2, kinds, trees=130, depth=3)
    model, rows = model_of(file), random_rows(file, 2, 40)
    assert "CONCAT(" in model.to_sql("trino")
    for found in in_each_form(engine, model, engine.load(kinds, rows)):
        assert found == [ensemble_result(file, row)[0] for row in rows]


@in_trino
def test_a_part_does_not_hide_a_text_that_is_no_number(engine, monkeypatch):
    monkeypatch.setattr(methods, "_LARGEST", 20)
    file = long_list(6, blanks=["", "?"], decimal=".")
    file["columns"].append({"name": "first", "type": "number"})
    file["rules"][:0] = [{"when": [{"column": "first", "<": -at}], "then": at} for at in range(20)]
    model = model_of(file)
    table = engine.load({"x": "text", "first": "number"}, [{"x": "n/a", "first": 1.0}])
    with pytest.raises(Exception, match="the rules cannot read"):
        list(in_each_form(engine, model, table, ["expression"]))


@pytest.mark.parametrize("file", [full_tree(5), long_list(20)], ids=["tree", "list"])
def test_the_parts_are_read_back(file, monkeypatch):
    monkeypatch.setattr(methods, "_LARGEST", 24)
    monkeypatch.setattr(methods, "_MOST_ARMS", 4)
    model = model_of(file)
    assert "TRY(" in model.to_sql("trino", "t")
    assert fresh_read_back(model.ruleset, "trino").ok


@pytest.mark.parametrize(
    ("file", "layout"),
    [
        (full_tree(4), "nested"),
        (full_tree(4), "flat"),
        (long_list(20), "nested"),
        (random_ensemble(2, {"x": "number"}, trees=5), "nested"),
    ],
)
def test_a_file_in_parts_is_known_on_disk(file, layout, tmp_path, monkeypatch):
    monkeypatch.setattr(methods, "_LARGEST", 24)
    model = model_of(file)
    model.export(tmp_path / "rules.sql", dialect="trino", table="t", layout=layout)
    assert "TRY(" in (tmp_path / "rules.sql").read_text()
    result = model.verify(folder=tmp_path)
    assert result.ok, str(result)


@pytest.mark.parametrize("seed", range(30))
def test_any_rules_mean_the_same_in_parts(seed, monkeypatch):
    """DuckDB runs them here, with brackets for a method."""
    monkeypatch.setattr(methods, "_LARGEST", 30)
    monkeypatch.setattr(methods, "_MOST_ARMS", 2)
    cut = replace(DIALECTS["duckdb"], own_method="({})")
    monkeypatch.setitem(DIALECTS, "duckdb", cut)
    file = random_file(seed)
    rows, sql = random_rows(file, seed), model_of(file).to_sql("duckdb", "t", outputs=["rule_id"])
    assert query("duckdb", file, rows, sql) == [rule_reached(file, row)[:1] for row in rows]


def test_a_part_with_too_many_columns_is_refused():
    with pytest.raises(tc.TreecompileError, match="can use 250 columns"):
        model_of(long_list(900, [f"c{at}" for at in range(300)])).to_sql("trino", "t")
