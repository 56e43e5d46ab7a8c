"""What a compiled function does with a wrong declaration, a strange value or a strange server."""

import math
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT
from engines import library
from installing import Installed, build, declarations, only_in
from servers import through_cursor
from strategies import (
    header,
    model_of,
)
from test_engine_readings import reading_model
from test_engines import listed

from treecompile.remote import register

pytestmark = pytest.mark.slow

CITIES = listed("text", [{"in": ["café"]}, {"in": ["a" * 5000]}, {"in": [], "missing": True}])
CITIES["target"] = {"name": "y", "classes": ["é", "long", "blank", "other"]}
for _rule, _label in zip(CITIES["rules"], CITIES["target"]["classes"], strict=True):
    _rule["then"] = _label


@only_in("postgres")
def test_a_wrong_declaration_is_an_error(engine):
    with Installed(engine, model_of(CITIES)) as function:
        where = f"AS '{function.library}', '{function.name}' LANGUAGE C"
        for number, (declared, call) in enumerate(
            [
                ("(float8) RETURNS text", "(1.5)"),
                ("() RETURNS text", "()"),
                ("(text, text) RETURNS text", "('a', 'b')"),
                ("(text) RETURNS float8", "('a')"),
                ("(VARIADIC text[]) RETURNS text", "('a')"),
                ("(anyelement) RETURNS text", "(7)"),
            ]
        ):
            engine.run(f"CREATE FUNCTION wrong{number}{declared} {where}")
            with pytest.raises(Exception, match=r"must be declared as .*\(text\) RETURNS text"):
                engine.run(f"SELECT wrong{number}{call}")
        share = f"SELECT {function.name}_probability"
        with pytest.raises(Exception, match="one of the model's classes"):
            engine.run(f"{share}('unheard of', 'a')")
        assert engine.run(f"{share}(NULL, 'a')") == [(None,)]


@only_in("postgres")
def test_whole_labels_may_be_declared_as_other_numbers(engine):
    file = header([0, 7], {"x": "number"}) | {"rules": [{"then": 7}]}
    with Installed(engine, model_of(file)) as function:
        where = f"AS '{function.library}', '{function.name}' LANGUAGE C"
        for kind in ("integer", "float8"):
            engine.run(f"CREATE FUNCTION as_{kind}() RETURNS {kind} {where}")
        assert engine.run("SELECT as_integer(), as_float8()") == [(7, 7.0)]


@only_in("postgres")
def test_toasted_and_padded_text(engine):
    engine.run(
        "CREATE TABLE toasted AS SELECT * FROM (VALUES (1, repeat('a', 5000)), "
        "(2, repeat('a', 3000000)), (3, 'café'::char(9)::text)) t(n, x)"
    )
    with Installed(engine, model_of(CITIES)) as function:
        assert function.on("toasted") == [("long",), ("other",), ("é",)]


