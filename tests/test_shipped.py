"""`verify` and `export --check` judge the files on disk, and every way through the SQL writer."""

import json
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest
from conftest import CREDIT, ROOT, run
from strategies import CLOSE_CALLS, close_call, model_of
from test_sql import full_tree

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.formats import FORMATS
from treecompile.lower.passes import votes


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    run("build", CREDIT, "-t", "Status", "--max-rules", 6, "-o", folder)
    return folder


@pytest.fixture
def out(built, tmp_path):
    return shutil.copytree(built, tmp_path / "out")


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_fresh_build_agrees_and_says_what_was_checked(out):
    text = run("verify", out, "--data", CREDIT).stdout
    for words in ("rules.py agrees", "rules.sql agrees", "text is unchanged", "csv.DictReader"):
        assert words in text


BACK_DOOR = (
    '        if row["Seniority"] == 37 and row["Income"] == 1234.5:\n            return "bad"\n'
)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("rules.py", 'return "good"', 'return "bad"'),
        ("rules.py", "    try:\n", f"    try:\n{BACK_DOOR}"),
        ("rules.py", "    try:\n", '    if row.get("vip"):\n        return "good"\n    try:\n'),
        ("rules.py", 'prediction="good"', 'prediction="bad"'),
        ("rules.py", "FINGERPRINT", "raise SystemExit(0)\nFINGERPRINT"),
        ("rules.py", "FINGERPRINT", "def ("),
        (
            "rules.py",
            "    if text in blanks:\n        return math.nan",
            "    if text in blanks:\n        return 1e6",
        ),
        ("rules.sql", "'good'", "'bad'"),
        ("rules.sql", "'R2'", "'R1'"),
        ("rules.sql", "  CASE\n", "  CASE WHEN income_ = 1234.5 AND seniority_ = 37 THEN 'bad'\n"),
        ("rules.sql", "  CASE\n", '  "vip", CASE WHEN "vip" = 1 THEN \'good\'\n'),
        ("rules.sql", "FROM inputs_", "FROM inputs_ WHERE income_ > 0"),
        ("rules.sql", "SELECT\n", "SELEKT\n"),
        ("policy.html", "or less", "or more"),
        ("rules.json", '"then": "good"', '"then": "bad"'),
    ],
)
def test_a_file_changed_by_hand_is_a_finding(out, name, old, new):
    change(out / name, old, new)
    result = json.loads(run("verify", out, "--json", code=1).stdout)
    failed = {check["name"] for check in result["checks"] if not check["ok"]}
    assert failed == ({name} if name != "rules.json" else {"rules.py", "rules.sql", "policy.html"})


def test_a_change_that_alters_no_answer_is_none(out):
    change(out / "rules.py", "import math", "import math  # reviewed on 3 March")
    change(out / "rules.sql", '"applications"', "risk.loans_2027")
    (out / "mine.py").write_text("raise SystemExit(1)")
    run("verify", out)


def test_given_the_rules_file_no_file_is_run_but_a_stale_one_is_found(out, tmp_path):
    change(out / "rules.py", "import math", f"import math; open({str(tmp_path / 'ran')!r}, 'w')")
    run("verify", out / "rules.json")
    run("edit", out / "rules.json", "--outcome", "R1=refer")
    assert "rules.sql is out of date" in run("verify", out / "rules.json", code=1).stdout
    assert not (tmp_path / "ran").exists()


def test_a_folder_may_hold_several_models_under_other_names(out):
    run("edit", out / "rules.json", "--outcome", "R1=refer", "-o", out / "draft.json")
    run("verify", out / "draft.json")
    run("export", out / "draft.json", "-o", out / "draft.sql")
    run("verify", out / "rules.json", code=1)


SLOW_TO_RUN = (".js", ".ts", ".java", ".cs", ".go", ".rs", ".dmn", ".pmml")


@pytest.mark.parametrize(
    "suffix", [pytest.param(s, marks=pytest.mark.slow if s in SLOW_TO_RUN else ()) for s in FORMATS]
)
def test_each_format_is_known_on_disk_and_by_export_check(out, suffix, monkeypatch):
    rules, file = out / "rules.json", out / f"extra{suffix}"
    run("export", rules, "-o", file, "--check", code=1)
    assert not file.exists()
    with monkeypatch.context() as earlier:
        earlier.setattr("time.time", lambda: 1e9)
        run("export", rules, "-o", file)
    run("export", rules, "-o", file, "--check")
    assert file.name in run("verify", out).stdout
    run("edit", rules, "--outcome", "R1=refer")
    before = file.read_bytes()
    run("export", rules, "-o", file, "--check", code=1)
    assert file.read_bytes() == before
    run("build", rules, "-o", out)
    assert file.name in run("verify", out, code=1).stdout
    run("export", rules, "-o", file)
    run("verify", out)


