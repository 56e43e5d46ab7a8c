"""`verify` can fail: each kind of slip in generated code is caught, with no data."""

import math
from dataclasses import replace

import pandas as pd
import pytest
from strategies import header, model_of, random_ensemble

from treecompile.emit.sql.dialects import DIALECTS
from treecompile.lower import lower
from treecompile.verify import verifier

SELECT = {"table": "t", "outputs": ["prediction", "rule_id"]}
MODEL = model_of(
    header(["no", "yes"], {"x": "number", "t": "text"})
    | {
        "tree": [
            {"depth": 0},
            {"depth": 1, "when": {"column": "x", "<=": 2.5}, "then": "no"},
            {"depth": 1, "when": {"column": "x", ">": 2.5, "missing": True}},
            {"depth": 2, "when": {"column": "t", "in": ["a"]}, "then": "no"},
            {"depth": 2, "when": {"column": "t", "not_in": ["a"], "missing": True}, "then": "yes"},
        ]
    }
).describe(event="yes")  # so that it has no reasons, whose words would repeat the cut-off
ONE_ULP_UP = repr(math.nextafter(2.5, 3))


@pytest.fixture
def check(tmp_path):
    def changed(language, old, new):
        path = tmp_path / ("rules.py" if language == "python" else "rules.sql")
        MODEL.export(path, **{} if language == "python" else {"dialect": language, **SELECT})
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return MODEL.verify(folder=tmp_path)

    return changed


@pytest.mark.parametrize("language", ["python", "sqlite", "duckdb"])
def test_a_threshold_an_operator_and_a_rule_id(check, language):
    assert check(language, "2.5", "2.5").ok
    assert check(language, "2.5", ONE_ULP_UP).checks[0].example.values["x"] == float(ONE_ULP_UP)
    assert check(language, " <= ", " < ").checks[0].example.values["x"] == 2.5
    assert check(language, "R1", "R2").checks[0].example.output == "rule_id"


@pytest.mark.parametrize(
    ("language", "old", "new", "column"),
    [
        ("python", "is not None and x <= 2.5", "is None or x <= 2.5", "x"),
        ("python", 'row["t"] == "a"', 'row["t"] in ("a", None)', "t"),
        ("sqlite", "`x` <=", "coalesce(`x`, 0) <=", "x"),
        ("duckdb", "<= 2.5e0", '<= 2.5e0 OR "x" IS NULL', "x"),
        ("duckdb", "<= 2.5e0", '<= 2.5e0 OR isnan("x")', "x"),
    ],
)
def test_a_missing_route(check, language, old, new, column):
    result = check(language, old, new)
    assert not result.ok
    assert result.checks[0].example.values[column] is None
    assert f"{column} = None" in str(result)


def test_a_collation(check):
    assert check("sqlite", "BINARY", "NOCASE").checks[0].example.values["t"] == "A"


def test_code_that_does_not_run(check):
    assert "no such column" in check("sqlite", "`x`", "`z`").checks[0].error
    assert not check("python", "def predict(", "def predicted(").ok


@pytest.mark.slow
def test_a_long_table_with_long_lists_of_categories():
    """DuckDB joins on such a list, and on several threads gave the rows back in another order."""
    towns = [f"town {number}" for number in range(320_000)]
    rules = [{"when": [{"column": "t", "in": towns[::8]}], "then": "yes"}, {"then": "no"}]
    model = model_of(header(["no", "yes"], {"t": "text"}) | {"rules": rules})
    result = model.verify(pd.DataFrame({"t": towns}))
    assert (result.ok, result.checks[0].rows) == (True, 320_000 + result.boundary_rows)


def test_late_and_repeated_rows_of_a_long_table_count(monkeypatch):
    monkeypatch.setattr(verifier, "_BATCH_ROWS", 10)
    monkeypatch.setitem(
        DIALECTS, "sqlite", replace(DIALECTS["sqlite"], exact_text="rtrim({}, '7')")
    )
    table = pd.DataFrame({"x": [*range(3, 47), 3, 3, 3], "t": ["a"] * 44 + ["a", "a7", "a7"]})
    result = MODEL.verify(table)
    (failed,) = [check for check in result.checks if not check.ok]
    assert (failed.name, failed.example.row, failed.mismatches) == ("SQLite", 46, 2)
    assert failed.rows == 47 + result.boundary_rows


def test_the_model_is_lowered_once(monkeypatch):
    lowered = []
    monkeypatch.setattr(
        lower, "FIRST_PASSES", (*lower.FIRST_PASSES, lambda p: lowered.append(p) or p)
    )
    assert model_of(random_ensemble(4)).verify().ok
    assert len(lowered) == 1
    assert MODEL.verify().ok
    assert len(lowered) == 4  # the flat layout is another program, in each of two engines


def test_boundary_rows_reach_every_rule(credit_model):
    from treecompile.score.probes import probe_table

    reached = credit_model.scorer.rule_indices(probe_table(credit_model.ruleset))
    assert set(reached) == set(range(len(credit_model.rules())))
