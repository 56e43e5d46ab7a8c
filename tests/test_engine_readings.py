"""Each real engine reads a column as the model does, and its own SQL is imported as it means."""

import json
import math

import pandas as pd
import pytest
from strategies import header, model_of, run_module

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.verify.read_back import fresh_read_back

CITIES = ["Thừa Thiên Huế", "Đà Nẵng [*]", "ΟΔΟΣ", "Москва"]
TESTS = {
    "text": [{"in": ["kid"]}, {"in": ["Café", "007"]}, {"in": [], "missing": True}],
    "many letters": [*({"in": [city]} for city in CITIES[:3]), {"not_in": CITIES[3:]}],
    "number": [{"<": 0}, {"<=": 0.12}, {"<=": 1200.5}, {"in": [], "missing": True}],
    "boolean": [{"in": [True]}, {"in": [False]}],
    "date": [{"<": "2024-03-01"}, {"in": [], "missing": True}],
}
# A column's tests and reading, and for each cell the first test that it meets.
CASES = {
    "trim": (
        "text",
        {"trim": "both"},
        {" kid  ": 0, "kid\t": -1, "kid\xa0": -1, "KID": -1, " ": -1},
    ),
    "trim the end": ("text", {"trim": "end", "blanks": [""]}, {"kid  ": 0, " kid": -1, "  ": 2}),
    "case": (
        "text",
        {"ignore": "case"},
        {"KID": 0, "\u212aİD": 0, "CAFÉ": 1, "cafe": -1, "KID ": -1},
    ),
    "accents": (
        "text",
        {"ignore": "case and accents"},
        {"Kíd": 0, "CAFE": 1, "cafè": 1, "caf": -1},
    ),
    "many letters": (
        "many letters",
        {"ignore": "case", "trim": "both"},
        {
            "THỪA THIÊN HUẾ ": 0,
            "đà nẵng [*]": 1,
            "đà nẵng *": 3,
            "οδοσ": 2,
            "ΟΔΟΣ": 2,
            "Москва".upper(): -1,
        },
    ),
    "spellings": (
        "text",
        {"blanks": ["", "NA"], "spellings": {"child": "kid"}, "codes": True},
        {"child": 0, "7": 1, "7.0": 1, "07": -1, "": 2, "NA": 2, "na": -1},
    ),
    "blanks": ("number", {"blanks": ["", "?"]}, {" ?": 3, "": 3, "-1": 0, "10": 2, "2000": -1}),
    "symbols": (
        "number",
        {"blanks": [""], "decimal": ".", "symbols": ["$", "(", ")", ","]},
        {"($5)": 0, "$0.12": 1, "$1,200.5": 2, "$1,200.6": -1, "0.1": 1, "": 3},
    ),
    "percent": (
        "number",
        {"blanks": [""], "decimal": ".", "symbols": ["%"], "percent": "fraction"},
        {"-5%": 0, "12%": 1, "12.1%": 2, "0": 1, "": 3},
    ),
    "true and false": ("boolean", {"blanks": ["", "NA"]}, {"TRUE": 0, "false": 1, "NA": -1}),
    "dates": ("date", {"blanks": ["", "NA"]}, {"2024-02-29": 0, "2024-03-01": -1, "NA": 1}),
}


def reading_model(case):
    tests, reading, _ = CASES[case]
    rules = [{"when": [{"column": "x", **test}], "then": n} for n, test in enumerate(TESTS[tests])]
    kind = "text" if tests == "many letters" else tests
    columns = [{"name": "x", "type": kind, "read": reading}]
    return model_of(header([]) | {"columns": columns, "rules": [*rules, {"then": -1}]})


@pytest.mark.parametrize("case", CASES)
def test_the_library_and_python_obey_a_reading(case):
    model, expected = reading_model(case), CASES[case][2]
    module, cells = run_module(model.to_python(batch=True)), list(expected)
    assert list(model.predict({"x": cells})) == list(expected.values())
    assert [module["predict"]({"x": cell}) for cell in cells] == list(expected.values())
    assert list(module["predict_batch"]({"x": cells})) == list(expected.values())
    assert model.verify().ok
    for dialect in DIALECTS:
        check = fresh_read_back(model.ruleset, dialect)
        assert check.ok or (dialect, "GLOB" in check.error) == ("sqlite", True), str(check)


def test_a_number_cannot_be_a_blank_among_numbers(tmp_path):
    model, path = reading_model("blanks"), tmp_path / "rules.json"
    with pytest.raises(tc.TreecompileError, match="the number -999 cannot be a blank"):
        model.set_reading("x", blanks=["-999"])
    model.save(path)
    path.write_text(path.read_text().replace('"?"', '"-999"'))
    with pytest.raises(tc.TreecompileError, match="the number -999 cannot be a blank"):
        tc.load(path)


@pytest.mark.parametrize("case", CASES)
def test_an_engine_obeys_a_reading(engine, case):
    model, cells = reading_model(case), CASES[case][2]
    table = engine.load({"x": "text"}, [{"x": cell} for cell in [*cells, None]])
    expected = [(x,) for x in [*cells.values(), model.predict({"x": None})[0]]]
    assert engine.in_order(model.to_sql(engine.dialect, table, ["n"])) == expected
    assert engine.in_order(f"SELECT n, {model.to_sql(engine.dialect)} FROM {table}") == expected