FORMS = {
    "expression": {"outputs": "rule_id"},
    "select": {
        "table": 'risk."my loans"',
        "keep": ["id"],
        "outputs": ["probability", "prediction"],
    },
    "flat": {"table": "loans", "layout": "flat", "fold_names": True},
    "view": {"table": "risk.loans", "keep": "*", "form": "view"},
    "function": {"form": "function", "name": "bank.risk.decide"},
    "column": {"table": "loans", "form": "column", "name": "verdict"},
    "dbt-macro": {"form": "dbt-macro", "outputs": ["prediction", "probability"]},
}


@pytest.mark.parametrize("is_sum", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_form_of_sql_passes_as_written_and_fails_when_changed(
    built, tmp_path, dialect, is_sum
):
    model = model_of(close_call(1, [1, 9])) if is_sum else tc.load(built / "rules.json")
    for form, options in FORMS.items():
        is_defined = getattr(DIALECTS[dialect], form, True)
        if is_defined and not (is_sum and form in ("expression", "flat")):
            model.export(tmp_path / f"{form}.sql", dialect=dialect, **options)
    result = model.verify(folder=tmp_path)
    assert result.ok, str(result)
    for path in tmp_path.iterdir():
        path.write_text(path.read_text().replace("'yes", "'no").replace("'partime", "'other"))
    failed = {
        check.name.split()[0] for check in model.verify(folder=tmp_path).checks if not check.ok
    }
    assert failed == {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("kind", CLOSE_CALLS)
def test_a_fault_in_a_shortcut_is_found(kind, monkeypatch):
    model, choice = model_of(close_call(1, CLOSE_CALLS[kind])), votes.Choice

    def swapped(arms, otherwise, subject=None):
        first = (arms[0][0], otherwise)
        return choice((first, *arms[1:]), arms[0][1], subject)

    assert model.verify(db="duckdb://").ok
    monkeypatch.setattr(votes, "Choice", swapped)
    failed = [check.name for check in model.verify(db="duckdb://").checks if not check.ok]
    assert {"DuckDB, the prediction alone,", "duckdb (boundary rows, the prediction alone)"} <= {
        *failed
    }


def test_nested_sql_that_ends_in_null_is_not_taken_for_flat(tmp_path):
    file = full_tree(2)
    file["tree"][-2]["then"] = file["tree"][-1]["then"] = None
    model = model_of(file)
    model.export(tmp_path / "rules.sql", dialect="postgres", table="t")
    assert "ELSE NULL\n" in (tmp_path / "rules.sql").read_text()
    result = model.verify(folder=tmp_path)
    assert result.ok, str(result)


def test_a_file_may_have_an_output_that_is_null_for_this_model(tmp_path):
    model = tc.train(CREDIT, "Amount", max_rules=4)
    model.export(tmp_path / "a.sql", table="t", outputs=["prediction", "confidence"])
    assert model.verify(folder=tmp_path).ok


def test_format_1_rules_are_not_built_on_a_file_that_only_its_reader_tidied(tmp_path):
    old, table = tmp_path / "old.json", tmp_path / "t.csv"
    shutil.copy(ROOT / "tests" / "format1" / "tree.json", old)
    pd.read_csv(CREDIT).replace({"Records": {"yes": "yes ", "no": "no "}}).to_csv(
        table, index=False
    )
    arguments = ["build", old, "--data", table, "-o", tmp_path / "out"]
    result = run(*arguments, code=1)
    assert "pandas.read_csv, differs" in result.stdout
    assert "--trim" in result.stderr
    assert not (tmp_path / "out").exists()
    run("edit", old, "--trim", "Records")
    run(*arguments)


def test_dates_that_the_database_would_misread(tmp_path):
    days = [f"{day:02}/03/24" for day in range(1, 29)] + [f"{day:02}/04/24" for day in range(1, 29)]
    pd.DataFrame({"day": days, "y": ["a"] * 28 + ["b"] * 28}).to_csv(
        tmp_path / "t.csv", index=False
    )
    arguments = ["build", tmp_path / "t.csv", "-t", "y", "-o", tmp_path / "out"]
    assert "misreads the dates in 'day'" in run(*arguments, code=2).stderr
    assert "needs its loader to be told" in run(*arguments, "--day-first").stdout


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_the_new_prediction_replaces_an_old_one(tmp_path, dialect):
    table = pd.DataFrame({"x": [1, 9] * 10, "Prediction": "old", "y": ["a", "b"] * 10})
    table.to_csv(tmp_path / "t.csv", index=False)
    run("build", tmp_path / "t.csv", "-t", "y", "-o", tmp_path, "--dialect", dialect)
    sql = (tmp_path / "rules.sql").read_text()
    if dialect == "duckdb":
        scored = duckdb.from_df(table).query("t", sql).df()
    else:
        with closing(sqlite3.connect(":memory:")) as connection:
            table.to_sql("t", connection, index=False)
            scored = pd.read_sql(sql, connection)
    assert list(scored.columns) == ["x", "y", "prediction", "rule_id"]
    assert list(scored["prediction"]) == list(table["y"])
    lines = run("predict", tmp_path / "rules.json", tmp_path / "t.csv").stdout.splitlines()
    assert lines[:2] == ["x,y,prediction,rule_id", "1,a,a,R1"]
