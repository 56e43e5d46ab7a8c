"""Every output gives the reasons that the library gives, and `verify` sees it if one does not."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from compilers import built, in_every_language
from reason_files import stumps, worded_ensemble, worded_policy
from strategies import COLUMNS, frame_of, model_of, random_rows, run_module
from test_engines import with_nan

import treecompile as tc
from treecompile.emit.code import omission
from treecompile.emit.sql.dialects import DIALECTS


def ensemble(seed):
    file = worded_ensemble(seed)
    return file, model_of(file)


def as_texts(model, rows):
    """The library's reasons and any codes, each as one text for a row."""
    found = model.explain(frame_of(rows)).filter(like="reason")
    return {name: ["; ".join(own) or None for own in found[name]] for name in found}


@pytest.mark.parametrize("make", [ensemble, worded_policy])
@pytest.mark.parametrize("seed", range(16))
def test_python(make, seed):
    file, model = make(seed)
    rows, explain = random_rows(file, seed, 60), run_module(model.to_python())["explain"]
    expected = model.explain(frame_of(rows)).filter(like="reason").to_dict("records")
    assert [{name: explain(row)[name] for name in expected[0]} for row in rows] == expected


@in_every_language
@pytest.mark.parametrize(("make", "seed"), [(ensemble, 1), (worded_policy, 1)])
def test_other_languages(suffix, make, seed, tmp_path):
    file, model = make(seed)
    rows = random_rows(file, seed)
    expected, found = as_texts(model, rows), built(model, suffix, tmp_path)(rows)
    assert len(set(expected["reason_codes"])) > 5
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(("make", "seed"), [(ensemble, 7), (ensemble, 17), (worded_policy, 1)])
def test_sql(engine, make, seed):
    file, model = make(seed)
    rows = random_rows(file, seed, 60)
    table, expected = engine.load(COLUMNS, with_nan(rows, COLUMNS)), as_texts(model, rows)
    query = model.to_sql(engine.dialect, table, ["n"], list(expected))
    if seed == 7:
        view = model.to_sql(engine.dialect, table, ["n"], list(expected), form="view")
        engine.run(view.replace("VIEW", "TEMPORARY VIEW", 1) if engine.dialect == "spark" else view)
        query = f"SELECT * FROM {table}_scored"
    assert engine.in_order(query) == list(zip(*expected.values(), strict=True))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses(dialect):
    model = stumps(a=1, b=2).describe(blank_reasons={"a": "It's blank"}, reason_codes={"b": "B2"})
    assert "; B2" in model.to_sql(dialect, "t", outputs=["prediction", "reasons", "reason_codes"])


@pytest.mark.slow
def test_sqlite_ranks_more_columns_than_a_function_takes():
    names = [f"c{at}" for at in range(130)]
    model = stumps(**{name: 1 + at % 64 for at, name in enumerate(names)})
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE t AS SELECT {', '.join(f'1 AS {name}' for name in names)}")
        found = db.execute(model.to_sql("sqlite", "t", outputs=["reasons"])).fetchall()
    assert found == [("c63; c127; c62; c126",)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": ["reasons"]}, "which the form expression cannot have"),
        ({"outputs": ["reasons"], "form": "dbt-macro"}, "the form dbt-macro"),
        ({"outputs": ["reasons"], "table": "t", "keep": ["*"]}, "name the columns to keep"),
        ({"outputs": ["reason_codes"], "table": "t"}, "needs codes"),
    ],
)
def test_what_sql_refuses(options, message):
    with pytest.raises(tc.TreecompileError, match=message):
        stumps(a=1).to_sql("postgres", **options)


def test_a_large_ensemble_explains_on_request(monkeypatch, tmp_path):
    monkeypatch.setattr(omission, "MOST_EXPLAINED", 3)
    model = stumps(a=1, b=2)
    module = run_module(model.to_python())
    assert "explain" not in module
    assert "more than 3 leaves" in module["__doc__"]
    assert run_module(model.to_python(explain=True))["explain"]({"a": 1, "b": 1})["reasons"] == [
        *"ba"
    ]
    model.export(tmp_path / "without.py")
    model.export(tmp_path / "without.mjs")
    model.export(tmp_path / "with.py", explain=True)
    assert "--explain" in (tmp_path / "without.mjs").read_text().partition("export const")[0]
    assert model.verify(folder=tmp_path).ok


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rules.py", "rules.mjs", "rules.sql"])
def test_verify_finds_a_changed_reason(name, tmp_path):
    model, path = stumps(a=1, b=2).describe(reasons={"a": "Too high"}), tmp_path / name
    model.export(path, **({"table": "t", "outputs": ["reasons"]} if ".sql" in name else {}))
    assert model.verify(folder=tmp_path).ok
    path.write_text(path.read_text().replace("Too high", "Too low"))
    (check,) = model.verify(folder=tmp_path).checks
    assert check.example.output == "reasons"


@pytest.mark.slow
@pytest.mark.parametrize("is_sum", [False, True])
def test_a_text_that_is_read_as_a_blank_gets_the_words_for_one(is_sum, tmp_path):
    from sklearn.ensemble import HistGradientBoostingClassifier

    rows = pd.DataFrame({"job": pd.Categorical(["a", "b", None] * 40), "y": [0, 1, 1] * 40})
    if is_sum:
        model = tc.from_model(HistGradientBoostingClassifier(max_iter=3).fit(rows[["job"]], rows.y))
    else:
        model = tc.train(rows, "y", max_depth=1)
    model = model.set_reading("job", ignore_case=True, blanks=["Not available"]).describe(
        event=1, reasons={"job": "Job"}, blank_reasons={"job": "No job"}, reason_codes={"job": "J"}
    )
    cases = pd.DataFrame({"job": ["a", "B", None, "NOT available"]})
    assert model.explain(cases).reasons.tolist() == [[], ["Job"], ["No job"], ["No job"]]
    for suffix in (".py", ".c") if is_sum else (".py", ".c", ".dmn", ".pmml"):
        model.export(tmp_path / f"rules{suffix}", batch=suffix == ".py" or None)
    model.export(tmp_path / "rules.sql", table="t", outputs=["prediction", "reasons"])
    result = model.verify(cases, folder=tmp_path)
    assert result.ok, str(result)
    assert all(check.is_run for check in result.checks)