@pytest.mark.parametrize("case", ["blanks", "symbols"])
def test_a_column_that_came_as_text_may_hold_numbers(engine, case):
    values = [-1.0, 0.12, math.nextafter(0.12, 1), 1e21, math.nan, None]
    table = engine.load({"x": "number"}, [{"x": x} for x in values])
    sql = reading_model(case).to_sql(engine.dialect, table, ["n"])
    assert engine.in_order(sql) == [(0,), (1,), (2,), (-1,), (3,), (3,)]


def test_a_word_that_the_data_never_had_is_no_number(engine):
    table = engine.load({"x": "text"}, [{"x": "n/a"}])
    sql = f"SELECT n, {reading_model('symbols').to_sql(engine.dialect)} FROM {table}"
    if engine.dialect in ("sqlite", "mysql", "clickhouse"):  # their casts raise no error
        assert engine.in_order(sql) == [(3,)]
    else:
        with pytest.raises(Exception, match="n/a"):
            engine.in_order(sql)


def test_figures_measured_there_obey_it(engine, tmp_path):
    rows = pd.DataFrame({"job": [" temp", "TEMP", "fixed", "", "fixed "] * 8})
    rows["y"] = ["bad", "bad", "good", "bad", "good"] * 8
    rows.loc[[2, 7, 12, 17], "y"] = "GOOD"
    rows.to_csv(tmp_path / "t.csv", index=False)
    model = tc.train(tmp_path / "t.csv", "y", prune="none")
    table = engine.load({"job": "text", "y": "text"}, rows.to_dict("records"))
    assert model.evaluate(db=engine.db, table=table).accuracy == 1
    assert model.monitor(db=engine.db, table=table) == model.monitor(tmp_path / "t.csv")
    assert model.verify(db=engine.db, table=table).ok


def test_numbers_held_as_text_are_refused_by_every_command(engine):
    frame = pd.DataFrame({"x": [n // 2 for n in range(40)], "y": ["a"] * 18 + ["b"] * 22})
    model = tc.train(frame, "y")
    table = engine.load({"x": "text", "y": "text"}, frame.astype(str).to_dict("records"))
    for command in (model.evaluate, model.monitor, model.verify):
        with pytest.raises(tc.TreecompileError, match=r"'x' of .* holds text"):
            command(db=engine.db, table=table)
    with pytest.raises(tc.TreecompileError, match=r"'x' of .* holds numbers as text"):
        tc.train(db=engine.db, table=table, target="y")


def only_on(engine, dialect):
    if engine.dialect != dialect:
        pytest.skip(f"it is particular to {dialect}")


def test_an_empty_text_among_sqlites_numbers(engine):
    only_on(engine, "sqlite")
    frame = pd.DataFrame({"x": [1, None, 9] * 10, "y": ["low", "low", "high"] * 10})
    model = tc.train(frame, "y", prune="none")
    table = engine.load({"x": "number", "y": "text"}, [{"x": x, "y": "low"} for x in (1, "", 9)])
    assert engine.in_order(model.to_sql("sqlite", table, ["n"])) == [("low",), ("low",), ("high",)]
    with pytest.raises(tc.TreecompileError, match="holds text, such as ''"):
        model.evaluate(db=engine.db, table=table)


def test_a_column_that_postgres_pads(engine):
    only_on(engine, "postgres")
    engine.run(
        "CREATE TABLE padded AS SELECT n, "
        "(ARRAY['temp', 'fixed', 'fixed'])[n % 3 + 1]::char(8) AS job, "
        "(ARRAY['bad', 'good', 'good'])[n % 3 + 1]::char(6) AS y FROM generate_series(0, 59) n"
    )
    model = tc.train(db=engine.db, table="padded", target="y")
    assert model.rules()["confidence"].tolist() == [1, 1]
    assert engine.in_order(model.to_sql("postgres", "padded", ["n"]))[:2] == [("bad",), ("good",)]
    assert list(model.predict({"job": ["temp    ", "temp", "fixed   "]})) == ["bad", "bad", "good"]
    assert model.verify(db=engine.db, table="padded").ok


def test_a_default_collation_in_spark(engine):
    only_on(engine, "spark")
    select = reading_model("spellings").to_sql("spark", "loose_rows", ["n"])
    engine.run("CREATE VIEW loose_rows AS SELECT * FROM VALUES (0, 'kid'), (1, 'KID') t(n, x)")
    engine.run(f"CREATE VIEW loose DEFAULT COLLATION UTF8_LCASE AS {select}")
    assert engine.in_order("SELECT * FROM loose") == [(0,), (-1,)]


@pytest.mark.parametrize(
    "test",
    [
        "x = 'Café'",
        "x NOT IN ('yes', 'YES ', 'no')",
        "COALESCE(x, 'YES') = 'yes'",
        "x = BINARY 'yes'",
    ],
)
def test_mysqls_own_comparisons_are_imported(engine, test, tmp_path):
    only_on(engine, "mysql")
    cells = ["yes", "YES", "yes  ", " yes", "yés", "No", "cafe", "CAFÉ ", "", None]
    case, table = (
        f"CASE WHEN {test} THEN 1 ELSE 0 END",
        engine.load({"x": "text"}, [{"x": x} for x in cells]),
    )
    expected = engine.in_order(f"SELECT n, {case} FROM {table}")
    tc.from_sql(case, engine.name).save(tmp_path / "rules.json")
    model = tc.load(tmp_path / "rules.json")
    assert [(x,) for x in model.predict({"x": cells})] == expected
    assert engine.in_order(model.to_sql("mysql", table, ["n"])) == expected
    assert json.loads((tmp_path / "rules.json").read_text())["format"] == 2
