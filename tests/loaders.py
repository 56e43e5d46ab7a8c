"""A text file as users' own tools load it, and the rule that each output then gives its rows."""

import csv
from contextlib import suppress

import duckdb
import pandas as pd
from strategies import run_module

import treecompile as tc


def rules_by_every_way(model, path, sep=",", decimal=".", names=None, may_refuse=False):
    """Tools are told only the layout and decimal mark. With `may_refuse`, they may raise."""
    module = run_module(model.to_python(batch=True))
    frame = pd.read_csv(path, sep=sep, decimal=decimal, names=names)
    with open(path, encoding="utf-8", newline="") as file:
        texts = list(csv.DictReader(file, names, delimiter=sep))

    def in_duckdb():
        layout = f"header = false, names = {names}" if names else "header = true"
        with duckdb.connect() as connection:
            connection.execute(
                f"CREATE TABLE t AS FROM read_csv('{path}', {layout}, delim = '{sep}', "
                f"decimal_separator = '{decimal}')"
            )
            sql = model.to_sql("duckdb", "t", ["*"], ["rule_id"])
            return connection.execute(sql).df()["rule_id"]

    ways = {
        "library": lambda: model.rule_ids(path),
        "library on pandas": lambda: model.rule_ids(frame),
        "Python on pandas": lambda: map(module["rule_id"], frame.to_dict("records")),
        "Python on DictReader": lambda: map(module["rule_id"], texts),
        "SQL on read_csv": in_duckdb,
    }
    refusals = (tc.TreecompileError, ValueError, duckdb.Error) if may_refuse else ()
    found = {}
    for way, rule_ids in ways.items():
        with suppress(*refusals):
            found[way] = list(rule_ids())
    with suppress(*refusals):
        assert list(module["predict_batch"](frame)) == list(model.predict(path))
    return found


def assert_one_answer(model, path, **layout):
    found = rules_by_every_way(model, path, **layout)
    assert [way for way in found if found[way] != found["library"]] == []
    return found["library"]
