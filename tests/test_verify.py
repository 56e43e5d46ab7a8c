"""`verify` can fail: each kind of slip in generated code is caught, with no data."""

import math

import pytest
from strategies import header, model_of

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


def test_boundary_rows_reach_every_rule(credit_model):
    from treecompile.score.probes import probe_table

    reached = credit_model.scorer.rule_indices(probe_table(credit_model.ruleset))
    assert set(reached) == set(range(len(credit_model.rules())))