@only_in("postgres")
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_server_in_another_encoding(engine, encoding):
    name = encoding.lower()
    engine.run(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    address = f"host={engine.folder} user=test dbname={name} client_encoding=UTF8"
    with (
        Installed(engine, model_of(CITIES)) as function,
        closing(library("psycopg").connect(address, autocommit=True)) as connection,
    ):
        run, call = through_cursor(connection), function.name
        run(" ".join(declarations(function.source, function.library)))
        assert run(f"SELECT {call}('café'), {call}(E'caf\\xe8')") == [("é", "other")]


@only_in("postgres", "sqlite")
def test_two_models_keep_their_own_rules(engine):
    models = [model_of(listed("number", [{"<": cut}])) for cut in (0, 10)]
    with Installed(engine, models[0]) as first, Installed(engine, models[1]) as second:
        found = [each.run(f"SELECT {each.name}(5)") for each in (first, second)]
    assert found == [[(-1,)], [(0,)]]


@only_in("sqlite")
@pytest.mark.parametrize(
    ("kind", "tests", "cells"),
    [
        (
            "number",
            [{"<=": 9.5}, {"<=": 296.483981}, {"in": [], "missing": True}],
            {"'10'": 1, "' 9.5 '": 0, "'296.483981'": 1, "''": 2, "'NaN'": 2, "9e999": -1}
            | dict.fromkeys(["'1x'", "'0x10'", "x'31'", "'1' || char(0)"]),
        ),
        (
            "boolean",
            [{"in": [True]}, {"in": [False]}],
            {"1": 0, "0.0": 1, "' True'": 0, "'0'": 1, "''": -1, "2": None},
        ),
        (
            "text",
            [{"in": ["a", "7"]}, {"in": [], "missing": True}],
            {"7": 0, "'a' || char(0)": -1, "CAST(x'ff' AS TEXT)": -1, "hex(zeroblob(9e5))": -1}
            | dict.fromkeys(["7.0", "x'61'"]),
        ),
        ("text", [{"in": ["007"]}], {"'007'": 0, "7": None}),
        (
            "date",
            [{"<": "2024-02-29 13:00:00.5"}, {"in": [], "missing": True}],
            {"'2024-02-29T13:00'": 0, "'2024-02-29 13:00:00.4999999Z'": 0, "''": 1}
            | {"'2024-02-29 13:00:00.5+07:00'": -1, "'2024-02-29 12:00:00-0330'": 0}
            | dict.fromkeys(["'2023-02-29'", "'2024-13-01'", "'2024-02'", "'29/02/2024'", "5"]),
        ),
    ],
)
def test_any_value_in_a_column_of_sqlite(engine, kind, tests, cells):
    with Installed(engine, model_of(listed(kind, tests))) as function:
        for cell, expected in cells.items():
            if expected is None:
                with pytest.raises(RuntimeError, match="x must be"):
                    function.run(f"SELECT {function.name}({cell})")
            else:
                assert function.run(f"SELECT {function.name}({cell})") == [(expected,)], cell
        with pytest.raises(RuntimeError, match="wrong number of arguments"):
            function.run(f"SELECT {function.name}(1, 2)")


@only_in("sqlite")
def test_sqlite_counts_days_as_python_does(engine):
    days = [datetime.fromisoformat("1599-12-25") + timedelta(days=997 * n) for n in range(200)]
    days += [datetime.fromisoformat(f"{year}-03-01") for year in (2200, 2400)]
    file = listed("date", [{">=": str(day), "<": str(day + timedelta(hours=1))} for day in days])
    with Installed(engine, model_of(file)) as function:
        found = function.connection.ask(f"SELECT {function.name}(?)", [[day] for day in days])
    assert found.rows == [(place,) for place in range(len(days))]


@only_in("sqlite")
def test_a_decimal_comma_in_sqlite(engine):
    file = listed("number", [{"<": 2}, {"<": 1300}])
    file["columns"][0]["read"] = {"blanks": [""], "decimal": ","}
    with Installed(engine, model_of(file)) as function:
        call = function.name
        assert function.run(f"SELECT {call}('1,5'), {call}('1.200'), {call}(1.2)") == [(0, 1, 0)]
        with pytest.raises(RuntimeError, match="decimal comma"):
            function.run(f"SELECT {call}('1.5')")


@only_in("sqlite")
def test_an_extension_loads_under_any_file_name(engine):
    with Installed(engine, reading_model("trim")) as function:
        renamed = build(function.source, "sqlite", engine.folder / "some-other.1.so")
        result = reading_model("trim").verify(
            db=engine.db, function=function.name, extension=renamed
        )
    assert result.ok, str(result)


def test_text_that_duckdb_loaded_as_another_type(tmp_path):
    (tmp_path / "t.csv").write_text("x,at\nyes,12:30\nno,12:30\nno,09:00\n,\n")
    rules = [{"when": [{"column": "x", "in": ["yes"]}], "then": 1}]
    rules += [{"when": [{"column": "at", "in": ["12:30"]}], "then": 2}, {"then": 3}]
    model = model_of(header([], {"x": "text", "at": "text"}) | {"rules": rules})
    with duckdb.connect() as connection:
        table = connection.read_csv(tmp_path / "t.csv")
        assert [*map(str, table.types)] == ["BOOLEAN", "TIME"]
        assert table.select(model.register(connection)).fetchall() == [(1,), (2,), (3,), (3,)]


def test_nan_that_parquet_statistics_leave_out(tmp_path):
    pq.write_table(pa.table({"x": [1.0, math.nan]}), tmp_path / "t.parquet")
    model = model_of(listed("number", [{"<=": 5}]))
    with duckdb.connect() as connection:
        table = connection.read_parquet(str(tmp_path / "t.parquet"))
        assert table.select(model.register(connection)).fetchall() == [(0,), (-1,)]


def test_duckdb_calls_from_many_threads():
    model = model_of(listed("number", [{"<": 100_000}]))
    with duckdb.connect(config={"threads": 4}) as connection, ThreadPoolExecutor(3) as pool:
        connection.execute("CREATE TABLE t AS SELECT range AS x FROM range(400000)")
        query = f"SELECT SUM({model.register(connection)}) FROM t"
        sums = pool.map(lambda _: connection.cursor().execute(query).fetchall(), range(3))
        assert list(sums) == [[(-300_000,)]] * 3


def test_a_function_outlives_the_cursor_that_defined_it(tmp_path):
    """In a process of its own, as DuckDB would call freed memory."""
    model_of(listed("number", [{"<": 1}])).save(tmp_path / "rules.json")
    script = (
        "import duckdb, gc, sys, treecompile as tc; connection = duckdb.connect();"
        "call = tc.load(sys.argv[1]).register(connection.cursor()); gc.collect();"
        "print(connection.sql(f'SELECT {call} FROM range(2) t(x)').fetchall())"
    )
    command = [sys.executable, "-c", script, tmp_path / "rules.json"]
    assert subprocess.check_output(command, cwd=ROOT, text=True) == "[(0.0,), (-1.0,)]\n"


def test_an_executor_needs_no_treecompile(tmp_path):
    pickled = library("pyspark.cloudpickle").dumps
    function = register.for_executors(model_of(CITIES).scorer, "prediction")
    script = (
        "import pickle, sys, pandas; sys.modules['treecompile'] = None;"
        "print(*pickle.load(sys.stdin.buffer)(pandas.Series(['café', None, 'b'])))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickled(function, pickle.HIGHEST_PROTOCOL),
        env=os.environ | {"PYTHONUTF8": "1"},
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode() == "é blank other\n"
